"""The output folder. Only this module changes it, and only in steps that a kill cannot spoil.

Everything is written in a hidden staging folder and then renamed into place. A file is deleted
only if it is still exactly as edemap wrote it.
"""

import contextlib
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from edemap.cohort.names import Names
from edemap.errors import UsageError
from edemap.files.drafts import draft_of
from edemap.files.ownership import digest, is_ours
from edemap.storage.receipts import RECEIPT, Note, Receipt
from edemap.storage.record import RECORD, SUMMARY

INDEX = "index.html"
PASSED_OVER = "passed-over.csv"
OVERVIEWS = (SUMMARY, INDEX, PASSED_OVER)
_HIDDEN = ".edemap"


@dataclass(slots=True)
class Entry:
    """What became of one source."""

    names: list[str] = field(default_factory=list)
    """Its result folders."""
    failures: list[Note] = field(default_factory=list)
    passed_over: list[Note] = field(default_factory=list)


class _State(BaseModel):
    format_version: Literal[1] = 1
    written: dict[str, str] = {}
    """The digest of each file beside the result folders, as it was written."""
    listed: dict[str, Entry] = {}
    """The sources in the last summary."""


class Store:
    def __init__(self, root: Path, tell: Callable[[str], None]) -> None:
        self.root = root
        self.staging = root / _HIDDEN / "staging" / uuid.uuid4().hex[:8]
        self._tell = tell
        self._state_file = root / _HIDDEN / "state.json"
        self._load_state()
        self._names = Names([])

    def _load_state(self) -> None:
        try:
            self.state = _State.model_validate_json(self._state_file.read_bytes())
        except OSError, ValidationError:
            self.state = _State()

    @contextlib.contextmanager
    def opened(self, files: Sequence[str] = OVERVIEWS) -> Iterator[None]:
        """Make the folder if need be, and keep other runs out. `files` will be written in it."""
        if self.root.exists() and not self.root.is_dir():
            raise UsageError(f"{self.root}: the output must be a folder, but this is a file")
        for name in files:
            if (self.root / name).exists() and name not in self.state.written:
                raise UsageError(
                    f"{self.root / name} was not written by this command, and would be replaced; "
                    "move it, or choose another output folder"
                )
        with contextlib.ExitStack() as stack:
            try:
                self._state_file.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(self.root / _HIDDEN / "lock", blocking=False))
            except Timeout:
                raise UsageError(f"{self.root}: another edemap run is writing there") from None
            except OSError as error:
                raise UsageError(f"{self.root}: cannot write there: {error.strerror}") from None
            self._load_state()
            self._names = Names([*files, *(path.name for path in self.root.iterdir())])
            shutil.rmtree(self.staging.parent, ignore_errors=True)
            self.staging.mkdir(parents=True)
            stack.callback(shutil.rmtree, self.staging.parent, ignore_errors=True)
            yield

    def receipts(self, names: Iterable[str] | None = None) -> Iterator[Receipt]:
        """The receipts of the named folders, or of all."""
        folders = self.root.iterdir() if names is None else (self.root / name for name in names)
        return filter(None, map(Receipt.load, folders))

    def add(self, staged: Path, receipt: Receipt, choices: Sequence[str]) -> str:
        """Publish a result under the first free name."""
        name = self._names.claim(choices)
        self.sign(staged, receipt, name)
        staged.rename(self.root / name)
        return name

    def replace(self, old: Receipt, staged: Path, receipt: Receipt) -> str:
        """Publish a result in place of an earlier one. The user's own files stay in the folder."""
        folder = self.root / old.name
        self.remove(old, making_room_for=list(receipt.files))
        if not folder.exists():
            self.sign(staged, receipt, old.name)
            staged.rename(folder)
            return old.name
        # The new receipt goes first and result.json last: until then the folder is unfinished.
        self.sign(folder, receipt, old.name)
        for name in sorted(receipt.files, key=RECORD.__eq__):
            (staged / name).rename(folder / name)
        return old.name

    def remove(self, old: Receipt, making_room_for: Sequence[str] = ()) -> None:
        """Delete a result. If the user has edited it, rename its folder instead."""
        folder = self.root / old.name
        present = [name for name in {*old.files, *making_room_for} if (folder / name).exists()]
        written = {name: [each.sha256] for name, each in old.files.items()}
        if not all(is_ours(folder / name, written.get(name, ())) for name in present):
            self._keep(folder, f"{old.name}.kept")
            return
        for name in sorted(present, key=RECORD.__ne__):
            (folder / name).unlink()
        if [path.name for path in folder.iterdir()] == [RECEIPT]:
            folder.rename(self.staging / uuid.uuid4().hex)

    def sign(self, folder: Path, receipt: Receipt, name: str) -> None:
        receipt.name = name
        self._write_text(folder / RECEIPT, receipt.model_dump_json())

    def put(self, staged: Path) -> None:
        """Move a finished file from the staging folder to its place beside the result folders."""
        path, new = self.root / staged.name, digest([staged])
        if not path.exists() or digest([path]) != new:
            self.withdraw(staged.name)
        self.state.written[staged.name] = new
        self.save_state()
        if not path.exists():
            staged.rename(path)

    def withdraw(self, name: str) -> None:
        """Delete a file that `put` wrote. If the user has edited it, rename it instead."""
        path = self.root / name
        if not path.exists():
            return
        if name in self.state.written and is_ours(path, [self.state.written[name]]):
            path.unlink()
        else:
            self._keep(path, f"{path.stem}.kept{path.suffix}")

    def save_state(self) -> None:
        self._write_text(self._state_file, self.state.model_dump_json())

    def _keep(self, path: Path, name: str) -> None:
        kept = path.rename(self.root / self._names.claim([name]))
        self._tell(f"{path.name} was changed after edemap wrote it, so it is kept as {kept.name}")

    def _write_text(self, path: Path, text: str) -> None:
        with draft_of(path, within=self.staging) as draft:
            draft.write_text(text, encoding="utf-8")
