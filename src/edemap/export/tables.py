"""CSV files that are safe to open in a spreadsheet."""

import csv
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from edemap.files.drafts import draft_of

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(
    rows: Iterable[Mapping[str, object]], path: Path, columns: Sequence[str] | None = None
) -> None:
    """Write rows as UTF-8, whole or not at all. `columns` default to the first row's keys.

    None, NaN and absent keys are empty cells. Text that a spreadsheet would run as a formula gets
    an apostrophe in front.
    """
    rows = iter(rows)
    first = list(islice(rows, 1))
    columns = columns or [name for row in first for name in row]
    with (
        draft_of(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        for row in chain(first, rows):
            writer.writerow([_cell(row.get(name)) for name in columns])


def _cell(value: object) -> object:
    if value is None:
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating) and math.isnan(value):
        return ""
    if isinstance(value, str | Path) and str(value).lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
