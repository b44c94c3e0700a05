import numpy as np
import pytest

from edemap import simulate
from edemap.prepare import prepare
from edemap.retina.quality import cut_off, has_retina, weak_signal
from edemap.scan import Scan


@pytest.fixture(scope="module")
def truth():
    return simulate.bscan(1, shape=(496, 512))


def lines(truth, prepared, shift=0):
    rows, columns = prepared.panel
    return (line[:, columns] - rows.start - shift for line in (truth.ilm, truth.rpe))


def test_a_good_scan_raises_nothing(truth):
    prepared = prepare(truth.scan)
    ilm, rpe = lines(truth, prepared)
    assert has_retina(ilm, rpe).all()
    assert not weak_signal(prepared, ilm, rpe).any()
    assert not cut_off(prepared, ilm, rpe).any()


def test_slivers_are_no_retina():
    ilm, rpe = np.full((4, 100), 10.0), np.full((4, 100), 90.0)
    ilm[1] = ilm[2, 10:] = np.nan
    rpe[3] = 13
    assert has_retina(ilm, rpe).tolist() == [True, False, False, False]


def test_only_the_faint_bscan_is_weak(truth):
    good = truth.scan.pixels[0]
    faint = good * 0.25 + np.random.default_rng(0).rayleigh(14, good.shape)
    prepared = prepare(Scan(np.stack([good, faint.astype(np.uint8)])))
    ilm, rpe = (np.repeat(line, 2, axis=0) for line in lines(truth, prepared))
    assert weak_signal(prepared, ilm, rpe).tolist() == [False, True]


@pytest.mark.parametrize("by", ["top", "bottom", "wedge"])
def test_cut_off(truth, by):
    pixels, shift = truth.scan.pixels.copy(), 0
    row = int(np.nanpercentile(truth.rpe if by == "bottom" else truth.ilm, 50))
    if by == "top":
        pixels, shift = pixels[:, row:], row
    elif by == "bottom":
        pixels = pixels[:, :row]
    else:
        pixels[0, np.arange(496)[:, None] < np.linspace(row + 60, 0, 512)] = 255
    prepared = prepare(Scan(pixels))
    assert cut_off(prepared, *lines(truth, prepared, shift)).all()
