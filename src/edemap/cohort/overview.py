"""summary.csv, index.html and passed-over.csv. Rows are streamed, so memory stays flat."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from edemap.cohort.store import INDEX, PASSED_OVER, Entry, Store
from edemap.errors import ReadError
from edemap.export.tables import write_csv
from edemap.report.index import write_index
from edemap.result import Status
from edemap.storage.record import COLUMNS, SUMMARY, failed_row, read_record, summary_row


@dataclass
class Tally:
    """What the rows of a summary hold."""

    statuses: Counter[Status] = field(default_factory=Counter)
    """Rows of the latest run's sources."""
    skipped_exports: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Scans of the latest run, by export and the reason that it does not suit them."""
    unmeasured: Counter[str] = field(default_factory=Counter)
    """Scans of the latest run, by each reason for which a measurement is empty."""
    flagged: int = 0
    earlier: int = 0
    """Rows of other sources."""
    models: set[str] = field(default_factory=set)


def write_overview(store: Store, latest: Mapping[str, Entry]) -> Tally:
    """Write the tables and the page for all sources in the store's list."""
    store.save_state()
    tally = Tally()
    write_csv(_rows(store, latest, tally), store.staging / SUMMARY, COLUMNS)
    passed_over = [
        {"source": source, "series": note.series, "reason": f"it holds {note.reason}"}
        for source, entry in store.state.listed.items()
        for note in entry.passed_over
    ]
    write_index(_rows(store, latest, Tally()), store.staging / INDEX, passed_over)
    if passed_over:
        write_csv(passed_over, store.staging / PASSED_OVER)
        store.put(store.staging / PASSED_OVER)
    else:
        store.withdraw(PASSED_OVER)
    store.put(store.staging / INDEX)
    store.put(store.staging / SUMMARY)  # Last, so that it marks a finished run.
    return tally


def _rows(store: Store, latest: Mapping[str, Entry], tally: Tally) -> Iterator[dict[str, object]]:
    for source, entry in store.state.listed.items():
        rows = []
        for name in entry.names:
            try:
                record = read_record(store.root / name)
            except ReadError as error:
                rows.append(failed_row(Path(source), f"its result cannot be read: {error}"))
                continue
            # The record keeps the path that was analysed, and the file may have moved since.
            rows.append(summary_row(record, name) | {"source": source})
            tally.models.add(f"{record.model.name} ({record.model.sha256[:8]})")
            if source in latest:
                tally.skipped_exports.update(record.skipped_exports.items())
                tally.unmeasured.update(set(record.measurements.reasons.values()))
                tally.flagged += record.status == Status.OK and bool(record.measurements.flags)
        rows += [failed_row(Path(source), *note) for note in entry.failures]
        if source in latest:
            tally.statuses.update(Status(str(row["status"])) for row in rows)
        else:
            tally.earlier += len(rows)
        yield from rows
