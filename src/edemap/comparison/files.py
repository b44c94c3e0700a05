"""The files of a comparison."""

from collections.abc import Iterator
from pathlib import Path

from edemap.comparison.page import write_comparison_page
from edemap.comparison.schema import Comparison
from edemap.export.tables import write_csv
from edemap.files.ownership import own_draft
from edemap.storage.record import summary_row

PAGE = "compare.html"
CHANGES = "changes.csv"
VISITS = "visits.csv"
_RECEIPT = ".compare.sha256"


def write_comparison(comparison: Comparison, folder: Path) -> None:
    """Write the tables and the page. Only an earlier comparison's unedited files are replaced."""
    with own_draft(folder, _RECEIPT) as draft:
        write_csv(_change_rows(comparison), draft / CHANGES)
        write_csv(_visit_rows(comparison), draft / VISITS)
        write_comparison_page(comparison, draft / PAGE)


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
