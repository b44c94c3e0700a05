import csv
import json
import re
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_auc_score

from edemap.errors import DatasetError, UsageError
from edemap.learn import evaluation
from edemap.learn.data import sampling
from edemap.learn.data.folds import balanced_accuracy
from edemap.learn.dataset import load_dataset
from edemap.learn.evaluation import evaluate
from edemap.learn.evaluation.report import write_evaluation
from edemap.model import ModelInfo
from edemap.result import Flag, Result, Status
from edemap.scan import Scan
from edemap.texture.scale import resample

SHAPE = (1, 20, 10)
INFO = ModelInfo(name="m", engine="neural", types=("CME", "DRT"), outlines=True, sha256="0" * 64)


@dataclass
class Case:
    """A mask, with the answer that the model is to give."""

    mask: np.ndarray
    answer: np.ndarray
    patient: str | None = None
    diagnosis: str | None = None
    labelled: tuple = ("CME", "SRD")
    name: str = "scan"
    flags: tuple = ()
    status: Status = Status.OK
    expected: float | None = None
    pixels: np.ndarray | None = None

    def read(self):
        scan = Scan(np.zeros(SHAPE, np.uint8) if self.pixels is None else self.pixels)
        ANSWERS[scan] = self
        return scan, self.mask


ANSWERS = {}


class Model:
    info = INFO


@pytest.fixture(autouse=True, scope="module")
def given_answers():
    def analyze(scan, model):
        case = ANSWERS.pop(scan)
        _, height, width = scan.pixels.shape
        marked = {"CME": case.answer == 1, "DRT": case.answer == 2}
        return Result(
            scan,
            INFO,
            labels=case.answer,
            confidence={name: 0.75 * maps for name, maps in marked.items()},
            detections=marked,
            boundaries={"ILM": np.full((1, width), 0.0), "BM": np.full((1, width), 9.0)},
            panel=(slice(0, height), slice(0, width)),
            flags=(case.flags,),
            status=case.status,
            expected_error=None if case.expected is None else np.float32([case.expected]),
        )

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(evaluation, "analyze", analyze)
        yield


def rows(*values):
    """A picture whose first rows, of 10 pixels each, hold these values."""
    picture = np.zeros(SHAPE, np.uint8)
    picture[0, : len(values)] = np.array(values)[:, None]
    return picture


