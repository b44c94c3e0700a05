"""Tables as people save them: any separator, a title above the header, empty rows."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

Cells = Sequence[Sequence[str]]


@dataclass(frozen=True)
class InputTable:
    columns: list[str]
    """The header, as `column_name` spells it."""
    titles: list[str]
    """The header as it was typed."""
    rows: dict[int, dict[str, str]]
    """Stripped cells by column, under the line number that a spreadsheet shows."""
    line: int
    """That of the header."""
    too_long: list[int]
    """Lines with text beyond the last column, as an unquoted separator in a cell causes."""

    def repeated(self, names: Collection[str]) -> list[str]:
        """Those of `names` that head more than one column, which the caller must refuse."""
        return [name for name in names if self.columns.count(name) > 1]


def read_table(path: Path, is_header: Callable[[list[str]], bool]) -> InputTable | None:
    """The table in a text file, or None if no row's `columns` pass `is_header`."""
    return find_table(_by_separator(path), is_header)


def find_table(
    readings: Iterable[Cells], is_header: Callable[[list[str]], bool]
) -> InputTable | None:
    """The first table in the readings of a file: one for each separator, or for each sheet."""
    for reading in readings:
        lines = dict(enumerate(([cell.strip() for cell in row] for row in reading), 1))
        for start, titles in lines.items():
            columns = [*map(column_name, titles)]
            if is_header(columns):
                rows = {
                    line: dict(zip(columns, row, strict=False))
                    for line, row in lines.items()
                    if line > start and any(row) and row != titles
                }
                too_long = [line for line in rows if any(lines[line][len(titles) :])]
                return InputTable(columns, titles, rows, start, too_long)
    return None


def column_name(title: str) -> str:
    """A header as edemap's tables spell it: "Axial (µm)" is axial_um."""
    plain = normalize("NFKC", title).lower().replace("μ", "u")
    return re.sub(r"\W+", "_", plain).strip("_")


def _by_separator(path: Path) -> Iterator[Cells]:
    from charset_normalizer import from_path

    text = str(from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best())
    for separator in ",;\t|":
        with suppress(csv.Error):
            lines = io.StringIO(text, newline=None)
            yield list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def number(cell: str) -> float:
    """A cell's number, with a decimal point or a decimal comma. Raises ValueError."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise ValueError(f"{cell or 'an empty cell'} is not a number") from None
