"""What may name the patient reaches no page, thumbnail, export or stored array."""

import cv2
import nibabel
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edemap
from benchmarks import _pictures as saved
from edemap import simulate
from edemap.plot.view import view
from edemap.prepare.writing import without_writing
from edemap.redaction import redacted
from edemap.storage.folder import open_result


@pytest.fixture(scope="module")
def truth():
    return simulate.bscan(4, shape=(496, 512))


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.booleans(), st.booleans())
def test_a_name_cannot_be_read_and_the_retina_is_whole(truth, seed, above, inverted):
    image, ilm, rpe = truth.scan.pixels[0], truth.ilm[0], truth.rpe[0]
    rows = slice(0, int(np.nanmin(ilm)) - 8) if above else slice(int(np.nanmax(rpe)) + 60, 496)
    picture, ink = saved.with_name(image, np.random.default_rng(seed), rows)
    picture = 255 - picture if inverted else picture
    shown = without_writing(picture, ilm, rpe)
    assert saved.legibility(picture, ink) > 0.7 and saved.legibility(shown, ink) < 0.35
    retina = (np.arange(496)[:, None] >= ilm) & (np.arange(496)[:, None] <= rpe)
    assert np.array_equal(shown[retina], picture[retina])


@pytest.mark.parametrize(("size", "thickness", "grey"), [(1.6, 9, 255), (0.6, 1, 115)])
def test_large_and_dim_writing_is_blanked_too(truth, size, thickness, grey):
    ink = np.zeros((496, 512), np.uint8)
    cv2.putText(ink, "DOE Jane 1950", (20, 485), cv2.FONT_HERSHEY_SIMPLEX, size, 255, thickness)
    picture = np.where(ink > 127, np.uint8(grey), truth.scan.pixels[0])
    shown = without_writing(picture, truth.ilm[0], truth.rpe[0])
    assert saved.legibility(picture, ink / 255) > 0.5 > 0.35 > saved.legibility(shown, ink / 255)


def test_a_scan_without_writing_is_shown_as_it_is(truth):
    result = edemap.analyze(truth.scan)
    assert np.array_equal(redacted(result), truth.scan.pixels)
    assert truth.scan.pixels.flags.writeable and not redacted(result).flags.writeable


@pytest.mark.parametrize("model", ["neural", "texture"])
@pytest.mark.parametrize("page", [0, 255])
def test_nothing_that_is_saved_holds_a_report_page_or_a_name(truth, tmp_path, model, page):
    image = truth.scan.pixels[0]
    named, ink = saved.with_name(image, np.random.default_rng(0), slice(0, 40))
    report = saved.report_page(image.shape, page)
    result = edemap.analyze(edemap.from_array(np.stack([named, report, image])), model)
    edemap.save(result, tmp_path / "out", exports=["nifti"])
    exported = np.asarray(nibabel.load(next(tmp_path.rglob("image.nii.gz"))).dataobj).T
    shown = np.stack([view(result, index).pixels for index in range(3)])
    for pixels in (open_result(tmp_path / "out")[2].scan.pixels, exported, shown):
        assert saved.legibility(pixels[0], ink) < 0.35
        assert not pixels[1].any()
        assert np.array_equal(pixels[2], image)
