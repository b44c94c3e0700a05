"""From the files and folders that a user names to the units that are read one at a time."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from edemap.errors import ReadError, UsageError
from edemap.readers.formats import (
    DICOM,
    TIFF,
    Format,
    by_name,
    by_signature,
    identify,
    is_index,
    suffix_of,
)
from edemap.readers.guard import reading

_LITTER = {"__macosx", "$recycle.bin", "@eadir", "system volume information"}


def discover(
    inputs: Iterable[str | Path],
    *,
    stack: bool = False,
    exclude: Path | None = None,
    on_skip: Callable[[Path, str], object] = lambda *_: None,
) -> Iterator[Path]:
    """Each path to hand to `read_all`, once, leaving out the folder `exclude`.

    In folders, hidden files and files of no known format are left out. A file that was named is
    always yielded, even if it is missing, so that reading it reports the cause.
    """
    paths = [Path(path) for path in inputs]
    seen = {os.path.realpath(exclude)} if exclude else set()
    paths = _stacks_for_pictures(paths) if stack else paths
    for path in sorted(paths, key=lambda path: _claims_last(by_name(path.name))):
        if path.is_dir():
            yield from _walk(path, stack, seen)
            continue
        for file in _indexed(path) if is_index(path) else [path]:
            parts = files_of(file) or [file]
            yield from _claim(parts[0], os.path.realpath(file.parent), parts, seen)


def files_of(unit: Path) -> list[Path]:
    """The files that one path from `discover` stands for."""
    if unit.is_dir():
        return [file for file, form in _listing(unit)[0] if _is_one_picture(file, form)]
    with suppress(ReadError), reading(unit):
        return _parts(unit, identify(unit))
    return [unit]


def _walk(folder: Path, stack: bool, seen: set[str]) -> Iterator[Path]:
    real = os.path.realpath(folder)
    if real in seen:
        return
    seen.add(real)
    try:
        files, folders = _listing(folder)
    except OSError:
        yield folder
        return
    for file, form in sorted(files, key=lambda found: _claims_last(found[1])):
        if _key(real, file) in seen:
            continue
        if stack and _is_one_picture(file, form):
            yield from _claim(folder, real, files_of(folder), seen)
        else:
            yield from _claim(file, real, _parts(file, form), seen)
    for inner in folders:
        yield from _walk(inner, stack, seen)


def _claims_last(form: Format | None) -> bool:
    """Files with parts go first, so that their pictures are not taken for scans of their own."""
    return not (form and form.has_parts)


def _claim(unit: Path, real_folder: str, parts: list[Path], seen: set[str]) -> Iterator[Path]:
    """The unit, unless it has no files that an earlier unit did not take."""
    new = {_key(real_folder, part) for part in parts} - seen
    seen |= new
    if new:
        yield unit


def _key(real_folder: str, file: Path) -> str:
    return real_folder + os.sep + file.name


def _parts(file: Path, form: Format) -> list[Path]:
    if form.has_parts:
        with suppress(ReadError), reading(file):
            return form.module.parts(file)
    return [file]


def _listing(folder: Path) -> tuple[list[tuple[Path, Format]], list[Path]]:
    """The scan files of a folder with their formats, and its folders."""
    with os.scandir(folder) as found:
        entries = sorted(found, key=lambda entry: _natural(entry.name))
    files, folders = [], []
    for entry in entries:
        if entry.name.startswith(".") or entry.name.lower() in _LITTER:
            continue
        path = folder / entry.name
        if entry.is_dir():
            folders.append(path)
        elif (entry.is_file() or entry.is_symlink()) and (form := _format_in_folder(path)):
            files.append((path, form))
    return files, folders


def _format_in_folder(file: Path) -> Format | None:
    """DICOM files often have no suffix, or are named by numbers with dots between them."""
    form = by_name(file.name)
    if form or suffix_of(file.name)[1:].isalpha() or is_index(file):
        return form
    with suppress(OSError):
        return by_signature(file)
    return DICOM


def _is_one_picture(file: Path, form: Format | None) -> bool:
    if form is TIFF:
        with suppress(ReadError), reading(file):
            return not form.module.is_volume(file)
    return bool(form and form.is_picture)


def _stacks_for_pictures(paths: list[Path]) -> list[Path]:
    """Pictures named one by one, as a shell's wildcard gives them, stand for their folder."""
    pictures = {p for p in paths if p.is_file() and _is_one_picture(p, by_name(p.name))}
    if len(pictures) < 2:
        return paths
    for folder in {picture.parent for picture in pictures}:
        if not pictures.issuperset(files_of(folder)):
            raise UsageError(
                f"a stack is all the pictures of a folder, but only some in {folder} were named; "
                "put them in a folder of their own"
            )
    return [path.parent if path in pictures else path for path in paths]


def _indexed(index: Path) -> list[Path]:
    with suppress(ReadError), reading(index):
        return DICOM.module.indexed_files(index) or [index]
    return [index]


def _natural(name: str) -> tuple[list[str | int], str]:
    pieces = re.split(r"(\d+)", name.lower())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], name
