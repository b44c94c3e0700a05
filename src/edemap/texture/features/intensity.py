"""Statistics of a window's grey-level histogram: GIBS, and the Types paper's five more."""

import numpy as np

from edemap.runtime import jit
from edemap.texture.features.family import Family, Part, Patch, pool

_STATISTICS = ("max", "min", "mean", "median", "sd", "variance", "entropy", "p25", "p75")
_ESTIMATES = ("mean", "sd", "mean_low", "mean_high", "sd_low", "sd_high")
_SHAPE = ("skewness", "kurtosis", "energy", "mode", "mean_deviation")


def _statistics(frame: Patch) -> np.ndarray:
    return _describe(frame.bscan, frame.boxes)[:, : len(_STATISTICS)]


def _shape(frame: Patch) -> np.ndarray:
    return _describe(frame.bscan, frame.boxes)[:, len(_STATISTICS) :]


def _estimates(frame: Patch) -> np.ndarray:
    """Maximum-likelihood mean and deviation of a normal law, and their 95% intervals."""
    from scipy.special import chdtri, stdtrit

    mean, deviation = pool(frame.patch(0), frame.local_boxes).T
    top, bottom, left, right = frame.boxes.T
    counts, which = np.unique((bottom - top) * (right - left), return_inverse=True)
    freedom = np.maximum(counts - 1, 1)
    reach = deviation * (stdtrit(freedom, 0.975) / np.sqrt(freedom))[which]
    low, high = (deviation * np.sqrt(counts / chdtri(freedom, p))[which] for p in (0.025, 0.975))
    return np.column_stack([mean, deviation, mean - reach, mean + reach, low, high])


@jit()
def _quantile(histogram: np.ndarray, count: int, share: float) -> float:
    """As `numpy.quantile`: linear between the two nearest ranks."""
    rank = share * (count - 1)
    lower = 0
    passed = histogram[0]
    while passed <= int(rank):
        lower += 1
        passed += histogram[lower]
    upper = lower
    while passed <= min(int(rank) + 1, count - 1):
        upper += 1
        passed += histogram[upper]
    return lower + (rank - int(rank)) * (upper - lower)


@jit()
def _describe(bscan: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    result = np.zeros((len(boxes), 14))
    histogram = np.zeros(256, np.int64)
    for index in range(len(boxes)):
        top, bottom, left, right = boxes[index]
        count = (bottom - top) * (right - left)
        histogram[:] = 0
        total = 0
        for row in range(top, bottom):
            for value in bscan[row, left:right]:
                histogram[value] += 1
                total += value
        mean = total / count
        spread = second = third = fourth = entropy = energy = 0.0
        mode = 0
        for level in range(256):
            if histogram[level]:
                share, offset = histogram[level] / count, level - mean
                spread += share * abs(offset)
                second += share * offset**2
                third += share * offset**3
                fourth += share * offset**4
                entropy -= share * np.log2(share)
                energy += share**2
                if histogram[level] > histogram[mode]:
                    mode = level
        out = result[index]
        out[0], out[1] = _quantile(histogram, count, 1.0), _quantile(histogram, count, 0.0)
        out[2], out[3] = mean, _quantile(histogram, count, 0.5)
        out[4], out[5], out[6] = np.sqrt(second), second, entropy
        out[7], out[8] = _quantile(histogram, count, 0.25), _quantile(histogram, count, 0.75)
        if second > 0:
            out[9], out[10] = third / second**1.5, fourth / second**2
        out[11], out[12], out[13] = energy, mode, spread
    return result


GIBS = Family.of_parts(
    "GIBS",
    Part([f"intensity_{name}" for name in _STATISTICS], _statistics, per_window=True),
    Part([f"intensity_mle_{name}" for name in _ESTIMATES], _estimates),
)
HISTOGRAM = Family.of_parts(
    "Histogram", Part([f"histogram_{name}" for name in _SHAPE], _shape, per_window=True)
)
