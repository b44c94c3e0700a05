"""The dark pocket that a grader points at. Points are (column, row).

No one threshold suits both a faint microcyst and a large noisy one. So the picture is flooded from
the point to many grey levels, at three degrees of blur, and the likeliest outline is taken.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from edemap.review.tools.regions import Point, connected

_BLURS_PX = 1, 1.8, 3
_LEVELS = 16
_MARGIN = 5
_MIN_PIXELS = 10
_MIN_CONTRAST = 7
"""Grey levels by which the wall of a pocket must outshine its inside."""
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_WALL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))

type Box = tuple[slice, slice]


@dataclass(frozen=True)
class _Outline:
    box: Box
    inside: np.ndarray
    blur: float
    slope: float
    """Grey levels per pixel across its rim."""
    contrast: float
    depth: float
    """How far from the rim the point lies, from 0 to 1 in the very middle."""
    miss: float
    """Pixels by which it misses the far end that the grader showed, or reaches further."""

    def log_odds(self, speckle: float, kind: str) -> float:
        """The weights were fitted to the cysts and SRD that are outlined in real training scans."""
        size = np.log(np.count_nonzero(self.inside))
        # In heavy speckle, a small dark patch is no sign of a pocket.
        odds = size * (
            0.86 * np.log(max(speckle, 3)) + (0.5 if kind == "SRD" else -0.27) - 0.18 * size
        )
        measures = self.blur, self.slope + 0.2, max(self.contrast, 0) + 2, self.depth + 0.1
        return float(odds + np.log(measures) @ (1.17, 2.05, 0.88, 1.13) - self.miss / 2)


def pocket_at(
    pixels: np.ndarray, free: np.ndarray, at: Point, kind: str, wall: Point | None = None
) -> np.ndarray | None:
    """The pocket round a point, among the `free` pixels, or None if it has no wall.

    `wall` is its far end, if the grader has shown that. It then cannot leak much further.
    """
    column, row = round(at[0]), round(at[1])
    if not free[row, column]:
        return None
    if wall:
        reach = round(1.4 * math.dist(at, wall)) + 2
        free = free & cv2.circle(np.zeros(free.shape, np.uint8), (column, row), reach, 1, -1).view(
            bool
        )
    rows = np.flatnonzero(free.any(axis=1))
    band = slice(max(rows[0] - _MARGIN, 0), rows[-1] + _MARGIN + 1)
    grey, row = pixels[band].astype(np.float32), row - band.start
    near = np.s_[max(row - 8, 0) : row + 9, max(column - 8, 0) : column + 9]
    speckle = float(np.abs(grey - cv2.blur(grey, (7, 7)))[near].mean()) + 0.5
    outlines = _outlines(grey, free[band], column, row, wall and (wall[0], wall[1] - band.start))
    best = max(outlines, key=lambda outline: outline.log_odds(speckle, kind), default=None)
    if best is None or (best.contrast < _MIN_CONTRAST and not wall):
        return None
    pocket = np.zeros_like(free)
    pocket[band][best.box] = best.inside
    return pocket


def _outlines(
    grey: np.ndarray, free: np.ndarray, column: int, row: int, wall: Point | None
) -> Iterator[_Outline]:
    fine = cv2.GaussianBlur(grey, (0, 0), 1.2)
    dim, bright = np.percentile(fine[free], [10, 90])
    rises = np.geomspace(1.5, max(0.7 * (bright - dim), 25), _LEVELS)
    for blur in _BLURS_PX:
        smooth = cv2.GaussianBlur(grey, (0, 0), blur)
        slope = cv2.magnitude(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)) / 8
        for box, flooded in _floods(smooth, free, column, row, rises):
            x, y = column - box[1].start, row - box[0].start
            depths = cv2.distanceTransform(flooded, cv2.DIST_L2, 3)
            for shape in flooded, *_without_leaks(flooded, depths, x, y):
                grown = cv2.dilate(shape, _CROSS) & free[box]
                inside = grown.view(bool)
                rim = inside & ~cv2.erode(grown, _CROSS).view(bool)
                around = cv2.dilate(grown, _WALL).view(bool) & ~inside
                miss = 0.0
                if wall:
                    places = np.argwhere(rim) + np.array([box[0].start, box[1].start])
                    beyond = np.hypot(*(places - (row, column)).T).max() - math.dist(
                        wall, (column, row)
                    )
                    miss = np.hypot(*(places - wall[::-1]).T).min() + max(beyond, 0)
                contrast = fine[box][around].mean() - fine[box][inside].mean()
                depth = depths[y, x] / depths[inside].max()
                yield _Outline(box, inside, blur, slope[box][rim].mean(), contrast, depth, miss)


def _floods(
    smooth: np.ndarray, free: np.ndarray, column: int, row: int, rises: np.ndarray
) -> Iterator[tuple[Box, np.ndarray]]:
    """What each rise above the point's grey level floods, with bright specks filled in."""
    last, most = 0, 0.9 * np.count_nonzero(free)
    for rise in rises:
        flooded = connected((smooth < smooth[row, column] + rise) & free, column, row, ways=4)
        x, y, width, height = cv2.boundingRect(flooded.view(np.uint8))
        top, left = max(y - _MARGIN, 0), max(x - _MARGIN, 0)
        box = np.s_[top : y + height + _MARGIN, left : x + width + _MARGIN]
        shape = flooded[box].astype(np.uint8)
        contours, _ = cv2.findContours(shape, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        size = np.count_nonzero(cv2.drawContours(shape, contours, -1, 1, cv2.FILLED))
        if size > most:
            return
        if size >= max(_MIN_PIXELS, 1.08 * last):
            last = int(size)
            yield box, shape


def _without_leaks(shape: np.ndarray, depths: np.ndarray, x: int, y: int) -> Iterator[np.ndarray]:
    """The shape less what it reaches through gaps that are narrow for its size, if that is much."""
    radius = max(0.6 * depths[y, x], 1.5)
    if depths[y, x] > radius:
        beyond = ~connected(depths > radius, x, y, ways=4)
        kept = shape & (cv2.distanceTransform(beyond.view(np.uint8), cv2.DIST_L2, 3) < radius + 0.7)
        if np.count_nonzero(kept) < 0.9 * np.count_nonzero(shape):
            yield kept
