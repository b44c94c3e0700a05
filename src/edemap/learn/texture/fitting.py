"""Fitting one type's window classifier: features, their number, hard negatives, threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial
from sklearn.pipeline import Pipeline

from edemap.edema import LABELS
from edemap.learn.classifiers import Classifier, make_classifier, signed_root, to_onnx
from edemap.learn.data.folds import Fold, balanced_accuracy, grouped_folds
from edemap.learn.data.sampling import FITTING, NONE, SELECTING, Windows, one_against_rest, thin
from edemap.learn.selectors import ForwardSelection
from edemap.learn.texture.sweep import sweep
from edemap.runtime import open_graph
from edemap.texture.engine import classify

PAPER_CLASSIFIERS = {"CME": Classifier.RBF_SVM, "DRT": Classifier.FOREST, "SRD": Classifier.LDA}
"""The Types paper's Table 2."""
_PLAIN = 100
"""More windows of no type per image, among which the hard negatives are looked for."""
FOLDS = 5
_COUNTS = range(30, 101, 10)
"""A small dataset's curve is noisy, and would at times peak at a single feature."""
_TRIAL_COUNT = 30
_QUIET = 0.998
"""In scans without a type, at least this share of the windows must fall short of sure."""
_MOST_POSITIVES = 2400
"""Caps the support vectors, and so the time of analysis, however large the dataset."""


@dataclass(frozen=True)
class Fitted:
    """A classifier, and the features that are its columns."""

    names: tuple[str, ...]
    estimator: Pipeline
    sure: float = 0
    likely: float = 0
    """Both as in `Detector`."""
    scores: dict[str, Any] = field(default_factory=dict)


def first_peak(counts: Sequence[int], accuracies: Sequence[float]) -> tuple[int, Polynomial]:
    """The smallest feature count at the first peak of a degree-4 fit, and the fit.

    Counts may repeat, as with one accuracy per fold. A fit with no peak gives its higher end.
    """
    curve = Polynomial.fit(counts, accuracies, min(4, len(set(counts)) - 1))
    whole = np.arange(min(counts), max(counts) + 1)
    heights = curve(whole).round(9)
    rising = np.diff(heights) > 0
    peaks = np.flatnonzero(rising[:-1] & ~rising[1:]) + 1
    return int(whole[peaks[0] if len(peaks) else heights.argmax()]), curve


def can_learn(windows: Windows, name: str) -> bool:
    """Whether the type, and tissue without it, each have `FITTING` windows in two patients."""
    usable = windows.assess(name) & ~windows.simulated()
    positive, groups = windows.labels[usable] == LABELS[name], windows.groups()[usable]
    return all(np.sum(np.bincount(groups[side]) >= FITTING) >= 2 for side in (positive, ~positive))


