"""Floors that notice a worse shipped model. They are no measure of accuracy on unseen eyes."""

import numpy as np
import pytest

import edemap
from edemap.learn.dataset import load_dataset
from edemap.learn.evaluation import evaluate

# One scan a patient, all from `train`: six chosen for their cysts, and five for their SRD.
SCANS = {
    *("CNV-2034494-117", "CNV-9320911-67", "DME-2261889-26", "DME-3327045-9", "DME-3542808-35"),
    *("DME-462675-44", "CNV-1997439-103", "CNV-2192440-111", "CNV-2760476-1", "DME-3608465-33"),
    "DME-4863870-5",
}
LEAST_DICE = {"neural": {"CME": 0.80, "SRD": 0.72}, "texture": {"CME": 0.62, "SRD": 0.71}}
MOST_ROWS_OFF = {
    "neural": {"device": 1.2, "expert": 1.4, "graph search": 1.7},
    "texture": {"device": 1.2, "expert": 1.1},
}


def rows_off(found, truth):
    """Mean absolute error. A line cannot lower it by leaving out where it is unsure."""
    assert np.isfinite(found[np.isfinite(truth)]).mean() > 0.9
    return np.nanmean(np.abs(found - truth))


@pytest.mark.parametrize("model", LEAST_DICE)
def test_dice_on_real_scans(model, data):
    samples = load_dataset(data / "labelled/dataset.csv", split="train")
    chosen = [sample for sample in samples if sample.name in SCANS]
    assert len(chosen) == len(SCANS)
    scores = evaluate(chosen, model)
    for name, floor in LEAST_DICE[model].items():
        assert scores["dice_mean", name].value > floor, name


@pytest.mark.parametrize("model", MOST_ROWS_OFF)
def test_lines_against_the_device_s(model, data):
    scan = edemap.read(data / "vendor-files/spectralis-macula-line.vol")
    result = edemap.analyze(scan, model)
    for found, truth in zip((result.ilm, result.rpe), scan.device_lines, strict=True):
        assert rows_off(found, truth) < MOST_ROWS_OFF[model]["device"]


@pytest.mark.parametrize("model", MOST_ROWS_OFF)
def test_bruch_s_membrane_against_an_expert_s(model, data):
    files = sorted((data / "volume/bscans").glob("*.png"))[12::24]
    found = np.concatenate([edemap.analyze(file, model).rpe for file in files])
    truth = np.load(data / "volume/lines.npz")["bruch"][12::24]
    assert rows_off(found, truth) < MOST_ROWS_OFF[model]["expert"]


def test_lines_of_healthy_eyes_against_the_graph_search_s(data):
    """Nobody drew lines on `train`, but in a healthy eye the graph search finds them."""
    samples = load_dataset(data / "graded/dataset.csv", split="train")
    scans = [sample.read()[0] for sample in samples if sample.diagnosis == "NORMAL"][::25]
    pairs = [(edemap.analyze(scan), edemap.analyze(scan, "texture")) for scan in scans]
    for line in ("ilm", "rpe"):
        found, truth = np.hstack([[getattr(each, line)[0] for each in pair] for pair in pairs])
        assert rows_off(found, truth) < MOST_ROWS_OFF["neural"]["graph search"], line
