"""Rotation-variant local binary patterns (Ojala et al.), pooled as numbers."""

from functools import partial

import numpy as np

from edemap.runtime import jit
from edemap.texture.features.family import Family, Patch

NEIGHBOURS = (4, 8, 12, 16)
RADII = range(1, 9)
_TIE = 1e-3
"""A neighbour this close to the centre equals it, whatever the interpolation rounds to."""


def _compute(neighbours: int, radius: int, frame: Patch) -> np.ndarray:
    angles = 2 * np.pi * np.arange(neighbours) / neighbours
    ring = np.round(radius * np.column_stack([-np.sin(angles), np.cos(angles)]), 5)
    margin = radius + 1
    return frame.pool(_codes(frame.patch(margin), margin, ring + margin))


@jit(fastmath=True)
def _codes(patch: np.ndarray, margin: int, ring: np.ndarray) -> np.ndarray:
    codes = np.zeros((patch.shape[0] - 2 * margin, patch.shape[1] - 2 * margin), np.float32)
    for row in range(len(codes)):
        code, centre = codes[row], patch[row + margin, margin:]
        for bit in range(len(ring)):
            y, x = int(ring[bit, 0]), int(ring[bit, 1])
            down, across = np.float32(ring[bit, 0] - y), np.float32(ring[bit, 1] - x)
            above, below = patch[row + y, x:], patch[row + y + 1, x:]
            value = np.float32(1 << bit)
            for c in range(len(code)):
                upper = above[c] + across * (above[c + 1] - above[c])
                lower = below[c] + across * (below[c + 1] - below[c])
                brighter = upper + down * (lower - upper) > centre[c] - np.float32(_TIE)
                code[c] += value if brighter else np.float32(0)
    return codes


LBP = Family.of_filters(
    "LBP",
    {
        f"lbp_{neighbours}points_radius{radius}": partial(_compute, neighbours, radius)
        for neighbours in NEIGHBOURS
        for radius in RADII
    },
)
