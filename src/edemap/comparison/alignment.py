"""Maps of different visits on one grid, centred on the fovea."""

import numpy as np

from edemap.comparison.schema import MAP_PIXELS, MAP_UM_PER_PIXEL
from edemap.measurement import height_maps, thickness_map
from edemap.measurement.center import center_position
from edemap.measurement.etdrs import strips
from edemap.measurement.schema import Center
from edemap.result import Result


def aligned_maps(result: Result, center: Center | None) -> dict[str, np.ndarray]:
    """A raster's thickness and heights as `Visit.maps`. Other scans have none."""
    scan, thickness = result.scan, thickness_map(result)
    if center is None or thickness is None or scan.spacing is None or scan.positions is None:
        return {}
    if not (scan.oriented and scan.spacing.lateral):
        return {}
    offsets = (np.arange(MAP_PIXELS) - MAP_PIXELS // 2) * MAP_UM_PER_PIXEL
    y = offsets + center_position(scan, center)
    x = offsets / scan.spacing.lateral + center.column
    positions = scan.positions
    starts, ends = strips(positions)
    scanned = ((y[:, None] >= starts) & (y[:, None] <= ends)).any(axis=1, keepdims=True)
    columns = np.arange(thickness.shape[1])
    inside = scanned & (x >= -0.5) & (x <= columns[-1] + 0.5)

    def resampled(values: np.ndarray) -> np.ndarray:
        across = np.array([np.interp(x, columns, line) for line in values])
        down = np.array([np.interp(y, positions, line) for line in across.T]).T
        return np.where(inside, down, np.nan).astype(np.float32)

    maps = {"thickness": thickness, **height_maps(result)}
    return {name: resampled(values) for name, values in maps.items()}
