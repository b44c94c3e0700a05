"""index.html: every scan of a run, in a table to sort and filter."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from edemap.edema import FLUID_TYPES, TYPES
from edemap.measurement.schema import amount_name
from edemap.plot import THUMBNAIL
from edemap.report.findings import FLAG_WORDS, UNITS
from edemap.report.pages import write_page

_COLUMNS = (
    *("file", "series", "name", "status", "reason", "flags", "eye", "date", "patient", "visit"),
    *("bscans", "simulated", "corrected", "model", "cst_um", "central_thickness_um"),
    *("fluid_nl", "device_differs", "review", "review_done", "reviewed_by", "reviewed_at"),
    *(amount_name(name, unit) for unit in UNITS for name in TYPES),
)
_MAX_SKIPPED = 1000

type Row = Mapping[str, object]


def write_index(rows: Iterable[Row], path: Path, passed_over: Sequence[Row] = ()) -> None:
    """Write the page from the rows of summary.csv, which are read once and never held.

    Thumbnails and reports stay in the scans' own folders, so the page belongs beside those.
    """
    write_page(
        "index.html",
        Path(path),
        run={
            "columns": _COLUMNS,
            "types": TYPES,
            "fluid": FLUID_TYPES,
            "units": UNITS,
            "flags": FLAG_WORDS,
            "thumbnail": THUMBNAIL,
        },
        rows=([row.get(column) for column in _COLUMNS] for row in map(without_folders, rows)),
        skipped=list(map(without_folders, passed_over[:_MAX_SKIPPED])),
        skipped_count=len(passed_over),
    )


def without_folders(row: Row) -> dict[str, object]:
    """A row for a page, with `file` for its source. Folders are often named after patients."""
    source = str(row.get("source") or row.get("name") or "")
    reason = str(row.get("reason") or "").removeprefix(f"{source}: ")
    cuts = [cut.end() for cut in re.finditer(r"[/\\]", source)]
    for cut in reversed(cuts) if reason else ():
        if cut > 1:
            reason = reason.replace(source[:cut], "").replace(
                source[: cut - 1] + ":", "its folder:"
            )
    return {**row, "file": source[max(cuts, default=0) :], "reason": reason}
