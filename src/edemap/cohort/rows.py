"""The rows of an output folder's summary, as its results now stand."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from edemap import __version__
from edemap.cohort.listing.involvement import by_thickness
from edemap.cohort.state import Books, Entry, Listed
from edemap.errors import ReadError, UsageError
from edemap.files.drafts import draft_of
from edemap.storage.folder import HIDDEN
from edemap.storage.layer_table import ZONE_COLUMNS, Zones, zones_of
from edemap.storage.receipts import Note
from edemap.storage.record import COLUMNS, RECORD, failed_row, read_record, summary_row

Row = dict[str, Any]
UNREADABLE = "its result cannot be read"
_CACHE = f"{HIDDEN}/rows.jsonl"
_CACHE_HEAD = json.dumps([__version__, *COLUMNS, *ZONE_COLUMNS]) + "\n"


class Digest(NamedTuple):
    """What the tables and the run's last words need of one result.json."""

    values: list[Any]
    """Its row, in the order of COLUMNS."""
    reasons: list[str]
    skipped_exports: dict[str, str]
    notes: list[str]
    stale: bool
    """The folder's other files lag behind its history."""
    zones: Zones


@dataclass(frozen=True, slots=True)
class Line:
    source: str
    row: Row
    digest: Digest | None
    """None if the scan has no result."""
    kept: bool = False
    """The last run failed on it, and the result is from an earlier one."""


def read_rows(output: str | Path) -> list[Row]:
    """The rows of summary.csv as Python values, with every correction so far.

    They are in the study list's order. Each also has `shown_source`, for pages.
    """
    root = Path(output)
    books = Books.load(root)
    if books.unfinished:
        raise UsageError(f"{root}: its run has not finished; let analyze go on first")
    if not books.listed:
        raise UsageError(f"{root}: not an output folder of edemap analyze")
    rows = [line.row for line in Rows(root, books)]
    for row in rows:
        row["shown_source"] = row["source"].replace("\\", "/").rpartition("/")[2]
    return rows


def result_rows(results: Path) -> list[Row]:
    """As `read_rows`, less the scans that failed. One result's folder gives one row, named "."."""
    if not (results / RECORD).exists():
        return [row for row in read_rows(results) if row["name"]]
    record = read_record(results)
    return [summary_row(record, ".") | {"shown_source": results.resolve().name, **record.caption}]


def extra_columns(output: str | Path) -> list[str]:
    """The columns that the study list adds to the rows, beside patient and visit."""
    return Books.load(Path(output)).extra_columns


def shown_columns(output: str | Path) -> list[str]:
    """Those of them that pages may show. Others may hold names or birth dates."""
    return Books.load(Path(output)).shown


class Rows:
    """The lines of a summary. A result is read only if it changed since the cache was saved."""

    def __init__(self, root: Path, books: Books) -> None:
        self._root, self._books = root, books
        self._blank = dict.fromkeys(books.extra_columns)
        self._cache: dict[str, tuple[str, str]] = {}
        with suppress(OSError, ValueError), (root / _CACHE).open(encoding="utf-8") as file:
            if file.readline() == _CACHE_HEAD:
                cells = (line.split("\t") for line in file if line.endswith("]\n"))
                self._cache = {name: (stamp, text) for name, stamp, text in cells}

    def __iter__(self) -> Iterator[Line]:
        scans: list[tuple[tuple[int, int], str, Entry, str | Note, Listed | None]] = []
        runs: dict[str | None, int] = {}
        for source, entry in self._books.listed.items():
            numbered: list[tuple[str | Note, int]] = [
                *((name, entry.row_of.get(name, 0)) for name in entry.names),
                *((note, note.row) for note in entry.failures),
            ]
            for what, number in numbered:
                listed = entry.listed[number] if number < len(entry.listed) else None
                first = runs.setdefault(entry.study_list, len(scans)) if listed else len(scans)
                scans.append(((first, listed.place if listed else 0), source, entry, what, listed))
        scans.sort(key=lambda scan: scan[0])
        return (self._line(*scan[1:]) for scan in scans)

    def save(self) -> None:
        names = (name for entry in self._books.listed.values() for name in entry.names)
        with draft_of(self._root / _CACHE) as draft, draft.open("w", encoding="utf-8") as file:
            file.write(_CACHE_HEAD)
            file.writelines("\t".join([n, *self._cache[n]]) for n in names if n in self._cache)

    def _line(self, source: str, entry: Entry, what: str | Note, listed: Listed | None) -> Line:
        digest, why = None, None
        if isinstance(what, Note):
            row = failed_row(Path(source), what.reason, what.series)
        else:
            try:
                digest = self._digest(what)
                # The record keeps the path that was analysed, and the file may have moved since.
                row = dict(zip(COLUMNS, digest.values, strict=True), source=source)
            except (OSError, ReadError) as error:
                cause = str(error).replace(f"{self._root}{os.sep}", "")
                row = failed_row(Path(source), f"{UNREADABLE}: {cause}")
            if why := entry.kept.get(what):
                kept = f"this result is from an earlier run, since the last one failed: {why}"
                row["reason"] = f"{row['reason']}; {kept}" if row["reason"] else kept
        row |= self._blank
        if listed:
            # The scan's own eye and date went through the same rules as its spacing.
            own = ("eye", "date") if digest else ()
            row |= {name: cell or None for name, cell in listed.cells.items() if name not in own}
            row |= by_thickness(row)
        return Line(source, row, digest, kept=bool(why))

    def _digest(self, name: str) -> Digest:
        try:
            state = os.stat(f"{self._root}/{name}/{RECORD}")  # noqa: PTH116 (thrice as quick)
            stamp = f"{state.st_size} {state.st_mtime_ns} {state.st_ctime_ns} {state.st_ino}"
        except OSError:
            stamp = ""
        known, text = self._cache.get(name, (None, ""))
        if known == stamp:
            return Digest(*json.loads(text))
        record = read_record(self._root / name)
        digest = Digest(
            values=list(summary_row(record, name).values()),
            reasons=list(dict.fromkeys(record.measurements.reasons.values())),
            skipped_exports=record.skipped_exports,
            notes=list(record.scan.provenance.notes),
            stale=record.files_step != record.review.step,
            zones=zones_of(record),
        )
        self._cache[name] = stamp, json.dumps(digest, separators=(",", ":")) + "\n"
        return digest
