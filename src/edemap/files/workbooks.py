"""Tables in Excel workbooks, with each cell as the text that the spreadsheet shows."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from edemap.errors import UsageError
from edemap.files.drafts import draft_of
from edemap.files.tables import Cells, InputTable, find_table

_MAX_UNPACKED = 100 << 20


def read_workbook(path: Path, is_header: Callable[[list[str]], bool]) -> InputTable | None:
    """As `read_table`, from the one visible sheet that has such a header."""
    sheets = {name: find_table([cells], is_header) for name, cells in _sheets(path).items()}
    found = {name: table for name, table in sheets.items() if table}
    if len(found) > 1:
        raise UsageError(f"{path}: the sheets {' and '.join(found)} each hold a list; keep one")
    return next(iter(found.values()), None)


def write_workbook(
    rows: Iterable[Mapping[str, object]], path: Path, columns: Sequence[str]
) -> None:
    """Write one sheet. Its empty cells are formatted as text, so that 007 stays 007."""
    import openpyxl

    book = openpyxl.Workbook()
    sheet = book.active
    for row in [dict(zip(columns, columns, strict=True)), *rows]:
        sheet.append([row.get(name) for name in columns])
    for cell in (cell for row in sheet.iter_rows() for cell in row):
        if not isinstance(cell.value, float):
            cell.data_type, cell.number_format = "s", "@"
    for cells in sheet.columns:
        width = max(len(str(cell.value or "")) for cell in cells)
        sheet.column_dimensions[cells[0].column_letter].width = min(max(width, 10) + 2, 80)
    sheet.freeze_panes = "A2"
    with draft_of(path) as draft:
        book.save(draft)


def _sheets(path: Path) -> dict[str, Cells]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        if size <= _MAX_UNPACKED:
            with warnings.catch_warnings(action="ignore"):
                book = openpyxl.load_workbook(path, data_only=True)
    except zipfile.BadZipFile, KeyError, SyntaxError, TypeError, ValueError:
        raise UsageError(f"{path}: damaged, locked by a password, or no .xlsx workbook") from None
    if size > _MAX_UNPACKED:
        raise UsageError(f"{path}: it unpacks to over {_MAX_UNPACKED >> 20} MiB; save it as .csv")
    return {each.title: _cells(each) for each in book.worksheets if each.sheet_state == "visible"}


def _cells(sheet: Any) -> Cells:
    # Not iter_rows, which makes a million rows of a sheet whose last row was once formatted.
    texts = {at: _text(cell) for at, cell in sheet._cells.items() if cell.value is not None}
    height, width = (max((at[axis] for at in texts), default=0) for axis in (0, 1))
    for merged in sheet.merged_cells.ranges:
        for row in range(merged.min_row, min(merged.max_row, height) + 1):
            texts[row, merged.min_col] = texts.get((merged.min_row, merged.min_col), "")
    filled = {row for row, _ in texts}
    return [
        [texts.get((row, column), "") for column in range(1, width + 1)] if row in filled else []
        for row in range(1, height + 1)
    ]


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        padded = re.fullmatch("0+", cell.number_format) and value == int(value)
        return f"{value:.15g}".zfill(len(cell.number_format) if padded else 0)
    return str(value)
