import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

import edemap
from benchmarks._phantom import MODEL, result_of
from edemap.errors import UsageError
from edemap.measurement import NAMES, parse_center
from edemap.measurement.cysts import cyst_sections
from edemap.measurement.etdrs import SECTORS
from edemap.measurement.reasons import Reason
from edemap.result import Status
from edemap.scan import Pattern, Scan, Spacing

PIXELS = {"cme_px", "drt_px", "srd_px", "dme_type"}


def measured(result, center="scan"):
    found = edemap.measure(result, center)
    assert set(found.reasons) == {name for name in NAMES if found[name] is None}
    return found


def filled(found):
    return {name for name in NAMES if found[name] is not None}


def slab(labels, spacing=Spacing(4, 10, 100), **scan):  # noqa: B008
    """A flat retina from row 5 to row 45."""
    ilm = np.full(labels.shape[::2], 5, np.float32)
    return result_of(Scan(labels, spacing, **scan), labels, ilm, ilm + 40)


def blanked(result, bscans):
    labels, ilm, rpe = result.labels.copy(), result.ilm.copy(), result.rpe.copy()
    labels[bscans], ilm[bscans], rpe[bscans] = 0, np.nan, np.nan
    return result_of(result.scan, labels, ilm, rpe)


def test_totals_cysts_and_heights():
    labels = np.zeros((15, 50, 120), np.uint8)
    labels[3:6, 10:20, 10:30] = labels[7, 10:15, 58:62] = 1
    labels[:, 25:30, 90:] = 2
    labels[9, 33:40, 40:50] = 3
    found = measured(slab(labels))
    voxel = 4 * 10 * 100 / 1e6
    expected = {
        "cme_px": 620,
        "cme_nl": 620 * voxel,
        "drt_nl": 2250 * voxel,
        "fluid_nl": 690 * voxel,
        "cyst_count": 2,
        "largest_cyst_nl": 600 * voxel,
        "largest_cyst_mm2": 200 * 40 / 1e6,
        "srd_height_um": 28,
        "cst_um": 160,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found["center_involved"] is True
    assert found.bscans[9].mm2["SRD"] == pytest.approx(70 * 40 / 1e6)
    assert np.array_equal(found.thickness_map_um, np.full((15, 120), 160))


def test_drt_in_the_centre_is_not_fluid():
    found = measured(slab(np.full((15, 50, 120), 2, np.uint8)))
    assert (found["fluid_nl"], found["center_involved"]) == (0, False)


def test_a_cyst_stays_one_when_the_eye_moves_between_bscans():
    labels = np.zeros((2, 50, 20), np.uint8)
    labels[0, 10:14, 5:9] = labels[1, 20:24, 5:9] = 1
    rpe = np.repeat([[30.0], [40.0]], 20, axis=1)
    assert set(cyst_sections(labels, rpe)[2]) == {0}
    assert set(cyst_sections(labels, rpe * 0)[2]) == {0, 1}


@given(arrays(np.uint8, (5, 7, 8), elements=st.integers(0, 3), fill=st.nothing()))
def test_cysts_are_the_connected_regions_that_scipy_finds(labels):
    touching = np.zeros((3, 3, 3), bool)
    touching[1], touching[:, 1, 1] = True, True
    regions, _ = ndimage.label(labels == 1, touching)
    _, sizes, cysts = cyst_sections(labels, np.zeros((5, 8)))
    assert sorted(np.bincount(cysts, sizes)) == sorted(np.bincount(regions.ravel())[1:])


def test_a_single_bscan_has_areas_and_central_thickness_but_no_volume():
    labels = np.zeros((1, 50, 200), np.uint8)
    labels[0, 10:20, 10:30] = 1
    result = slab(labels)
    result.rpe[:, 100:] = 35
    found = measured(result)
    assert (found["cme_mm2"], found["srd_mm2"], found["central_thickness_um"]) == (0.008, 0, 140)
    assert found.reasons["cme_nl"] == found.reasons["cst_um"] == Reason.NOT_A_VOLUME
    assert found.reasons["center_involved"] == Reason.ONE_CUT
    assert measured(result, (0, 60))["center_involved"] is True
    assert measured(result, (0, 20)).reasons["central_thickness_um"] == Reason.NOT_COVERED


def test_radial_scans_are_measured_per_bscan():
    labels = np.zeros((6, 50, 200), np.uint8)
    labels[:, 10:20, 90:110] = 1
    found = measured(slab(labels, pattern=Pattern.RADIAL))
    assert filled(found) == PIXELS | {"center_involved", "largest_cyst_mm2", "srd_height_um"}
    assert {(b.mm2["CME"], b.central_thickness_um) for b in found.bscans} == {(0.008, 160)}


def test_with_no_spacing_there_are_only_counts(phantom):
    found = measured(phantom.with_scan(spacing=None, positions=None), "fovea")
    assert filled(found) == PIXELS | {"cyst_count"}
    assert found.reasons["cme_nl"] == found.reasons["cst_um"] == Reason.NO_SPACING
    assert found.thickness_map_um is None


def test_with_no_spacing_between_bscans_there_are_no_volumes(phantom):
    found = measured(phantom.with_scan(spacing=Spacing(8, 40), positions=None), "fovea")
    assert filled(found) == PIXELS | {"cyst_count", "largest_cyst_mm2", "srd_height_um"}
    assert found.reasons["cst_um"] == Reason.NO_BETWEEN


@pytest.mark.parametrize(
    ("change", "endings", "reason"),
    [
        ({"eye": None}, ("nasal", "temporal"), Reason.NO_EYE),
        ({"oriented": None}, SECTORS, Reason.NOT_ORIENTED),
        ({"oriented": False}, SECTORS, Reason.NOT_HORIZONTAL),
    ],
)
def test_sides_are_never_guessed(phantom, change, endings, reason):
    full, found = measured(phantom.result), measured(phantom.with_scan(**change))
    lost = filled(full) - filled(found)
    assert lost == {name for name in NAMES if name.endswith(endings)}
    assert {found.reasons[name] for name in lost} == {reason}


def test_windows_give_extent_and_thickness_but_no_size(phantom):
    found = measured(replace(phantom.result, model=MODEL.model_copy(update={"outlines": False})))
    others = {name for name in filled(found) if "_um" not in name and "cover" not in name}
    assert others <= PIXELS | {"macular_volume_mm3"} and others >= PIXELS
    assert found["cst_um"]
    assert found.reasons["cme_nl"] == found.reasons["srd_height_um"] == Reason.NO_OUTLINES
    assert set(found.bscans[20].mm2.values()) == {None}


def test_a_type_that_was_not_assessed_is_empty():
    result = slab(np.zeros((15, 50, 120), np.uint8))
    del result.confidence["SRD"]
    found = measured(result)
    assert found["cme_nl"] == 0
    for name in ("srd_px", "srd_nl", "srd_nl_1mm", "srd_height_um", "fluid_nl", "center_involved"):
        assert found.reasons[name] == Reason.NOT_ASSESSED


def test_an_ungradable_scan_has_no_value_at_all(phantom):
    found = measured(replace(blanked(phantom.result, slice(None)), status=Status.UNGRADABLE))
    assert set(found.reasons.values()) == {Reason.UNGRADABLE}
    assert {count for bscan in found.bscans for count in bscan.px.values()} == {None}


def test_a_zone_under_90_percent_covered_is_empty_and_its_coverage_is_given(phantom):
    found = measured(phantom.result, (12, 80))  # The field ends 1.5 mm above.
    assert (found["coverage_inner_superior"], found["coverage_outer_inferior"]) == (1, 1)
    assert 0 < found["coverage_outer_superior"] < 0.2
    for name in ("thickness_um_outer_superior", "cme_nl_outer_superior", "cme_nl_6mm"):
        assert found.reasons[name] == Reason.NOT_COVERED


def test_a_blink_through_the_edema_empties_what_it_could_hide(phantom):
    assert measured(blanked(phantom.result, 2))["srd_nl"] == measured(phantom.result)["srd_nl"]
    found = measured(blanked(phantom.result, slice(24, 27)))
    assert found.reasons["srd_nl"] == Reason.GAPS
    assert found.reasons["cst_um"] == Reason.NOT_COVERED
    assert found["center_involved"] is True
    assert found.bscans[25].px["CME"] is None


def test_a_shadow_over_the_edema_empties_its_total(phantom):
    result = blanked(phantom.result, [])
    result.labels[23:28, :, 50:100], result.ilm[23:28, 50:100] = 0, np.nan
    assert measured(result).reasons["srd_nl"] == Reason.GAPS


def test_a_few_bscans_far_apart_are_no_volume():
    found = measured(slab(np.zeros((3, 50, 120), np.uint8), Spacing(4, 10, 2000)))
    assert (found["cme_nl"], found["cme_nl_3mm"]) == (None, None)


def test_a_dry_scan_that_is_mostly_blank_is_not_called_dry():
    found = measured(blanked(slab(np.zeros((15, 50, 120), np.uint8)), slice(3, None)))
    assert (found["cme_nl"], found["center_involved"]) == (None, None)


def test_a_wide_gap_between_bscans_is_not_bridged():
    positions = np.r_[np.arange(10), np.arange(20, 30)] * 100.0
    found = measured(slab(np.zeros((20, 50, 120), np.uint8), positions=positions))
    assert (found["cst_um"], found["cme_nl"]) == (None, None)


def test_retina_that_leaves_the_picture_has_no_thickness():
    result = slab(np.zeros((15, 50, 120), np.uint8))
    result.ilm[:, 50:70] = 0
    found = measured(result)
    assert found.reasons["cst_um"] == Reason.NOT_COVERED
    assert found.thickness_map_um[0][49:51] == [160, None]


@pytest.mark.parametrize(
    ("text", "expected"), [(" Fovea", "fovea"), ("scan", "scan"), ("3, 40.5", (3, 40.5))]
)
def test_centres_as_typed(text, expected):
    assert parse_center(text) == expected


@pytest.mark.parametrize("center", ["middle", "3", "1,2,3", "-1,4", "nan,4", "53,4", (0, 160), 7])
def test_a_wrong_centre_is_refused(phantom, center):
    with pytest.raises(UsageError, match="centre"):
        edemap.measure(phantom.result, center)


def test_saving_needs_no_heavy_library_and_no_module_hides_a_function():
    code = (
        "import sys, edemap, edemap.measurement, edemap.saving\n"
        "assert not {'scipy', 'pandas', 'matplotlib', 'nibabel', 'pydicom'} & set(sys.modules)\n"
        "import edemap.comparison, edemap.review.correction\n"
        "assert all(map(callable, [edemap.measure, edemap.save, edemap.compare, edemap.correct]))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
