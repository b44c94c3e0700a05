from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edemap.edema import TYPES
from edemap.learn.data.sampling import (
    ScaledScan,
    label_windows,
    one_against_rest,
    quotas,
    sample_cysts,
    sample_types,
    thin,
)
from edemap.learn.dataset import Sample
from edemap.learn.texture import without_large_cysts
from edemap.learn.texture.fitting import best_dice, first_peak
from edemap.texture.features import extract


def view(*bands, labelled=TYPES, simulated=False):
    """A flat retina whose mask has these (value, first column, last column) bands."""
    mask = np.zeros((80, 400), np.uint8)
    for value, start, stop in bands:
        mask[:, start:stop] = value
    pixels = np.random.default_rng(0).integers(0, 255, mask.shape, np.uint8)
    sample = Sample("", Path(), labelled=labelled)
    return ScaledScan(sample, pixels, mask, np.full(400, 8.0), np.full(400, 71.0), simulated)


def test_a_window_is_labelled_by_its_centre_or_else_by_its_largest_area():
    windows = label_windows([view((1, 0, 100), (255, 100, 116), (3, 116, 120), (255, 200, 400))])
    label_at = dict(zip(windows.centers[:, 1], windows.labels, strict=True))
    assert [label_at[column] for column in (96, 100, 112, 116, 204)] == [1, 1, 0, 3, 0]
    assert 300 not in label_at


@given(st.integers(0, 1000))
def test_what_an_image_lacks_is_drawn_from_later_ones(seed):
    views = [view((1, 0, 200)), view(), view(), view(labelled=("SRD",))]
    windows = sample_types(views, seed=seed)
    assert np.bincount(windows.scan[windows.labels == 0]).tolist() == [30] * 4
    assert np.sum(windows.labels == 1) in (30, 60, 90)
    assert len(np.unique(np.c_[windows.scan, windows.centers], axis=0)) == len(windows)


def test_the_debt_is_paid_in_full_when_the_image_with_the_type_comes_last():
    every = label_windows([view((1, 0, 200)), view(), view(), view(simulated=True)])
    counts = {np.sum(every.labels[thin(every, 5, seed)] == 1) for seed in range(30)}
    assert counts == {5, 10, 15}


def test_negatives_are_a_third_from_each_other_class_and_only_where_the_type_is_labelled():
    all_types = (1, 0, 60), (2, 60, 120), (3, 120, 180)
    windows = sample_types([view(*all_types), view(*all_types[::2], labelled=("CME", "SRD"))])
    rows, positive = one_against_rest(windows, "CME")
    assert np.bincount(windows.labels[rows]).tolist() == [20, 60, 20, 20]
    assert positive.sum() == 60
    assert set(windows.scan[one_against_rest(windows, "DRT")[0]]) == {0}


def test_cyst_windows_are_balanced_and_negatives_hold_no_cyst():
    windows = sample_cysts([view((1, 100, 140)), view(), view(labelled=("SRD",))], count=101)
    assert np.bincount(windows.labels).tolist() == [50, 51]
    negatives = windows.take(windows.labels == 0)
    assert np.bincount(negatives.scan).tolist() == [25, 25]
    columns = negatives.centers[negatives.scan == 0, 1]
    assert np.all((columns < 70) | (columns >= 170))


def test_features_at_several_sizes_equal_those_of_each_size():
    windows, names = sample_types([view(), view()], per_class=3), ["intensity_sd", "laws_E3S3_sd"]
    tables = windows.features(names, [11, 61])
    first = windows.views[0]
    for table, size in zip(tables, (11, 61), strict=True):
        expected = extract(
            first.pixels, windows.centers, size=size, ilm=first.ilm, rpe=first.rpe, names=names
        )
        np.testing.assert_allclose(table, expected, rtol=1e-6)
    assert windows.cutout(0).std() == pytest.approx(tables[1, 0, 0])


def test_the_microcyst_classifier_sees_no_large_cyst():
    scan = view((1, 0, 100))
    scan.mask[20:28, 200:208] = 1
    windows = without_large_cysts(label_windows([scan]))
    assert windows.centers[:, 1].min() == 100
    assert np.sum(windows.labels == 1) == 4


@pytest.mark.parametrize(
    ("accuracy", "expected"),
    [
        pytest.param(lambda n: -((n - 20) ** 2) * (n - 80) ** 2 + 1000 * n, 20, id="two peaks"),
        pytest.param(lambda n: n / 100, 100, id="rising"),
        pytest.param(lambda n: -n / 100, 1, id="falling"),
        pytest.param(lambda n: 0 * n + 0.9, 1, id="flat"),
    ],
)
def test_the_first_peak_wins_over_a_higher_later_one(accuracy, expected):
    counts = np.arange(1, 101, 3)
    assert first_peak(counts, accuracy(counts))[0] == expected


@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans(), st.integers(1, 9)), min_size=1))
def test_the_threshold_gives_the_best_weighted_dice(rows):
    scores, positive, weights = map(np.array, zip(*rows, (0, True, 1), strict=True))

    def dice(threshold):
        marked = scores > threshold
        return 2 * weights[marked & positive].sum() / (weights @ marked + weights @ positive)

    best, threshold = best_dice(scores, positive, weights)
    assert best == pytest.approx(dice(threshold))
    assert best == pytest.approx(max(map(dice, range(-4, 4))))


@given(st.lists(st.integers(0, 20), min_size=1), st.integers(1, 9))
def test_each_image_pays_what_is_owed_as_far_as_it_can(available, due):
    owed = 0
    for has, paid in zip(available, quotas(np.array(available), due), strict=True):
        assert paid == min(has, owed + due)
        owed += due - paid
