"""One classifier's predictions from ever more of the ranked features.

Scatter matrices, distances and the last solution carry over from one subset to the next. The
answers are those of `make_classifier`, to within the stopping tolerance of its two SVM solvers.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.preprocessing import StandardScaler

from edemap.learn.classifiers import ENSEMBLES, NEIGHBOURS, Classifier, make_classifier
from edemap.runtime import jit

# With more rows, whole distance matrices would take over 300 MB.
_MOST_ROWS = 6000


def sweep(
    kind: Classifier,
    train: np.ndarray,
    positive: np.ndarray,
    test: np.ndarray,
    counts: Sequence[int],
    seed: int = 0,
) -> np.ndarray:
    """bool (count, test row): predictions from the first columns, for increasing `counts`."""
    train, test = (np.asarray(rows[:, : counts[-1]], np.float64) for rows in (train, test))
    positive = np.asarray(positive, bool)

    def afresh(count: int) -> np.ndarray:
        return make_classifier(kind, seed).fit(train[:, :count], positive).predict(test[:, :count])

    if kind in ENSEMBLES or len(train) + len(test) > _MOST_ROWS:
        return np.array([afresh(count) for count in counts])
    scaler = StandardScaler().fit(train)
    scores = _SCORES[kind](
        np.asfortranarray(scaler.transform(train)),
        np.where(positive, 1.0, -1.0),
        np.asfortranarray(scaler.transform(test)),
        counts,
    )
    return np.array(
        [
            afresh(count) if score is None else score > 0
            for count, score in zip(counts, scores, strict=True)
        ]
    )


Scores = Iterator[np.ndarray | None]
"""Per count, a score for each test row, or None where only scikit-learn can give its answer."""


def _lda(train: np.ndarray, signs: np.ndarray, test: np.ndarray, counts: Sequence[int]) -> Scores:
    means = np.array([train[signs < 0].mean(axis=0), train[signs > 0].mean(axis=0)])
    within = train - means[(signs > 0).astype(int)]
    spread = within.std(axis=0)
    spread[spread == 0] = 1
    scatter = (within / spread).T @ (within / spread) / len(train)
    gap, centred = (means[1] - means[0]) / spread, (test - means.mean(axis=0)) / spread
    log_odds = np.log(np.sum(signs > 0) / np.sum(signs < 0))
    for count in counts:
        # scikit-learn drops directions whose standard deviation is under 1e-4.
        variances, directions = np.linalg.eigh(scatter[:count, :count])
        kept = variances > 1e-8
        weights = directions[:, kept] @ (gap[:count] @ directions[:, kept] / variances[kept])
        yield centred[:, :count] @ weights + log_odds


def _ridge(train: np.ndarray, signs: np.ndarray, test: np.ndarray, counts: Sequence[int]) -> Scores:
    scatter, target = train.T @ train + np.eye(train.shape[1]), signs @ train
    for count in counts:
        weights = np.linalg.solve(scatter[:count, :count], target[:count])
        yield test[:, :count] @ weights + signs.mean()


def _linear_svm(
    train: np.ndarray, signs: np.ndarray, test: np.ndarray, counts: Sequence[int]
) -> Scores:
    """Newton's method on the squared hinge loss (Keerthi and DeCoste, JMLR 6, 2005)."""
    signed = np.asfortranarray(signs[:, np.newaxis] * np.c_[np.ones(len(train)), train])
    solution = np.zeros(signed.shape[1])
    hessian, active = np.eye(len(solution)) / 2, np.zeros(len(train), bool)

    def loss(rows: np.ndarray, weights: np.ndarray) -> float:
        return weights @ weights / 2 + np.sum(np.maximum(1 - rows @ weights, 0) ** 2)

    for count in counts:
        rows, weights = signed[:, : count + 1], solution[: count + 1]
        for _ in range(100):
            inside = rows @ weights < 1
            entering, leaving = signed[inside & ~active], signed[active & ~inside]
            hessian += entering.T @ entering - leaving.T @ leaving
            active = inside
            step = np.linalg.solve(hessian[: count + 1, : count + 1], active @ rows) - weights
            if np.array_equal(rows @ (weights + step) < 1, active):
                weights += step
                break
            while loss(rows, weights + step) > loss(rows, weights):
                step /= 2
            weights += step
        yield test[:, :count] @ weights[1:] + weights[0]


