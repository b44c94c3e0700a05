"""Haralick's statistics of the symmetric grey-level co-occurrence matrix."""

from functools import partial

import numpy as np

from edemap.runtime import jit
from edemap.texture.features.family import Family, Part, Patch

LEVELS = 32
OFFSETS = {0: (0, 2), 45: (2, -2), 90: (2, 0), 135: (2, 2)}
"""Rows down and columns right, by angle anticlockwise from the horizontal."""
_STATISTICS = ("contrast", "correlation", "energy", "homogeneity")


def _compute(down: int, across: int, frame: Patch) -> np.ndarray:
    levels = frame.bscan[frame.area].astype(np.uint16) // (256 // LEVELS)
    other = np.roll(levels, (-down, -across), axis=(0, 1))
    pairs = np.minimum(levels, other) * LEVELS + np.maximum(levels, other)
    # Only the pixels whose partner is in the window too.
    inset = np.array([0, -down, max(-across, 0), -max(across, 0)])
    return _statistics(pairs, frame.local_boxes + inset)


@jit()
def _statistics(pairs: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    result = np.empty((len(boxes), 4))
    counts = np.zeros(LEVELS * LEVELS, np.int64)
    for index in range(len(boxes)):
        top, bottom, left, right = boxes[index]
        out = result[index]
        if bottom <= top or right <= left:
            out[0], out[1], out[2], out[3] = 0, 1, 1, 1
            continue
        counts[:] = 0
        for row in range(top, bottom):
            for pair in pairs[row, left:right]:
                counts[pair] += 1
        n = 2 * (bottom - top) * (right - left)
        first = second = contrast = energy = 0
        homogeneity = 0.0
        for i in range(LEVELS):
            for j in range(i, LEVELS):
                count = counts[i * LEVELS + j]
                if count:
                    first += count * (i + j)
                    second += count * (i * i + j * j)
                    contrast += 2 * count * (j - i) ** 2
                    energy += count * count * (4 if i == j else 2)
                    homogeneity += 2 * count / (1 + (j - i) ** 2)
        variance = second / n - (first / n) ** 2
        out[0], out[2], out[3] = contrast / n, energy / n**2, homogeneity / n
        out[1] = 1 - out[0] / (2 * variance) if contrast else 1.0
    return result


_PARTS = [
    Part([f"glcm_{name}_{angle}deg" for name in _STATISTICS], partial(_compute, *offset))
    for angle, offset in OFFSETS.items()
]
GLCM = Family("GLCM", [part.names[which] for which in range(4) for part in _PARTS], _PARTS)
