"""index.html: every scan of a run, in a table to sort and filter."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from edemap.edema import TYPES
from edemap.measurement.schema import amount_name
from edemap.plot import THUMBNAIL
from edemap.report.findings import FLAG_WORDS, UNITS
from edemap.report.pages import write_page

_COLUMNS = (
    *("source", "series", "name", "status", "reason", "flags", "eye", "date"),
    *("bscans", "simulated", "corrected", "model", "cst_um", "central_thickness_um"),
    *(amount_name(name, unit) for unit in UNITS for name in TYPES),
)


def write_index(rows: Iterable[Mapping[str, object]], path: Path) -> None:
    """Write the page from the rows of summary.csv, which are read once and never held.

    Thumbnails and reports stay in the scans' own folders, so the page belongs beside those.
    """
    write_page(
        "index.html",
        Path(path),
        run={
            "columns": _COLUMNS,
            "types": TYPES,
            "units": UNITS,
            "flags": FLAG_WORDS,
            "thumbnail": THUMBNAIL,
        },
        rows=([row.get(column) for column in _COLUMNS] for row in rows),
    )
