"""What gestures do to simulated scans, whose truth is known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks._phantom import result_of
from edemap import Review, save, simulate
from edemap.errors import UsageError
from edemap.layers import BOUNDARIES
from edemap.review.tools import regions
from edemap.review.tools.gestures import Fill, Redraw, Relabel

ROWS, COLUMNS = 248, 256
POINTS = st.tuples(st.floats(0, COLUMNS - 1), st.floats(0, ROWS - 1))


@pytest.fixture(scope="module")
def truth():
    eye = simulate.bscan(2, shape=(ROWS, COLUMNS))
    return replace(result_of(eye.scan, eye.labels, eye.ilm, eye.rpe), boundaries=eye.boundaries)


@pytest.fixture(scope="module")
def folder(truth, tmp_path_factory):
    save(truth, folder := tmp_path_factory.mktemp("truth"))
    return folder


@pytest.mark.parametrize("inverted", [False, True])
def test_a_click_fills_a_dome_of_fluid_however_it_was_saved(truth, inverted):
    dome = truth.labels[0] == 3
    depths = cv2.distanceTransform(dome.view(np.uint8), cv2.DIST_L2, 3)
    scan = replace(truth.scan, pixels=255 - truth.scan.pixels) if inverted else truth.scan
    missed = replace(truth, scan=scan, labels=truth.labels * ~dome)
    at = tuple(map(float, cv2.minMaxLoc(depths)[3]))
    filled = Fill(tool="fill", bscan=0, at=at, kind="SRD").edit(missed).labels[0] == 3
    assert 2 * (filled & dome).sum() / (filled.sum() + dome.sum()) > 0.8


def test_a_click_in_flat_tissue_fills_nothing(truth):
    grain = np.random.default_rng(0).normal(90, 4, truth.labels.shape).astype(np.uint8)
    flat = replace(truth, scan=replace(truth.scan, pixels=grain), labels=0 * truth.labels)
    at = 128.0, float(truth.ilm[0, 128] + truth.rpe[0, 128]) / 2
    with pytest.raises(UsageError, match="no unfilled pocket"):
        Fill(tool="fill", bscan=0, at=at, kind="CME").edit(flat)


def test_a_cyst_that_is_removed_leaves_no_hole_in_drt(truth):
    labels = np.zeros_like(truth.labels)
    labels[0, 100:130, 50:90], labels[0, 110:120, 60:70] = 2, 1
    remove = Relabel(tool="relabel", bscan=0, at=(65, 115), kind=None)
    assert np.array_equal(remove.edit(replace(truth, labels=labels)).labels[0], 2 * (labels[0] > 0))


@given(st.lists(POINTS, min_size=1, max_size=4), st.floats(1, 30), st.sampled_from([0.33, 1]))
def test_a_stroke_covers_its_points_and_nothing_beyond_its_reach(points, radius, tall):
    covered = regions.stroke((ROWS, COLUMNS), points, radius, tall)
    assert all(covered[round(row), round(column)] for column, row in points)
    reach = np.array([radius + 1, (radius + 1) / tall])
    places = np.argwhere(covered)[:, ::-1]
    assert np.all((places >= np.min(points, 0) - reach) & (places <= np.max(points, 0) + reach))


@given(st.sampled_from(BOUNDARIES), POINTS)
def test_a_pulled_line_meets_the_point_and_no_lines_cross(folder, name, point):
    review = Review(folder)
    pull = Redraw(tool="line", bscan=0, name=name, points=[point])
    review.apply(pull.edit(review.result), by="Ann")
    lines = review.result.boundaries
    assert lines[name][0, round(point[0])] == pytest.approx(point[1], abs=0.01)
    assert not np.any(np.diff(list(lines.values()), axis=0) < -0.01)
    review.restore(0, by="Ann")
