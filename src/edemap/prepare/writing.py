"""Finding writing around the retina: in the vitreous, under the choroid or in a side margin."""

import cv2
import numpy as np

from edemap.prepare.blanks import paint_out_marks

_UPRIGHT = np.ones((5, 1), np.uint8)
"""The shortest upright stroke of a letter that can still be read."""
_WIDEST = 15
"""Pixels across the thickest stroke."""
_FAINTEST = 36
"""Grey levels by which writing stands out from a quiet ground."""
_IN_TISSUE = 110
"""The same where there may be tissue, whose vessels and shadows have upright edges too."""
_CHOROID = 1.5
"""The depth of the tissue under Bruch's membrane, in thicknesses of the retina."""
_WORD_GAP = np.ones((15, 41), np.uint8)


def without_writing(image: np.ndarray, ilm: np.ndarray, rpe: np.ndarray) -> np.ndarray:
    writing = writing_around(image, ilm, rpe)
    image = paint_out_marks(image)
    return image if writing is None else image * ~writing


def writing_around(image: np.ndarray, ilm: np.ndarray, rpe: np.ndarray) -> np.ndarray | None:
    """A mask of the boxes that hold light or dark writing, less the retina. None if there is none.

    Writing is known by its thin, sharp, upright strokes, since the eye's own thin lines lie flat.
    Whole boxes are given, because strokes that are painted out one by one can still be read.
    """
    strokes = _upright_strokes(image)
    if not cv2.countNonZero(strong := (strokes >= _FAINTEST).view(np.uint8)):
        return None
    rows, columns = np.nonzero(strong)
    seen = np.isfinite(ilm) & np.isfinite(rpe)
    top, bottom = (np.interp(columns, np.flatnonzero(seen), line[seen]) for line in (ilm, rpe))
    thickness = np.median((rpe - ilm)[seen])
    above = np.where(seen[columns], 0.1, _CHOROID) * thickness
    in_tissue = (rows > top - above) & (rows < bottom + _CHOROID * thickness)
    in_retina = seen[columns] & (rows > top - 3) & (rows < bottom + 3)
    least = np.where(in_tissue, _IN_TISSUE, max(_FAINTEST, 2.5 * _noise(image)))
    written = (strokes[rows, columns] >= least) & ~in_retina
    if not written.any():
        return None
    rows, columns = rows[written], columns[written]
    depth = np.arange(len(image))[:, np.newaxis]
    outside = ~((depth > ilm - 3) & (depth < rpe + 3))
    return _boxes(image, rows, columns, np.median(strokes[rows, columns]) / 2, outside) & outside


def _upright_strokes(image: np.ndarray) -> np.ndarray:
    """By how much each pixel of an upright stroke differs, sharply, from both of its sides."""
    lit = cv2.erode(image, _UPRIGHT)
    unlit = cv2.dilate(image, _UPRIGHT)
    near, wide = np.ones((1, 5), np.uint8), np.ones((1, _WIDEST), np.uint8)
    mean = cv2.blur(image, _UPRIGHT.shape[::-1])
    light = cv2.max(cv2.morphologyEx(mean, cv2.MORPH_OPEN, wide), cv2.erode(mean, near))
    dark = cv2.min(cv2.morphologyEx(mean, cv2.MORPH_CLOSE, wide), cv2.dilate(mean, near))
    return cv2.max(cv2.subtract(lit, light), cv2.subtract(dark, unlit))


def _noise(image: np.ndarray) -> float:
    """The usual step in grey between pixels two columns apart."""
    return cv2.mean(cv2.absdiff(image[::8, 2:], image[::8, :-2]))[0]


def _boxes(
    image: np.ndarray, rows: np.ndarray, columns: np.ndarray, contrast: float, outside: np.ndarray
) -> np.ndarray:
    """The boxes round these strokes and the ink beside them, since round letters have none."""
    ink = (cv2.absdiff(image, cv2.medianBlur(image, 21)) >= contrast) & outside
    _, parts, statistics, _ = cv2.connectedComponentsWithStats(ink.view(np.uint8))
    ink &= (statistics[:, cv2.CC_STAT_AREA] >= 8)[parts]
    ink[rows, columns] = True
    words = cv2.dilate(ink.view(np.uint8), _WORD_GAP)
    _, parts, statistics, _ = cv2.connectedComponentsWithStats(words)
    boxes = np.zeros(image.shape, bool)
    for left, top, width, height, _ in statistics[np.unique(parts[rows, columns])]:
        boxes[top : top + height, left : left + width] = True
    return boxes
