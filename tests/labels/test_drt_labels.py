import runpy
import sys
from pathlib import Path

import numpy as np

from edemap import simulate
from edemap.learn.dataset import load_dataset
from labels.drt.make import by_definition

LABELS = Path(__file__).parents[2] / "labels/drt"


def by_rule(types):
    truth = simulate.bscan(5, types=types, shape=(496, 512))
    return by_definition(
        np.vstack([*truth.boundaries.values()]), truth.labels[0] % 2 * truth.labels[0]
    ), truth.labels[0]


def test_healthy_retina_has_none():
    assert not (by_rule(())[0] == 2).any()


def test_swelling_is_found_and_fluid_is_left_out():
    made, truth = by_rule(("CME", "DRT"))
    assert (truth[made == 2] == 2).mean() > 0.9
    assert (made[truth == 2] > 0).mean() > 0.9
    assert not made[truth == 1].any()


def test_merging_adds_drt_to_dme_scans_and_keeps_the_fluid(data, tmp_path, monkeypatch):
    source = data / "labelled/dataset.csv"
    monkeypatch.setattr(sys, "argv", ["merge.py", str(source), str(tmp_path)])
    runpy.run_path(LABELS / "merge.py", run_name="__main__")
    merged = load_dataset(tmp_path / "dataset.csv", split="train")
    pairs = zip(load_dataset(source, split="train"), merged, strict=True)
    pairs = [(old, new) for old, new in pairs if "DRT" in new.labelled]
    assert len(pairs) == 67
    for old, new in pairs:
        mask = new.read()[1]
        assert new.diagnosis == "DME"
        assert np.array_equal(mask * np.isin(mask, (1, 3)), old.read()[1])