def _rbf_svm(
    train: np.ndarray, signs: np.ndarray, test: np.ndarray, counts: Sequence[int]
) -> Scores:
    rows = np.vstack([train, test]).astype(np.float32)
    kernel = np.empty((len(rows), len(train)), np.float32)
    dual = np.zeros(len(train), np.float64)
    for count, squared in _distances(rows, rows[: len(train)], counts):
        # The floor keeps denormal numbers, which are many times slower, out of the kernel.
        _scale(squared.ravel(), np.float32(-1 / count), np.float32(-60), kernel.ravel())
        np.exp(kernel, out=kernel)
        residual = signs - dual.astype(np.float32) @ kernel[: len(train)]
        bias = _optimise_pairs(kernel, signs, dual, residual)
        yield kernel[len(train) :] @ dual.astype(np.float32) + bias


def _knn(train: np.ndarray, signs: np.ndarray, test: np.ndarray, counts: Sequence[int]) -> Scores:
    for _, squared in _distances(test, train, counts):
        nearest = np.argpartition(squared, NEIGHBOURS, axis=1)[:, : NEIGHBOURS + 1]
        distances = np.sqrt(np.take_along_axis(squared, nearest, axis=1))
        inner, outer = distances[:, :-1], distances[:, -1]
        tied = np.isclose(inner.max(axis=1), outer, rtol=1e-9, atol=0).any() or not inner.all()
        yield None if tied else (signs[nearest[:, :-1]] / inner).sum(axis=1)


_SCORES = {
    Classifier.LDA: _lda,
    Classifier.RIDGE: _ridge,
    Classifier.LINEAR_SVM: _linear_svm,
    Classifier.RBF_SVM: _rbf_svm,
    Classifier.KNN: _knn,
}


def _distances(
    rows: np.ndarray, others: np.ndarray, counts: Sequence[int]
) -> Iterator[tuple[int, np.ndarray]]:
    """Squared distances over the first columns, grown in place."""
    rows, others = np.ascontiguousarray(rows.T), np.ascontiguousarray(others.T)
    squared = np.zeros((rows.shape[1], others.shape[1]), rows.dtype)
    for start, count in zip([0, *counts], counts, strict=False):
        _add_squares(rows[start:count], others[start:count], squared)
        yield count, squared


@jit()
def _add_squares(rows: np.ndarray, others: np.ndarray, squared: np.ndarray) -> None:
    for i in range(len(squared)):
        for feature in range(len(rows)):
            value = rows[feature, i]
            for j in range(squared.shape[1]):
                difference = value - others[feature, j]
                squared[i, j] += difference * difference


@jit(fastmath=True)
def _scale(values: np.ndarray, factor: float, floor: float, out: np.ndarray) -> None:
    for i in range(len(values)):
        out[i] = max(values[i] * factor, floor)


@jit(error_model="numpy")
def _optimise_pairs(
    kernel: np.ndarray, signs: np.ndarray, dual: np.ndarray, residual: np.ndarray
) -> float:
    """Improve signed dual weights in place, with C = 1, and give the bias.

    This is LIBSVM's method and tolerance (Fan, Chen and Lin, JMLR 6, 2005). LIBSVM itself cannot
    start from an earlier solution.
    """
    high, low = np.maximum(signs, 0), np.minimum(signs, 0)
    # Added to the residual, these hide the weights that can rise, or fall, no further.
    no_rise, no_fall = np.where(dual < high, 0, -np.inf), np.where(dual > low, 0, np.inf)
    gains = np.empty(len(dual))
    while True:
        i, top, bottom = 0, -np.inf, np.inf
        for k in range(len(dual)):
            if residual[k] + no_rise[k] > top:
                i, top = k, residual[k]
            if residual[k] + no_fall[k] < bottom:
                bottom = residual[k]
        if top - bottom < 1e-3:
            free = (dual > low) & (dual < high)
            return residual[free].mean() if free.any() else (top + bottom) / 2
        for k in range(len(dual)):
            gap = max(top - residual[k] - no_fall[k], 0.0)
            gains[k] = gap * gap / max(2.0 - 2.0 * kernel[i, k], 1e-12)
        j = int(gains.argmax())
        step = (top - residual[j]) / max(2.0 - 2.0 * kernel[i, j], 1e-12)
        rise, fall = high[i] - dual[i], dual[j] - low[j]
        step = min(step, rise, fall)
        dual[i] = high[i] if step == rise else dual[i] + step
        dual[j] = low[j] if step == fall else dual[j] - step
        for k in (i, j):
            no_rise[k] = 0 if dual[k] < high[k] else -np.inf
            no_fall[k] = 0 if dual[k] > low[k] else np.inf
        for k in range(len(dual)):
            residual[k] -= step * (kernel[i, k] - kernel[j, k])
