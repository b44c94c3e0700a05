"""The rows of a dataset, from its table or from its folders, before any picture is opened."""

import difflib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from edemap.edema import TYPES
from edemap.errors import DatasetError, UsageError
from edemap.files.tables import InputTable, number, read_table
from edemap.learn.data.headers import header_problems, meant_as
from edemap.scan import Spacing

_EMPTY = ("na", "n/a", "#n/a", "nan", "null")
"""How R, pandas and spreadsheets write an empty cell."""
_THOUSANDS = r"(?<=\d)[ ,.'’](?=\d{3}\b)"
_LITTER = ("thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Row:
    image: Path
    mask: Path | None = None
    patient: str | None = None
    split: str | None = None
    diagnosis: str | None = None
    labelled: tuple[str, ...] | None = None
    spacing: Spacing | None = None
    lines: Path | None = None


def list_rows(path: Path) -> tuple[list[Row], list[str]]:
    """The usable rows, and a line for each problem."""
    if path.is_file():
        return _from_table(path)
    if (path / "dataset.csv").is_file():
        return _from_table(path / "dataset.csv")
    if (path / "images").is_dir() and (path / "masks").is_dir():
        return _from_folders(path / "images", path / "masks")
    cause = "holds neither dataset.csv nor images/ and masks/" if path.is_dir() else "no such file"
    raise UsageError(f"{path}: {cause}")


def _from_folders(image_folder: Path, mask_folder: Path) -> tuple[list[Row], list[str]]:
    problems: list[str] = []

    def by_name(folder: Path) -> dict[str, Path]:
        files: dict[str, Path] = {}
        for file in sorted(folder.rglob("*")):
            inside = file.relative_to(folder)
            hidden = any(part.startswith(".") for part in inside.parts)
            if file.is_file() and not hidden and file.name.lower() not in _LITTER:
                name = normalize("NFC", inside.with_suffix("").as_posix()).casefold()
                first = files.setdefault(name, file)
                if first != file:
                    problems.append(f"{file}: has the same name as {first.name}")
        return files

    images, masks = by_name(image_folder), by_name(mask_folder)
    problems += [f"{images[n]}: no mask of this name" for n in images if n not in masks]
    problems += [f"{masks[n]}: no image of this name" for n in masks if n not in images]
    return [Row(images[name], masks[name]) for name in images if name in masks], problems


def _from_table(path: Path) -> tuple[list[Row], list[str]]:
    table = _table(path)
    records = table.rows
    # A scan with no patient or split could land on both sides of a fold.
    filled = [
        name for name in ("patient", "split") if any(cells.get(name) for cells in records.values())
    ]
    rows, problems = [], []
    lines: dict[Path, int] = {}
    for line, cells in records.items():
        try:
            if line in table.too_long:
                raise UsageError("more cells than the header has; put text with commas in quotes")
            if empty := [name for name in ("image", *filled) if not cells.get(name)]:
                raise UsageError(f"no {' or '.join(empty)}")
            row = _row(cells, path.parent)
            if lines.setdefault(row.image, line) != line:
                raise UsageError(f"{cells['image']} is already on line {lines[row.image]}")
            rows.append(row)
        except UsageError as error:
            problems.append(f"{path}, line {line}: {error}")
    return rows, problems


def _table(path: Path) -> InputTable:
    def is_header(names: Iterable[str]) -> bool:
        return "image" in (found := {*names}) and not found.isdisjoint(["mask", "diagnosis"])

    table = read_table(path, is_header) or read_table(
        path, lambda names: is_header(column for name in names for column in meant_as(name))
    )
    if table and (problems := list(header_problems(table))):
        raise DatasetError("\n".join(f"{path}: {problem}" for problem in problems))
    if not table or not is_header(table.columns):
        raise DatasetError(f"{path}: not a CSV table with columns image, and mask or diagnosis")
    return table


def split_name(word: str) -> str:
    """A split as it is compared. One that is nearly train or test is refused."""
    word = re.sub(r"^(train|test)ing$", r"\1", word.lower())
    near = difflib.get_close_matches(word, ["train", "test"], cutoff=0.75)
    if near and not word.startswith(near[0]) and word.isalpha() and word[0] == "t":
        raise UsageError(f"the split is {word}; is it meant to be {near[0]}?")
    return word


def _row(cells: dict[str, str], folder: Path) -> Row:
    cells = {k: "" if k != "patient" and v.lower() in _EMPTY else v for k, v in cells.items()}

    def file(name: str) -> Path:
        # macOS spells an accented letter in a file name as two characters, and others as one.
        typed = cells[name].replace("\\", "/")
        paths = [
            folder / text for text in (typed, normalize("NFC", typed), normalize("NFD", typed))
        ]
        return next(filter(os.path.exists, paths), paths[0])

    def word(name: str) -> str:
        return normalize("NFKC", cells.get(name, "")).casefold().rstrip(".")

    if not cells.get("mask") and not cells.get("diagnosis"):
        raise UsageError("no mask and no diagnosis")
    named = re.findall(r"\w+", word("labelled").upper())
    if unknown := [name for name in named if name not in TYPES]:
        raise UsageError(f"labelled holds {unknown[0]}, but the types are {', '.join(TYPES)}")
    return Row(
        image=file("image"),
        mask=file("mask") if cells.get("mask") else None,
        patient=re.sub(_THOUSANDS, "", word("patient").removesuffix(".0")) or None,
        split=split_name(word("split")) or None,
        diagnosis=word("diagnosis").upper() or None,
        labelled=tuple(name for name in TYPES if name in named) or None,
        spacing=_spacing(word("axial_um"), word("lateral_um")),
        lines=file("lines") if cells.get("lines") else None,
    )


def _spacing(axial: str, lateral: str) -> Spacing | None:
    if not axial and not lateral:
        return None
    try:
        return Spacing(*(number(cell) for cell in (axial, lateral)))
    except ValueError:
        raise UsageError(
            f"axial_um and lateral_um must both be positive numbers, not {axial!r} and {lateral!r}"
        ) from None
