"""What an output folder lists: the sources of its summary, and what became of each."""

import csv
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from edemap.storage.folder import HIDDEN
from edemap.storage.receipts import Note
from edemap.storage.record import COLUMNS, RECORD, SUMMARY

STATE = f"{HIDDEN}/state.json"


@dataclass(frozen=True, slots=True)
class Listed:
    """What a row of a study list says of a source."""

    place: int
    cells: dict[str, str]
    """By column of summary.csv: patient, visit, eye, date, and the list's other columns."""


@dataclass(slots=True)
class Entry:
    """What became of one source."""

    names: list[str] = field(default_factory=list)
    """Its result folders."""
    failures: list[Note] = field(default_factory=list)
    passed_over: list[Note] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)
    """For each of `names` that is from an earlier run, why the last one failed."""
    study_list: str | None = None
    listed: list[Listed] = field(default_factory=list)
    """Its rows in that list."""
    row_of: dict[str, int] = field(default_factory=dict)
    """Which of them stands for each of `names`, if not the first."""


class Books(BaseModel):
    format_version: Literal[1] = 1
    written: dict[str, str] = {}
    """The digest of each file beside the result folders, as it was written."""
    replaced: dict[str, str] = {}
    """And as it was before, which is still there if a kill came between."""
    listed: dict[str, Entry] = {}
    """The sources in the last summary."""
    skipped: dict[str, str] = {}
    """What each file holds that was never a source."""
    shown: list[str] = []
    """The study list's columns that pages may show, beside patient and visit."""
    unfinished: bool = False
    """A run has changed results, and has not listed them yet."""
    recovered: bool = False
    """These books were made from summary.csv."""

    @classmethod
    def load(cls, root: Path) -> Self:
        """The books of a folder, which are empty if it is no output folder."""
        with suppress(OSError, ValidationError):
            return cls.model_validate_json((root / STATE).read_bytes())
        with suppress(OSError, ValueError, csv.Error):
            return cls._from_summary(root)
        return cls()

    @classmethod
    def _from_summary(cls, root: Path) -> Self:
        """For a copy of an output folder that left the hidden files behind."""
        books = cls(recovered=True)
        with (root / SUMMARY).open(encoding="utf-8-sig", newline="") as file:
            rows = csv.DictReader(file, restval="")
            if not {"source", "series", "name", "reason", "model_sha256"} <= {
                *(rows.fieldnames or ())
            }:
                return cls()
            for place, row in enumerate(rows):
                entry = books.listed.setdefault(row["source"], Entry())
                if not row["name"]:
                    note = Note(row["reason"], row["series"] or None, len(entry.listed))
                    entry.failures.append(note)
                elif (
                    Path(row["name"]).name == row["name"] and (root / row["name"] / RECORD).exists()
                ):
                    entry.names.append(row["name"])
                    entry.row_of[row["name"]] = len(entry.listed)
                own = ("patient", "visit", "eye", "date")
                cells = {k: v for k, v in row.items() if k and (k in own or k not in COLUMNS)}
                entry.listed.append(Listed(place, cells))
        return books if any(entry.names for entry in books.listed.values()) else cls()

    @property
    def extra_columns(self) -> list[str]:
        """The columns that study lists add to summary.csv."""
        rows = (row for entry in self.listed.values() for row in entry.listed)
        names = dict.fromkeys(name for row in rows for name in row.cells)
        return [name for name in names if name not in COLUMNS]
