from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from edemap.errors import DatasetError
from edemap.learn.dataset import load_dataset
from edemap.learn.neural.data.folds import FOLDS, assign_folds
from edemap.learn.neural.shipped.sources import Verdicts, reviewed

VERDICTS = Path(__file__).parents[2] / "labels/review/verdicts.csv"


@pytest.fixture(scope="module")
def train(data):
    samples = (
        s for name in ("labelled", "graded") for s in load_dataset(data / name, split="train")
    )
    return {sample.image.stem: sample for sample in samples}


def test_folds_part_the_patients_and_share_out_the_fluid(train):
    folds = assign_folds([sample for sample in train.values() if sample.mask])
    assert len({(s.patient, fold) for s, fold in folds.items()}) == len({s.patient for s in folds})
    cysts = np.bincount(list(folds.values()), [(s.read()[1] == 1).sum() for s in folds])
    assert len(cysts) == FOLDS and cysts.min() > 0.1 * cysts.sum()


def test_the_review_names_train_scans_alone_and_overrules_masks(train):
    verdicts = Verdicts.read(VERDICTS)
    assert set(verdicts) <= set(train)
    for name, kind in ("DME-778975-30", "SRD"), ("DME-3064922-53", "CME"):
        given, left = (
            reviewed(train[name], v).maps[kind] == 1 for v in (Verdicts(), verdicts[name])
        )
        assert left.sum() < given.sum() / 2


@pytest.mark.parametrize("text", ["image,verdict\n0.png,none", "picture,verdict\n0.png,no SRD"])
def test_a_review_that_would_be_ignored_is_refused(tmp_path, text):
    (tmp_path / "review.csv").write_text(text)
    with pytest.raises(DatasetError, match="each verdict one of"):
        Verdicts.read(tmp_path / "review.csv")


def test_no_fold_learns_from_its_own_patients_and_a_rerun_trains_nothing(
    train, tmp_path, monkeypatch
):
    torch = pytest.importorskip("torch")
    from edemap.learn.neural.shipped import recipe
    from edemap.learn.neural.shipped.packing import packed

    names = ["DME-5000180-7", "DME-3608465-33", "NORMAL-1989796-1", "DME-269181-1"]
    few, seen = [train[name] for name in names], []
    for mix in "FIRST_MIX", "FOLD_MIX", "FINAL_MIX", "SCOUT_MIX":
        monkeypatch.setattr(recipe, mix, {"simulated": 1})
    batches = recipe.Recipe.batches
    monkeypatch.setattr(recipe.Recipe, "batches", lambda *a: seen.append(set(a[1])) or batches(*a))
    monkeypatch.setattr(recipe, "Segmenter", partial(recipe.Segmenter, (8, 16, 24)))
    built = recipe.Recipe(few, {}, tmp_path, torch.device("cpu"), 2, 4, 1, 1, 1, 1)
    assert len(built.folds) == FOLDS
    assert seen == [{s for s in few if built.fold_of[s] != fold} for fold in range(FOLDS)]
    file = packed(built, built.final)
    assert file.manifest.data["scans"] == 4 and file.manifest.settings["layered"]
    monkeypatch.setattr(recipe, "fit_segmenter", None)
    again = replace(built)
    assert packed(again, again.final).graphs == file.graphs
