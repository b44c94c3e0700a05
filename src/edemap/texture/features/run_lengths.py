"""Grey-level run lengths (Galloway; Chu et al.), with the runs of four directions pooled."""

import numpy as np

from edemap.runtime import jit
from edemap.texture.features.family import Family, Part, Patch

LEVELS = 51
DIRECTIONS = ((0, 1), (1, -1), (1, 0), (1, 1))
_NAMES = (
    "short_run_emphasis",
    "long_run_emphasis",
    "grey_level_nonuniformity",
    "run_percentage",
    "run_length_nonuniformity",
    "low_grey_level_emphasis",
    "high_grey_level_emphasis",
)


def _compute(frame: Patch) -> np.ndarray:
    boxes = frame.local_boxes
    levels = (frame.bscan[frame.area].astype(np.uint16) * LEVELS // 256).astype(np.uint8)
    heights, widths = boxes[:, 1] - boxes[:, 0], boxes[:, 3] - boxes[:, 2]
    by_level = np.zeros((len(boxes), LEVELS), np.int64)
    by_length = np.zeros((len(boxes), max(heights.max(), widths.max())), np.int64)
    for down, across in DIRECTIONS:
        _count_runs(levels, boxes, down, across, by_level, by_length)
    grey, length = np.arange(1.0, LEVELS + 1), np.arange(1.0, by_length.shape[1] + 1)
    runs = by_level.sum(axis=1)
    sums = [
        (by_length / length**2).sum(axis=1),
        (by_length * length**2).sum(axis=1),
        (by_level**2).sum(axis=1),
        runs**2 / (len(DIRECTIONS) * heights * widths),
        (by_length**2).sum(axis=1),
        (by_level / grey**2).sum(axis=1),
        (by_level * grey**2).sum(axis=1),
    ]
    return np.column_stack(sums) / runs[:, None]


@jit()
def _count_runs(
    levels: np.ndarray,
    boxes: np.ndarray,
    down: int,
    across: int,
    by_level: np.ndarray,
    by_length: np.ndarray,
) -> None:
    """Add each window's runs in one direction, by grey level and by length."""
    rows, columns = levels.shape
    ahead = np.ones((rows, columns), np.uint32)  # Pixels from here to the end of the run.
    starts = np.ones((rows, columns), np.uint8)
    for row in range(rows - 1 - down, -1, -1):
        for column in range(columns - 1 - max(across, 0), max(-across, 0) - 1, -1):
            if levels[row, column] == levels[row + down, column + across]:
                ahead[row, column] += ahead[row + down, column + across]
                starts[row + down, column + across] = 0
    for index in range(len(boxes)):
        top, bottom, left, right = boxes[index]
        of_level, of_length, width = by_level[index], by_length[index], right - left
        entry = -1 if across == 0 else 0 if across > 0 else width - 1
        for row in range(top, bottom):
            level, start, run = levels[row, left:], starts[row, left:], ahead[row, left:]
            rows_left = bottom - row if down else width
            # Adding 0 or 1 is quicker than a branch that speckle makes unpredictable.
            for x in range(width):
                new = start[x] | (x == entry) | ((row == top) & (down == 1))
                room = rows_left if across == 0 else width - x if across > 0 else x + 1
                of_level[level[x]] += new
                of_length[np.uint32(min(run[x], rows_left, room) - 1)] += new


GLRL = Family.of_parts("GLRL", Part([f"glrl_{name}" for name in _NAMES], _compute, per_window=True))
