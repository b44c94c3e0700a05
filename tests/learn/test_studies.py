import csv
from dataclasses import replace

import numpy as np
import pytest

import edemap
from edemap.cli import main
from edemap.errors import DatasetError, UsageError
from edemap.learn.classifiers import ENSEMBLES, Classifier, make_classifier
from edemap.learn.data.sampling import load_views
from edemap.learn.dataset import load_dataset
from edemap.learn.selectors import ForwardSelection, ReliefF
from edemap.learn.studies import Design, cysts, run_study, runner, types
from edemap.learn.studies.runner import Runner
from edemap.learn.studies.validation import Labelled, estimate, validate
from edemap.learn.texture import sweep

SELECTORS = {"forward": ForwardSelection(10), "Relief-F": ReliefF(10)}
KINDS = [Classifier.LDA, Classifier.KNN]


def noise(patient_signature=0.0):
    """Windows whose features say nothing of their class, but may tell their patient."""
    rng = np.random.default_rng(0)
    groups = np.arange(240) // 4
    features = rng.normal(size=(240, 120)) + patient_signature * rng.normal(size=(60, 120))[groups]
    return Labelled(features, groups % 2 == 0, groups)


def run(folder, windows, **options):
    return validate(Runner(folder), "", windows, SELECTORS, KINDS, [2, 10], **options)


def test_selection_inside_the_folds_learns_nothing_from_noise(tmp_path):
    assert run(tmp_path, noise()).accuracy.mean() == pytest.approx(0.5, abs=0.05)
    assert run(tmp_path, noise(), select_once=True).accuracy[0, 0, 1] > 0.6


def test_grouped_folds_learn_nothing_from_a_patients_signature(tmp_path):
    windows = noise(patient_signature=5)
    assert run(tmp_path, windows).accuracy.max() < 0.65
    assert run(tmp_path, replace(windows, groups=np.arange(240))).accuracy.max() > 0.9


def test_each_round_has_its_own_folds(tmp_path):
    twice = run(tmp_path, noise(), rounds=2)
    assert len(twice.tests) == 20
    assert not np.array_equal(twice.predicted[..., 0, :], twice.predicted[..., 1, :])
    score = estimate(twice.positive, twice.predicted[twice.best()], noise().groups)
    assert score.low < score.accuracy == pytest.approx(twice.accuracy.max())


def test_an_interrupted_study_resumes_to_the_same_answer(tmp_path, monkeypatch):
    whole = run(tmp_path / "whole", noise())
    saved, save = [], runner._save

    def interrupted(path, array):
        saved.append(path)
        if len(saved) == 30:
            raise KeyboardInterrupt
        save(path, array)

    monkeypatch.setattr(runner, "_save", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "broken", noise())
    np.testing.assert_array_equal(run(tmp_path / "broken", noise()).predicted, whole.predicted)
    assert len(saved) == 60 + 1


def test_changed_windows_are_not_answered_from_the_cache(tmp_path):
    before = run(tmp_path, noise())
    changed = noise()
    changed.features[:, 0] += 9 * changed.positive
    assert run(tmp_path, changed).accuracy.min() > 0.8 > before.accuracy.max()


def test_a_cluster_gives_the_same_answer(tmp_path, cluster):
    with runner.workers(None, cluster.address):
        there = run(tmp_path / "there", noise())
    np.testing.assert_array_equal(there.predicted, run(tmp_path / "here", noise()).predicted)


def test_too_few_windows_are_refused(tmp_path):
    with pytest.raises(DatasetError, match="only 20 windows"):
        run(tmp_path, noise().take(np.arange(28)))


def test_the_held_out_fifth_shares_no_patient(simulated):
    views = load_views(load_dataset(simulated))
    held = types.hold_out(views, Design("types"))
    patients = np.array([view.sample.patient for view in views])
    assert len(set(patients[held])) == 2
    assert not set(patients[held]) & set(patients[~held])


@pytest.fixture
def small(monkeypatch):
    """Tiny ensembles and few steps, so that a whole study takes seconds."""

    def tiny(kind, seed):
        classifier = make_classifier(kind, seed)
        if kind in ENSEMBLES:
            classifier[-1].set_params(n_estimators=2)
        return classifier

    monkeypatch.setattr(sweep, "make_classifier", tiny)
    monkeypatch.setattr(cysts, "selectors", lambda seed: {"Relief-F": ReliefF()})
    monkeypatch.setattr(types, "COUNTS", (1, 4, 7, 10, 13, 16))


def study(dataset, folder, *options):
    with pytest.raises(SystemExit) as stopped:
        main(["study", str(dataset), "-o", str(folder), "--jobs", "1", *options])
    assert stopped.value.code == 0
    return (folder / "study.html").read_text("utf-8")


def table(folder, name):
    return list(csv.DictReader((folder / f"tables/{name}.csv").read_text("utf-8").splitlines()))


def test_the_cysts_study(simulated, tmp_path, small):
    page = study(simulated, tmp_path, "--protocol", "cysts", "--windows", "120")

    here, paper = table(tmp_path, "result")
    assert 0.7 < float(here["accuracy"]) <= 1
    assert (here["folds"], paper["accuracy"]) == ("by patient", "0.9269")
    assert len(table(tmp_path, "accuracy")) == 7 * 8
    assert [bool(row["flattered_by"]) for row in table(tmp_path, "splitting")] == [False, True] * 2
    assert simulated.name in page and "<dt>SVM</dt>" in page
    assert all(f'href="tables/{file.name}"' in page for file in tmp_path.glob("tables/*"))
    assert page.count("image/svg+xml") == len(list(tmp_path.glob("figures/*.svg"))) == 6
    result = edemap.analyze(simulated / "0.png", tmp_path / "model.edemap")
    assert set(result.confidence) == {"CME"}


def test_the_types_study_repeats_itself(simulated, tmp_path, small):
    page = study(simulated, tmp_path, "--protocol", "types")

    assert "DRT is left out: no scan is labelled for it" in page
    rows = [row for row in table(tmp_path, "result") if row["study"] == "here"]
    assert [row["type"] for row in rows] == ["CME", "SRD"]
    assert all(float(row["closest"]) > 0.65 and int(row["folds"]) <= 5 for row in rows)
    model = (tmp_path / "model.edemap").read_bytes()
    assert study(simulated, tmp_path, "--protocol", "types") == page
    assert (tmp_path / "model.edemap").read_bytes() == model


def test_a_study_needs_two_patients(simulated, tmp_path):
    with pytest.raises(DatasetError, match="two patients"):
        run_study(load_dataset(simulated)[:2], tmp_path, Design("cysts"))


def test_a_study_replaces_no_other_model(simulated, tmp_path):
    (tmp_path / "model.edemap").write_text("mine")
    with pytest.raises(UsageError, match="in the way"):
        run_study(load_dataset(simulated), tmp_path, Design("types"))
