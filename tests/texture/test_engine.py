import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

import edemap
from edemap import simulate
from edemap.analysis import load_model
from edemap.edema import LABELS
from edemap.errors import DatasetError, ModelError, UsageError
from edemap.learn.data.sampling import label_windows, view_of
from edemap.learn.dataset import Sample
from edemap.learn.texture import fit_model, train
from edemap.learn.texture.__main__ import restyled, simulated_views
from edemap.learn.texture.fitting import can_learn
from edemap.model import read_model
from edemap.texture.features import FEATURE_SETS
from edemap.texture.windows import inside

SHAPE = (496, 384)


def dice(a, b):
    return 2 * np.sum(a & b) / (a.sum() + b.sum())


@pytest.fixture(scope="module")
def views():
    """Cysts in six scans, a detachment in one, and no word on DRT."""
    views = []
    for seed, types in enumerate([("CME",)] * 6 + [("SRD",), ()]):
        made = simulate.bscan(seed, types=types, shape=SHAPE)
        sample = Sample(f"scan-{seed}", Path(), labelled=("CME", "SRD"))
        views.append(view_of(sample, made.scan, made.labels))
    return views


@pytest.fixture(scope="module")
def model(views, tmp_path_factory):
    path = tmp_path_factory.mktemp("texture") / "own.edemap"
    fit_model(views, name="own").save(path)
    return path


@pytest.fixture(scope="module")
def unseen():
    return simulate.bscan(100, types=("CME",), shape=SHAPE)


def test_a_trained_model_finds_cysts_in_an_unseen_scan(model, unseen):
    result = edemap.analyze(unseen.scan, model)
    assert dice(result.labels == LABELS["CME"], unseen.labels == LABELS["CME"]) > 0.5
    retina = inside(result.ilm[0], result.rpe[0], SHAPE[0])
    assert not (result.labels[0] | result.detections["CME"][0])[~retina].any()
    assert 0 < result.confidence["CME"].max() <= 1
    assert not result.model.outlines


def test_types_that_cannot_be_learnt_are_left_out_and_named(model, unseen):
    result = edemap.analyze(unseen.scan, model)
    assert result.model.types == ("CME",) == tuple(result.confidence)
    assert result.model.limits[0] == "DRT is not assessed: it was not labelled."
    assert result.model.limits[1].startswith("SRD is not assessed: it had too few samples")
    manifest = read_model(model)[0].manifest
    assert manifest.scores["folds_by"] == "image"
    assert "scan-" not in manifest.model_dump_json()


def test_a_papers_feature_set_gives_a_model_of_those_features_alone_and_always_the_same(views):
    first, second = (fit_model(views[:3], name="paper", features="types") for _ in range(2))
    (detector,) = first.manifest.settings["detectors"]
    assert set(detector["features"]) <= set(FEATURE_SETS["types"])
    assert first.to_bytes() == second.to_bytes()


def test_training_with_nothing_to_learn_names_the_cause(views, tmp_path):
    with pytest.raises(DatasetError, match="no type has enough samples"):
        fit_model(views[-2:], name="none")
    with pytest.raises(DatasetError, match="no scan has a mask"):
        train([Sample("bare", Path())], tmp_path / "model")
    with pytest.raises(UsageError, match="feature set"):
        train([], tmp_path / "model", features="best")


def test_an_enlarged_picture_gives_the_same_maps_in_its_own_grid(model, unseen):
    pixels = cv2.resize(unseen.scan.pixels[0], (512, 496))
    plain = edemap.analyze(pixels, model).labels[0]
    large = edemap.analyze(cv2.resize(pixels, None, fx=2, fy=2), model)
    assert large.labels.shape == large.confidence["CME"].shape == (1, 992, 1024)
    assert dice(large.labels[0, ::2, ::2] > 0, plain > 0) > 0.6


def test_a_volume_gives_each_b_scan_its_own_maps(model, unseen):
    bscan = unseen.scan.pixels[0]
    result = edemap.analyze(np.stack([bscan, 0 * bscan, bscan]), model)
    alone = edemap.analyze(bscan, model).labels[0]
    np.testing.assert_array_equal(result.labels, [alone, 0 * alone, alone])
    assert np.isnan(result.ilm[1]).all()


def test_less_overlap_is_an_option_that_results_record(model, unseen):
    loaded = load_model(model)
    assert loaded.with_overlap(57) is loaded
    coarse = edemap.analyze(unseen.scan, loaded.with_overlap(53))
    assert coarse.model.name == "own at stride 8"
    assert 0.5 < dice(coarse.labels > 0, edemap.analyze(unseen.scan, loaded).labels > 0) < 1
    assert edemap.analyze(unseen.scan, loaded.with_overlap(0)).status == "ok"
    with pytest.raises(UsageError, match="from 0 to 60"):
        loaded.with_overlap(61)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"features": ["hologram"]}, "from a later edemap"),
        ({"features": ["intensity_max"] * 101}, "does not fit"),
        ({"graph": "missing"}, "damaged"),
        ({"type": "SRD"}, "damaged"),
    ],
)
def test_a_model_that_cannot_run_names_the_cause(model, tmp_path, change, cause):
    file = read_model(model)[0]
    settings = {"detectors": [file.manifest.settings["detectors"][0] | change]}
    manifest = file.manifest.model_copy(update={"settings": settings})
    replace(file, manifest=manifest).save(tmp_path / "changed.edemap")
    with pytest.raises(ModelError, match=cause):
        load_model(tmp_path / "changed.edemap")


def test_the_shipped_model_runs_without_the_training_libraries():
    script = """
import sys, edemap, edemap.simulate
result = edemap.analyze(edemap.simulate.bscan(1000).scan, "texture")
assert result.labels.any()
assert not {"sklearn", "torch", "edemap.learn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_shipped_models_extra_scans_keep_their_truth(views):
    changed = restyled(views[0], np.random.default_rng(0))
    assert changed.mask is views[0].mask
    assert 0.7 < np.corrcoef(changed.pixels.ravel(), views[0].pixels.ravel())[0, 1] < 1
    (made,) = simulated_views(1)
    assert made.simulated and LABELS["SRD"] in made.mask
    windows = label_windows([views[6], made])
    assert not can_learn(windows, "SRD")
    assert can_learn(replace(windows, views=[views[6], replace(made, simulated=False)]), "SRD")
