"""The rows of an output folder, sorted into eyes and their visits."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from edemap.cohort.rows import UNREADABLE
from edemap.comparison.schema import folded
from edemap.comparison.visits import in_order
from edemap.result import ReviewState, Status

Row = Mapping[str, Any]
_RETAKE = datetime.timedelta(days=14)
"""Scans with one visit's name that lie further apart are two visits, as "unscheduled" ones are."""


@dataclass(frozen=True, eq=False)
class StudyScan:
    """A scan of the study. Several may belong to one visit."""

    row: Row
    number: int
    """Of its visit among the eye's, from 1."""
    label: str
    """Its visit's name, which no other visit of the eye has, or else that number."""

    @property
    def date(self) -> datetime.date | None:
        return _date(self.row)

    @property
    def absence(self) -> str:
        return _absence(self.row)

    @property
    def unreadable(self) -> bool:
        return (self.row["reason"] or "").startswith(UNREADABLE)


@dataclass(frozen=True, eq=False)
class StudyEye:
    patient: str | None
    side: str | None
    scans: list[StudyScan]
    """In order of visit."""

    @property
    def title(self) -> str:
        name = self.patient or f"{self.scans[0].row['shown_source']}, no patient"
        return f"{name} {self.side}" if self.side else name

    def facts(self, column: str) -> list[str]:
        """What its rows hold in a column of the list, each once. Often only one is filled in."""
        return list(spellings(scan.row[column] for scan in self.scans).values())


def group_eyes(rows: Sequence[Row]) -> list[StudyEye]:
    """In the list's order. A row with no patient belongs with no other."""
    names = spellings(row["patient"] for row in rows)
    patients = [row["patient"] and names[folded(row["patient"])] for row in rows]
    sides: dict[str, set[str]] = {}
    for patient, row in zip(patients, rows, strict=True):
        if patient and row["eye"]:
            sides.setdefault(patient, set()).add(row["eye"])
    eyes: dict[tuple[str | None, str | None, int], list[Row]] = {}
    for index, (patient, row) in enumerate(zip(patients, rows, strict=True)):
        known = [row["eye"]]
        if row["status"] == Status.FAILED and not row["eye"]:
            # The file that would have told the eye is missing, so the visit is too, for either.
            known = sorted(sides.get(patient, ())) or known
        for side in known:
            eyes.setdefault((patient, side, 0 if patient else index), []).append(row)
    return [StudyEye(patient, side, _visits(own)) for (patient, side, _), own in eyes.items()]


def spellings(texts: Iterable[str | None]) -> dict[str, str]:
    """The first spelling of each text, under its `folded` form."""
    found: dict[str, str] = {}
    for text in filter(None, texts):
        found.setdefault(folded(text), text)
    return found


def _visits(rows: Sequence[Row]) -> list[StudyScan]:
    visits: list[tuple[str, list[Row]]] = []
    by_name: dict[str, list[list[Row]]] = {}
    for row in in_order(rows, _date, lambda row: not _absence(row)):
        key = folded(row["visit"] or row["date"] or "")
        namesakes = by_name.setdefault(key, []) if key else []
        if same := next((scans for scans in namesakes if _is_retake(row, scans[0])), None):
            same.append(row)
            continue
        namesakes.append([row])
        label = row["visit"] or str(len(visits) + 1)
        visits.append((f"{label} ({len(namesakes)})" if namesakes[1:] else label, namesakes[-1]))
    # Of a visit's scans, the one that stands for it comes first: usable, and with most B-scans.
    return [
        StudyScan(row, number, label)
        for number, (label, scans) in enumerate(visits, 1)
        for row in sorted(scans, key=lambda row: (bool(_absence(row)), -(row["bscans"] or 0)))
    ]


def _is_retake(row: Row, first: Row) -> bool:
    one, other = _date(row), _date(first)
    return not (one and other) or abs(one - other) <= _RETAKE


def _date(row: Row) -> datetime.date | None:
    return datetime.date.fromisoformat(row["date"]) if row["date"] else None


def _absence(row: Row) -> str:
    """Why a scan leaves the figures, reading on from "It". Its `reason` could hold a path."""
    if row["review"] == ReviewState.REJECTED:
        by = f" by {row['reviewed_by']}" if row["reviewed_by"] else ""
        return f"was rejected{by}" + (f": {row['review_note']}" if row["review_note"] else "")
    if row["status"] == Status.UNGRADABLE:
        return "is ungradable"
    return "could not be analysed; summary.csv says why" if row["status"] == Status.FAILED else ""
