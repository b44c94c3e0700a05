from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edemap
from benchmarks._phantom import result_of
from edemap.layers import BOUNDARIES, LAYERS
from edemap.measurement.maps import HEALTHY_RPE_UM
from edemap.measurement.reasons import Reason
from edemap.result import Flag
from edemap.scan import Eye, Scan, Spacing

ROWS = np.array([5, 10, 20, 30, 36, 60, 64, 64 + HEALTHY_RPE_UM / 4], np.float32)
NL = 4 * 50 * 250 / 1e6


def layered(count=27):
    labels = np.zeros((count, 80, 130), np.uint8)
    lines = ROWS[:, None, None] + np.zeros((count, 130), np.float32)
    result = result_of(Scan(labels, Spacing(4, 50, 250), Eye.OD), labels.copy(), *lines[[0, -1]])
    return replace(result, boundaries=dict(zip(BOUNDARIES, lines, strict=True)))


def test_layers_add_up_to_the_retina_in_every_sector():
    result = layered()
    result.boundaries["RNFL_GCL"][:, 65:] += 3
    found = edemap.measure(result, "scan")
    assert [found.layers["RNFL"][f"outer_{side}"] for side in ("temporal", "nasal")] == [20, 32]
    assert sum(found.layers[name]["1mm"] for name in LAYERS) == pytest.approx(found["cst_um"])
    assert found["macular_volume_mm3"] == pytest.approx(np.pi * 9 * found["cst_um"] / 1000, 1e-4)
    assert not found.layer_reasons and found["ped_nl"] == 0


def test_only_what_lifts_the_rpe_beyond_a_healthy_one_is_a_detachment():
    result = layered()
    result.boundaries["RPE_INNER"][3:5, 20:30] -= 10
    result.boundaries["RPE_INNER"][10:] -= 1
    assert edemap.measure(result)["ped_nl"] == pytest.approx(2 * 10 * 10 * NL)


@given(st.integers(6, 58), st.integers(1, 20))
def test_cysts_are_split_at_the_middle_of_the_opl(top, height):
    result = layered()
    result.labels[4, top : top + height, 7] = 1
    found, inner = edemap.measure(result, "scan"), np.clip(34 - top, 0, height)
    assert found["cme_inl_nl"] == pytest.approx(inner * NL)
    assert found["cme_inl_nl"] + found["cme_outer_nl"] == pytest.approx(found["cme_nl"])


def test_two_lines_give_no_number_that_needs_layers():
    result = layered()
    found = edemap.measure(result_of(result.scan, result.labels, result.ilm, result.rpe), "scan")
    assert {found.reasons[f"{name}_nl"] for name in ("ped", "cme_inl", "cme_outer")} == {
        Reason.NO_LAYERS
    }
    assert found.layers["INL"]["1mm"] is None and found.layer_reasons["1mm"] == Reason.NO_LAYERS


@pytest.mark.parametrize(
    ("values", "pattern"), [((), "none"), ((3, 1), "CME+SRD"), ((2, 3, 1), "CME+DRT+SRD")]
)
def test_the_pattern_of_the_eye(values, pattern):
    result = layered()
    result.labels[4, 40, : len(values)] = values
    assert edemap.measure(result)["dme_type"] == pattern


@pytest.mark.parametrize("count", [1, 27])
def test_nothing_found_is_no_number_where_the_centre_is_hidden(count):
    result, middle = layered(count), slice(max(count // 2 - 1, 0), count // 2 + 2)
    for line in result.boundaries.values():
        line[middle, 55:75] = np.nan
    flags = [(Flag.CENTER_HIDDEN,) if np.isnan(line).any() else () for line in result.ilm]
    for center in "fovea", "scan":
        found = edemap.measure(replace(result, flags=tuple(flags)), center)
        for name in "dme_type", "cme_px", "srd_height_um", "cyst_count", "fluid_nl":
            assert found.reasons[name] == Reason.CENTER_HIDDEN


def test_a_speck_beside_a_gap_does_not_empty_the_totals():
    result = layered()
    result.labels[4, 25:28, 7] = 1
    for line in result.boundaries.values():
        line[5, :20] = np.nan
    assert edemap.measure(result)["fluid_nl"] == pytest.approx(3 * NL)
