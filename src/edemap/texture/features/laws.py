"""Laws' texture energy: the absolute response to each pair of his vectors, both ways round."""

from functools import partial
from itertools import combinations_with_replacement

import cv2
import numpy as np

from edemap.texture.features.family import Family, Patch

VECTORS = {
    "L3": (1, 2, 1),
    "E3": (-1, 0, 1),
    "S3": (-1, 2, -1),
    "L5": (1, 4, 6, 4, 1),
    "E5": (-1, -2, 0, 2, 1),
    "S5": (-1, 0, 2, 0, -1),
    "R5": (1, -4, 6, -4, 1),
}
PAIRS = [
    (first, second)
    for first, second in combinations_with_replacement(VECTORS, 2)
    if first[1] == second[1] and second[0] != "L"
]
"""Vectors of equal length, without the two plain blurs: 5 masks of 3×3 and 9 of 5×5."""


def _compute(first: str, second: str, frame: Patch) -> np.ndarray:
    patch = frame.patch(2)
    a, b = (np.array(VECTORS[name], np.float32) for name in (first, second))
    energy = np.abs(cv2.sepFilter2D(patch, -1, a, b)) + np.abs(cv2.sepFilter2D(patch, -1, b, a))
    return frame.pool(energy[2:-2, 2:-2]) / 2


LAWS = Family.of_filters("Laws", {f"laws_{a}{b}": partial(_compute, a, b) for a, b in PAIRS})