@dataclass(frozen=True, eq=False)
class Pool:
    """Windows drawn for training, and their features."""

    windows: Windows
    names: Sequence[str]
    table: np.ndarray
    weights: np.ndarray
    """How many windows of its class and image each one stands for."""
    seed: int

    @classmethod
    def draw(cls, every: Windows, names: Sequence[str], size: int, seed: int) -> Pool:
        plain = np.flatnonzero(every.labels == NONE)
        rows = np.union1d(
            thin(every, SELECTING, seed), plain[thin(every.take(plain), _PLAIN, seed)]
        )
        kinds = every.scan * (max(LABELS.values()) + 1) + every.labels
        weights = np.bincount(kinds)[kinds[rows]] / np.bincount(kinds[rows])[kinds[rows]]
        windows = every.take(rows)
        return cls(windows, names, windows.features(names, size), weights, seed)

    def learn(self, name: str) -> Fitted:
        """The classifier of one type. Its scores are from folds that never split a patient."""
        rows = np.flatnonzero(self.windows.assess(name))
        simulated = self.windows.simulated()[rows]
        real = rows[~simulated]
        positive = self.windows.labels[real] == LABELS[name]
        folds = [
            (np.union1d(real[train], rows[simulated]), real[test])
            for train, test in grouped_folds(
                positive, self.windows.groups()[real], FOLDS, self.seed
            )
        ]

        def held_out(kind: Classifier, count: int) -> np.ndarray:
            scores = np.zeros(len(self.windows), np.float32)
            for train, test in folds:
                scores[test] = self._score(*self._fit(name, train, kind, count), test)
            return scores

        def dice_and_threshold(scores: np.ndarray) -> tuple[float, float]:
            return best_dice(scores[real], positive, self.weights[real])

        kind = PAPER_CLASSIFIERS[name]
        if kind != Classifier.RBF_SVM:
            rivals = kind, Classifier.RBF_SVM
            kind = max(rivals, key=lambda k: dice_and_threshold(held_out(k, _TRIAL_COUNT))[0])
        count = self._feature_count(name, kind, folds, real)
        unseen = held_out(kind, count)
        dice, best = dice_and_threshold(unseen)
        sure = best
        scans = self.windows.scan[real]
        if len(clear := real[~np.isin(scans, scans[positive])]):
            weights = self.weights[clear]
            alarm = np.quantile(unseen[clear], _QUIET, weights=weights, method="inverted_cdf")
            sure = max(sure, float(alarm))
        columns, estimator = self._fit(name, rows, kind, count)
        # Few patients can set a threshold that nothing reaches, which would read as "none found".
        sure = min(sure, float(np.median(self._score(columns, estimator, real[positive]))))
        scores = {"classifier": str(kind), "features": len(columns), "dice": round(dice, 3)}
        names = tuple(self.names[i] for i in columns)
        return Fitted(names, estimator, sure, min(best, sure) / 2, scores)

    def _balanced(self, name: str, rows: np.ndarray) -> np.ndarray:
        """The few rows to fit on, half of them positive."""
        few = rows[thin(self.windows.take(rows), FITTING, self.seed)]
        few = one_against_rest(self.windows, name, few, self.seed)[0]
        return np.random.default_rng(self.seed).permutation(few)[: 2 * _MOST_POSITIVES]

    def _rank(self, name: str, rows: np.ndarray, count: int) -> np.ndarray:
        return (
            ForwardSelection(count).fit(signed_root(self.table[rows]), self._is(name, rows)).order_
        )

    def _feature_count(
        self, name: str, kind: Classifier, folds: list[Fold], real: np.ndarray
    ) -> int:
        tested = one_against_rest(self.windows, name, real, self.seed)[0]
        tested = np.random.default_rng(self.seed).permutation(tested)[: 2 * _MOST_POSITIVES]
        predicted = np.zeros((len(_COUNTS), len(tested)), bool)
        for train, test in folds:
            if (here := np.isin(tested, test)).any():
                many = one_against_rest(self.windows, name, train, self.seed)[0]
                order, few = self._rank(name, many, _COUNTS[-1]), self._balanced(name, train)
                fit, trial = (
                    signed_root(self.table[np.ix_(part, order)]) for part in (few, tested[here])
                )
                predicted[:, here] = sweep(
                    kind, fit, self._is(name, few), trial, _COUNTS, self.seed
                )
        accuracies = balanced_accuracy(self._is(name, tested), predicted)
        return first_peak(_COUNTS, accuracies.tolist())[0]

    def _fit(
        self, name: str, rows: np.ndarray, kind: Classifier, count: int
    ) -> tuple[np.ndarray, Pipeline]:
        """Fit as the paper does, then again with the plain tissue that this mistook the most.

        Balanced samples hold little plain tissue, though nearly all of a retina is that.
        """

        def fit(many: np.ndarray, few: np.ndarray) -> tuple[np.ndarray, Pipeline]:
            columns = self._rank(name, many, count)
            table = self.table[np.ix_(few, columns)]
            return columns, make_classifier(kind, self.seed, rooted=True).fit(
                table, self._is(name, few)
            )

        many = one_against_rest(self.windows, name, rows, self.seed)[0]
        few = self._balanced(name, rows)
        plain = np.setdiff1d(rows[self.windows.labels[rows] == NONE], few)
        hard = plain[np.argsort(-self._score(*fit(many, few), plain))[: len(few) // 6]]
        return fit(np.r_[many, np.repeat(hard, len(many) // len(few))], np.r_[few, hard])

    def _score(self, columns: np.ndarray, estimator: Pipeline, rows: np.ndarray) -> np.ndarray:
        return classify(open_graph(to_onnx(estimator)), self.table[np.ix_(rows, columns)])

    def _is(self, name: str, rows: np.ndarray) -> np.ndarray:
        return self.windows.labels[rows] == LABELS[name]


def best_dice(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The highest weighted Dice that any `scores > threshold` reaches, and that threshold."""
    levels, level = np.unique(scores, return_inverse=True)
    found, marked = (
        np.bincount(level, w)[::-1].cumsum()[::-1] for w in (weights * positive, weights)
    )
    dice = 2 * found / (marked + found[0])
    best = dice.argmax()
    below = levels[best - 1] if best else levels[0] - 1
    return float(dice[best]), float(levels[best] + below) / 2
