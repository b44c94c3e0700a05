"""The rows of an output folder, sorted into eyes and their visits."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from edemap.comparison.visits import in_order
from edemap.result import ReviewState, Status

Row = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Listed:
    """A scan of the study. Several may belong to one visit."""

    row: Row
    number: int
    """Of its visit among the eye's, from 1."""

    @property
    def label(self) -> str:
        return self.row["visit"] or str(self.number)

    @property
    def date(self) -> datetime.date | None:
        return _date(self.row)

    @property
    def absence(self) -> str:
        return _absence(self.row)


@dataclass(frozen=True, eq=False)
class StudyEye:
    patient: str | None
    side: str | None
    scans: list[Listed]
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
    sides: dict[str, set[str]] = {}
    for row in rows:
        if row["patient"] and row["eye"]:
            sides.setdefault(row["patient"], set()).add(row["eye"])
    eyes: dict[tuple[str | int, str | None], list[Row]] = {}
    for index, row in enumerate(rows):
        known = [row["eye"]]
        if row["status"] == Status.FAILED and not row["eye"]:
            # The file that would have told the eye is missing, so the visit is too, for either.
            known = sorted(sides.get(row["patient"], ())) or known
        for side in known:
            eyes.setdefault((row["patient"] or index, side), []).append(row)
    return [StudyEye(own[0]["patient"], side, _visits(own)) for (_, side), own in eyes.items()]


def spellings(texts: Iterable[str | None]) -> dict[str, str]:
    """The first spelling of each text, under its `folded` form."""
    found: dict[str, str] = {}
    for text in filter(None, texts):
        found.setdefault(folded(text), text)
    return found


def folded(text: str) -> str:
    """ "Week 4" and "week4" are one visit, and "Sham" and "sham" one arm."""
    return "".join(text.casefold().split())


def _visits(rows: Sequence[Row]) -> list[Listed]:
    visits: dict[str | int, list[Row]] = {}
    for index, row in enumerate(in_order(rows, _date, lambda row: not _absence(row))):
        visits.setdefault(folded(row["visit"] or row["date"] or "") or index, []).append(row)
    # Of a visit's scans, the one that stands for it comes first: usable, and with most B-scans.
    return [
        Listed(row, number)
        for number, scans in enumerate(visits.values(), 1)
        for row in sorted(scans, key=lambda row: (bool(_absence(row)), -(row["bscans"] or 0)))
    ]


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
