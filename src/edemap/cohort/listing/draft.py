"""The first draft of a study list, for its owner to fill in."""

import os
from collections.abc import Iterable
from pathlib import Path

from edemap.cohort.listing.reading import OWN, STEPS
from edemap.errors import UsageError
from edemap.export.tables import write_csv
from edemap.files.workbooks import write_workbook
from edemap.scan import Order, Pattern, Scan

DraftRow = dict[str, object]


def check_draft_path(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise UsageError(f"{path}: a study list is a .csv or an .xlsx")
    if path.exists():
        raise UsageError(f"{path} is there already, and would be replaced; give a new name")


def draft_row(source: Path, scan: Scan | None = None) -> DraftRow:
    """What a file records. Patient and visit stay empty: edemap reads no identity."""
    if scan is None:
        return {"path": source}
    steps = vars(scan.spacing).values() if scan.spacing else ()
    order = Order.INFERIOR_FIRST if scan.reversed else Order.SUPERIOR_FIRST
    return {
        "path": source,
        "series": scan.series,
        "eye": scan.eye and str(scan.eye),
        "date": scan.date and scan.date.isoformat(),
        **{name: step and round(step, 3) for name, step in zip(STEPS, steps, strict=False)},
        "order": str(order) if scan.oriented and scan.pattern == Pattern.RASTER else None,
    }


def write_draft(rows: Iterable[DraftRow], path: Path) -> None:
    check_draft_path(path)
    rows = [row | {"path": _relative(Path(str(row["path"])), path.parent)} for row in rows]
    series = any(row.get("series") for row in rows)
    columns = [name for name in OWN if series or name != "series"]
    write = write_csv if path.suffix.lower() == ".csv" else write_workbook
    write(rows, path, columns)


def _relative(source: Path, folder: Path) -> str:
    source, folder = source.parent.resolve() / source.name, folder.resolve()
    if source.drive != folder.drive:
        return source.as_posix()
    return Path(os.path.relpath(source, folder)).as_posix()
