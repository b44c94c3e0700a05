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
from edemap.learn.write_up import DRT_NOTE, FOLDERS, Gallery, Section, Table, WriteUp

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
    "any_label": "Share of scans with any label",
    "auc_against_normal": "AUC against NORMAL, by marked area",
    "ungradable": "Share of scans that are ungradable",
    "flagged": "Share of scans flagged as unsure",
    "errors_in_flagged": "Share of wrong pixels that lie in flagged scans",
}
_RECEIPT = ".edemap-evaluation"


def prepare_folder(folder: Path) -> None:
    """Refuse, before any long work, a folder in which other files would be replaced."""
    claim(folder, _RECEIPT, [PAGE, RECORD, *FOLDERS])


def write_evaluation(evaluation: Evaluation, folder: Path, warnings: Sequence[str] = ()) -> Path:
    """Write the page, `evaluation.json` and `tables/`, and give the page's path."""
    notices = [*warnings, *notes(evaluation)]
    record = {
        "format_version": FORMAT_VERSION,
        "edemap_version": __version__,
        "model": evaluation.model.model_dump(),
        "notes": notices,
        "scores": [asdict(score) for score in evaluation.scores],
    }
    model = evaluation.model
    subtitle = f"{len(evaluation.scans):,} scans · model {model.sha256[:12]}"
    findings = WriteUp(f"Evaluation of {model.name}", subtitle, _sections(evaluation), notices)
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
        Section(f"{name}, {FULL_NAMES[name]}", tables=[Table(None, shown(scores, False))])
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
            "score.",
            [
                Table("scores", [asdict(score) for score in evaluation.scores], shown=False),
                Table("scans", [_scan_row(scan) for scan in evaluation.scans], shown=False),
                Table("calibration", _calibration(evaluation.scans), shown=False),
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


def _scan_row(scan: ScanScore) -> dict[str, Any]:
    row: dict[str, Any] = {
        "image": scan.name,
        "diagnosis": scan.diagnosis,
        "status": "ok" if scan.gradable else "ungradable",
        "unsure": int(scan.unsure),
        "marked_px": scan.marked if scan.gradable else None,
        "wrong_px": scan.wrong if scan.counts else None,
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
