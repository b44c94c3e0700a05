"""An evaluation as a page, as tables and as JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from edemap import __version__
from edemap.edema import FULL_NAMES, TYPES
from edemap.files.ownership import claim, own_draft
from edemap.learn.evaluation import Evaluation
from edemap.learn.evaluation.scores import Score
from edemap.learn.evaluation.tally import BINS, ScanScore
from edemap.learn.evaluation.windows import PAPER_ACCURACY
from edemap.learn.write_up import (
    DRT_NOTE,
    FOLDERS,
    TYPES_PAPER,
    Gallery,
    Section,
    Table,
    WriteUp,
    dataset_facts,
)

FORMAT_VERSION = 1
PAGE, RECORD = "evaluation.html", "evaluation.json"

MEANINGS = {
    "dice_pooled": "Dice, pooled over all pixels",
    "dice_mean": "Dice, mean over the scans that have the type",
    "sensitivity": "Sensitivity, by pixel",
    "specificity": "Specificity, by pixel inside the retina",
    "scan_auc": "AUC for scans that have the type, by marked area",
    "scan_sensitivity": "Scans that have the type and are marked with it",
    "scan_specificity": "Scans that lack the type and are not marked with it",
    "calibration_error": "Expected calibration error, where confidence is above 0.05",
    "window_accuracy": "Balanced accuracy on windows, before clean-up",
    "window_accuracy_of_labels": "Balanced accuracy on windows, of the final labels",
    "any_label": "Share of scans with any label",
    "auc_against_normal": "AUC against NORMAL, by marked area",
    "ungradable": "Share of scans that are ungradable",
    "flagged": "Share of scans flagged as unsure",
    "errors_in_flagged": "Share of wrong pixels that lie in flagged scans",
    "errors_in_top_fifth": "Share of wrong pixels in the 20% of scans with most expected error",
    "errors_in_worst_fifth": "The same for the 20% with most wrong pixels, which is the ceiling",
}
_PURPOSE = (
    "A model marked diabetic macular edema in the OCT B-scans below. This page compares its marks "
    "with the masks and diagnoses that came with the dataset. Scores run from 0 to 1."
)
_RECEIPT = ".edemap-evaluation"


def prepare_folder(folder: Path) -> None:
    """Refuse, before any long work, a folder in which other files would be replaced."""
    claim(folder, _RECEIPT, [PAGE, RECORD, *FOLDERS])


def write_evaluation(
    evaluation: Evaluation,
    folder: Path,
    warnings: Sequence[str] = (),
    *,
    dataset: str = "",
    split: str | None = None,
) -> Path:
    """Write the page, `evaluation.json` and `tables/`, and give the page's path.

    `dataset` and `split` name the scans that were scored.
    """
    notices = [*warnings, *notes(evaluation)]
    record = {
        "format_version": FORMAT_VERSION,
        "edemap_version": __version__,
        "model": evaluation.model.model_dump(),
        "dataset": dataset or None,
        "split": split,
        "notes": notices,
        "scores": [asdict(score) for score in evaluation.scores],
    }
    model = evaluation.model
    facts = dataset_facts(dataset, split, evaluation.scans) | {
        "Model": f"{model.name}, of the {model.engine} engine, for {', '.join(model.types)}",
        "Its SHA-256": model.sha256,
    }
    subtitle = " · ".join(filter(None, [dataset, f"{len(evaluation.scans):,} B-scans"]))
    title = f"Evaluation of {model.name}"
    findings = WriteUp(title, subtitle, _sections(evaluation), notices, _PURPOSE, facts)
    with own_draft(folder, _RECEIPT) as draft:
        (draft / RECORD).write_text(json.dumps(record, indent=1), "utf-8")
        findings.write(draft / PAGE)
    return folder / PAGE


def notes(evaluation: Evaluation) -> list[str]:
    """What a reader must know before quoting the scores."""
    scored = {score.of for score in evaluation.scores}
    notes = [DRT_NOTE] if "DRT" in scored else []
    for name in TYPES:
        if name not in evaluation.model.types:
            notes.append(f"{name} is not assessed by this model.")
        elif name not in scored and scored.intersection(TYPES):
            notes.append(f"{name} is not labelled in these scans, so it has no score.")
    if not evaluation.model.outlines:
        notes.append("This model marks regions, not outlines, so its Dice against outlines is low.")
    if not all(scan.patient for scan in evaluation.scans):
        notes.append(
            "The dataset names no patients, so intervals resample images. They are too narrow "
            "if a patient has several."
        )
    return notes


def _sections(evaluation: Evaluation) -> list[Section]:
    def shown(scores: list[Score], with_subject: bool) -> list[dict[str, Any]]:
        return [
            ({"of": score.of} if with_subject else {})
            | {"score": MEANINGS[score.metric], "value": score.value}
            | {"95% from": score.low, "to": score.high}
            | {"scans": score.scans, "patients": score.patients}
            for score in scores
        ]

    sections = [
        Section(
            f"{name}, {FULL_NAMES[name]}", _paper(name, scores), [Table(None, shown(scores, False))]
        )
        for name in TYPES
        if (scores := [score for score in evaluation.scores if score.of == name])
    ]
    others = [score for score in evaluation.scores if score.of not in TYPES]
    return [
        *sections,
        Section("Whole scans", tables=[Table(None, shown(others, True))]),
        Section(
            "How the scores are made",
            "Doubtful pixels, and types that a scan was not labelled for, are ignored. An "
            "ungradable scan counts as missed where there is something to find, and is left out "
            "where there is not. Intervals come from 1,000 draws of whole patients. Dice, "
            "sensitivity and AUC list the positive scans and patients: with few of those, the "
            "interval itself is uncertain. There is none where all draws agree, as on a perfect "
            "score. Windows are drawn as in the paper: 5 for each class and scan, with later scans "
            "making up for what one lacks, and a type’s negatives taken evenly from the other "
            "classes. The model’s verdict on a window is its map at the centre.",
            [
                Table(name, rows, shown=False, about=about)
                for name, rows, about in [
                    ("scores", [*map(asdict, evaluation.scores)], "all the scores above"),
                    ("scans", [*map(_scan_row, evaluation.scans)], "each scan’s pixel counts"),
                    ("calibration", _calibration(evaluation.scans), "confidence against truth"),
                ]
            ],
        ),
        Section(
            "Worst cases",
            "CME is blue, DRT red and SRD green. Only the types that were scored are drawn."
            if evaluation.worst
            else "No scored pixel is wrong.",
            galleries=[
                Gallery("Most wrong pixels: mask left, model right", evaluation.worst, 520),
                Gallery("DME scans with no label", evaluation.unmarked, 260),
            ],
        ),
    ]


def _paper(name: str, scores: list[Score]) -> str:
    if name not in PAPER_ACCURACY or all(score.metric != "window_accuracy" for score in scores):
        return ""
    return (
        f"The balanced accuracy on windows in the paper ({TYPES_PAPER}) is "
        f"{PAPER_ACCURACY[name]:.3f}, from other scans, and with no clean-up."
    )


def _scan_row(scan: ScanScore) -> dict[str, Any]:
    row: dict[str, Any] = {
        "image": scan.name,
        "diagnosis": scan.diagnosis,
        "status": "ok" if scan.gradable else "ungradable",
        "unsure": int(scan.unsure),
        "marked_px": scan.marked if scan.gradable else None,
        "wrong_px": scan.wrong if scan.counts else None,
        "expected_error": None if scan.expected_error is None else round(scan.expected_error),
    }
    for name in TYPES:
        for kind in ("hit", "false", "missed"):
            row[f"{name.lower()}_{kind}_px"] = getattr(scan.counts.get(name), kind, None)
    return row


def _calibration(scans: list[ScanScore]) -> list[dict[str, Any]]:
    rows = []
    for name in TYPES:
        parts = (scan.counts[name].reliability for scan in scans if name in scan.counts)
        for pixels, confidence, true in sum(parts, np.zeros((3, BINS))).T.tolist():
            if pixels:
                shares = {"mean_confidence": confidence / pixels, "share_true": true / pixels}
                rows.append({"type": name, "pixels": int(pixels)} | shares)
    return rows
