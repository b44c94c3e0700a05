"""Histogram of oriented gradients (Dalal and Triggs): one block of 3×3 cells and 9 bins."""

import numpy as np

from edemap.texture.features.family import Family, Part, Patch

CELLS = 3
BINS = 9
_CLIP = 0.2


def _compute(frame: Patch) -> np.ndarray:
    patch = frame.patch(1)
    down, across = patch[2:, 1:-1] - patch[:-2, 1:-1], patch[1:-1, 2:] - patch[1:-1, :-2]
    # A gradient and its opposite share a bin. Level ones go to the first bin, not the last.
    angle = np.arctan2(np.abs(down), across * np.sign(down)) * (down != 0)
    bins = (angle * (BINS / np.pi)).astype(np.uint8)
    cells = frame.cell_histograms(bins, np.sqrt(down**2 + across**2), BINS, CELLS)
    return _unit(np.minimum(_unit(cells.reshape(len(cells), -1)), _CLIP))


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.sqrt(np.einsum("ij,ij->i", rows, rows) + 1e-10)[:, None]


_NAMES = [
    f"hog_row{row + 1}_column{column + 1}_{index * 180 // BINS}deg"
    for row in range(CELLS)
    for column in range(CELLS)
    for index in range(BINS)
]
HOG = Family.of_parts("HOG", Part(_NAMES, _compute))
