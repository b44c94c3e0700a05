"""Following one eye of a study: its page, its rows of follow-up.csv, and what the figures need."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edemap.cohort.listing.involvement import by_thickness
from edemap.comparison.changes import FOLLOWED
from edemap.comparison.checks import doubts
from edemap.comparison.files import CHANGE_COLUMNS, REGISTRATION_COLUMNS, follow_up_cells
from edemap.comparison.page import Heading, headline_names, write_comparison_page
from edemap.comparison.registration import VesselMatch
from edemap.comparison.schema import Appointment, Comparison
from edemap.comparison.study.eyes import StudyEye, StudyScan
from edemap.comparison.study.response import Threshold
from edemap.comparison.visits import follow, sight
from edemap.errors import EdemapError, ReadError, describe_fault, show_traceback
from edemap.measurement import NAMES
from edemap.scan import Order, Pattern
from edemap.storage.record import ScanInfo, summary_row

STUDY_PAGE = "study.html"
ADDED_COLUMNS = (
    *("order", "visit_number", "first_visit", "days_since_first", "in_figures", "cst_response"),
    *("follow_up_note", *REGISTRATION_COLUMNS, *CHANGE_COLUMNS),
)
"""What follow-up.csv has beyond the columns of summary.csv."""

_ON_SHARED_GRID = (
    *NAMES,
    "center_involved_cst",
    "not_measured",
    "center_bscan",
    "center_column",
    "center_method",
)


@dataclass(frozen=True, eq=False)
class Stop:
    """What the study's figures and lists keep of one scan."""

    label: str
    number: int
    days: int | None
    """Since the eye's first visit."""
    review: str | None
    counts: bool
    """Whether it stands for its visit in the figures."""
    absent: bool
    notes: tuple[str, ...]
    """Why it is absent or in doubt, each reading on from "It"."""
    values: np.ndarray
    changes: np.ndarray
    """In the order of FOLLOWED, NaN where there is none."""
    cst_beyond_noise: bool | None
    response: str | None


@dataclass(frozen=True, eq=False)
class Course:
    eye: StudyEye
    page: str | None
    stops: list[Stop]
    troubles: list[str]
    """Results that could not be read or compared."""
    unmeasured: list[str]
    """For each scan, each reason that leaves its central thickness or an amount of edema empty."""


def carried(column: str) -> str:
    """What follow-up.csv calls a column of the list, which may have the name of one of its own."""
    return f"list_{column}" if column in ADDED_COLUMNS else column


def follow_eye(
    eye: StudyEye,
    results: Path,
    output: Path,
    page: str,
    shown: Sequence[str],
    threshold: Threshold,
) -> tuple[Course, list[dict[str, object]]]:
    """Write an eye's page as `page` in `output`. Gives its course, and a row for each scan."""
    absences = {scan: scan.absence for scan in eye.scans if scan.absence}
    sightings, troubles = {}, []
    for scan in eye.scans:
        try:
            if scan.unreadable:
                raise ReadError(scan.row["reason"])
            if scan not in absences:
                sightings[scan] = sight(results / scan.row["name"])
        except Exception as error:
            absences[scan] = "has a result that cannot be read"
            troubles.append(_trouble(eye, error))
    comparison = None
    try:
        if sightings:
            found = any(scan.number == 1 for scan in sightings)
            comparison = follow(
                [Appointment(results / s.row["name"], s.label, s.date) for s in sightings],
                list(sightings.values()),
                no_first="" if found else f"the first visit, {eye.scans[0].label}, is missing",
                warnings=[f"A scan of visit {s.label} {why}." for s, why in absences.items()],
            )
            facts = [f"{name}: {', '.join(eye.facts(name))}" for name in shown if eye.facts(name)]
            heading = Heading(eye.title, facts, f"../{STUDY_PAGE}")
            write_comparison_page(comparison, output / page, heading)
    except Exception as error:
        absences |= dict.fromkeys(sightings, "could not be compared")
        comparison, sightings, troubles = None, {}, [*troubles, _trouble(eye, error)]
        (output / page).unlink(missing_ok=True)

    used = list(sightings)
    entries = [
        _entry(eye, scan, absences.get(scan), comparison, used, threshold) for scan in eye.scans
    ]
    unmeasured = [
        reason
        for visit in (comparison.visits if comparison else ())
        for reason in dict.fromkeys(
            map(visit.measurements.reasons.get, headline_names(visit).values())
        )
        if reason
    ]
    stops = [stop for stop, _ in entries]
    course = Course(eye, page if comparison else None, stops, troubles, unmeasured)
    return course, [row for _, row in entries]


def _trouble(eye: StudyEye, error: Exception) -> str:
    """Whatever goes wrong with one eye, the others go on."""
    show_traceback(error)
    foreseen = isinstance(error, EdemapError | OSError)
    return f"{eye.title}: {error if foreseen else describe_fault(error)}"


def _entry(
    eye: StudyEye,
    scan: StudyScan,
    absence: str | None,
    comparison: Comparison | None,
    used: list[StudyScan],
    threshold: Threshold,
) -> tuple[Stop, dict[str, object]]:
    row = {carried(name): cell for name, cell in scan.row.items()}
    row |= dict.fromkeys(_ON_SHARED_GRID + ADDED_COLUMNS)
    row |= {"patient": eye.patient, "eye": eye.side, "path": row["source"]}
    first, notes, counts, response = eye.scans[0], [absence] if absence else [], False, None
    if comparison and not absence:
        index = used.index(scan)
        visit = comparison.visits[index]
        measured = summary_row(visit.record)
        row |= {name: measured[name] for name in _ON_SHARED_GRID}
        row |= by_thickness(row) | follow_up_cells(comparison, index)
        row["order"] = _order(visit.record.scan)
        notes = doubts(visit, comparison.visits)
        repeat = index > 0 and used[index - 1].number == scan.number
        if repeat:
            notes.append("is a further scan of this visit, and is not in the figures")
        if row["reason"]:
            notes.append("has a result from an earlier run, since the last one failed")
        if not eye.patient:
            notes.append("has no patient, and is not in the figures")
        counts = bool(eye.patient) and not repeat and visit.match != VesselMatch.DIFFERENT_EYE
        response = threshold.response(row["cst_um"], row["cst_um_change"])
    days = _days(first.date, scan.date)
    row |= {
        "visit_number": scan.number,
        "first_visit": first.label,
        "days_since_first": days,
        "in_figures": counts,
        "cst_response": response,
        "follow_up_note": " ".join(f"It {note}." for note in notes),
    }
    values, changes = (
        np.array([_number(row[name + end]) for name in FOLLOWED]) for end in ("", "_change")
    )
    stop = Stop(
        label=scan.label,
        number=scan.number,
        days=days,
        review=row["review"],
        counts=counts,
        absent=bool(absence),
        notes=tuple(notes),
        values=values,
        changes=changes,
        cst_beyond_noise=row["cst_um_beyond_noise"],
        response=response,
    )
    return stop, row


def _order(scan: ScanInfo) -> str | None:
    if scan.pattern != Pattern.RASTER or not scan.oriented:
        return None
    return str(Order.INFERIOR_FIRST if scan.reversed else Order.SUPERIOR_FIRST)


def _days(first: datetime.date | None, date: datetime.date | None) -> int | None:
    return (date - first).days if first and date else None


def _number(value: object) -> float:
    return float(value) if isinstance(value, int | float) else np.nan
