"""Writing whole or not at all: in a draft beside the target, which is then renamed."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edemap.errors import UsageError


@contextmanager
def draft_in(folder: Path, last: str = "") -> Iterator[Path]:
    """A hidden draft folder, whose files move up into `folder` once all are written.

    The file named `last` moves last, so a folder that has it is finished.
    """
    with draft_folder(folder) as draft:
        yield draft
        for file in sorted(files_in(draft), key=lambda file: file.name == last):
            target = folder / file.relative_to(draft)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)


@contextmanager
def draft_folder(folder: Path) -> Iterator[Path]:
    """A hidden folder inside `folder`, which goes again with whatever is left in it."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder}: the output must be a folder, but this is a file")
    folder.mkdir(parents=True, exist_ok=True)
    # Not from tempfile, whose folders pass their owner-only access on to files on Windows.
    draft = folder / f".{uuid.uuid4().hex[:8]}.partial"
    draft.mkdir()
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def draft_of(path: Path, *, sync: bool = False, within: Path | None = None) -> Iterator[Path]:
    """Where to write a file that then takes the place of `path`.

    With `sync` it reaches the disk first, and so outlasts a power cut. `within` is another folder
    of the same disk for the draft, where a kill must leave nothing beside `path`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = (within or path.parent) / f".{uuid.uuid4().hex[:8]}.partial"
    try:
        yield draft
        if sync:
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        draft.replace(path)
        if sync:
            sync_folder(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def files_in(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def sync_folder(folder: Path) -> None:
    """Make a rename in the folder outlast a power cut, where the system offers that."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
