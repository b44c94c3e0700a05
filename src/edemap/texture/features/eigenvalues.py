"""Eigenvalues of a window's Gram matrix, and ratios between them.

The Gram matrix over the shorter side is the sum of those of the squares that tile the rectangle,
so one decomposition stands for the paper's sliding square.
"""

from itertools import combinations

import numpy as np

from edemap.texture.features.family import Family, Part, Patch, ratio

_PAIRS = list(combinations((1, 2, 3, 4), 2))
_VALUES = [*(f"{end}{rank}" for end in ("top", "bottom") for rank in (1, 2, 3, 4)), "p25", "p75"]
_RATIOS = [
    *((f"top{later}", f"top{first}") for first, later in _PAIRS),
    *((f"bottom{first}", f"bottom{later}") for first, later in _PAIRS),
    *((f"bottom{rank}", f"top{rank}") for rank in (1, 2, 3, 4)),
    ("p25", "p75"),
    ("top1", "sum"),
]
_BATCH = 64
_ROUNDING = 1e-13
"""Eigenvalues below this share of the largest are rounding noise, and count as 0."""


def _compute(frame: Patch) -> np.ndarray:
    patch, boxes = frame.patch(0).astype(np.float64), frame.local_boxes
    sides = np.minimum(boxes[:, 1] - boxes[:, 0], boxes[:, 3] - boxes[:, 2])
    table = np.empty((len(boxes), len(_VALUES) + 1))
    for side in np.unique(sides):
        alike = np.flatnonzero(sides == side)
        for batch in np.split(alike, range(_BATCH, len(alike), _BATCH)):
            grams = [_gram(patch[t:b, left:r]) for t, b, left, r in boxes[batch].tolist()]
            table[batch] = _summarise(np.linalg.eigvalsh(grams))
    value = dict(zip([*_VALUES, "sum"], table.T, strict=True))
    return np.column_stack([table[:, :-1], *(ratio(value[a], value[b]) for a, b in _RATIOS)])


def _gram(window: np.ndarray) -> np.ndarray:
    wide = window if window.shape[0] <= window.shape[1] else window.T
    return wide @ wide.T / window.size


def _summarise(rising: np.ndarray) -> np.ndarray:
    rising = np.where(rising > _ROUNDING * rising[:, -1:], rising, 0)
    ends = rising.take(np.minimum(range(4), rising.shape[1] - 1), axis=1)
    tops = rising[:, ::-1].take(np.minimum(range(4), rising.shape[1] - 1), axis=1)
    return np.column_stack([tops, ends, *np.quantile(rising, (0.25, 0.75), 1), rising.sum(axis=1)])


_NAMES = [f"eigenvalue_{name}" for name in (*_VALUES, *(f"{a}_over_{b}" for a, b in _RATIOS))]
EIGENVALUES = Family.of_parts("Eigenvalues", Part(_NAMES, _compute, per_window=True))
