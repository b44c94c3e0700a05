"""From the files and folders that a user names to the units that are read one at a time."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from edemap.errors import ReadError, UsageError
from edemap.readers.formats import (
    DICOM,
    TIFF,
    XML,
    Format,
    by_name,
    by_signature,
    identify,
    is_index,
    suffix_of,
)
from edemap.readers.guard import reading

_LITTER = re.compile(
    r"__macosx|\$recycle\.bin|@eadir|system volume information|thumbs\.db|desktop\.ini|icon\r|"
    r"~\$.*|\.(_.*|~lock.*|ds_store|directory|git.*|trash.*|spotlight.*|fseventsd|edemap.*)",
    re.IGNORECASE,
)
_CIRRUS_COMPANION = re.compile(r"_O[DS]_sn\d+_.*(lslo|iris|enface|slab)", re.IGNORECASE)
_EXPORT = "export it as DICOM, or its B-scans as PNG or TIFF"
_NOT_READ = {
    ".sdb": "a Heidelberg database file; export the scan from HEYEX as E2E, VOL or XML",
    ".oct": f"a Bioptigen or Optovue raw file; {_EXPORT}",
    ".exd": f"a Canon file; {_EXPORT}",
    ".npy": "a NumPy array; load it, and give it to edemap.from_array",
    ".zip": "an archive; unpack it",
}

OnSkip = Callable[[Path, str], object]


def discover(
    inputs: Iterable[str | Path],
    *,
    stack: bool = False,
    exclude: Path | None = None,
    on_skip: OnSkip = lambda *_: None,
) -> Iterator[Path]:
    """Each path to hand to `read_contents`, once, leaving out the folder `exclude`.

    `on_skip` is told of every other file in the folders, with what it is, system litter aside. A
    file that was named is yielded even if it is missing, so that reading it gives the cause.
    """
    paths = [Path(path) for path in inputs]
    search = _Search(stack, on_skip, {os.path.realpath(exclude)} if exclude else set())
    paths = _stacks_for_pictures(paths) if stack else paths
    for path in sorted(paths, key=lambda path: _claims_last(by_name(path.name))):
        if path.is_dir():
            yield from search.walk(path)
            continue
        for file in _indexed(path) if is_index(path) else [path]:
            parts = files_of(file) or [file]
            if search.claim(os.path.realpath(file.parent), parts):
                yield parts[0]


def files_of(unit: Path) -> list[Path]:
    """The files that one path from `discover` stands for."""
    if unit.is_dir():
        return [file for file, form in _listing(unit).files if _is_one_picture(file, form)]
    with suppress(ReadError), reading(unit):
        return _parts(unit, identify(unit))
    return [unit]


@dataclass
class _Listing:
    files: list[tuple[Path, Format]] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)
    others: list[tuple[Path, str]] = field(default_factory=list)
    """With what each is."""


@dataclass
class _Search:
    stack: bool
    on_skip: OnSkip
    seen: set[str]
    """The real paths of folders, and of files as far as their names."""
    targets: set[str] = field(default_factory=set)
    """The real paths of the files that were found, through links too."""

    def walk(self, folder: Path) -> Iterator[Path]:
        real = os.path.realpath(folder)
        if real in self.seen:
            return
        self.seen.add(real)
        try:
            listing = _listing(folder)
        except OSError:
            yield folder
            return
        yield from self._units(folder, real, listing.files)
        for file, what in listing.others:
            if _key(real, file) not in self.seen:
                self.on_skip(file, what)
        for inner in sorted(listing.folders, key=Path.is_symlink):
            target = inner.resolve()
            if any(place.resolve().is_relative_to(target) for place in (folder, *folder.parents)):
                self.on_skip(inner, "a link back to a folder above it")
            elif str(target) in self.seen and inner.is_symlink():
                self.on_skip(inner, "a link to a folder that is searched anyway")
            else:
                yield from self.walk(inner)

    def claim(self, real_folder: str, parts: list[Path]) -> bool:
        """Whether any of the files was not taken by an earlier unit."""
        new = {_key(real_folder, part) for part in parts} - self.seen
        self.seen |= new
        return bool(new)

    def _units(self, folder: Path, real: str, files: list[tuple[Path, Format]]) -> Iterator[Path]:
        exported: set[int] = set()
        for file, form in sorted(files, key=lambda f: (_claims_last(f[1]), f[0].is_symlink())):
            if _key(real, file) in self.seen:
                continue
            target = os.path.realpath(file) if file.is_symlink() else _key(real, file)
            stacked = self.stack and _is_one_picture(file, form)
            if form is TIFF and _size(file) in exported:
                self.on_skip(file, "a B-scan of the XML export beside it, which does not list it")
            elif target in self.targets and not stacked:
                self.on_skip(file, "the same file as another input, through a link")
            elif not (parts := files_of(folder) if stacked else _parts(file, form)):
                self.on_skip(file, f"a file that is not {form.name}")
            elif self.claim(real, parts):
                self.targets.add(target)
                if form is XML:  # Its B-scans are not compressed, so they are all of one size.
                    exported |= set(map(_size, parts[1:])) - {0}
                yield folder if stacked else file


def _claims_last(form: Format | None) -> bool:
    """Files with parts go first, so that their pictures are not taken for scans of their own."""
    return not (form and form.has_parts)


def _key(real_folder: str, file: Path) -> str:
    return real_folder + os.sep + file.name


def _size(file: Path) -> int:
    return file.stat().st_size if file.is_file() else 0


def _parts(file: Path, form: Format) -> list[Path]:
    if form.has_parts:
        with suppress(ReadError), reading(file):
            return form.module.parts(file)
    return [file]


def _listing(folder: Path) -> _Listing:
    with os.scandir(folder) as found:
        entries = sorted(found, key=lambda entry: _natural(entry.name))
    listing = _Listing()
    for entry in entries:
        if _LITTER.fullmatch(entry.name):
            continue
        path, link = folder / entry.name, entry.is_symlink()
        if entry.name.startswith("."):
            listing.others.append((path, "a hidden file or folder"))
        elif path.is_dir() if link else entry.is_dir():
            listing.folders.append(path)
        elif link and not path.exists() and not (by_name(entry.name) and _dangles(path)):
            listing.others.append((path, "a link that leads to no file"))
        elif not ((link or entry.is_file()) and (form := _format_in_folder(path))):
            listing.others.append((path, _what_else(path)))
        elif form.is_picture and _CIRRUS_COMPANION.search(entry.name):
            listing.others.append((path, "a picture that accompanies a Cirrus cube"))
        else:
            listing.files.append((path, form))
    return listing


def _dangles(link: Path) -> bool:
    """Whether a link's file is gone, which is a scan's failure, unlike a link that loops."""
    return not link.resolve().is_symlink()


def _format_in_folder(file: Path) -> Format | None:
    """DICOM files often have no suffix, or are named by numbers with dots between them."""
    form = by_name(file.name)
    if form or suffix_of(file.name)[1:].isalpha() or is_index(file):
        return form
    with suppress(OSError):
        return by_signature(file)
    return DICOM


def _what_else(file: Path) -> str:
    if is_index(file):
        return "an index of DICOM files, which are found without it"
    return _NOT_READ.get(suffix_of(file.name), "a file in no format that edemap reads")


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
