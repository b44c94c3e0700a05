import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from edemap.errors import DatasetError
from edemap.learn.data.folds import balanced_accuracy, bootstrap, grouped_folds


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 14)), min_size=8), st.integers(0, 9))
def test_folds_keep_groups_whole_and_test_everything_once(items, seed):
    positive, groups = map(np.array, zip(*items, strict=True))
    assume(len(set(groups[positive])) > 1 and len(set(groups[~positive])) > 1)

    folds = grouped_folds(positive, groups, seed=seed)

    assert len(folds) == min(10, len(set(groups[positive])))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(items)))
    for train, test in folds:
        assert not set(groups[train]) & set(groups[test])
        assert positive[test].any()
        assert set(positive[train]) == {True, False}


def test_one_positive_patient_cannot_be_cross_validated():
    with pytest.raises(DatasetError, match="at least two patients"):
        grouped_folds(np.array([1, 1, 0, 0]), np.array([0, 0, 1, 2]))


def test_balanced_accuracy_weighs_the_classes_alike():
    positive = np.array([True, False, False, False])
    assert balanced_accuracy(positive, np.array([[0, 0, 0, 0], [1, 0, 0, 0]])).tolist() == [0.5, 1]


def test_copies_within_a_patient_do_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(size=30)
    once = bootstrap(lambda w: np.average(values, weights=w), np.arange(30))
    copied = bootstrap(lambda w: np.average(values.repeat(9), weights=w), np.arange(30).repeat(9))
    assert copied == pytest.approx(once)
    assert once[1] - once[0] == pytest.approx(2 * 1.96 * values.std() / 30**0.5, rel=0.1)


def test_a_score_that_rests_on_one_patient_has_no_interval():
    assert np.isnan(bootstrap(lambda w: 0.8 if w[0] else np.nan, np.arange(5))).all()
