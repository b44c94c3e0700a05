"""Did edemap write this file, and has anyone changed it since?"""

import hashlib
import os
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from edemap.errors import UsageError
from edemap.files.drafts import draft_in, draft_of, files_in


class Fingerprint(NamedTuple):
    """The content of some files, and a stamp that shows without reading them that it is intact."""

    stamp: str
    sha256: str

    @classmethod
    def of(cls, files: Sequence[Path]) -> Self:
        return cls(stamp(files), digest(files))

    def matches(self, files: Sequence[Path]) -> bool:
        return self.stamp == stamp(files) or self.sha256 == digest(files)


def stamp(files: Sequence[Path]) -> str:
    states = [(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(os.stat, files)]
    return hashlib.sha256(repr(states).encode()).hexdigest()[:16]


def digest(files: Sequence[Path]) -> str:
    return hashlib.sha256(b"".join(map(_sha256, files))).hexdigest()


def is_ours(file: Path, written: Container[str]) -> bool:
    """Whether a file may be replaced. `written` holds the `digest` of what edemap put there."""
    # A power cut leaves empty files.
    return bool(written) and (not file.stat().st_size or digest([file]) in written)


def claim(folder: Path, receipt: str, names: Iterable[str | Path]) -> None:
    """Make `folder`, or refuse if `names` in it are not ours. `receipt` is as in `own_draft`."""
    if folder.is_file():
        raise UsageError(f"{folder} is a file; give a folder")
    folder.mkdir(parents=True, exist_ok=True)
    written = {hashlib.sha256(each).hexdigest() for each in _listed(folder / receipt)}
    for path in (folder / name for name in names):
        for file in path.rglob("[!.]*") if path.is_dir() else [path]:
            if file.is_file() and not is_ours(file, written):
                raise UsageError(
                    f"{file} is in the way: it was edited, or not written by edemap; "
                    "move it, or choose another output folder"
                )


@contextmanager
def own_draft(folder: Path, receipt: str, whole: Iterable[str] = ()) -> Iterator[Path]:
    """As `draft_in`, but it replaces only what such a draft wrote and nobody has changed.

    `receipt` names the hidden file in `folder` that lists the SHA-256 of each of those. In the
    subfolders that are written `whole`, those that the draft no longer has are removed.
    """
    with draft_in(folder) as draft:
        yield draft
        files = files_in(draft)
        claim(folder, receipt, (file.relative_to(draft) for file in files))
        written = {*_listed(folder / receipt), *map(_sha256, files)}
        for file in (file for name in whole for file in files_in(folder / name)):
            if not (draft / file.relative_to(folder)).exists() and _sha256(file) in written:
                file.unlink()
        with draft_of(folder / receipt) as listing:
            listing.write_text("\n".join(sorted(map(bytes.hex, written))))


def _listed(receipt: Path) -> list[bytes]:
    try:
        return list(map(bytes.fromhex, receipt.read_text().split()))
    except FileNotFoundError, ValueError:
        return []


def _sha256(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
