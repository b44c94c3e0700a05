"""Finding the fovea, in swollen maculae too.

Swelling fills the foveal pit or lifts it into a dome, so thickness alone misleads. But the inner
layers are absent at the fovea whatever the swelling. Seen from the front, that leaves a spot where
the tissue under the ILM is dark and not layered. Each place is scored on that spot and on the
retina's shape, and the best one wins.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from edemap.result import Result
from edemap.scan import Spacing

_CELL_UM = 50.0
_FIELD_UM = 1000.0, 30_000.0
"""A narrower B-scan shows no surroundings, and a wider one has a wrong spacing."""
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
_OFF_CENTRE = 4.5
_FIXATION_UM = 700.0
_MIN_SCORE = 3.0
_CLEAR_PIT = 0.12
"""A pit this much thinner than its surroundings is a fovea even if the inner layers cross it."""


@dataclass(frozen=True, eq=False)
class _Field:
    """Even cells of about 50 µm over the scanned field."""

    bscans: np.ndarray
    """The B-scan at each row of cells, as a fractional index."""
    seen: np.ndarray
    """bool (B-scan, column): there is retina."""
    width: int

    def cells(self, values: np.ndarray) -> np.ndarray:
        values = np.where(self.seen, values, 0).astype(np.float32)
        lines = cv2.resize(values, (self.width, len(values)), interpolation=cv2.INTER_AREA)
        columns, rows = np.array(np.meshgrid(np.arange(self.width), self.bscans), np.float32)
        return cv2.remap(lines, columns, rows, cv2.INTER_LINEAR)

    def smooth(self, values: np.ndarray, *scales_um: float) -> list[np.ndarray]:
        """Gaussian means over the retina alone, at each scale."""
        both = np.dstack([self.cells(values), self.cells(self.seen)])
        blurred = (
            cv2.GaussianBlur(both, (0, 0), scale / _CELL_UM, borderType=cv2.BORDER_CONSTANT)
            for scale in scales_um
        )
        return [pair[..., 0] / (pair[..., 1] + 1e-9) for pair in blurred]

    def flanked(self) -> np.ndarray:
        """Cells with retina for about 500 µm to the left and to the right."""
        window = round(_FIELD_UM[0] / _CELL_UM) + 1, 1
        return cv2.blur(self.cells(self.seen), window, borderType=cv2.BORDER_CONSTANT) > 0.8


def find_fovea(result: Result, bscans: slice) -> tuple[float, float] | None:
    """The fovea's (B-scan, column) in a whole raster or in one B-scan, or None if none shows."""
    scan, columns = result.scan, result.panel[1]
    pixels = scan.pixels[bscans, :, columns]
    ilm, rpe = result.ilm[bscans, columns], result.rpe[bscans, columns]
    positions = np.zeros(1) if len(pixels) == 1 else scan.positions
    if scan.spacing is None or scan.spacing.lateral is None or positions is None:
        return None
    height, width = np.ptp(positions), ilm.shape[1] * scan.spacing.lateral
    if width < _FIELD_UM[0] or max(height, width) > _FIELD_UM[1]:
        return None
    y = np.linspace(positions[0], positions[-1], round(height / _CELL_UM) + 1)
    rows = np.interp(y, positions, np.arange(len(positions)))
    field = _Field(rows, rpe > ilm, round(width / _CELL_UM))
    across = (np.arange(field.width) + 0.5) / field.width

    signs = [_inner_signs(*each, scan.spacing) for each in zip(pixels, ilm, rpe, strict=True)]
    score, pit = _score(field, np.stack(signs, axis=1), (rpe - ilm) * scan.spacing.axial)
    # The patient was looking at the middle of the scan.
    distance = np.hypot((y - y.mean())[:, None], (across - 0.5) * width)
    score -= _OFF_CENTRE * (np.hypot(distance / _FIXATION_UM, 1) - 1)
    best = np.unravel_index(score.argmax(), score.shape)
    if np.isinf(score[best]) or (score[best] < _MIN_SCORE and pit[best] < _CLEAR_PIT):
        return None
    near = tuple(slice(max(index - 4, 0), index + 5) for index in best)
    odds = np.exp(score[near] - score[best])
    bscan = np.average(rows[near[0]], weights=odds.sum(axis=1))
    column = np.average(across[near[1]], weights=odds.sum(axis=0)) * ilm.shape[1] - 0.5
    return round(float(bscans.start + bscan), 2), round(float(columns.start + column), 2)


def _score(
    field: _Field, signs: np.ndarray, thickness: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How much each cell looks like a fovea, and the depth of its pit as a log ratio.

    Everything is level at the fovea, which tells it from the foot of a dome or the rim of a cyst.
    """
    fine, middle, broad = field.smooth(np.log(np.fmax(thickness, 1) / _HEALTHY_UM), 120, 300, 800)
    pit, swelling = np.maximum(broad - fine, 0), np.maximum(broad, 0)
    score = _PIT * pit + _SWELLING * (swelling - np.median(swelling)) - _SLOPE * _slope(middle)
    for sign, (for_dip, against_slope) in zip(signs, _SIGNS, strict=True):
        spot, around = field.smooth(sign, 200, 800)
        score += for_dip * (around - spot) - against_slope * _slope(spot)
    return np.where(field.flanked(), score, -np.inf), pit


def _slope(cells: np.ndarray) -> np.ndarray:
    """Change per mm."""
    steps = [np.gradient(cells, axis=axis) for axis in (0, 1) if cells.shape[axis] > 1]
    return np.linalg.norm(steps, axis=0) * 1000 / _CELL_UM


def _inner_signs(
    pixels: np.ndarray, ilm: np.ndarray, rpe: np.ndarray, spacing: Spacing
) -> np.ndarray:
    """Four signs of the inner layers in each column of a B-scan."""
    signs = np.zeros((len(_SIGNS), len(ilm)))
    seen = np.flatnonzero(rpe > ilm)
    if not len(seen):
        return signs

    def grey(depths: np.ndarray) -> np.ndarray:
        rows = np.rint(ilm[seen] + depths[..., None] / spacing.axial).astype(np.intp)
        return pixels[np.clip(rows, 0, len(pixels) - 1), seen].mean(axis=-2)

    # 0 is the vitreous and 1 the usual inner retina, whatever the device's greys or polarity.
    bands = grey(_DEPTHS_UM) - np.median(grey(_VITREOUS_UM))
    bands = np.clip(bands / (np.median(bands[:_INNER_BANDS].mean(axis=0)) or 1), 0, 1.3)
    # In a thin retina, the deeper bands reach the bright photoreceptors and RPE.
    outer = _DEPTHS_UM[:, -1:] > (rpe - ilm)[seen] * spacing.axial - _OUTER_BANDS_UM
    bands[outer] = np.minimum(bands[outer], _NUCLEAR_GREY)
    assert spacing.lateral
    smooth = cv2.blur(bands, (round(_SPECKLE_UM / spacing.lateral) | 1, 1))
    # With this floor, a cyst counts as no darker than a nuclear layer.
    tissue = np.maximum(bands, _NUCLEAR_GREY)
    signs[:, seen] = (
        bands[:_INNER_BANDS].mean(axis=0),  # How bright the top is.
        np.minimum.accumulate(tissue.clip(max=1)).mean(axis=0),  # How deep it stays bright.
        np.abs(np.diff(np.maximum(smooth, _NUCLEAR_GREY), axis=0)).mean(axis=0),  # How layered.
        np.abs(np.diff(smooth, axis=0)).mean(axis=0),  # The same, cysts included.
    )
    return signs
