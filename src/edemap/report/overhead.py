"""One result's maps of thickness and of each type, seen from the front."""

import cv2
import numpy as np

from edemap.measurement import Measurements, height_maps, thickness_map
from edemap.measurement.center import center_position, grid_angle
from edemap.measurement.etdrs import strips
from edemap.measurement.maps import thickness_rows
from edemap.report import front
from edemap.result import Result
from edemap.scan import Scan

_MAP_PIXELS = 256


def place_maps(result: Result, measurements: Measurements) -> tuple[front.MapPlacement, np.ndarray]:
    """Where the scan lies on the maps seen from the front, and the y of each B-scan there."""
    scan, center, columns = result.scan, measurements.center, result.panel[1]
    positions, starts, ends = _strips(scan)
    height = ends[-1] - starts[0]
    frame = front.MapPlacement((0, 0, front.SIDE, front.SIDE))
    if scan.spacing and scan.spacing.lateral and scan.positions is not None:
        width = (columns.stop - columns.start) * scan.spacing.lateral
        if center:
            left = (columns.start - 0.5 - center.column) * scan.spacing.lateral
            top = starts[0] - center_position(scan, center)
            angle = grid_angle(scan, center)
            frame = front.lay_out(left, top, width, height, scan.eye, bool(scan.oriented), angle)
        else:
            across, down = np.array([width, height]) * front.SIDE / max(width, height)
            frame = front.MapPlacement(
                ((front.SIDE - across) / 2, (front.SIDE - down) / 2, across, down)
            )
    return frame, frame.box[1] + frame.box[3] * (positions - starts[0]) / height


def _strips(scan: Scan) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The positions of the B-scans, and of their strips' edges. Evenly spaced if not known."""
    if scan.positions is not None:
        return scan.positions, *strips(scan.positions)
    positions = np.arange(len(scan.pixels), dtype=float)
    return positions, positions - 0.5, positions + 0.5


def front_maps(
    result: Result,
    measurements: Measurements,
    counts: dict[str, np.ndarray],
    frame: front.MapPlacement,
) -> list[front.FrontMap]:
    """In µm what is measured in µm, and the rest in pixels."""
    thickness = thickness_map(result)
    heights = height_maps(result, counts)
    micrometres = {} if thickness is None else {front.THICKNESS: thickness, **heights}
    pixels = {front.THICKNESS: thickness_rows(result)}
    pixels |= {name: np.where(np.isnan(result.ilm), np.nan, each) for name, each in counts.items()}

    positions, starts, ends = _strips(result.scan)
    y = starts[0] + (np.arange(_MAP_PIXELS) + 0.5) * (ends[-1] - starts[0]) / _MAP_PIXELS
    between = np.interp(y, positions, np.arange(len(positions)))
    nearest = np.rint(between).astype(int)
    above = between.astype(int)
    below = np.minimum(above + 1, len(positions) - 1)
    scanned = (y >= starts[nearest]) & (y <= ends[nearest])

    def evenly(values: np.ndarray) -> np.ndarray:
        shown = values[:, result.panel[1]].astype(np.float32)
        lines = cv2.resize(shown, (_MAP_PIXELS, len(shown)), interpolation=cv2.INTER_AREA)
        blend = lines[above] + (between - above)[:, None] * (lines[below] - lines[above])
        blend = np.where(np.isnan(blend), lines[nearest], blend)
        return np.where(scanned[:, None], blend, np.nan)

    return [
        front.amount_map(
            name,
            evenly(micrometres.get(name, values)),
            frame,
            measurements.values,
            unit="µm" if name in micrometres else "px",
        )
        for name, values in pixels.items()
    ]
