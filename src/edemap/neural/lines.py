"""From the network's anatomy maps to ordered, continuous lines."""

from typing import NamedTuple

import cv2
import numpy as np

from edemap.neural.grid import Band
from edemap.retina.search import shortest_path

_STEP, _BM_STEP = 0.3, 1.5
"""Cost of a step, in wrongly placed cells. Bruch's membrane is by far the stiffest line."""
_ORDER = (0, 7, 6, 5, 2, 4, 3, 1)
"""The plainest lines are found first, and each lies between those already found."""
_NEAR = np.arange(-3, 3)[:, None]
_MIN_CELLS = 2
"""A column with less than this (15 µm) has no retina. The floor of a hole has the RPE's 3 or 4."""
_MIN_GAP, _MIN_RUN = 7, 25
"""Cells. A narrower gap (160 µm) is a shadow, and a shorter stretch (590 µm) lies in the disc."""


class Lines(NamedTuple):
    """As (boundary, column of the source), NaN where there is no retina."""

    rows: np.ndarray
    doubt: np.ndarray
    """Working rows on which the maps and each line are expected to disagree."""


def softmax(logits: np.ndarray) -> np.ndarray:
    maps = np.exp(logits - logits.max(0))
    maps *= 1 / maps.sum(0)
    return maps


def trace_lines(maps: np.ndarray, band: Band) -> Lines:
    """The cuts between the classes that leave the fewest cells on the wrong side.

    `maps` are (class, row, column) probabilities: the vitreous, each layer, what lies below them,
    and no retina. Each is a cell's share of that class, which places a line within a cell.
    """
    count, (height, width) = len(maps) - 2, maps.shape[1:]
    columns = np.arange(width)
    # above[k, r] is how much of the first r rows lies above line k; the last k holds all classes.
    above = np.zeros((count + 1, height + 1, width), np.float32)
    for index in range(count + 1):
        summed = cv2.integral(maps[index], sdepth=cv2.CV_64F)
        np.subtract(summed[:, 1:], summed[:, :-1], out=above[index], casting="same_kind")
        above[index] += above[index - 1] if index else 0
    cuts: dict[int, np.ndarray] = {}
    rows, doubt = np.empty((2, count, width), np.float32)
    for index in _ORDER if count == len(_ORDER) else range(count):
        top = cuts.get(max((k for k in cuts if k < index), default=-1))
        bottom = cuts.get(min((k for k in cuts if k > index), default=-1))
        cost = above[-1] - 2 * above[index]
        step = _BM_STEP if index == count - 1 else _STEP
        cut = cuts[index] = shortest_path(cost, top, bottom, step_cost=step)
        doubt[index] = 2 * (cost[cut, columns] + above[index, -1])
        near = np.clip(cut + _NEAR, 0, height - 1)
        upper, whole = (a[near + 1, columns] - a[near, columns] for a in (above[index], above[-1]))
        rows[index] = cut + _NEAR[0] - 0.5 + ((upper + 1e-4) / (whole + 2e-4)).sum(0)

    retina = above[-2] - above[0]
    inside = retina[cuts[count - 1], columns] - retina[cuts[0], columns]
    present = (inside > _MIN_CELLS) & (inside > 0.4 * (cuts[count - 1] - cuts[0]))
    smoothed = cv2.medianBlur(present.view(np.uint8)[None], 2 * _MIN_GAP + 1)
    runs = cv2.connectedComponents(smoothed)[1][0]
    present = (runs > 0) & (np.bincount(runs)[runs] >= _MIN_RUN)

    rows = band.origin[0] + band.cell[0] * np.maximum.accumulate(rows)
    found = band.lines_to_source(np.vstack([rows.clip(0, band.source[0] - 1), doubt, present]))
    found[:, found[-1] < 0.5] = np.nan
    return Lines(found[:count], found[count:-1])
