"""Refitting a boundary round a grader's points, and carrying that to the next B-scan."""

from collections.abc import Mapping

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from edemap.retina.search import shortest_path

_DARKER_BELOW = ("RNFL_GCL", "IPL_INL", "OPL_ONL", "BM")
_EDGE_ROWS = 4
_FAINT_RISE = 5
"""Grey levels per row that count as half an edge."""
_MOVE_COST = 0.1
"""Per column: a line moves only where it gains at least this much edge."""
_STEP_COST = 0.3
_LENGTHS = 40


def edges(pixels: np.ndarray, name: str, lines: Mapping[str, np.ndarray]) -> np.ndarray:
    """How much each pixel looks like that boundary, from 0 to 1, given the B-scan's `lines`.

    A faint edge counts almost as much as a bright one, since it is bright ones that mislead. An
    edge that another line already follows does not count.
    """
    smooth = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), sigmaX=3, sigmaY=1.2)
    rise = cv2.Sobel(smooth, -1, 0, 1, scale=(-1 if name in _DARKER_BELOW else 1) / 8).clip(0)
    rows = np.arange(len(pixels), dtype=np.float32)[:, None]
    for other, line in lines.items():
        if other != name and (other in _DARKER_BELOW) == (name in _DARKER_BELOW):
            rise[np.abs(rows - line) < _EDGE_ROWS] = 0
    return rise / (rise + _FAINT_RISE)


def refit(
    evidence: np.ndarray, old: np.ndarray, points: np.ndarray, pins: np.ndarray
) -> np.ndarray:
    """The line through the grader's points that follows the picture's edge back to the old line.

    `points` are a row per column, NaN but for one run of columns. `pins` are the same for earlier
    points, beyond which nothing moves. `old` has no gaps.
    """
    given = np.flatnonzero(np.isfinite(points))
    new = np.where(np.isfinite(points), points, old)
    for end, outwards in (given[0], np.s_[given[0] :: -1]), (given[-1], np.s_[given[-1] :]):
        pinned = np.flatnonzero(np.isfinite(pins[outwards][1:])) + 1
        line = old[outwards][: pinned[0] + 1 if pinned.size else None]
        seen = evidence[:, outwards][:, : len(line)]
        new[outwards][: len(line)] = _rejoin(seen, line, points[end], must=bool(pinned.size))
    return new.clip(0, len(evidence) - 1)


def _rejoin(evidence: np.ndarray, old: np.ndarray, start: float, must: bool) -> np.ndarray:
    """The way from row `start` in the first column back to the old line.

    Of many smooth ways, the one that follows most edge is taken, and the graph search then fits
    it to that edge. With no edge it just eases back. It `must` be back by the last column.
    """
    distance, pull, last = np.arange(len(old)), start - old[0], max(len(old) - 1, 1)
    usual = 8 + 2.5 * abs(pull)
    lengths = np.geomspace(usual / 2, max(4 * last, usual), _LENGTHS)[:, None]
    lengths = np.minimum(lengths, last) if must else lengths
    # Each way keeps the old line's shape, or cuts straight across to where it rejoins it.
    along = np.minimum(distance / lengths, 1)
    eased = [pull * (1 + np.cos(np.pi * along**power)) / 2 for power in (1, 2, 4)]
    ends = np.minimum(lengths.astype(int), last)
    chords = start + (old.take(ends, mode="clip") - start) * distance / ends
    shifts = np.vstack([*eased, (chords - old) * (distance < ends)])
    gained = _sampled(evidence, old + shifts) - _MOVE_COST * (np.abs(shifts) > 1.5)
    unusual = np.tile(np.abs(np.log(lengths[:, 0] / usual)), len(eased) + 1)
    shift = shifts[np.argmax(gained.sum(axis=1) - unusual)]
    free = np.minimum(np.abs(shift) / 3, distance / 4).clip(0, 1)
    return old + shift + free * _snap(evidence, old + shift, 3)


def _snap(evidence: np.ndarray, guess: np.ndarray, reach: int) -> np.ndarray:
    """The rows by which a line must move, at most `reach`, to lie on the edge."""
    levels = np.arange(-reach, reach + 1.0)[:, None]
    cost = 0.02 * np.abs(levels) - _sampled(evidence, guess + levels)
    path = shortest_path(cost, step_cost=_STEP_COST)
    return gaussian_filter1d(levels[path, 0], 2, mode="nearest")


def carry(
    evidence: np.ndarray, old: np.ndarray, before: np.ndarray, after: np.ndarray
) -> np.ndarray | None:
    """A B-scan's line, given that its neighbour's was corrected from `before` to `after`.

    None if this line did not make the same mistake. No line has gaps.
    """
    moved = np.abs(after - before) > 1
    if not moved.any():
        return None
    columns = np.arange(len(old))
    weight = np.minimum(2 * gaussian_filter1d(moved.astype(float), 8, mode="nearest"), 1)
    # The B-scans of a volume are seldom aligned in depth; beside the mistake, the lines tell how.
    agreed = weight < 0.05
    drift = np.zeros(len(old))
    if agreed.sum() > 10:
        steady = median_filter((old - before)[agreed], 21, mode="nearest")
        drift = np.interp(columns, columns[agreed], steady)
    guess = after + drift
    if np.abs(old - guess)[moved].mean() < 0.3 * np.abs(after - before)[moved].mean():
        return None
    line = guess + _snap(evidence, guess, 6)
    return (old + np.where(weight < 0.02, 0, weight) * (line - old)).clip(0, len(evidence) - 1)


def without_gaps(line: np.ndarray) -> np.ndarray:
    known = np.flatnonzero(np.isfinite(line))
    return np.interp(np.arange(len(line)), known, line[known])


def _sampled(evidence: np.ndarray, rows: np.ndarray) -> np.ndarray:
    columns = np.broadcast_to(np.arange(rows.shape[1], dtype=np.float32), rows.shape)
    return cv2.remap(evidence, columns.copy(), rows.astype(np.float32), cv2.INTER_LINEAR)
