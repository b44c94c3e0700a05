"""Axis intensity statistics: skewness and kurtosis of each column and each row of a window."""

import numpy as np

from edemap.runtime import jit
from edemap.texture.features.family import Family, Part, Patch


def _compute(frame: Patch) -> np.ndarray:
    patch, boxes = frame.patch(0), frame.local_boxes
    columns = _of_columns(patch, boxes)
    rows = _of_columns(patch.T.copy(), boxes.take([2, 3, 0, 1], axis=1))
    return np.stack([columns, rows], axis=-1).reshape(len(boxes), -1)


@jit()
def _of_columns(patch: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(n, 3, 2): least, mean and greatest of the columns' skewness and kurtosis."""
    # Running sums of the first four powers. They are whole numbers, and so exact.
    powers = np.zeros((patch.shape[0] + 1, patch.shape[1], 4))
    for row in range(patch.shape[0]):
        for column in range(patch.shape[1]):
            power = 1.0
            for order in range(4):
                power *= patch[row, column]
                powers[row + 1, column, order] = powers[row, column, order] + power
    result = np.zeros((len(boxes), 3, 2))
    for index in range(len(boxes)):
        top, bottom, left, right = boxes[index]
        n, out = bottom - top, result[index]
        for column in range(left, right):
            s1 = powers[bottom, column, 0] - powers[top, column, 0]
            s2 = (powers[bottom, column, 1] - powers[top, column, 1]) * n
            s3 = (powers[bottom, column, 2] - powers[top, column, 2]) * n**2
            s4 = (powers[bottom, column, 3] - powers[top, column, 3]) * n**3
            second = s2 - s1**2
            skewness = kurtosis = 0.0
            if second > 0:
                skewness = (s3 - 3 * s1 * s2 + 2 * s1**3) / (second * np.sqrt(second))
                kurtosis = (s4 - 4 * s1 * s3 + 6 * s1**2 * s2 - 3 * s1**4) / second**2
            for which, value in enumerate((skewness, kurtosis)):
                out[0, which] = value if column == left else min(out[0, which], value)
                out[1, which] += value / (right - left)
                out[2, which] = value if column == left else max(out[2, which], value)
    return result


_NAMES = [
    f"axis_{summary}_{moment}_of_{lines}"
    for summary in ("min", "mean", "max")
    for moment in ("skewness", "kurtosis")
    for lines in ("columns", "rows")
]
AIS = Family.of_parts("AIS", Part(_NAMES, _compute))
