"""What lies in a B-scan's frame but is not signal: wedges and burnt-in marks."""

import cv2
import numpy as np

_WHITE = 235
"""Wedges are 255, less what JPEG takes."""
_FRINGE = np.ones((5, 5), np.uint8)
_MARK = 170
"""The least grey of a burnt-in mark."""
_SHARP = 130
"""Grey levels by which a mark stands out, within two pixels."""
_UPRIGHT = 8
"""Rows of the shortest upright stroke."""
_RIM = 8
"""Pixels of a margin that JPEG can leave between a wedge and the frame."""
_STROKE = np.ones((9, 9), np.uint8)


def blank_wedges(image: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The picture with registration's white wedges at 0, and their mask if there are any.

    The scan is a shifted and turned rectangle, so it is the convex hull of what is not white.
    Saturated tissue lies inside that hull, even where it touches a wedge. A curved wedge
    reaches into the hull, and is followed from the top or bottom edge.
    """
    rim = min(_RIM, min(image.shape) // 4) + 1
    sides = [side[:rim] for side in (image, image[::-1], image.T, image.T[::-1])]
    borders = [side.max(axis=0) >= _WHITE for side in sides]
    if not any(white[0] or white[-1] or white.mean() > 0.15 for white in borders):
        return image, None
    dark = (image < _WHITE).view(np.uint8)
    for side in (dark, dark[::-1], dark.T, dark.T[::-1]):
        for line in range(rim - 1, 0, -1):
            side[line - 1] &= side[line]
    outlines, _ = cv2.findContours(dark, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    parts = [outline for outline in outlines if cv2.contourArea(outline) > 0.01 * image.size]
    wedges = np.ones(image.shape, np.uint8)
    if parts:
        hull = cv2.convexHull(np.concatenate(parts))
        cv2.fillConvexPoly(wedges, hull, 0)
        if cv2.contourArea(hull) - sum(map(cv2.contourArea, parts)) > 0.002 * image.size:
            rows = np.arange(len(dark), dtype=np.int32)[:, np.newaxis]
            first = cv2.reduceArgMax(dark, 0)
            last = cv2.reduceArgMax(dark, 0, lastIndex=True)
            wedges |= (rows < first) | (rows > last) | ~dark.any(axis=0)
    blank = cv2.dilate(wedges, _FRINGE).view(bool)
    return image * ~blank, blank


def paint_out_marks(image: np.ndarray) -> np.ndarray:
    """The picture without burnt-in white icons, text and scale bars; itself, if it has none.

    Marks are known by their upright strokes: the retina's thin bright lines all lie flat.
    """
    if image.shape[1] < 8:
        return image
    edges = (cv2.subtract(image[:, 2:], image[:, :-2]) >= _SHARP).view(np.uint8)
    if cv2.countNonZero(edges) < _UPRIGHT:
        return image
    upright = cv2.erode(edges, np.ones((_UPRIGHT, 1), np.uint8), borderValue=0)
    if not cv2.countNonZero(upright):
        return image
    narrow = cv2.morphologyEx(image, cv2.MORPH_TOPHAT, _STROKE[:1])
    seeds = (upright > 0) & (narrow[:, 2:] >= _SHARP) & (image[:, 2:] >= _MARK)
    if not seeds.any():
        return image
    # Round letters have no upright stroke, so the strokes beside a mark go with it.
    near = cv2.dilate(np.pad(seeds, ((0, 0), (2, 0))).view(np.uint8), np.ones((21, 81), np.uint8))
    thin = cv2.morphologyEx(image, cv2.MORPH_TOPHAT, _STROKE)
    strokes = (thin >= _SHARP) & (image >= _MARK) & near.view(bool)
    marks = cv2.dilate(strokes.view(np.uint8), np.ones((3, 3), np.uint8))
    return cv2.inpaint(image, marks, 2, cv2.INPAINT_TELEA)
