from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edemap
from edemap import simulate
from edemap.neural.grid import Band
from edemap.neural.neighbours import advised, drop_lone_finds, flanked, motion, steady_line


def test_only_bscans_with_two_close_neighbours_are_flanked():
    assert flanked(np.array([0, 120, 240, 360, 600, 660, 720.0])).tolist() == [1, 2, 5]
    assert not len(flanked(None))


@pytest.mark.parametrize(
    ("own", "beside", "kept"), [(0.5, 0, False), (0.5, 0.3, True), (0.95, 0, True)]
)
def test_a_find_goes_only_if_it_is_both_uncertain_and_alone(own, beside, kept):
    labels, confidence = np.zeros((3, 40, 40), np.uint8), np.zeros((3, 40, 40), np.float32)
    labels[1, 10:15, 10:15], confidence[1, 10:15, 10:15] = 1, own
    confidence[2, 30:35, 16:18] = beside  # At another depth: the eye moves between B-scans.
    confidence[0, 10:15, 30:35] = 1  # Too far along the scan to back it.
    drop_lone_finds(labels, {"CME": confidence}, 1, reach=4)
    assert labels.sum() == 25 * kept


@given(st.lists(st.tuples(st.floats(-40, 40), st.floats(-0.1, 0.1)), min_size=3, max_size=3))
def test_shifts_and_tilts_are_motion_and_move_no_line(movements):
    x = np.arange(300)
    rpe = np.array([200 + 1e-3 * (x - 150) ** 2 + shift + tilt * x for shift, tilt in movements])
    rpe[0, :20] = np.nan
    before = rpe.copy()
    steady_line(rpe - 70, rpe, np.full(rpe.shape, 99), motion(rpe), np.array([1]))
    np.testing.assert_allclose(rpe, before, atol=1e-6)


@pytest.mark.parametrize(("doubt", "left"), [(30, 0), (5, 15)])
def test_a_stray_line_follows_its_neighbours_as_far_as_it_is_in_doubt(doubt, left):
    true = np.array([[200.0], [230], [190]]) + 0.1 * np.arange(300)
    rpe = true.copy()
    rpe[1, 100:140] -= 20
    steady_line(true - 70, rpe, np.full(rpe.shape, doubt), motion(rpe), np.array([1]))
    np.testing.assert_allclose(
        (true - rpe)[1], left * (np.abs(np.arange(300) - 119.5) < 20), 0, 1e-6
    )


def test_broad_types_are_drawn_to_the_same_tissue_in_the_neighbours():
    bands = {i: Band((200, 64), (200, 64), top, 64) for i, top in enumerate([40, 50, 20])}
    logits = {i: np.full((3, 32, 32), -8, np.float32) for i in bands}
    moved = np.array([[0.0], [20], [-40]]).repeat(64, 1)
    for index, row in enumerate([10, 15, 10]):  # Source rows 60, 80 and 40.
        logits[index][:, row, :8] = [3, -1.5, 3][index]
    logits[1][:, 25, 20], logits[1][:, 25, 25] = 0, 6
    cme, drt, srd = advised(logits, bands, moved, 1)
    assert np.array_equal(cme, logits[1][0]) and np.array_equal(drt, srd)
    assert (srd[15, 4], srd[25, 20], srd[25, 25]) == (0.5, -2, 4)


def test_a_bscan_with_no_retina_advises_nobody():
    scan = simulate.volume(2, shape=(3, 496, 256), spacing=edemap.Spacing(3.87, 11.7, 60)).scan
    scan.pixels[0] = 0
    raster, apart = (edemap.analyze(replace(scan, pattern=p)) for p in ("raster", "line"))
    assert apart.confidence["DRT"][1].any()
    np.testing.assert_array_equal(raster.confidence["DRT"], apart.confidence["DRT"])
    np.testing.assert_array_equal(raster.rpe, apart.rpe)
