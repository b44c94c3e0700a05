"""summary.csv, index.html and the other tables. Rows are streamed, so memory stays nearly flat."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from edemap.cohort.rows import Line, Rows
from edemap.cohort.store import INDEX, PASSED_OVER, Store
from edemap.errors import ReadError
from edemap.export.tables import write_csv
from edemap.report.index import write_index
from edemap.result import Status
from edemap.saving import refresh_result
from edemap.storage.layer_table import LAYER_TABLE, SCAN_COLUMNS, ZONE_COLUMNS, layer_rows
from edemap.storage.record import COLUMNS, SUMMARY

_LEADING = COLUMNS.index("visit") + 1


@dataclass
class Tally:
    """What the rows of a summary hold. Those before `earlier` are of the latest run alone."""

    statuses: Counter[Status] = field(default_factory=Counter)
    kept: int = 0
    """Scans that failed, and whose rows show an earlier result."""
    skipped_exports: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Scans by export and the reason that it does not suit them."""
    unmeasured: Counter[str] = field(default_factory=Counter)
    """Scans by each reason for which a measurement is empty."""
    notes: dict[str, list[str]] = field(default_factory=dict)
    """Results by what was done with the spacing, eye, order or date that they were given."""
    flagged: int = 0
    unlike_device: int = 0
    earlier: int = 0
    """Rows of other sources."""
    models: set[str] = field(default_factory=set)
    rasters: int = 0

    def count(self, line: Line, latest: bool) -> None:
        row, digest = line.row, line.digest
        if digest:
            self.models.add(f"{row['model']} ({row['model_sha256'][:8]})")
            self.rasters += bool(digest.zones)
        if not latest:
            self.earlier += 1
            return
        self.statuses[Status.FAILED if line.kept else Status(row["status"])] += 1
        self.kept += line.kept
        if digest and not line.kept:
            self.skipped_exports.update(digest.skipped_exports.items())
            self.unmeasured.update(digest.reasons)
            self.flagged += row["status"] == Status.OK and bool(row["flags"])
            self.unlike_device += bool(row["device_differs"])
            for note in digest.notes:
                self.notes.setdefault(note, []).append(row["name"])


def write_overview(store: Store, latest: Container[str] = ()) -> Tally:
    """Write the tables and the page for all sources in the store's list."""
    books, tally = store.books, Tally()
    store.save_books()
    rows = Rows(store.root, books)

    def counted() -> Iterator[dict[str, object]]:
        for line in rows:
            tally.count(line, line.source in latest)
            if line.digest and line.digest.stale:
                with suppress(ReadError):
                    refresh_result(store.root / line.row["name"])
            yield line.row

    columns = (*COLUMNS[:_LEADING], *books.extra_columns, *COLUMNS[_LEADING:])
    write_csv(counted(), store.staging / SUMMARY, columns)
    held = [
        *((s, n.series, n.reason) for s, entry in books.listed.items() for n in entry.passed_over),
        *((source, None, reason) for source, reason in books.skipped.items()),
    ]
    passed_over = [
        {"source": source, "series": series, "reason": f"it holds {reason}"}
        for source, series, reason in held
    ]
    write_index((line.row for line in rows), store.staging / INDEX, passed_over)
    rows.save()
    _put_unless_empty(store, PASSED_OVER, passed_over)
    zones = (
        each for line in rows if line.digest for each in layer_rows(line.row, line.digest.zones)
    )
    extra = [name for name in books.extra_columns if name not in ZONE_COLUMNS]
    columns = (*SCAN_COLUMNS, *extra, *ZONE_COLUMNS)
    _put_unless_empty(store, LAYER_TABLE, zones if tally.rasters else None, columns)
    store.put(store.staging / INDEX)
    store.put(store.staging / SUMMARY)  # Last, so that it marks a finished run.
    if books.unfinished:
        books.unfinished = False
        store.save_books()
    return tally


def _put_unless_empty(
    store: Store,
    name: str,
    rows: Iterable[Mapping[str, object]] | None,
    columns: Sequence[str] | None = None,
) -> None:
    if rows:
        write_csv(rows, store.staging / name, columns)
        store.put(store.staging / name)
    else:
        store.withdraw(name)
