import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edemap import Spacing
from edemap.neural.grid import BLOCK, PIXEL, Band, choose_shape
from edemap.neural.lines import softmax, trace_lines

SPECTRALIS = np.log2(PIXEL * (496, 512) / 1000)
zooms = st.sampled_from([0.5, 0.71, 1, 1.3, 2])


def band_of(source, working, rows=slice(20, 40)):
    seen = np.zeros((64, 64), bool)
    seen[rows] = True
    return Band.around(seen, source, working)


@given(st.floats(-1, 1), st.floats(-1, 1))
def test_a_picture_enlarged_twice_gets_the_same_working_grid(down, across):
    extent = SPECTRALIS + np.array([down, across]) + 0.001
    assert choose_shape((496, 512), extent, None) == choose_shape((992, 1024), extent, None)


def test_a_stated_spacing_sets_the_scale_unless_the_picture_contradicts_it():
    assert choose_shape((1024, 512), SPECTRALIS, Spacing(1.935, 11.7)) == ((512, 512), False)
    assert choose_shape((496, 512), SPECTRALIS, Spacing(11.7, 3.87)) == ((496, 512), True)
    assert choose_shape((496, 512), SPECTRALIS, Spacing(0.00387, 0.0117)) == ((496, 512), True)


@given(st.integers(40, 900), st.integers(0, 63), st.integers(1, 64))
def test_a_band_is_whole_blocks_and_holds_all_the_retina(height, first, strips):
    band = band_of((height, 100), (height, 100), slice(first, first + strips))
    assert band.cut(np.zeros((height, 100), np.uint8)).shape == (band.rows, 128)
    assert band.rows % BLOCK == 0
    assert band.top <= first * height / 64
    assert band.top + band.rows + 1 >= min(first + strips, 64) * height / 64


@given(zooms, zooms)
def test_maps_come_back_to_the_pixels_that_they_were_cut_from(down, across):
    rows, columns = np.mgrid[:200, :160]
    band = band_of((200, 160), (round(200 * down), round(160 * across)))
    for slope in rows, columns:
        cut = band.cut(slope.astype(np.float32)) * 255
        half = cut.reshape(len(cut) // 2, 2, -1, 2).mean((1, 3))
        box = slice(70, 120), slice(10, 150)
        assert abs((band.map_to_source(half, box) - slope[box]).mean()) < 0.1


def shares_of(lines, band):
    """What a perfect network would say: each cell's share of each class."""
    top = band.top + 2 * np.arange(band.rows // 2)[:, None] - 0.5
    above = np.clip((np.array(lines)[:, None] - top) / 2, 0, 1)
    return np.diff(above, axis=0, prepend=0, append=np.ones((2, *above.shape[1:]))).astype("f")


@given(st.floats(70, 80), st.floats(-0.1, 0.1), st.sampled_from([2, 8]), st.floats(4.5, 6))
def test_lines_are_exact_to_a_fraction_of_a_row(level, slope, count, apart):
    band = band_of((200, 128), (200, 128))
    depths = level + apart * np.linspace(0, 7, count)[:, None]
    lines = trace_lines(shares_of(depths + slope * (2 * np.arange(64) + 0.5), band), band)
    assert lines.rows == pytest.approx(depths + slope * np.arange(128), abs=0.1)
    assert lines.doubt.mean() <= 2.01  # A line through the middle of a cell adds one row.


@given(st.integers(0, 2**32))
def test_lines_never_cross(seed):
    band, rng = band_of((200, 128), (200, 128)), np.random.default_rng(seed)
    lines = trace_lines(softmax(rng.normal(0, 3, (10, band.rows // 2, 64)).astype("f")), band)
    assert (np.diff(lines.rows, axis=0) >= 0).all()


def test_lines_skip_an_island_in_the_vitreous_and_stop_at_the_disc():
    band = band_of((200, 128), (200, 128))
    logits = np.log(shares_of([np.full(64, 80), np.full(64, 120)], band) + 1e-5)
    logits[1, 4:7, 10:20] = logits[-1, :, 48:] = 9
    lines = trace_lines(softmax(logits), band)
    assert lines.rows[0, :96] == pytest.approx(80, abs=0.1)
    assert np.isnan(lines.rows[:, 96:]).all()
    assert lines.doubt[0, 30] > 4 > lines.doubt[0, 60]
