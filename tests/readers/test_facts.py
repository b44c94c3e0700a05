import datetime
import re
from dataclasses import astuple, replace

import numpy as np
import pytest
import scan_files as files
from hypothesis import given
from hypothesis import strategies as st

import edemap
from edemap import Eye, Spacing, from_array, read, simulate
from edemap.errors import ReadError, UsageError
from edemap.measurement.reasons import Reason
from edemap.readers import Declared, read_contents
from edemap.readers.facts import settle
from edemap.scan import Scan

SCAN = files.example()
CALIBRATED = ["DICOM", "VOL", "XML", "FDA", "NIfTI", "MetaImage", "TIFF"]


@pytest.mark.parametrize("kind", CALIBRATED)
def test_a_calibration_stands_unless_it_is_overruled(kind, tmp_path):
    path = files.WRITERS[kind](SCAN, tmp_path)
    kept = read(path, spacing=(2, 6, 50))
    assert astuple(kept.spacing) == pytest.approx((4, 12, 120))
    assert kept.origins["axial"] == "header"
    assert kept.provenance.notes[0].startswith("it keeps its own spacing, 4,12,120 µm")
    assert read(path, spacing=(4.02, 12)).provenance.notes == ()
    overruled = read(path, spacing="2,6,50", overrule="spacing")
    assert overruled.spacing == Spacing(2, 6, 50)
    assert overruled.positions[-1] == pytest.approx(200)
    assert (overruled.origins["axial"], overruled.provenance.overruled) == ("user", ("spacing",))


def test_each_step_that_a_file_lacks_is_filled_in(tmp_path):
    scan = read(files.WRITERS["E2E"](SCAN, tmp_path), spacing=",12,120")
    assert scan.spacing == SCAN.spacing
    assert list(scan.origins.values()) == ["header", "user", "user", "header", "header", "header"]


def test_another_protocol_s_spacing_completes_nothing(tmp_path):
    path = files.write_tiff(
        replace(SCAN, spacing=Spacing(4, 12), positions=None), tmp_path / "a.tif"
    )
    path.write_bytes(path.read_bytes().replace(b"spacing=1", b"spacing=0"))
    assert read(path, spacing=(3.87, 11.2, 120)).spacing == SCAN.spacing
    scan = read(path, spacing=(4, 6, 60))
    assert scan.spacing == Spacing(4, 12)
    assert "takes no between spacing" in scan.provenance.notes[0]


def test_another_eye_fails_its_own_series_unless_it_is_overruled(tmp_path):
    path = files.WRITERS["VOL"](SCAN, tmp_path)
    with pytest.raises(ReadError, match="records the eye as OD, but OS"):
        read(path, eye="OS")
    scan = read(path, eye="OS", overrule=["eye"])
    assert (scan.eye, scan.provenance.overruled) == (Eye.OS, ("eye",))
    series = [files.e2e_records(replace(SCAN, eye=eye)) for eye in Eye]
    both = read_contents(files.write_e2e_records(series, tmp_path / "a.e2e"), eye="OS")
    assert [each.series for each in (*both.scans, *both.failed)] == ["2-OS", "1-OD"]


def test_a_date_fills_in_and_does_not_replace(tmp_path):
    day = datetime.date(2020, 1, 2)
    assert read(files.WRITERS["VOL"](SCAN, tmp_path), date=day).date == files.DATE
    assert read(files.WRITERS["TIFF"](SCAN, tmp_path), date=day).origins["date"] == "user"


@pytest.mark.parametrize("kind", ["stack", "TIFF", "FDA"])
def test_the_order_gives_the_named_sectors(kind, small, tmp_path):
    known = small.result.scan
    path = files.WRITERS[kind](replace(known, pixels=known.pixels[::-1]), tmp_path)

    def measured(**options):
        scan = read(path, stack=True, spacing=known.spacing, eye="OD", **options)
        return edemap.measure(small.seen_in(scan), "scan")

    right, unordered = edemap.measure(small.seen_in(known), "scan"), measured()
    assert measured(order="inferior-first").values == right.values
    assert unordered["cst_um"] == right["cst_um"]
    assert unordered.reasons["thickness_um_inner_superior"] == Reason.NOT_ORIENTED


def test_a_recorded_order_stands_unless_it_is_overruled(tmp_path):
    path = files.WRITERS["VOL"](SCAN, tmp_path)
    assert read(path, order="inferior-first").provenance.notes == ()
    kept = read(path, order="superior-first")
    assert np.array_equal(kept.pixels, SCAN.pixels)
    assert "own order, inferior-first" in kept.provenance.notes[0]
    overruled = read(path, order="superior-first", overrule="order")
    assert np.array_equal(overruled.pixels, SCAN.pixels[::-1])


def test_a_reversed_volume_still_maps_onto_its_file(tmp_path):
    scan = read(files.write_itk(SCAN, tmp_path / "a.nii", oriented=False), order="Inferior first")
    assert np.array_equal(scan.pixels, SCAN.pixels[::-1])
    assert np.array_equal(scan.grid.to_file(scan.pixels), SCAN.pixels.T)


