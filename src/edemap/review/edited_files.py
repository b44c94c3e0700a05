"""Labels and lines that were edited in another program, as the changes that they make."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from edemap.errors import ReadError, UsageError
from edemap.export import nifti
from edemap.export.labels import is_nifti, read_labels
from edemap.export.layer_map import layer_map, lines_of
from edemap.files.tables import number, read_table
from edemap.layers import BOUNDARIES, LAYERS
from edemap.readers.guard import reading
from edemap.result import Result
from edemap.review.editing import checked_labels
from edemap.storage.arrays import LINE_KEYS, load
from edemap.storage.history import changed_bscans

Labels = str | Path | np.ndarray
Lines = str | Path | Mapping[str, ArrayLike]


def changed_labels(given: Labels, result: Result) -> dict[int, np.ndarray]:
    """The B-scans whose labels differ from the result's."""
    if isinstance(given, np.ndarray):
        labels = checked_labels(given[None] if given.ndim == 2 else given, result.labels.shape)
    else:
        try:
            labels = checked_labels(read_labels(Path(given), result.scan), result.labels.shape)
        except UsageError as error:
            raise ReadError(f"{given}: {error}") from None
    return {bscan: labels[bscan] for bscan in changed_bscans(result.labels, labels)}


def changed_lines(given: Lines, result: Result) -> dict[int, dict[str, np.ndarray]]:
    """For each B-scan, the lines that differ from the result's."""
    changes: dict[int, dict[str, np.ndarray]] = {}
    lines = given if isinstance(given, Mapping) else _read_lines(Path(given), result)
    for name, line in lines.items():
        if name not in result.boundaries:
            raise UsageError(f"this result has no line {name}, only {', '.join(result.boundaries)}")
        before, rows = result.boundaries[name], np.atleast_2d(np.asarray(line, np.float32))
        if rows.shape != before.shape:
            raise UsageError(
                f"the line {name} must be (B-scan, column) rows of shape {before.shape}, "
                f"not {rows.shape}"
            )
        same = np.isclose(rows, before, rtol=0, atol=0.01, equal_nan=True).all(axis=1)
        for bscan in np.flatnonzero(~same).tolist():
            changes.setdefault(bscan, {})[name] = rows[bscan]
    return changes


def _read_lines(path: Path, result: Result) -> Mapping[str, np.ndarray]:
    if not path.is_file():
        raise ReadError(f"{path}: no such file")
    if is_nifti(path):
        return _from_layer_map(path, result)
    if path.suffix.lower() != ".npz":
        return _from_table(path, result)
    with reading(path):
        arrays = {key.lower(): array for key, array in load(path).items()}
        keys = {key: name for name in BOUNDARIES for key in (name.lower(), LINE_KEYS[name])}
        lines = {keys[key]: arrays[key].astype(np.float32) for key in keys if key in arrays}
        if not lines:
            raise ReadError(f"it holds no array with the name of a line: {', '.join(BOUNDARIES)}")
    return lines


def _from_layer_map(path: Path, result: Result) -> dict[str, np.ndarray]:
    """A map is no finer than its pixels, so lines stay as they were where it did not move them."""
    if not result.has_layers:
        raise UsageError("this result has no layers; give its ILM and BM in a table")
    layers = nifti.read_labels(path, result.scan)
    known = np.isin(layers, range(len(LAYERS) + 1))
    inside = layers > 0
    in_order = ~inside | (layers == np.maximum.accumulate(layers, axis=1))
    whole = np.count_nonzero(np.diff(inside, axis=1, prepend=False, append=False), axis=1) <= 2
    if len(wrong := np.argwhere(~((known & in_order).all(axis=1) & whole))):
        raise ReadError(
            f"{path}: in B-scan {wrong[0, 0]}, column {wrong[0, 1]}, it is no layer map, "
            f"whose layers 1 to {len(LAYERS)} follow each other without a gap"
        )
    new, old = lines_of(layers), lines_of(layer_map(result))
    lines = np.array(
        [np.where(new[name] == old[name], result.boundaries[name], new[name]) for name in new]
    )
    untouched = np.isnan(new["ILM"]) & np.isnan(old["ILM"])
    lines = np.where(untouched, list(result.boundaries.values()), np.maximum.accumulate(lines))
    return dict(zip(BOUNDARIES, lines, strict=True))


def _from_table(path: Path, result: Result) -> dict[str, np.ndarray]:
    """A row per point: `bscan`, `column`, and the rows of any lines. Empty cells change nothing."""
    table = read_table(path, lambda columns: "column" in columns)
    names = [name for name in BOUNDARIES if table and name.lower() in table.columns]
    if not (table and names):
        raise ReadError(f"{path}: it needs the columns bscan, column, and a line such as ILM or BM")
    count, width = result.ilm.shape
    if unknown := set(table.columns) - {"bscan", "column", "", *map(str.lower, BOUNDARIES)}:
        raise ReadError(f"{path}: {min(unknown)} is no line; they are {', '.join(BOUNDARIES)}")
    if repeated := table.repeated(["bscan", "column", *map(str.lower, names)]):
        raise ReadError(f"{path}: two columns are headed {repeated[0]}")
    lines = {name: result.boundaries.get(name, result.ilm).copy() for name in names}
    for line, row in table.rows.items():
        try:
            bscan = number(row.get("bscan", "0" if count == 1 else ""))
            column = number(row.get("column", ""))
            if bscan not in range(count) or column not in range(width):
                raise ValueError(f"the scan has B-scans 0 to {count - 1}, columns 0 to {width - 1}")
            for name in names:
                if cell := row.get(name.lower()):
                    lines[name][int(bscan), int(column)] = number(cell)
        except ValueError as error:
            raise ReadError(f"{path}, line {line}: {error}") from None
    return lines
