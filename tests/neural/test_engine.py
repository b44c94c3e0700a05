from dataclasses import replace

import numpy as np
import pytest

import edemap
from benchmarks.neural import circle_scan
from edemap import simulate
from edemap.analysis import load_model
from edemap.model import read_model
from edemap.neural.engine import NeuralModel
from edemap.result import Flag
from edemap.runtime import Device


@pytest.fixture(scope="module")
def made():
    return simulate.bscan(31, types=("CME", "SRD"))


def dice(found, true):
    return 2 * (found & true).sum() / (found.sum() + true.sum())


def test_the_default_model_outlines_fluid_and_traces_the_lines(made):
    result = edemap.analyze(made.scan)
    assert result.model.engine == "neural" and result.model.outlines
    assert dice(result.labels == 1, made.labels == 1) > 0.7
    assert dice(result.labels == 3, made.labels == 3) > 0.7
    assert np.nanmean(np.abs(result.ilm - made.ilm)) < 1.5
    assert np.nanmean(np.abs(result.rpe - made.rpe)) < 2


def test_maps_agree_with_each_other_and_stay_between_the_lines(made):
    result = edemap.analyze(made.scan)
    rows = np.arange(496)[:, None]
    inside = (rows >= result.ilm[:, None]) & (rows <= result.rpe[:, None])
    for value, (name, confidence) in enumerate(result.confidence.items(), 1):
        assert confidence.dtype == np.float32 and 0 <= confidence.min() <= confidence.max() <= 1
        assert not confidence[~inside].any()
        assert result.detections[name][result.labels == value].all()


def test_dropped_cysts_leave_no_holes_in_drt():
    scan, model = simulate.bscan(27).scan, NeuralModel(*read_model("neural"), Device.CPU)
    model.settings.min_area = {"CME": 1e9, "SRD": 1e9}
    model.settings.peak_from = 0
    result = edemap.analyze(scan, model)
    cysts, swollen = (result.confidence[name] > 0.36 for name in ("CME", "DRT"))
    assert (cysts & swollen).any() and (result.labels[swollen] == 2).all()


def test_a_healthy_eye_gets_no_label_and_its_disc_no_lines():
    healthy = simulate.bscan(3, types=(), shape=(496, 1024), spacing=edemap.Spacing(3.87, 11.7))
    result = edemap.analyze(healthy.scan)
    assert not result.labels.any()
    assert dice(np.isnan(result.ilm), np.isnan(healthy.ilm)) > 0.7


def test_blank_columns_have_no_retina(made):
    pixels = made.scan.pixels.copy()
    pixels[..., 100:160] = 0
    assert np.isnan(edemap.analyze(pixels).ilm[0, 105:155]).all()


def test_batches_change_no_bscan():
    scan = simulate.volume(2, shape=(5, 496, 256)).scan
    batched = NeuralModel(*read_model("neural"), Device.CPU)
    batched._batch = 4
    together, apart = edemap.analyze(scan, batched), edemap.analyze(scan, load_model())
    assert apart.labels.any()
    assert np.allclose(together.confidence["CME"], apart.confidence["CME"], atol=0.01)


def test_a_spacing_that_the_picture_contradicts_is_dropped_and_spoils_no_label(made):
    result = edemap.analyze(replace(made.scan, spacing=edemap.Spacing(11.7, 3.87)))
    assert result.scan.spacing is None and edemap.measure(result)["cme_mm2"] is None
    assert dice(result.labels == 1, made.labels == 1) > 0.7


@pytest.mark.parametrize("name", ["cirrus-normal-1.png", "cirrus-normal-2.png"])
def test_healthy_cirrus_scans_get_no_label(data, name):
    result = edemap.analyze(data / "other-devices" / name)
    assert result.status == "ok" and not result.labels.any()


def test_all_eight_boundaries_are_traced(made):
    result = edemap.analyze(made.scan)
    assert list(result.boundaries) == list(made.boundaries)
    for name, rows in made.boundaries.items():
        assert np.nanmean(np.abs(result.boundaries[name] - rows)) < 3, name


@pytest.mark.parametrize("finding", ["hole", "lamellar hole", "membrane"])
def test_cavities_and_pockets_are_no_fluid_and_only_a_full_hole_is_flagged_as_one(finding):
    results = [
        edemap.analyze(simulate.bscan(seed, types=(), findings=[finding], shape=(496, 512)).scan)
        for seed in range(3)
    ]
    assert sum(np.isin(result.labels, (1, 3)).sum() for result in results) < 100
    assert {Flag.MACULAR_HOLE in result.flags[0] for result in results} == {finding == "hole"}


def test_a_real_membrane_is_flagged_and_its_pockets_are_no_fluid(data):
    result = edemap.analyze(data / "graded/images/CNV-4244160-3.jpeg")
    assert Flag.MEMBRANE in result.flags[0] and not result.labels[..., 270:350].any()


def test_a_circle_round_the_disc_shows_no_macula(data):
    result = edemap.analyze(circle_scan(data / "vendor-files/spectralis-disc-circle.vol"))
    assert result.status == "ungradable" and "not the macula" in result.reason
