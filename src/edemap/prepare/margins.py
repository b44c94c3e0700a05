"""Taking the page off a picture: its margins, header and footer."""

from collections.abc import Iterable
from enum import Enum

import cv2
import numpy as np

from edemap.prepare.filters import runs

Panel = tuple[slice, slice]

SPECTRALIS_ROWS, SPECTRALIS_COLUMNS = 496, (384, 512, 768, 1024, 1536)

_TOLERANCE = 12
"""Grey levels by which a page's background may vary, as it does after JPEG."""
_INK = 50
"""The step in grey from one pixel to the next that marks writing."""
_SMALLEST = 16
_LETTER = 6
"""Rows of the lowest writing that can be read."""
_LINE = np.ones((5, 1), np.uint8)
_FRAMES = {(SPECTRALIS_ROWS, columns) for columns in SPECTRALIS_COLUMNS}
"""The sizes of a Spectralis B-scan. A blank side of one is from registration, and no margin."""


class _Side(Enum):
    """The axis that leads inwards from each side, and its direction."""

    BOTTOM = 0, -1
    TOP = 0, 1
    LEFT = 1, 1
    RIGHT = 1, -1


def whole(image: np.ndarray) -> Panel:
    return slice(0, len(image)), slice(0, image.shape[1])


def within(outer: slice, inner: slice) -> slice:
    return slice(outer.start + inner.start, outer.start + inner.stop)


def enclosing(panels: Iterable[Panel]) -> Panel:
    rows, columns = (
        slice(int(min(side.start for side in sides)), int(max(side.stop for side in sides)))
        for sides in zip(*panels, strict=True)
    )
    return rows, columns


def without_page(image: np.ndarray, panel: Panel) -> Panel:
    """Peel margins, headers and footers off each side in turn. They may lie one inside another."""
    for _ in range(4):
        before = panel
        for side in _Side:
            axis, direction = side.value
            lines = (image[panel].T if axis else image[panel])[::direction]
            depth = _page_depth(lines, side)
            if image[panel].shape in _FRAMES and not _is_written(lines[:depth]):
                continue
            if depth and len(lines) - depth >= _SMALLEST:
                kept = slice(depth, len(lines)) if direction > 0 else slice(0, len(lines) - depth)
                kept = within(panel[axis], kept)
                panel = (panel[0], kept) if axis else (kept, panel[1])
        if panel == before:
            break
    return panel


def _page_depth(lines: np.ndarray, side: _Side) -> int:
    """How many of the first `lines` are page and not B-scan."""
    edge = np.sort(lines[0], kind="stable")
    colour = int(edge[len(edge) // 2])
    if edge[len(edge) * 4 // 5] - edge[len(edge) // 5] > 4:
        return 0
    lines = np.ascontiguousarray(lines)
    same, filled = _compare(lines, colour, _TOLERANCE)
    # A raster's black line can part the rows of an infrared image.
    blocks = runs(cv2.morphologyEx(filled[:, np.newaxis], cv2.MORPH_CLOSE, _LINE)[:, 0] > 0.02)
    if not len(blocks):
        return 0
    if side in (_Side.LEFT, _Side.RIGHT):
        # A blink or a shadow can split a B-scan, so only blocks as sparse as writing are page.
        return next((start for start, stop in blocks if _solid(same[start:stop]) > 0.3), 0)
    start, stop = max(blocks, key=lambda block: filled[block[0] : block[1]].sum())
    if stop - start < 4 * _SMALLEST and not _solid(same[start:stop]):
        # There is only writing, so the picture is a blank frame: the longest stretch without any.
        return max(runs(filled < 1e-4), key=lambda gap: gap[1] - gap[0], default=(0,))[0]
    if side == _Side.BOTTOM:
        start += _touching_line(lines[start:], same[start:])
    if _margin_ends(lines[start:], filled[start:], colour, side):
        return start
    if written := _writing_depth(lines[: start + 1]):
        return written
    # A black margin differs from a dark B-scan only in being perfectly flat.
    _, filled = _compare(lines[: start + 8], colour, 2)
    start = np.argmax(filled > 0.02)
    return int(start) if _margin_ends(lines[start:], filled[start:], colour, side) else 0


def _compare(lines: np.ndarray, colour: int, tolerance: int) -> tuple[np.ndarray, np.ndarray]:
    """A mask of the pixels of the page's colour, and the share of each line that is not."""
    same = cv2.inRange(lines, colour - tolerance, colour + tolerance)
    return same, 1 - cv2.reduce(same, 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F)[:, 0] / 255


def _margin_ends(rows: np.ndarray, filled: np.ndarray, colour: int, side: _Side) -> bool:
    """Whether `rows` begin with a picture's edge, and not with retina under a flat vitreous."""
    if filled[:8].max() < 0.25:
        return False
    if 70 <= colour <= 240 or (side == _Side.BOTTOM and filled[:9].max() > 0.9):
        return True
    greys = cv2.blur(rows[:16], (9, 1))
    tissue = (greys > colour + 70) & (greys < 225) if colour < 70 else (greys > 70) & (greys < 185)
    return bool(tissue.mean() < 0.15)


def _touching_line(rows: np.ndarray, same: np.ndarray) -> int:
    """The height of a line of writing that no blank row parts from the B-scan, or 0."""
    inked = runs(_inked(rows[:64], 2 * _INK) & (same[:64].mean(axis=1) > 100))
    if not len(inked) or inked[0, 0] > 8:
        return 0
    start, stop = max(inked, key=lambda line: line[1] - line[0])
    is_writing = stop - start >= _LETTER and stop < len(rows) and not _solid(same[start:stop])
    return int(stop) if is_writing else 0


def _inked(rows: np.ndarray, step: int) -> np.ndarray:
    return np.abs(np.diff(rows.astype(np.int16))).max(axis=1, initial=0) > step


def _is_written(lines: np.ndarray) -> bool:
    """Whether several lines cross more strokes than the two sides of a wedge."""
    strokes = (np.abs(np.diff(lines.astype(np.int16))) > _INK).sum(axis=1)
    return bool(np.count_nonzero(strokes >= 8) >= _LETTER)


def _writing_depth(rows: np.ndarray) -> int:
    """How many of these rows, which lie before the B-scan's own, it takes to hold all writing."""
    inked = _inked(rows, _INK)
    # The tip of a dome is as sharp and narrow as a letter, but no blank row follows it.
    ends = np.flatnonzero(inked[:-1] & ~inked[1:])
    return int(min(ends[-1] + 3, len(rows))) if ends.size else 0


def _solid(same: np.ndarray) -> float:
    """The share of lines in which something thicker than a letter's stroke hides the page."""
    gaps = cv2.dilate(cv2.medianBlur(same, 3), np.ones((9, 9), np.uint8), borderValue=255)
    return float((gaps == 0).any(axis=1).mean())
