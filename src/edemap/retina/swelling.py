"""The definition of DRT: the layers from the INL to the ONL, swollen beyond their healthy range."""

import numpy as np

from edemap.prepare.filters import smooth

DISTANCE_UM = (0, 250, 500, 750, 1000, 1500, 2000, 2500, 3000, 4000)
HEALTHY_UM = (185, 188, 190, 190, 190, 180, 170, 163, 158, 152)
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
