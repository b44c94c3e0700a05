import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edemap
from edemap import simulate
from edemap.prepare import prepare
from edemap.retina.gradient import find_retina
from edemap.retina.quality import has_retina
from edemap.scan import Scan


def find(image):
    prepared = prepare(Scan(np.ascontiguousarray(image)[None]))
    (ilm,), (rpe,), (in_doubt,) = find_retina(prepared)
    lines = np.full((2, image.shape[1]), np.nan)
    lines[:, prepared.panel[1]] = np.array([ilm, rpe]) + prepared.panel[0].start
    return *lines, in_doubt


def assert_close(found, truth, zoom=1):
    for line, exact, limit in zip(found, (truth.ilm[0], truth.rpe[0]), (1.5, 2), strict=False):
        assert np.isfinite(line[np.isfinite(exact)]).mean() > 0.95
        assert np.nanmean(np.abs((line + 0.5) / zoom - 0.5 - exact)) < limit


@pytest.fixture(scope="module")
def swollen():
    return simulate.bscan(2, shape=(496, 512))


@pytest.mark.parametrize("types", [(), ("CME",), ("DRT",), ("SRD",), ("CME", "DRT", "SRD")])
def test_simulated_boundaries(types):
    truth = simulate.bscan(len(types) + 10, types=types)
    assert_close(find(truth.scan.pixels[0]), truth)


@pytest.mark.parametrize("zoom", [0.5, 2, 3])
def test_any_row_size(swollen, zoom):
    image = cv2.resize(swollen.scan.pixels[0], None, fx=1, fy=zoom)
    assert_close(find(image), swollen, zoom)


def test_raw_speckle_on_a_grey_ground(swollen):
    image = 40 + swollen.scan.pixels[0] * 0.7 + np.random.default_rng(0).normal(0, 25, (496, 512))
    assert_close(find(image.clip(0, 255).astype(np.uint8)), swollen)


@pytest.mark.parametrize("gamma", [0.6, 2])
def test_other_displays(swollen, gamma):
    assert_close(find((255 * (swollen.scan.pixels[0] / 255) ** gamma).astype(np.uint8)), swollen)


def test_hyaloid_shadows_and_wedge(swollen):
    image, ilm = swollen.scan.pixels[0].copy(), swollen.ilm[0]
    rows = np.arange(496)[:, None]
    image[np.abs(rows - (ilm - 30)) < 1.5] = 65
    image[(rows > ilm + 15) & (np.arange(512) % 100 // 10 == 4)] //= 4
    image[rows < np.linspace(40, -10, 512)] = 255
    assert_close(find(image), swollen)


def test_blank_columns_have_no_lines(swollen):
    image = swollen.scan.pixels[0].copy()
    image[:, 400:450] = image[:, :30] = 0
    ilm, rpe, _ = find(image)
    assert np.isnan(ilm[:26]).all() and np.isnan(rpe[405:445]).all()
    assert np.isfinite(ilm[40:390]).all() and np.isfinite(rpe[460:]).all()


def test_the_disc_has_no_lines():
    scans = (simulate.bscan(seed, types=()) for seed in range(40))
    truth = next(scan for scan in scans if np.isnan(scan.ilm).sum() > 40)
    ilm, _, _ = find(truth.scan.pixels[0])
    assert np.isnan(ilm[np.isnan(truth.ilm[0])]).mean() > 0.7


def test_doubt_when_bruch_s_membrane_cannot_be_seen(swollen):
    image = swollen.scan.pixels[0].copy()
    assert not find(image)[2]
    image[(np.arange(496)[:, None] > swollen.rpe[0] - 12) & (np.arange(512) > 300)] = 170
    assert find(image)[2]


@given(st.integers(0, 10**6), st.integers(1, 300), st.integers(1, 512))
def test_any_crop_gives_ordered_lines_or_none(swollen, seed, rows, columns):
    top, left = np.random.default_rng(seed).integers((497 - rows, 513 - columns))
    ilm, rpe, _ = find(swollen.scan.pixels[0, top : top + rows, left : left + columns])
    seen = np.isfinite(ilm)
    assert np.array_equal(seen, np.isfinite(rpe))
    assert np.all((ilm[seen] >= 0) & (ilm[seen] <= rpe[seen]) & (rpe[seen] < rows))


def test_device_lines(data):
    scan = edemap.read(data / "vendor-files/spectralis-macula-line.vol")
    ilm, rpe, in_doubt = find(scan.pixels[0])
    assert np.nanmean(np.abs(ilm - scan.device_lines[0])) < 1.5
    assert np.nanmean(np.abs(rpe - scan.device_lines[1])) < 2
    assert not in_doubt


def test_other_devices(data):
    for path in [*(data / "other-devices").iterdir(), data / "vendor-files/topcon-cut-down.fda"]:
        ilm, rpe, _ = find(edemap.read(path).pixels[0])
        assert np.isfinite(ilm).mean() > 0.8, path.name
        assert 35 < np.nanmedian(rpe - ilm) < 130, path.name


def test_a_volume_of_noise_has_no_retina(data):
    ilm, rpe, _ = find_retina(prepare(edemap.read(data / "vendor-files/eyepy-dummy.vol")))
    assert not has_retina(ilm, rpe).any()
