"""A B-scan's traced boundaries as a file: an .npz with a row per column for each name."""

from pathlib import Path

import numpy as np

from edemap.errors import DatasetError, ReadError
from edemap.layers import BOUNDARIES
from edemap.readers.guard import reading


def read_lines(path: Path, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    """float32 rows by name, from the top down, for an image of that shape. NaN is not known."""
    try:
        with reading(path), path.open("rb") as file, np.load(file) as stored:
            given = {name.upper(): rows.astype(np.float32) for name, rows in stored.items()}
    except ReadError as error:
        raise DatasetError(error) from None
    height, columns = shape
    if unknown := sorted(given.keys() - BOUNDARIES):
        raise DatasetError(
            f"{path}: has a line {unknown[0]}; the names are {', '.join(BOUNDARIES)}"
        )
    lines = {name: given[name].squeeze() for name in BOUNDARIES if name in given}
    above = np.full(columns, np.nan, np.float32)
    for name, rows in lines.items():
        if rows.shape != (columns,):
            raise DatasetError(f"{path}: {name} needs a row for each of {columns} columns")
        if np.any((rows < -1) | (rows > height)):
            raise DatasetError(f"{path}: {name} leaves the image's {height} rows")
        if np.any(rows < above - 1):
            raise DatasetError(f"{path}: {name} crosses a line that should lie above it")
        above = np.fmax(above, rows)
    return lines
