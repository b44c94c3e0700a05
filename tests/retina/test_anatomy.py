import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edemap import simulate
from edemap.retina.anatomy import clean_labels

ILM, RPE = np.full(80, 20.0), np.full(80, 120.0)


def painted(*boxes):
    labels = np.zeros((140, 80), np.uint8)
    for value, top, bottom, left, right in boxes:
        labels[top:bottom, left:right] = value
    return labels


def test_edema_is_cut_at_the_lines_and_at_the_disc():
    ilm = np.where(np.arange(80) < 60, ILM, np.nan)
    cleaned = clean_labels(painted((1, 0, 140, 50, 70)), ilm, RPE, 0)
    assert np.array_equal(cleaned, painted((1, 20, 121, 50, 60)))


def test_specks_go_by_their_own_type_s_limit():
    cyst, swelling = (1, 50, 55, 5, 10), (2, 50, 55, 10, 15)
    labels = painted(cyst, swelling)
    assert np.array_equal(clean_labels(labels, ILM, RPE, {"CME": 25, "DRT": 26}), painted(cyst))
    assert not clean_labels(labels, ILM, RPE, 26).any()


def test_a_region_stays_whole_if_any_of_it_is_sure():
    kept, dropped = (1, 50, 60, 5, 15), (1, 50, 60, 25, 35)
    sure = painted((1, 52, 53, 6, 7), (1, 70, 71, 30, 31)) > 0
    assert np.array_equal(clean_labels(painted(kept, dropped), ILM, RPE, 0, sure), painted(kept))


def test_detachment_may_rest_on_a_lifted_rpe_but_not_in_the_inner_retina():
    on_rpe, on_dome, inner = (3, 100, 115, 0, 20), (3, 50, 70, 30, 50), (3, 25, 40, 60, 80)
    cleaned = clean_labels(painted(on_rpe, on_dome, inner), ILM, RPE, 0)
    assert np.array_equal(cleaned, painted(on_rpe, on_dome))


def test_true_labels_survive():
    truth = simulate.bscan(3, shape=(248, 256))
    cleaned = clean_labels(truth.labels[0], truth.ilm[0], truth.rpe[0], 0)
    assert set(np.unique(cleaned)) == {0, 1, 2, 3}
    assert np.array_equal(cleaned, truth.labels[0])


@given(st.integers(0, 10**6), st.integers(0, 200))
def test_cleaning_only_removes_and_once_is_enough(seed, min_area):
    rng = np.random.default_rng(seed)
    labels = np.kron(rng.integers(0, 4, (28, 16)), np.ones((5, 5))).astype(np.uint8)
    cleaned = clean_labels(labels, ILM, RPE, min_area)
    assert np.all((cleaned == 0) | (cleaned == labels))
    assert np.array_equal(clean_labels(cleaned, ILM, RPE, min_area), cleaned)
