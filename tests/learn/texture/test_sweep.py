import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_classification

from edemap.learn.classifiers import ENSEMBLES, Classifier, make_classifier
from edemap.learn.texture.sweep import sweep


@pytest.mark.parametrize("kind", [kind for kind in Classifier if kind not in ENSEMBLES])
@settings(max_examples=8)
@given(seed=st.integers(0, 1000), counts=st.sets(st.integers(1, 14), min_size=1, max_size=5))
def test_a_sweep_predicts_as_fresh_fits_do(kind, seed, counts):
    X, y = make_classification(300, 14, n_informative=5, weights=[0.4], random_state=seed)
    X[:, 0] = X[:, 0].round()  # Ties, a constant and a copy, as texture features have them.
    X[:, 2], X[:, 5] = 3, 2 * X[:, 1]
    train, test, positive, counts = X[:200], X[200:], y[:200] == 1, sorted(counts)

    swept = sweep(kind, train, positive, test, counts)

    for count, predicted in zip(counts, swept, strict=True):
        fitted = make_classifier(kind).fit(train[:, :count], positive)
        clear = np.ones(len(test), bool)
        if kind != Classifier.KNN:
            clear = abs(fitted.decision_function(test[:, :count])) > 5e-3
        np.testing.assert_array_equal(predicted[clear], fitted.predict(test[:, :count])[clear])
