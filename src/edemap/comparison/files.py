"""The files of a comparison."""

from collections.abc import Iterator
from pathlib import Path

from edemap.comparison.changes import FOLLOWED
from edemap.comparison.checks import doubts
from edemap.comparison.page import write_comparison_page
from edemap.comparison.schema import Comparison
from edemap.export.tables import write_csv
from edemap.files.ownership import own_draft
from edemap.storage.record import summary_row

PAGE = "compare.html"
CHANGES = "changes.csv"
VISITS = "visits.csv"
FOLLOW_UP = "follow-up.csv"
RECEIPT = ".compare.sha256"

REGISTRATION_COLUMNS = "registration", "registration_score", "shift_um", "rotation_deg"
CHANGE_COLUMNS = tuple(f"{name}_{end}" for name in FOLLOWED for end in ("change", "beyond_noise"))


def write_comparison(comparison: Comparison, folder: Path) -> None:
    """Write the tables and the page. Only an earlier comparison's unedited files are replaced."""
    warnings = " ".join(comparison.warnings)
    rows = [
        {"visit": None}
        | summary_row(visit.record, str(visit.folder))
        | {"visit": number, "patient": visit.record.caption.get("patient")}
        for number, visit in enumerate(comparison.visits, 1)
    ]
    followed = (
        row | {"visit": visit.label, "path": row["source"]} | follow_up_cells(comparison, index)
        for index, (row, visit) in enumerate(zip(rows, comparison.visits, strict=True))
    )
    with own_draft(folder, RECEIPT) as draft:
        write_csv(_change_rows(comparison), draft / CHANGES)
        write_csv((row | {"warnings": warnings} for row in rows), draft / VISITS)
        write_csv(followed, draft / FOLLOW_UP)
        write_comparison_page(comparison, draft / PAGE)


def follow_up_cells(comparison: Comparison, index: int) -> dict[str, object]:
    """What follow-up.csv adds to a visit's row of summary.csv."""
    visit = comparison.visits[index]
    cells: dict[str, object] = {
        "follow_up_note": " ".join(f"It {doubt}." for doubt in doubts(visit, comparison.visits)),
        **dict.fromkeys(REGISTRATION_COLUMNS + CHANGE_COLUMNS),
    }
    if at := visit.placement:
        found = str(at.match or "reference"), at.score, at.shift_um, at.rotation_deg
        cells |= zip(REGISTRATION_COLUMNS, found, strict=True)
    for name, change in comparison.changes.items():
        cells[f"{name}_change"] = change.since_first[index]
        cells[f"{name}_beyond_noise"] = change.beyond_noise[index]
    return cells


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
                "noise_limit": change.noise[index],
                "beyond_noise": change.beyond_noise[index],
            }
