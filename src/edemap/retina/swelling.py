"""The definition of DRT: the layers from the INL to the ONL, swollen beyond their healthy range."""

import numpy as np

from edemap.layers import BOUNDARIES
from edemap.prepare.filters import smooth

DISTANCE_UM = (0, 250, 500, 750, 1000, 1500, 2000, 2500, 3000)
HEALTHY_UM = (161, 177, 188, 189, 192, 181, 170, 155, 141)
"""The 97.5th percentile of `IPL_INL` to `EZ`, by distance from the fovea: labels/drt/healthy.py."""
MARGIN_UM = 25
"""Above that, for the error of the two lines and for healthy eyes beyond the percentile."""
_SMOOTHING_UM = 120
"""So that the wall between two cysts is judged together with them."""


def swelling_um(tissue: np.ndarray, distance: np.ndarray, lateral: float) -> np.ndarray:
    """By how much each column is thicker than the limit for DRT. Above 0, it has DRT.

    `tissue` is the µm from `IPL_INL` to `EZ` that are no cyst, and `distance` is from the fovea.
    """
    limit = np.interp(distance, DISTANCE_UM, HEALTHY_UM) + MARGIN_UM
    return smooth(np.nan_to_num(tissue), _SMOOTHING_UM / lateral) - limit


def swelling_in_bscan(
    boundaries: np.ndarray, cysts: np.ndarray, axial: float, lateral: float
) -> np.ndarray:
    """`swelling_um` of one B-scan through the fovea, from its (boundary, column) rows and cysts."""
    top, bottom = boundaries[[BOUNDARIES.index("IPL_INL"), BOUNDARIES.index("EZ")]]
    row = np.arange(len(cysts))[:, None]
    tissue = (bottom - top - (cysts & (row > top) & (row <= bottom)).sum(0)) * axial
    return swelling_um(tissue, distance_from_fovea(boundaries, lateral), lateral)


def distance_from_fovea(boundaries: np.ndarray, lateral: float) -> np.ndarray:
    """µm from where the inner layers are thinnest, within a millimetre of the B-scan's middle."""
    x = np.arange(boundaries.shape[1]) * lateral
    inner = np.nan_to_num(boundaries[BOUNDARIES.index("IPL_INL")] - boundaries[0], nan=1e3)
    inner = smooth(inner, _SMOOTHING_UM / lateral) + 1e3 * (np.abs(x - x.mean()) > 1000)
    return np.abs(x - x[inner.argmin()])
