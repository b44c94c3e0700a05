"""Pages that hold more than one B-scan's own pixels."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edemap
from benchmarks import _pictures as saved
from edemap import simulate
from edemap.errors import ReadError
from edemap.learn.data.listing import list_rows
from edemap.prepare import prepare
from edemap.prepare.panel import find_panels
from edemap.readers.pixels import to_grey
from edemap.result import Flag
from edemap.scan import Scan

FUNDUS = saved.infrared(496)


@pytest.fixture(scope="module")
def eyes():
    made = simulate.bscan(2, shape=(496, 768)), simulate.bscan(5, types=(), shape=(496, 768))
    return [each.scan.pixels[0] for each in made]


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_the_panel_of_a_heyex_picture_is_its_bscan(eyes, seed):
    picture, _, left = saved.heyex_picture(eyes[seed % 2], [FUNDUS], np.random.default_rng(seed))
    assert find_panels(picture) == [(slice(0, 496), slice(left, left + 768))]


@pytest.mark.parametrize("zoom", [0.7, 1.3])
@pytest.mark.parametrize("upright", [False, True])
@pytest.mark.parametrize("on_left", [False, True])
def test_a_screenshot_of_one(eyes, zoom, upright, on_left):
    fundus = to_grey(saved.with_raster(FUNDUS, 25, upright, long=True)[np.newaxis])[0]
    picture = saved.with_footer(np.hstack([fundus, eyes[0]][:: 1 if on_left else -1]))[0]
    picture = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    ((_, columns),) = find_panels(np.pad(picture, 30, constant_values=200))
    left = 30 + 496 * zoom * on_left
    assert (columns.start, columns.stop) == pytest.approx((left, left + 768 * zoom), abs=4)


def test_upright_raster_lines_change_no_label(eyes):
    fundus = saved.with_raster(FUNDUS, 25, upright=True, long=True)
    beside = edemap.analyze(np.hstack([fundus[..., 0], eyes[0]]))
    assert np.array_equal(beside.labels[..., 496:], edemap.analyze(eyes[0]).labels)


def test_an_infrared_image_left_in_the_panel_is_flagged(eyes, monkeypatch):
    picture = np.hstack([FUNDUS, eyes[0]])
    monkeypatch.setattr("edemap.prepare.find_panels", lambda _: [np.s_[0:496, 0:1264]])
    assert Flag.BOUNDARIES_IN_DOUBT in edemap.analyze(picture).flags[0]


@pytest.mark.parametrize("across", [False, True])
@pytest.mark.parametrize(("gap", "page"), [(30, 255), (30, 0), (4, 200), (0, 0)])
@pytest.mark.parametrize("infrared", [False, True])
def test_two_bscans_on_a_page_are_refused(eyes, across, gap, page, infrared):
    pair = eyes[0], np.roll(eyes[1], 25, axis=0)  # Layers that run on leave no seam to find.
    parts = [np.hstack([FUNDUS, image]) if infrared else image for image in pair]
    with pytest.raises(ReadError, match="more than one B-scan"):
        edemap.analyze(saved.jpeg(saved.page_of(parts, across, gap, page), 90))


@pytest.mark.parametrize(("gap", "page"), [(30, 0), (0, 255)])
def test_two_bscans_of_unequal_size_are_noticed(eyes, gap, page):
    pair = eyes[0], cv2.resize(eyes[1], None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA)
    assert len(find_panels(saved.page_of(pair, True, gap, page))) == 2


@pytest.mark.parametrize("floor", [0, 45])
def test_a_detachment_across_the_whole_picture_is_one_bscan(floor):
    truth = simulate.bscan(5, types=(), shape=(496, 512))
    image, rows = truth.scan.pixels[0], np.arange(496)[:, np.newaxis]
    rpe = truth.rpe[0] - 9
    fluid = np.resize(image[:20], image.shape)
    lifted = np.where(rows < rpe - 110, np.roll(image, -110, axis=0), fluid)
    picture = cv2.subtract(cv2.blur(np.where(rows < rpe, lifted, image), (3, 3)), floor)[:, 3:]
    ((kept, _),) = find_panels(picture)
    assert kept.start <= max(truth.ilm.min() - 110, 0) and kept.stop >= truth.rpe.max()


@pytest.mark.parametrize("left", [0, 0.3])
@pytest.mark.parametrize("columns", [768, 1024, 1536])
def test_a_shadow_makes_no_two_bscans(eyes, columns, left):
    image = cv2.resize(eyes[1], (columns, 496))
    shadow = slice(columns * 43 // 100, columns * 57 // 100)
    image[:, shadow] = image[:, shadow] * left
    assert find_panels(image) == [(slice(0, 496), slice(0, columns))]


@pytest.mark.parametrize("page", [0, 255])
def test_a_letterhead_is_no_bscan(eyes, page):
    ((rows, _),) = find_panels(np.vstack([saved.report_page((200, 768), page), eyes[0]]))
    assert (rows.start, rows.stop) == pytest.approx((200, 696), abs=12)


def test_other_pages_of_a_stack_leave_its_panel_alone(eyes):
    export = saved.as_spectralis_export(eyes[0])[0]
    both = cv2.resize(saved.page_of(eyes, across=True), export.shape[::-1])
    found = prepare(Scan(np.stack([saved.report_page(export.shape), export, export, both])))
    assert found.panel == (slice(0, 496), slice(496, 1264))
    assert found.pixels.any(axis=(1, 2)).tolist() == [False, True, True, False]


@pytest.mark.parametrize("width", [1, 3])
def test_a_cursor_line_does_not_part_a_bscan(eyes, width):
    marked = eyes[0][100:400].copy()
    marked[:, marked.shape[1] // 2 :][:, :width] = 150
    assert len(find_panels(marked)) == 1


def test_no_real_crop_is_taken_for_two_bscans(data):
    rows, _ = list_rows(data / "labelled")
    images = {row.image.name: cv2.imread(row.image, 0) for row in rows if row.split == "train"}
    assert [name for name, image in images.items() if len(find_panels(image)) > 1] == []
