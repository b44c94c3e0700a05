"""Taking out writing around the retina: in the vitreous, under the choroid or in a side margin."""

import cv2
import numpy as np

from edemap.prepare.blanks import paint_out_marks
from edemap.prepare.likeness import is_inverted

_CELL = 4
"""Pixels a side of the cells in which ink is weighed."""
_STROKE = np.ones((1, 7), np.uint8)
"""Wider than a letter's stroke."""
_LETTERS, _NAME = (5, 2), (13, 2)
"""Cells across and down that a few small letters take, and a short name."""
_SHRINK = 3
"""Large writing is sought in a copy that is this many times smaller."""
_WORD_GAP = np.ones((3, 11), np.uint8)
_AROUND = 15
"""Cells a side of the surroundings, whose speckle writing must stand out from."""
_SCALE = 64
"""Squares of grey levels are divided by this, to fit in a byte."""
_FAINTEST, _IN_TISSUE, _CERTAIN = 12, 22, 55
"""The root mean square of ink, in grey levels, by which writing exceeds the speckle on a quiet
ground, and among the choroid's vessels and shadows; and that which is writing anywhere."""
_OVER_SPECKLE = 1.4
_FADING = 0.72
"""The share of that at which a word ends."""
_WHITE = 235
_WEDGE = 12
"""Columns at either side in which a thin wedge looks like a mark."""


def without_writing(image: np.ndarray, ilm: np.ndarray, rpe: np.ndarray) -> np.ndarray:
    """A B-scan with blank boxes where it has writing; itself, if it has none.

    Writing is known by its many thin upright strokes, since the eye's own thin lines lie flat.
    Whole boxes are blanked, because strokes that are painted out one by one can still be read.
    The retina is never blanked: white marks on it are painted out.
    """
    if min(image.shape) < 4 * _CELL:
        return image
    inverted = is_inverted(image)
    upright = 255 - image if inverted else image
    shown = upright
    band = np.s_[max(int(np.nanmin(ilm)), 0) : int(np.nanmax(rpe)) + 1, _WEDGE:-_WEDGE]
    if (inner := upright[band]).size and (painted := paint_out_marks(inner)) is not inner:
        shown = upright.copy()
        shown[band] = painted
    if words := [*_words(upright, ilm, rpe), *_large_words(upright, ilm, rpe)]:
        boxes = np.zeros(image.shape, bool)
        for top, bottom, left, right in words:
            boxes[max(top, 0) : bottom, left:right] = True
        rows = np.arange(len(image))[:, np.newaxis]
        shown = shown * ~(boxes & ~((rows > ilm - 2) & (rows < rpe + 2)))
    if shown is upright:
        return image
    return 255 - shown if inverted else shown


def _large_words(image: np.ndarray, ilm: np.ndarray, rpe: np.ndarray) -> list[np.ndarray]:
    """As `_words`, for strokes that are thin only in a smaller copy."""
    middles = np.s_[_SHRINK // 2 :: _SHRINK]
    small, top, bottom = image[middles, middles], ilm[middles] / _SHRINK, rpe[middles] / _SHRINK
    if min(small.shape) < 4 * _CELL or np.isnan(bottom - top).all():
        return []
    return [_SHRINK * box for box in _words(small, top, bottom, faint=False)]


def _words(
    image: np.ndarray, ilm: np.ndarray, rpe: np.ndarray, faint: bool = True
) -> list[np.ndarray]:
    """The top, bottom, left and right of a box round each word."""
    squares = _ink(image)
    rows = (np.arange(len(squares))[:, np.newaxis] + 0.5) * _CELL
    seen = np.flatnonzero(np.isfinite(rpe - ilm))
    columns = (np.arange(squares.shape[1]) + 0.5) * _CELL
    top, bottom = (np.interp(columns, seen, line[seen]) for line in (ilm, rpe))
    thickness = np.median(bottom - top)
    # Where no retina was traced, there may yet be the optic disc.
    untraced = np.isnan(ilm[columns.astype(int)])
    outside = (rows < top - _CELL) | (rows > bottom + _CELL) | untraced
    in_tissue = (rows > top - np.where(untraced, thickness, 3 * _CELL)) & (
        rows < bottom + thickness
    )
    ink = cv2.sqrt(cv2.blur(squares * outside, _LETTERS).astype(np.float32) * _SCALE)
    written = ink >= _CERTAIN
    if faint:
        speckle = cv2.sqrt(cv2.blur(squares * np.float32(_SCALE), _LETTERS))
        around = cv2.medianBlur(cv2.convertScaleAbs(speckle), _AROUND)
        least = _OVER_SPECKLE * around + np.where(in_tissue, _IN_TISSUE, _FAINTEST)
        lit = np.float32(1) * (_above_speckle(image) & ~in_tissue & (ink > around + 2))
        written |= (ink >= least) | (cv2.blur(lit, _NAME) > 0.65)
    if not written.any():
        return []
    fading = ink >= _FADING * _CERTAIN
    if faint:
        fading |= (ink >= _FADING * least) | (cv2.blur(lit, _LETTERS) > 0.4)
    words = cv2.dilate((written | fading).view(np.uint8), _WORD_GAP)
    _, parts, statistics, _ = cv2.connectedComponentsWithStats(words)
    return [
        _CELL * np.array([first - 1, first + height + 1, left, left + width + 1])
        for left, first, width, height, _ in statistics[np.unique(parts[written])]
    ]


def _above_speckle(image: np.ndarray) -> np.ndarray:
    """Per cell, whether its brightest pixel is beyond the speckle round it, though not white."""
    rows, columns = (side // _CELL * _CELL for side in image.shape)
    peaks = cv2.dilate(image, np.ones((_CELL, _CELL), np.uint8), anchor=(0, 0))
    peaks = np.ascontiguousarray(peaks[:rows:_CELL, :columns:_CELL])
    return (peaks > 1.15 * cv2.medianBlur(peaks, _AROUND) + 6) & (peaks < _WHITE)


def _ink(image: np.ndarray) -> np.ndarray:
    """Per cell, the mean square by which thin strokes are lighter than both their sides, or darker
    than white ones. The rim is left out, where wedges run thin."""
    rows, columns = (side // _CELL * _CELL for side in image.shape)
    even, odd = image[:rows:2, :columns], image[1:rows:2, :columns]
    # A stroke runs through both rows of a pair, and most speckle does not.
    ink = cv2.morphologyEx(cv2.min(even, odd), cv2.MORPH_TOPHAT, _STROKE)
    if np.mean(even[::4, ::8] >= _WHITE) > 0.01:
        paper = cv2.morphologyEx(even, cv2.MORPH_CLOSE, _STROKE)
        is_paper = cv2.inRange(cv2.erode(paper, np.ones((3, 15), np.uint8)), _WHITE, 255)
        ink = cv2.max(ink, cv2.bitwise_and(cv2.subtract(paper, cv2.max(even, odd)), is_paper))
    ink[:, :_CELL] = ink[:, -_CELL:] = 0
    squares = cv2.multiply(ink, ink, scale=1 / _SCALE)
    return cv2.resize(squares, (columns // _CELL, rows // _CELL), interpolation=cv2.INTER_AREA)