@pytest.mark.parametrize(
    ("spacing", "cause"),
    [
        ("0.00387,0.0117,0.122", "looks like mm.*3.87"),
        ((3.87, 11.7, 0.122), "between spacing 0.122 looks like mm"),
        ((11.7, 3.87, 122), "swapped"),
        ((5.7, 3.87), "swapped"),
        ((122, 3.87, 11.7), "swapped"),
        ((3.87, 122, 11.7), "swapped"),
        (Spacing(3870, 11700), "no OCT scan"),
        ("3,87,11,7", "decimal points"),
        ("3.87;11.7", "decimal points"),
        (3.87, "AXIAL,LATERAL"),
        ((np.nan, 11.7), "positive"),
    ],
)
def test_a_slip_in_a_spacing_is_refused_with_its_cause(spacing, cause):
    with pytest.raises(UsageError, match=cause):
        from_array(SCAN.pixels, spacing=spacing)


def test_a_step_that_makes_the_field_too_tall_is_refused():
    pixels = files.example((97, 40, 128)).pixels
    with pytest.raises(ReadError, match=r"97 B-scans would span 11\.7 mm, and each only 6\.0"):
        from_array(pixels, spacing=(4, 47, 122))
    assert from_array(pixels, spacing=(4, 47, 122), overrule="spacing").spacing.between == 122
    assert from_array(pixels, spacing=(4, 94, 122)).spacing.between == 122


def test_coarse_rows_can_be_given_on_purpose():
    assert from_array(SCAN.pixels, spacing=(8, 6), overrule="spacing").spacing == Spacing(8, 6)


def maybe(*values):
    return st.sampled_from([None, *values])


@given(
    own=maybe(Spacing(4, None), Spacing(4, 12), Spacing(4, 12, 120)),
    steps=st.tuples(maybe(3, 4), maybe(10, 12), maybe(60, 120)),
    overrule=st.sampled_from(["", "spacing"]),
)
def test_each_step_is_the_value_of_its_origin(own, steps, overrule):
    scan = settle(Scan(SCAN.pixels, own), Declared.of(steps, overrule=overrule))
    for index, name in enumerate(["axial", "lateral", "between"]):
        recorded, origin = own and getattr(own, name), scan.origins[name]
        if origin != "none":
            assert getattr(scan.spacing, name) == (steps[index] if origin == "user" else recorded)
        assert overrule or not recorded or origin == "header"


@pytest.fixture(scope="module")
def bscan():
    return simulate.bscan(27, shape=(248, 256)).scan


@pytest.mark.parametrize("model", ["neural", "texture"])
def test_a_contradicted_spacing_gives_no_sizes(model, bscan):
    result = edemap.analyze(from_array(bscan.pixels, spacing=(1.2, 4)), model)
    found = edemap.measure(result, "scan")
    assert result.scan.spacing is None and found["cme_px"] is not None
    assert found.reasons["central_thickness_um"] == Reason.CONTRADICTED
    assert not any(v for name, v in found.values.items() if re.search("_(um|nl|mm)", name))


@pytest.mark.parametrize("factors", [(0.5, 0.5), (0.5, 1), (2, 1), (1, 2.2), (1, 0.45)])
def test_a_typed_spacing_that_is_another_protocol_s_gives_no_sizes(factors, bscan):
    wrong = np.multiply(bscan.pixel_um, factors)
    scan = edemap.analyze(from_array(bscan.pixels, spacing=wrong)).scan
    assert scan.spacing is None and "--overrule spacing" in scan.provenance.notes[0]


def test_a_spacing_that_the_user_is_sure_of_has_a_header_s_leeway(bscan):
    narrow = np.multiply(bscan.pixel_um, (1, 0.45))
    assert edemap.analyze(from_array(bscan.pixels, spacing=narrow, overrule="spacing")).scan.spacing


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_few_bscans_along_the_last_axis_are_not_colours(count):
    pixels = simulate.volume(shape=(count, 124, 128)).scan.pixels
    with pytest.raises(UsageError, match=r"\(row, column, B-scan\)"):
        from_array(pixels.transpose(1, 2, 0))


def test_the_user_s_spacing_applies_where_the_header_s_is_contradicted(bscan, tmp_path):
    path = files.write_tiff(replace(bscan, spacing=Spacing(2, 2)), tmp_path / "a.tif")
    result = edemap.analyze(read(path, spacing=bscan.spacing))
    assert (result.scan.spacing, result.scan.origins["axial"]) == (bscan.spacing, "user")
    assert np.array_equal(result.labels, edemap.analyze(bscan).labels)
    (note,) = result.scan.provenance.notes
    assert "contradicts its own spacing, 2,2 µm" in note
    assert edemap.analyze(read(path, spacing=(40, 90))).scan.spacing is None
