"""Balanced accuracy of a window classifier in folds that never split a patient."""

import numpy as np

from edemap.learn.classifiers import make_classifier
from edemap.learn.data.folds import bootstrap, grouped_folds
from edemap.learn.selectors import ForwardSelection


def verdicts(table, positive, groups, kind, count, extra=None):
    """bool per window: whether the fold that held it out got it right.

    Features are selected inside each fold. `extra` is a table and labels to add to all training.
    """
    right = np.zeros(len(positive), bool)
    for train, test in grouped_folds(positive, groups):
        rows, labels = table[train], positive[train]
        if extra:
            rows, labels = np.r_[rows, extra[0]], np.r_[labels, extra[1]]
        columns = ForwardSelection(count).fit(rows, labels).order_
        fitted = make_classifier(kind).fit(rows[:, columns], labels)
        right[test] = fitted.predict(table[test][:, columns]) == positive[test]
    return right


def percent(values, positive, groups):
    """The mean of both classes' means, with its 95% interval over patients."""

    def balanced(weights):
        sides = weights * positive, weights * ~positive
        if not all(side.any() for side in sides):
            return np.nan
        return 50 * sum(np.average(values, weights=side) for side in sides)

    low, high = bootstrap(balanced, groups)
    return f"{balanced(np.ones(len(values))):.1f} ({low:.1f} to {high:.1f})"
