"""Cross-validation folds that never split a patient, and intervals that resample patients."""

from collections.abc import Callable

import numpy as np

from edemap.errors import DatasetError

Fold = tuple[np.ndarray, np.ndarray]
"""Indices to train on, and indices to test on."""


def grouped_folds(
    positive: np.ndarray, groups: np.ndarray, count: int = 10, seed: int = 0
) -> list[Fold]:
    """Folds that keep each group whole and spread both classes as evenly as groups allow.

    Every fold tests a positive group, so there are no more folds than positive groups.
    """
    positive = np.asarray(positive, bool)
    group = np.unique(groups, return_inverse=True)[1]
    sizes = np.array([np.bincount(group, side) for side in (positive, ~positive)]).T
    if np.count_nonzero(sizes, axis=0).min() < 2:
        raise DatasetError("cross-validation needs each class in at least two patients or images")
    count = min(count, int(np.count_nonzero(sizes[:, 0])))
    order = np.random.default_rng(seed).permutation(len(sizes))
    # Groups of both classes go first, which puts each class in at least two folds.
    order = order[np.argsort(-((sizes[order] > 0) @ [2, 1]), kind="stable")]
    held = np.zeros((count, 2))
    fold = np.zeros(len(sizes), np.intp)
    for index in order:
        side = 0 if sizes[index, 0] else 1
        fold[index] = held[:, side].argmin()
        held[fold[index]] += sizes[index]
    return [
        (np.flatnonzero(fold[group] != index), np.flatnonzero(fold[group] == index))
        for index in range(count)
    ]


def balanced_accuracy(positive: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The mean of sensitivity and specificity, along the last axis of `predicted`."""
    return (
        predicted[..., positive].mean(axis=-1) + 1 - predicted[..., ~positive].mean(axis=-1)
    ) / 2


def bootstrap(
    statistic: Callable[[np.ndarray], float], groups: np.ndarray, draws: int = 1000, seed: int = 0
) -> tuple[float, float]:
    """A 95% percentile interval, from drawing whole groups with replacement.

    `statistic` takes the number of times that each item was drawn, and gives NaN where it is
    undefined. The interval is NaN where it would claim a certainty that is not there: if the
    statistic rests on a single group, or if the draws all agree, as they do on a perfect score.
    """
    names, group = np.unique(groups, return_inverse=True)
    if any(np.isnan(statistic((group != left).astype(float))) for left in range(len(names))):
        return np.nan, np.nan
    shares = np.full(len(names), 1 / len(names))
    counts = np.random.default_rng(seed).multinomial(len(names), shares, draws).astype(float)
    low, high = np.nanpercentile([statistic(drawn[group]) for drawn in counts], [2.5, 97.5])
    return (np.nan, np.nan) if high - low < 1e-12 else (float(low), float(high))
