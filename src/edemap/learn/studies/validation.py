"""Cross-validating selectors and classifiers on growing subsets of features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import minmax_scale

from edemap.errors import DatasetError
from edemap.learn.classifiers import NEIGHBOURS, Classifier, make_classifier, signed_root, to_onnx
from edemap.learn.data.folds import balanced_accuracy, bootstrap, grouped_folds
from edemap.learn.selectors import Selector
from edemap.learn.studies.runner import Runner
from edemap.learn.texture.fitting import Fitted
from edemap.learn.texture.sweep import sweep
from edemap.runtime import open_graph
from edemap.texture.engine import classify


@dataclass(frozen=True, eq=False)
class Labelled:
    """Windows of two classes, one per row."""

    features: np.ndarray = field(repr=False)
    positive: np.ndarray = field(repr=False)
    groups: np.ndarray = field(repr=False)
    """No fold splits a group."""

    def take(self, rows: np.ndarray) -> Labelled:
        return Labelled(self.features[rows], self.positive[rows], self.groups[rows])


class Estimate(NamedTuple):
    accuracy: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Validation:
    selectors: tuple[str, ...]
    classifiers: tuple[Classifier, ...]
    counts: tuple[int, ...]
    positive: np.ndarray = field(repr=False)
    tests: list[tuple[int, np.ndarray]] = field(repr=False)
    """Per fold, its round and its test rows."""
    rankings: np.ndarray = field(repr=False)
    """(selector, fold, rank) feature indices."""
    predicted: np.ndarray = field(repr=False)
    """bool (selector, classifier, count, round, window), each from the fold that tested it."""

    @property
    def accuracy(self) -> np.ndarray:
        """(selector, classifier, count): balanced over all windows, and averaged over rounds."""
        return balanced_accuracy(self.positive, self.predicted).mean(axis=-1)

    def best(self) -> tuple[int, ...]:
        """The index of the highest accuracy."""
        accuracy = self.accuracy
        return tuple(map(int, np.unravel_index(accuracy.argmax(), accuracy.shape)))

    def deviation(self, index: tuple[int, ...]) -> float:
        """The standard deviation of one accuracy, over the folds that test both classes."""
        accuracies = [
            balanced_accuracy(self.positive[rows], self.predicted[index][turn, rows])
            for turn, rows in self.tests
            if not self.positive[rows].all()
        ]
        return float(np.std(accuracies, ddof=1))


def validate(
    runner: Runner,
    title: str,
    windows: Labelled,
    selectors: Mapping[str, Selector],
    classifiers: Sequence[Classifier],
    counts: Sequence[int],
    *,
    rounds: int = 1,
    seed: int = 0,
    pool: Labelled | None = None,
    select_once: bool = False,
    rebalance: bool = False,
) -> Validation:
    """Ten folds a round, with selection and scaling inside each.

    Features are selected on `pool`, if given, less the groups that the fold tests. `select_once`
    leaves those groups in, and `rebalance` trims each training set to equal classes. The Types
    paper does both.
    """
    tests = [
        (turn, test)
        for turn in range(rounds)
        for _, test in grouped_folds(windows.positive, windows.groups, seed=seed + turn)
    ]
    trains = [np.delete(np.arange(len(windows.positive)), test) for _, test in tests]
    if rebalance:
        trains = [_balanced(train, windows.positive, seed) for train in trains]
    if (fewest := min(map(len, trains))) < 2 * NEIGHBOURS:
        raise DatasetError(f"a fold would train on only {fewest} windows")

    left_out = [windows.groups[[] if select_once else test] for _, test in tests]
    tasks: list[tuple] = [(each, groups) for each in selectors.values() for groups in left_out]
    orders = runner.map(f"{title}: selecting", _rank, pool or windows, tasks)
    rankings = np.reshape(orders, (len(selectors), len(tests), -1))

    # The ensembles, which come last and take longest, start first.
    cells = list(np.ndindex(len(classifiers), len(selectors), len(tests)))[::-1]
    tasks = [
        (classifiers[c], rankings[s, f], trains[f], tests[f][1], counts, seed) for c, s, f in cells
    ]
    shape = len(selectors), len(classifiers), len(counts), rounds, len(windows.positive)
    predicted = np.zeros(shape, bool)
    answers = runner.map(f"{title}: fitting", _predict, windows, tasks)
    for (c, s, f), answer in zip(cells, answers, strict=True):
        predicted[s, c][:, *tests[f]] = answer
    axes = tuple(selectors), tuple(classifiers), tuple(counts)
    return Validation(*axes, windows.positive, tests, rankings, predicted)


def rank(selector: Selector, windows: Labelled) -> np.ndarray:
    """The selected features, best first.

    Roots are scaled to their range. At unit variance the trace ratio would be a Fisher
    ranking, and unscaled it would hang on the features' units.
    """
    scaled = minmax_scale(signed_root(windows.features.astype(float)))
    return clone(selector).fit(scaled, windows.positive).order_


def fit_final(
    windows: Labelled,
    names: Sequence[str],
    order: np.ndarray,
    kind: Classifier,
    plain: np.ndarray,
    seed: int,
) -> Fitted:
    """The classifier for a study's model file, on the features in `order`.

    Fitted on balanced windows, it finds candidates in most healthy scans. So a region is labelled
    only where it scores above 99% of the `plain` windows, which have no edema, of held-out groups,
    or else above half of the positive ones.
    """
    table = windows.features[:, order].astype(float)

    def fit(rows: np.ndarray) -> Pipeline:
        return make_classifier(kind, seed, rooted=True).fit(table[rows], windows.positive[rows])

    scores = np.zeros(len(table))
    for train, test in grouped_folds(windows.positive, windows.groups, seed=seed):
        scores[test] = classify(open_graph(to_onnx(fit(train))), table[test].astype(np.float32))
    sure = max(float(np.quantile(scores[plain], 0.99)), 0) if plain.any() else 0
    # Few patients can set a threshold that nothing reaches, which would read as "none found".
    final = fit(np.arange(len(table)))
    own = classify(open_graph(to_onnx(final)), table[windows.positive].astype(np.float32))
    return Fitted(tuple(names[index] for index in order), final, min(sure, float(np.median(own))))


def estimate(positive: np.ndarray, predicted: np.ndarray, patients: np.ndarray) -> Estimate:
    """Balanced accuracy of (round, window) predictions, with a patient-bootstrapped interval."""
    right = np.mean(predicted == positive, axis=0)

    def accuracy(weights: np.ndarray) -> float:
        sides = [weights * side for side in (positive, ~positive)]
        return sum(side @ right / side.sum() if side.any() else np.nan for side in sides) / 2

    return Estimate(float(accuracy(np.ones(len(right)))), *bootstrap(accuracy, patients))


def _balanced(rows: np.ndarray, positive: np.ndarray, seed: int) -> np.ndarray:
    rows = np.random.default_rng(seed).permutation(rows)
    sides = rows[positive[rows]], rows[~positive[rows]]
    return np.sort(np.concatenate([side[: min(map(len, sides))] for side in sides]))


def _rank(pool: Labelled, selector: Selector, left_out: np.ndarray) -> np.ndarray:
    return rank(selector, pool.take(~np.isin(pool.groups, left_out)))


def _predict(
    windows: Labelled,
    kind: Classifier,
    order: np.ndarray,
    train: np.ndarray,
    test: np.ndarray,
    counts: Sequence[int],
    seed: int,
) -> np.ndarray:
    table = signed_root(windows.features[:, order].astype(float))
    return sweep(kind, table[train], windows.positive[train], table[test], counts, seed)
