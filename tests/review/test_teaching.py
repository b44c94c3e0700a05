"""What `edemap train RESULTS` and `edemap dataset` take from a review."""

import made_up
import numpy as np
import pytest

from edemap import Edit, Review
from edemap.cli import main
from edemap.learn.dataset import load_dataset

LIFTED = np.full(made_up.COLUMNS, made_up.ILM - 3)


@pytest.fixture
def reviewed(results):
    wet = Review(results / "wet")
    blank = np.zeros((made_up.ROWS, made_up.COLUMNS), np.uint8)
    wet.apply(Edit(labels={7: blank, 9: blank}, lines={9: {"ILM": LIFTED}}, unseen=[7]), by="Ann")
    wet.apply(Edit(seen=[12], ungradable={3: True}, verdict="accept"), by="Ann")
    Review(results / "dry").apply(Edit(seen=[0], verdict="accept"), by="Ann")
    Review(results / "blank").apply(Edit(seen=[0], verdict="accept"), by="Ann")
    Review(results / "weak").apply(Edit(seen=[0], verdict="reject", note="dim"), by="Ann")
    Review(results / "clean").apply(Edit(lines={0: {"ILM": LIFTED}}), by="Ann")
    Review(results / "weak", "Bo").apply(Edit(seen=[0], verdict="accept"), by="Bo")
    return results


def test_a_dataset_holds_what_was_seen_and_accepted_and_names_nobody(reviewed, tmp_path, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["dataset", str(reviewed), "-o", str(tmp_path / "shared")])
    assert "3 reviewed B-scans of 2 scans and 2 patients" in capsys.readouterr().out
    dry, corrected, seen = load_dataset(tmp_path / "shared")
    assert dry.patient != corrected.patient == seen.patient
    scan, labels = seen.read()
    assert np.array_equal(labels[0], made_up.mistaken().labels[12])
    assert np.array_equal(scan.pixels[0], made_up.mistaken().scan.pixels[12])
    assert (scan.spacing.axial, seen.labelled) == (4, ("CME", "DRT", "SRD"))
    assert not corrected.read()[1].any()
    assert np.array_equal(corrected.lines["ILM"], LIFTED)
    table = (tmp_path / "shared" / "dataset.csv").read_text()
    assert [word for word in ("Doe", "Roe", "wet", "Ann") if word in table] == []


def test_train_takes_the_same_bscans_or_says_that_there_are_none(
    analysed, reviewed, tmp_path, monkeypatch, capsys
):
    pytest.importorskip("torch")
    given = []

    def train(samples, *_, **__):
        given.extend(sample.read()[1].any() for sample in samples)
        raise SystemExit("trained")

    monkeypatch.setattr("edemap.learn.neural.train", train)
    options = ["-o", str(tmp_path / "clinic.edemap"), "--engine", "neural"]
    with pytest.raises(SystemExit, match="1"):
        main(["train", str(analysed), *options])
    assert "no grader has seen and accepted a B-scan" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="trained"):
        main(["train", str(reviewed), *options])
    assert given == [False, False, True]
