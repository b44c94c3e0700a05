"""Signs of the fovea in the layers.

The ganglion cell layer ends there and the inner nuclear layer thins, under a dome or a membrane as
in a pit. They do so on every side, unlike beside the disc or a scar. The ONL is thickest there.
"""

import cv2
import numpy as np

from edemap.measurement.fovea.cells import CELL_UM, Cells

_LAYERS = (
    ("ILM", "IPL_INL", 170),
    ("RNFL_GCL", "IPL_INL", 130),
    ("IPL_INL", "OPL_ONL", 90),
    ("OPL_ONL", "EZ", 450),
)
"""Upper line, lower line, and the µm past which more thickness tells nothing."""
_RADII_UM = 450, 950
_WEIGHTS = np.array([
    [-2.0, -0.9, 1.4, 2.5, 2.7],
    [-0.8, -1.2, 1.0, 2.0, 2.7],
    [-0.4, 0.4, 1.4, 1.5, 1.5],
    [2.3, 1.7, 0.4, -0.2, 0.3],
])  # fmt: skip
"""Log odds per 100 µm for each of `signs`, fitted on simulated eyes as the network traces them."""
_BASE = -6.0
_DISC_UM, _DISC_SPREAD_UM = 3650, 450
"""From the fovea to the disc's nearest edge."""


def signs(cells: Cells, boundaries: dict[str, np.ndarray], axial: float) -> np.ndarray:
    """(layer, sign, row, column), in 100 µm.

    Each layer has its thickness, and then, for each radius, by how much it is thicker on that
    circle: on average, and where that is least. For the ONL it is where that is most.
    """
    found = np.empty((len(_LAYERS), 1 + 2 * len(_RADII_UM), *cells.shown.shape), np.float32)
    for layer, (upper, lower, most) in zip(found, _LAYERS, strict=True):
        thickness = np.minimum((boundaries[lower] - boundaries[upper]) * axial, most) / 100
        layer[0], broad = cells.smooth(thickness, 110, 170)
        for index, radius in enumerate(_RADII_UM):
            rise = cells.around(broad, radius) - layer[0]
            layer[1 + 2 * index] = np.nansum(rise, 0) / np.maximum(np.isfinite(rise).sum(0), 1)
            layer[2 + 2 * index] = (np.fmax if lower == "EZ" else np.fmin).reduce(rise)
    return np.nan_to_num(found)


def from_layers(
    cells: Cells, boundaries: dict[str, np.ndarray], axial: float, disc: np.ndarray | None
) -> np.ndarray:
    """Log odds per cell."""
    odds = _BASE + np.tensordot(_WEIGHTS, signs(cells, boundaries, axial))
    if disc is not None and (elsewhere := cells.of(disc) < 0.5).mean() < 1:
        away = cv2.distanceTransform(elsewhere.view(np.uint8), cv2.DIST_L2, 5) * CELL_UM
        # Capped, since a scar or a shadow can pass for the disc's edge.
        odds += 1 - np.minimum(((away - _DISC_UM) / _DISC_SPREAD_UM) ** 2 / 2, 4)
    return odds