def test_scores_of_a_worked_example():
    scored = evaluate(
        [
            Case(rows(1, 1, 1, 255, 3), rows(1, 1, 0, 1, 0, 2), flags=(Flag.MODEL_UNSURE,)),
            Case(rows(1), rows(1, 1)),
            Case(rows(), rows(1)),
            Case(rows(), rows()),
        ],
        Model(),
    )
    assert {(score.metric, score.of): score.value for score in scored.scores} == pytest.approx(
        {
            ("dice_pooled", "CME"): 6 / 9,
            ("dice_mean", "CME"): (4 / 5 + 2 / 3) / 2,
            ("sensitivity", "CME"): 3 / 4,
            ("specificity", "CME"): 33 / 35,
            ("scan_auc", "CME"): 1,
            ("scan_sensitivity", "CME"): 1,
            ("scan_specificity", "CME"): 1 / 2,
            ("calibration_error", "CME"): 0.75 - 3 / 5,
            ("ungradable", "all"): 0,
            ("flagged", "all"): 1 / 4,
            ("errors_in_flagged", "all"): 1 / 3,
        }
    )
    assert scored["dice_pooled", "CME"].scans == 2
    assert len(scored.worst) == 3


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_dice_and_auc_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    cases = [
        Case(rows(*rng.integers(0, 2, 3)), rows(*rng.integers(0, 2, 4)), str(index // 2), diagnosis)
        for index, diagnosis in enumerate(["DME", "NORMAL", "CNV"] * 6)
    ]
    scored = evaluate(cases, Model())

    masks, answers = (np.ravel([getattr(c, name) for c in cases]) for name in ("mask", "answer"))
    dice = scored["dice_pooled", "CME"]
    assert dice.value == pytest.approx(f1_score(masks, answers))
    assert dice.low < dice.value < dice.high
    two = [case for case in cases if case.diagnosis != "CNV"]
    auc = roc_auc_score([c.diagnosis == "DME" for c in two], [c.answer.sum() for c in two])
    assert scored["auc_against_normal", "DME"].value == pytest.approx(auc)


def test_an_ungradable_scan_is_a_miss_and_never_a_true_negative():
    scored = evaluate(
        [
            Case(rows(1), rows(1), diagnosis="DME"),
            Case(rows(1), rows(), diagnosis="DME", status=Status.UNGRADABLE),
            Case(rows(), rows(1), diagnosis="NORMAL"),
            Case(rows(), rows(), diagnosis="NORMAL", status=Status.UNGRADABLE),
        ],
        Model(),
    )
    assert scored["sensitivity", "CME"].value == scored["any_label", "DME"].value == 0.5
    assert scored["any_label", "NORMAL"].value == 1
    assert scored["scan_specificity", "CME"].value == 0
    assert len(scored.unmarked) == 1


@pytest.mark.parametrize(
    ("expected", "share"), [([9, 1, 1, 1, 1], 0.6), ([1, 9, 1, 1, 1], 0.4), ([1] * 5, 0.2)]
)
def test_the_share_of_errors_where_most_are_expected(expected, share):
    answers = [rows(1, 1, 1), rows(1, 1), rows(), rows(), rows()]
    cases = [Case(rows(), a, expected=e) for a, e in zip(answers, expected, strict=True)]
    scored = evaluate(cases, Model())
    assert scored["errors_in_top_fifth", "all"].value == pytest.approx(share)
    assert scored["errors_in_worst_fifth", "all"].value == pytest.approx(0.6)


def test_window_accuracy_is_the_mean_over_draws_of_the_papers_sample(simulated):
    samples = load_dataset(simulated)[6:]
    cases, answers = [], []
    for sample in samples:
        scan, mask = sample.read()
        # It finds the left half of the cysts, and takes the right half of SRD for cysts too.
        answers.append(np.uint8(mask == np.where(np.arange(mask.shape[2]) < 128, 1, 3)))
        cases.append(Case(mask, answers[-1], sample.patient, pixels=scan.pixels))
    score = evaluate(cases, Model())["window_accuracy", "CME"]

    windows = sampling.label_windows(views := sampling.load_views(samples))
    maps = np.array([resample(a[0], v.mask.shape) for a, v in zip(answers, views, strict=True)])
    said = maps[windows.scan, *windows.centers.T] == 1
    draws = (
        sampling.one_against_rest(windows, "CME", sampling.thin(windows, seed=seed), seed)
        for seed in range(100)
    )
    mean = np.mean([balanced_accuracy(positive, said[drawn]) for drawn, positive in draws])
    assert 0.5 < mean < 0.9 and score.value == pytest.approx(mean, abs=0.015)
    assert score.low < score.value < score.high


def test_a_page_explains_itself_and_links_to_its_tables(tmp_path):
    scored = evaluate([Case(rows(1), rows(1, 1), "p1", "DME")], Model())
    page = write_evaluation(scored, tmp_path, dataset="our clinic", split="test").read_text("utf-8")
    assert "our clinic, test split" in page and "<dt>Dice</dt>" in page and "<dt>kNN" not in page
    links = re.findall(r'<a href="([^#"]+)"', page)
    assert sorted(tmp_path / link for link in links) == sorted(tmp_path.glob("tables/*"))


def test_nothing_to_score_is_an_error():
    with pytest.raises(DatasetError, match="CME, DRT"):
        evaluate([Case(rows(3), rows(), labelled=("SRD",))], Model())


def test_the_written_evaluation(tmp_path):
    cases = [Case(rows(2), rows(2, 2), labelled=("DRT",), name="=<script>x</script>")]
    page = write_evaluation(evaluate(cases, Model()), tmp_path).read_text("utf-8")

    assert "<script>" not in page
    for note in ["model-labelled", "SRD is not assessed", "CME is not labelled", "no patients"]:
        assert note in page
    dice = json.loads((tmp_path / "evaluation.json").read_text())["scores"][0]
    assert (dice["value"], dice["low"]) == (pytest.approx(2 / 3), None)
    (scan,) = csv.DictReader((tmp_path / "tables/scans.csv").read_text().splitlines())
    assert (scan["image"][0], scan["drt_false_px"], scan["srd_false_px"]) == ("'", "10", "")
    write_evaluation(evaluate(cases, Model()), tmp_path)


def test_other_files_are_not_replaced(tmp_path):
    (tmp_path / "evaluation.json").write_text("mine")
    with pytest.raises(UsageError, match="in the way"):
        write_evaluation(evaluate([Case(rows(1), rows(1))], Model()), tmp_path)
    assert (tmp_path / "evaluation.json").read_text() == "mine"
