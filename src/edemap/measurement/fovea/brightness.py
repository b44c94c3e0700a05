"""Signs of the fovea for a model that traces two lines.

Swelling fills the foveal pit or lifts it into a dome, so thickness alone misleads. But the inner
layers are absent at the fovea whatever the swelling. Seen from the front, that leaves a spot where
the tissue under the ILM is dark and not layered.
"""

import cv2
import numpy as np

from edemap.measurement.fovea.cells import CELL_UM, Cells

_VITREOUS_UM = np.arange(-60, -19, 10)
_DEPTHS_UM = np.arange(10, 170, 4).reshape(10, 4)
"""Where brightness is read under the ILM: ten bands of four samples."""
_INNER_BANDS = 4
_OUTER_BANDS_UM = 80.0
_NUCLEAR_GREY = 0.6
_SPECKLE_UM = 100.0
_HEALTHY_UM = 300.0

# The weights are log odds, fitted on simulated volumes and on real B-scans of `train` patients.
# One row per sign of `_inner_signs`: for its dip below the surroundings, and against its slope.
_SIGNS = ((25.0, 3.5), (47.0, 0.0), (128.0, 0.0), (0.0, 18.0))
_PIT = 5.0
_SWELLING = 14.0
_SLOPE = 3.5
_MIN_SCORE = 3.0
_CLEAR_PIT = 0.12
"""A pit this much thinner than its surroundings is a fovea even if the inner layers cross it."""


def from_brightness(
    cells: Cells, pixels: np.ndarray, ilm: np.ndarray, rpe: np.ndarray, pixel: tuple[float, float]
) -> np.ndarray:
    """Log odds per cell.

    Everything is level at the fovea, which tells it from the foot of a dome or the rim of a cyst.
    """
    signs = np.stack(
        [_inner_signs(*each, *pixel) for each in zip(pixels, ilm, rpe, strict=True)], 1
    )
    thickness = np.fmax((rpe - ilm) * pixel[0], 1)
    fine, middle, broad = cells.smooth(np.log(thickness / _HEALTHY_UM), 120, 300, 800)
    pit, swelling = np.maximum(broad - fine, 0), np.maximum(broad, 0)
    score = _PIT * pit + _SWELLING * (swelling - np.median(swelling)) - _SLOPE * _slope(middle)
    for sign, (for_dip, against_slope) in zip(signs, _SIGNS, strict=True):
        spot, around = cells.smooth(sign, 200, 800)
        score += for_dip * (around - spot) - against_slope * _slope(spot)
    return np.where(pit > _CLEAR_PIT, np.maximum(score - _MIN_SCORE, 50 * pit), score - _MIN_SCORE)


def _slope(cells: np.ndarray) -> np.ndarray:
    """Change per mm."""
    steps = [np.gradient(cells, axis=axis) for axis in (0, 1) if cells.shape[axis] > 1]
    return np.linalg.norm(steps, axis=0) * 1000 / CELL_UM


def _inner_signs(
    pixels: np.ndarray, ilm: np.ndarray, rpe: np.ndarray, axial: float, lateral: float
) -> np.ndarray:
    """Four signs of the inner layers in each column of a B-scan."""
    signs = np.zeros((len(_SIGNS), len(ilm)))
    seen = np.flatnonzero(rpe > ilm)
    if not len(seen):
        return signs

    def grey(depths: np.ndarray) -> np.ndarray:
        rows = np.rint(ilm[seen] + depths[..., None] / axial).astype(np.intp)
        return pixels[np.clip(rows, 0, len(pixels) - 1), seen].mean(axis=-2)

    # 0 is the vitreous and 1 the usual inner retina, whatever the device's greys or polarity.
    bands = grey(_DEPTHS_UM) - np.median(grey(_VITREOUS_UM))
    bands = np.clip(bands / (np.median(bands[:_INNER_BANDS].mean(axis=0)) or 1), 0, 1.3)
    # In a thin retina, the deeper bands reach the bright photoreceptors and RPE.
    outer = _DEPTHS_UM[:, -1:] > (rpe - ilm)[seen] * axial - _OUTER_BANDS_UM
    bands[outer] = np.minimum(bands[outer], _NUCLEAR_GREY)
    smooth = cv2.blur(bands, (round(_SPECKLE_UM / lateral) | 1, 1))
    # With this floor, a cyst counts as no darker than a nuclear layer.
    tissue = np.maximum(bands, _NUCLEAR_GREY)
    signs[:, seen] = (
        bands[:_INNER_BANDS].mean(axis=0),  # How bright the top is.
        np.minimum.accumulate(tissue.clip(max=1)).mean(axis=0),  # How deep it stays bright.
        np.abs(np.diff(np.maximum(smooth, _NUCLEAR_GREY), axis=0)).mean(axis=0),  # How layered.
        np.abs(np.diff(smooth, axis=0)).mean(axis=0),  # The same, cysts included.
    )
    return signs
