from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import _pictures as saved
from edemap import analyze, simulate
from edemap.prepare import prepare
from edemap.prepare.likeness import MIN_LIKENESS, likeness
from edemap.scan import Scan


@pytest.fixture(scope="module")
def truth():
    return simulate.bscan(4, shape=(496, 512))


@pytest.fixture
def image(truth):
    return truth.scan.pixels[0].copy()


def prepared(picture):
    return prepare(Scan(np.ascontiguousarray(picture)[None]))


def test_a_plain_scan_is_left_alone_and_not_copied(truth):
    result = prepare(truth.scan)
    assert result.panel == (slice(0, 496), slice(0, 512))
    assert result.valid.all()
    assert np.shares_memory(result.pixels, truth.scan.pixels)


@pytest.mark.parametrize("bow", [0, 30])
def test_wedges_are_blank_and_saturated_tissue_is_not(truth, image, bow):
    rows, across = np.arange(496)[:, None], np.linspace(-1, 1, 512)
    wedges = (rows < 15 - 25 * across - bow * across**2) | (np.arange(512) < (rows - 150) / 30)
    band = np.abs(rows - truth.rpe[0] + 4) < 3
    image[wedges | band] = 255
    image = saved.jpeg(image, 90)
    before = image.copy()
    result = prepared(image)
    assert not result.valid[0][wedges[result.panel]].any()
    assert not result.pixels[~result.valid].any()
    assert result.valid[0][band[result.panel]].mean() > 0.95
    assert np.array_equal(image, before)


PAGES = {
    **{f"margins {g}": partial(saved.with_margins, grey=g) for g in (0, 30, 128, 200, 255)},
    **{f"footer {g}": partial(saved.with_footer, page=g) for g in (0, 200, 255)},
    "export": saved.as_spectralis_export,
    "export on white": partial(saved.as_spectralis_export, page=255, gap=8),
    "export, tall fundus": partial(saved.as_spectralis_export, fundus=saved.infrared(768)),
    "export, inverted": lambda image: saved.as_spectralis_export(255 - image),
    "export in margins": lambda image: (np.pad(saved.as_spectralis_export(image)[0], 20), 20, 516),
}


@pytest.mark.parametrize("compress", [lambda picture: picture, saved.jpeg], ids=["png", "jpeg"])
@pytest.mark.parametrize("page", PAGES)
def test_panel_is_the_bscan(truth, image, page, compress):
    picture, top, left = PAGES[page](image)
    result = prepared(compress(picture))
    rows, columns = result.panel
    assert top - 8 <= rows.start <= top + 8
    assert top + np.nanmax(truth.rpe) + 40 <= rows.stop <= top + 496 + 8
    assert abs(columns.start - left) <= 4 and abs(columns.stop - left - 512) <= 4
    assert result.pixels.mean() == pytest.approx(image.mean(), rel=0.25)


@given(st.integers(0, 255), st.lists(st.integers(0, 90), min_size=4, max_size=4))
def test_margins_never_cost_any_retina(truth, grey, widths):
    top, bottom, left, right = widths
    picture = np.pad(truth.scan.pixels[0], ((top, bottom), (left, right)), constant_values=grey)
    result = prepared(picture)
    kept = np.zeros(picture.shape, bool)
    kept[result.panel] = result.valid[0]
    band = slice(top + int(np.nanmin(truth.ilm)) - 10, top + int(np.nanmax(truth.rpe)) + 10)
    assert kept[band, left + 3 : left + 509].all()


def test_a_flat_black_vitreous_is_no_margin(truth, image):
    image[np.arange(496)[:, None] < truth.ilm[0]] = 0
    assert prepared(image).panel[0].start == 0


def test_black_on_white(image):
    assert np.array_equal(prepared(255 - image).pixels[0], image)


@pytest.mark.parametrize("ground", [60, 90])
def test_a_grey_ground_is_not_black_on_white(image, ground):
    grey = (ground + image * 0.65).astype(np.uint8)
    assert np.array_equal(prepared(grey).pixels[0], grey)
    assert np.array_equal(prepared(255 - grey).pixels[0], grey)


def test_a_black_margin_under_a_tight_crop_is_cut(truth, image):
    rows = int(np.nanmax(truth.rpe)) + 10
    assert prepared(np.pad(image[:rows], ((0, 50), (0, 0)))).panel[0].stop == rows


def test_burnt_in_marks_are_painted_out(image):
    picture, _, _ = saved.with_marks(image)
    marks = picture != image
    assert picture[marks].mean() > 150
    assert prepared(picture).pixels[0][marks].mean() < 60


def test_a_volume_s_panel_holds_every_bscan(image):
    low, high = np.pad(image, ((60, 20), (9, 9))), np.pad(image, ((20, 60), (9, 9)))
    result = prepare(Scan(np.stack([np.zeros_like(low), low, high])))
    assert result.panel == (slice(20, 556), slice(9, 521))
    assert result.pixels.any(axis=(1, 2)).tolist() == [False, True, True]


def test_a_footer_that_touches_the_bscan_is_left_out(image):
    footer = saved.with_footer(image)[0][496:]
    footer = footer[np.argmax(footer.any(axis=1)) :]
    assert 480 < prepared(np.vstack([image, footer])).panel[0].stop <= 498


def test_the_footer_of_a_blank_frame_is_left_out():
    picture, _, _ = saved.with_footer(np.zeros((496, 512), np.uint8))
    assert not picture[prepared(picture).panel].any()


def test_a_blink_does_not_split_the_bscan(image):
    image[:, 300:340] = 0
    assert prepared(image).panel[1] == slice(0, 512)


@pytest.mark.parametrize("name", sorted(set(saved.NOT_BSCANS) - {"writing"}))
def test_other_pictures_are_unlike_a_bscan(name):
    assert likeness(prepared(saved.NOT_BSCANS[name]()).pixels[0]) < MIN_LIKENESS


@pytest.mark.parametrize("name", ["macula-line", "disc-circle"])
def test_real_infrared_images(data, image, name):
    content = (data / f"vendor-files/spectralis-{name}.vol").read_bytes()
    fundus = np.frombuffer(content, np.uint8, 768 * 768, 2048).reshape(768, 768)
    for model in "neural", "texture":
        assert analyze(fundus, model).status == "ungradable"
    assert prepared(saved.as_spectralis_export(image, fundus=fundus)[0]).panel[1].start == 768
