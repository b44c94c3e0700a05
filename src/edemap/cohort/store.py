"""The output folder. Only this module changes it, and only in steps that a kill cannot spoil.

Everything is written in a hidden staging folder and then renamed into place. A file is deleted
only if it is still exactly as edemap wrote it.
"""

import contextlib
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from edemap.cohort.names import Names
from edemap.cohort.state import STATE, Books
from edemap.errors import ReadError, UsageError
from edemap.files.drafts import draft_of
from edemap.files.ownership import Fingerprint, digest, is_ours
from edemap.saving import edited_images
from edemap.storage.folder import HIDDEN, HISTORY, ResultFolder, has_history, locked
from edemap.storage.layer_table import LAYER_TABLE
from edemap.storage.receipts import RECEIPT, Receipt
from edemap.storage.record import RECORD, SUMMARY

INDEX = "index.html"
PASSED_OVER = "passed-over.csv"
OVERVIEWS = (SUMMARY, INDEX, PASSED_OVER, LAYER_TABLE)


class Store:
    OWN_FILES = (*OVERVIEWS, HIDDEN)

    def __init__(self, root: Path, tell: Callable[[str], None]) -> None:
        self.root = root
        self.staging = root / HIDDEN / "staging" / uuid.uuid4().hex[:8]
        self.tell = tell
        self.books = Books.load(root)
        self._outgoing = root / HIDDEN / "outgoing"
        self._names = Names([])

    @contextlib.contextmanager
    def opened(self, files: Sequence[str] = OVERVIEWS, patience: float = 1) -> Iterator[None]:
        """Make the folder if need be, and keep other runs out. `files` will be written in it."""
        if self.root.exists() and not self.root.is_dir():
            raise UsageError(f"{self.root}: the output must be a folder, but this is a file")
        for name in () if self.books.listed or self.books.unfinished else files:
            if (self.root / name).exists() and name not in self.books.written:
                raise UsageError(
                    f"{self.root / name} was not written by this command, and would be replaced; "
                    "move it, or choose another output folder"
                )
        with contextlib.ExitStack() as stack:
            try:
                (self.root / HIDDEN).mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(self.root / HIDDEN / "lock", timeout=patience))
            except Timeout:
                raise UsageError(f"{self.root}: another edemap run is writing there") from None
            except OSError as error:
                raise UsageError(f"{self.root}: cannot write there: {error.strerror}") from None
            self.books = Books.load(self.root)
            shutil.rmtree(self.staging.parent, ignore_errors=True)
            self.staging.mkdir(parents=True)
            stack.callback(shutil.rmtree, self.staging.parent, ignore_errors=True)
            self._names = Names([*files, *(path.name for path in self.root.iterdir())])
            for folder in list(self._outgoing.glob("*")):
                self._names.claim([folder.name])
                with locked(self.root / folder.name):
                    self._settle(folder)
            if self.books.recovered:
                self._adopt()
            yield

    def receipts(self, names: Iterable[str] | None = None) -> Iterator[Receipt]:
        """The receipts of the named folders, or of all."""
        folders = self.root.iterdir() if names is None else (self.root / name for name in names)
        return filter(None, map(Receipt.load, folders))

    def begin_changes(self) -> None:
        """The last run's tables must not pass for this one's if it is cut short."""
        if not self.books.unfinished:
            self.books.unfinished = True
            self.save_books()
        for name in OVERVIEWS:
            self.withdraw(name)

    def add(self, staged: Path, receipt: Receipt, choices: Sequence[str]) -> str:
        """Publish a result under the first free name."""
        return self._publish(staged, receipt, self._names.claim(choices))

    def replace(self, old: Receipt, staged: Path, receipt: Receipt) -> str:
        """Publish a result in place of an earlier one. The user's own files stay in the folder."""
        self._outgoing.mkdir(exist_ok=True)
        outgoing = (self.root / old.name).rename(self._outgoing / old.name)
        try:
            return self._publish(staged, receipt, old.name)
        finally:
            self._settle(outgoing)

    def remove(self, old: Receipt) -> None:
        """Delete a result. If someone has worked on it, rename its folder instead."""
        folder = self.root / old.name
        with locked(folder):
            if has_history(folder):
                self.set_aside(old)
            elif _edited(folder, old) or _foreign(folder, old):
                self._keep(folder, f"{old.name}.kept")
            else:
                folder.rename(self.staging / uuid.uuid4().hex)

    def set_aside(self, old: Receipt) -> None:
        """Take a reviewed result from its source. It is found again if its pixels come back."""
        self.reassign(old, "", old.content)
        kept = (self.root / old.name).rename(self.root / self._names.claim([f"{old.name}.kept"]))
        self._names.release(old.name)
        self.tell(f"The review of {old.name} is of other pixels, so it is kept as {kept.name}")

    def reassign(self, receipt: Receipt, source: str, content: Fingerprint) -> None:
        """Note where a result's source now lies."""
        folder = self.root / receipt.name
        with locked(folder):
            now = Receipt.load(folder) or receipt
            now.source, now.content = receipt.source, receipt.content = source, content
            now.save(folder, within=self.staging)

    def put(self, staged: Path) -> None:
        """Move a finished file from the staging folder to its place beside the result folders."""
        name, new = staged.name, digest([staged])
        path, books = self.root / name, self.books
        there = digest([path]) if path.exists() else None
        if there not in (None, new) and not self._is_ours(path):
            self._keep(path, f"{path.stem}.kept{path.suffix}")
        if books.written.get(name) != new:
            books.written[name], books.replaced[name] = new, there or new
            self.save_books()
        if there != new:
            staged.replace(path)

    def withdraw(self, name: str) -> None:
        """Delete a file that `put` wrote. If the user has edited it, rename it instead."""
        path = self.root / name
        if not path.exists():
            return
        if self._is_ours(path):
            path.unlink()
        else:
            self._keep(path, f"{path.stem}.kept{path.suffix}")

    def save_books(self) -> None:
        with draft_of(self.root / STATE, within=self.staging) as draft:
            draft.write_text(self.books.model_dump_json(exclude_defaults=True), encoding="utf-8")

    def _publish(self, staged: Path, receipt: Receipt, name: str) -> str:
        receipt.name = name
        (staged / RECEIPT).write_text(receipt.model_dump_json(), encoding="utf-8")
        staged.rename(self.root / name)
        return name

    def _settle(self, outgoing: Path) -> None:
        """Finish a replacement, or take it back if the new result never came."""
        folder, old = self.root / outgoing.name, Receipt.load(outgoing)
        if not folder.exists():
            outgoing.rename(folder)
            return
        theirs = _foreign(outgoing, old) if old else []
        if not old or _edited(outgoing, old) or any((folder / f.name).exists() for f in theirs):
            self._keep(outgoing, f"{outgoing.name}.kept")
            return
        for file in theirs:
            file.rename(folder / file.name)
        shutil.rmtree(outgoing.rename(self.staging / uuid.uuid4().hex), ignore_errors=True)

    def _adopt(self) -> None:
        """Take up a copy of an output folder that left the hidden files behind."""
        for source, entry in self.books.listed.items():
            for name in entry.names:
                if not Receipt.load(self.root / name):
                    Receipt.of_unknown(name, source).save(self.root / name, within=self.staging)
        if (self.root / INDEX).exists():
            self.books.written[INDEX] = digest([self.root / INDEX])
        self.books.recovered = False
        self.save_books()

    def _is_ours(self, path: Path) -> bool:
        known = (self.books.written.get(path.name), self.books.replaced.get(path.name))
        return is_ours(path, [each for each in known if each])

    def _keep(self, path: Path, name: str) -> None:
        kept = path.rename(self.root / self._names.claim([name]))
        self.tell(f"{path.name} may have been changed since edemap wrote it: kept as {kept.name}")


def _edited(folder: Path, receipt: Receipt) -> bool:
    """Whether someone changed a file of a result, other than by a step of its history."""
    present = [name for name in receipt.files if (folder / name).exists()]
    changed = {n for n in present if not is_ours(folder / n, [receipt.files[n].sha256])}
    if not (changed and has_history(folder)):
        return bool(changed)
    try:
        # Releases before 0.3 did not note the files that a correction wrote.
        return changed != {RECORD} and bool(edited_images(ResultFolder.salvage(folder)))
    except ReadError:
        return True


def _foreign(folder: Path, receipt: Receipt) -> list[Path]:
    """What the user has put in a result's folder."""
    ours = {*receipt.files, RECEIPT, HISTORY}
    return [f for f in folder.iterdir() if f.name not in ours and f.suffix != ".partial"]
