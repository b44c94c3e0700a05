"""Aligning one raster to another by shift and rotation, and telling whether they are one eye."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np
from scipy.optimize import minimize

from edemap.comparison.registration.frames import rigid
from edemap.comparison.registration.landmarks import SIDE, STEP_UM, Landmarks

_ANGLES = np.linspace(-10, 10, 17)
_REACH = 80
"""Pixels of shift that are tried each way: 2.4 mm."""
_SCALES = 1, 0.97, 1.03
"""A device's µm per column follow the focus, and so differ between visits."""
_PEAK_WIDTH = 10
"""Pixels round the best shift that belong to the same match."""
_MATCH, _SURE_MATCH, _NO_MATCH = 1.4, 1.7, 1.5
"""Scores. Different eyes score about 1.1, and now and then 1.5, as their vessels run alike."""
_STRONG, _WEAK = 13, 11
"""A match's height, in standard deviations of all alignments. Different eyes reach about 7."""
_CLEAR = 1.1
_SPARSEST_UM = 300
"""Further apart, the B-scans of one eye may cut quite different vessels."""
_TO_PIXELS = rigid(shift=((SIDE - 1) / 2,) * 2, scale=1 / STEP_UM)


class VesselMatch(StrEnum):
    REGISTERED = "registered"
    FAILED = "failed"
    DIFFERENT_EYE = "different_eye"


@dataclass(frozen=True, eq=False)
class Registration:
    match: VesselMatch
    score: float
    """How many times better the best alignment matches than the best one elsewhere."""
    transform: np.ndarray
    """From the earlier scan's frame to the later one's. It means nothing unless they match."""
    reason: str = ""

    @property
    def flipped(self) -> bool:
        return bool(np.linalg.det(self.transform) < 0)


def register(earlier: Landmarks, later: Landmarks) -> Registration:
    clear = all(e.clarity >= _CLEAR and e.frame.between <= _SPARSEST_UM for e in (earlier, later))
    best = highest = 0.0
    for start in _starts(earlier, later):
        score, height, transform = _search(earlier, later, start)
        best, highest = max(best, score), max(highest, height)
        # Where vessels are clear, one eye matches far better than by a chance likeness.
        if score < (_SURE_MATCH if clear and height < _STRONG else _MATCH):
            continue
        if np.linalg.det(start) < 0 and earlier.frame.oriented and later.frame.oriented:
            reason = "the vessels match only upside down, so one order of B-scans is wrong"
            return Registration(VesselMatch.FAILED, score, transform, reason)
        return Registration(VesselMatch.REGISTERED, score, _refined(earlier, later, transform))
    if clear and best < _NO_MATCH and highest < _WEAK:
        reason = "the vessels do not match, so these are probably different eyes"
        return Registration(VesselMatch.DIFFERENT_EYE, best, np.eye(3), reason)
    reason = "no vessels match: they are too faint, the B-scans too sparse, or it is another eye"
    if highest >= _STRONG:
        reason = "the vessels match in several ways, as when the eye moves during a scan"
    return Registration(VesselMatch.FAILED, best, np.eye(3), reason)


def _starts(earlier: Landmarks, later: Landmarks) -> Iterator[np.ndarray]:
    """How the frames may be related, apart from the eye's movement. The likeliest comes first."""
    turn = rigid(earlier.frame.angle - later.frame.angle)
    yield from (rigid(scale=scale) @ turn for scale in _SCALES)
    known = earlier.frame.oriented and later.frame.oriented
    for x, y in [(1, -1)] if known else [(1, -1), (-1, 1), (-1, -1)]:
        yield np.diag([x, y, 1]) @ turn


def _search(
    earlier: Landmarks, later: Landmarks, start: np.ndarray
) -> tuple[float, float, np.ndarray]:
    """The score, height and transform of the best of all shifts, at each angle."""
    kinds = _shared_kinds(earlier, later)
    targets = [_spectrum(picture) for picture in later.pictures[kinds]]
    overlap = _correlation([_spectrum(later.seen)], [_warped(earlier.seen, start)])
    # Chance agreement grows with the root of the area that two scans share.
    chance = np.sqrt(np.maximum(overlap, 0.2 * overlap.max() + 1))
    turns = [rigid(angle) @ start for angle in _ANGLES]
    sources = earlier.pictures[kinds]
    fit = np.array([_correlation(targets, [_warped(p, turn) for p in sources]) for turn in turns])
    fit /= chance
    turn, row, column = map(int, np.unravel_index(fit.argmax(), fit.shape))
    peak = float(fit[turn, row, column])
    height = peak / max(float(fit.std()), 1e-3)
    fit[:, *(slice(max(at - _PEAK_WIDTH, 0), at + _PEAK_WIDTH + 1) for at in (row, column))] = 0
    shift = (np.array([column, row]) - _REACH) * STEP_UM
    return peak / max(float(fit.max()), 1e-3), height, rigid(shift=shift) @ turns[turn]


def _refined(earlier: Landmarks, later: Landmarks, transform: np.ndarray) -> np.ndarray:
    kinds = _shared_kinds(earlier, later)
    sources, targets = earlier.pictures[kinds], later.pictures[kinds]

    def nudged(steps: np.ndarray) -> np.ndarray:
        """A step of each moves the middle of the outer ring by about a pixel."""
        return rigid(0.75 * steps[2], STEP_UM * steps[:2], 1 + 0.013 * steps[3]) @ transform

    def misfit(steps: np.ndarray) -> float:
        warped = np.array([_warped(picture, nudged(steps)) for picture in sources])
        # Interpolation blurs, which must not favour whole pixels.
        return -float(np.vdot(warped, targets) / np.linalg.norm(warped))

    simplex = np.vstack([np.zeros(4), 0.5 * np.eye(4)]) - 0.1
    options = {"initial_simplex": simplex, "xatol": 0.05, "fatol": np.inf, "maxfev": 80}
    return nudged(minimize(misfit, np.zeros(4), method="Nelder-Mead", options=options).x)


def _shared_kinds(earlier: Landmarks, later: Landmarks) -> np.ndarray:
    return earlier.pictures.any(axis=(1, 2)) & later.pictures.any(axis=(1, 2))


def _warped(picture: np.ndarray, transform: np.ndarray) -> np.ndarray:
    in_pixels = _TO_PIXELS @ transform @ np.linalg.inv(_TO_PIXELS)
    return cv2.warpAffine(picture, in_pixels[:2], (SIDE, SIDE))


def _spectrum(picture: np.ndarray) -> np.ndarray:
    return cv2.dft(cv2.copyMakeBorder(picture, 0, _REACH, 0, _REACH, cv2.BORDER_CONSTANT))


def _correlation(spectra: list[np.ndarray], pictures: list[np.ndarray]) -> np.ndarray:
    """Summed over the kinds, at each shift from -_REACH to _REACH."""
    product = np.zeros((SIDE + _REACH,) * 2, np.float32)
    for spectrum, picture in zip(spectra, pictures, strict=True):
        product += cv2.mulSpectrums(spectrum, _spectrum(picture), 0, conjB=True)
    circular = cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
    return np.roll(circular, _REACH, (0, 1))[: 2 * _REACH + 1, : 2 * _REACH + 1]
