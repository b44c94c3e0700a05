"""The files of a comparison."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from edemap.comparison.page import write_comparison_page
from edemap.comparison.schema import Comparison
from edemap.errors import UsageError
from edemap.export.tables import write_csv
from edemap.saving import draft_in
from edemap.storage.record import summary_row

PAGE = "compare.html"
CHANGES = "changes.csv"
VISITS = "visits.csv"
_RECEIPT = ".compare.sha256"


def write_comparison(comparison: Comparison, folder: Path) -> None:
    """Write the tables and the page. Only an earlier comparison's unedited files are replaced."""
    receipt = folder / _RECEIPT
    ours = receipt.read_bytes().split() if receipt.is_file() else []
    with draft_in(folder) as draft:
        write_csv(_change_rows(comparison), draft / CHANGES)
        write_csv(_visit_rows(comparison), draft / VISITS)
        write_comparison_page(comparison, draft / PAGE)
        files = list(draft.iterdir())
        for old in (folder / file.name for file in files):
            if old.exists() and _digest(old) not in ours:
                raise UsageError(
                    f"{old} was edited, or not written by edemap, and would be replaced; "
                    "move it, or choose another output folder"
                )
        (draft / _RECEIPT).write_bytes(b"\n".join(map(_digest, files)))


def _digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).hexdigest().encode()


def _change_rows(comparison: Comparison) -> Iterator[dict[str, object]]:
    for name, change in comparison.changes.items():
        for index, visit in enumerate(comparison.visits):
            yield {
                "measurement": name,
                "visit": index + 1,
                "source": visit.source,
                "date": visit.date,
                "value": change.values[index],
                "change_since_first": change.since_first[index],
                "change_since_previous": change.since_previous[index],
                "reason": change.reasons[index],
            }


def _visit_rows(comparison: Comparison) -> Iterator[dict[str, object]]:
    for number, visit in enumerate(comparison.visits, 1):
        row = summary_row(visit.record, str(visit.folder))
        yield {"visit": number, **row, "warnings": " ".join(comparison.warnings)}
