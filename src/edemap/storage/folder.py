"""A result folder as a whole: the model's result, the steps that people took, and what is in force.

result.json                 what is in force. Writing it commits a step
arrays.npz                  its maps, as of the last time that the folder's files were written
history/0.json, 0.npz       the model's own record and maps, once those two differ from them
history/1.npz, 2.npz ...    the steps
history/second/CODE/        a blind second reading, with its own result.json and steps
"""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
from filelock import FileLock

from edemap.errors import ReadError, UsageError
from edemap.files.drafts import draft_of
from edemap.measurement.quantities import measure_around
from edemap.measurement.schema import Center
from edemap.result import Result, Status
from edemap.scan import Pattern
from edemap.storage import format1
from edemap.storage.arrays import ARRAYS, read_arrays
from edemap.storage.history import History, Part, State, Step, changed_bscans, packed_labels
from edemap.storage.record import RECORD, Record, make_record, read_record, write_record

HISTORY = "history"
HIDDEN = ".edemap"
"""The folder in which an output folder keeps its books."""
_MODEL_RECORD, _MODEL_ARRAYS = f"{HISTORY}/0.json", f"{HISTORY}/0.npz"


class ResultFolder:
    """One reading of a scan as it stands on disk. `second` names the grader of a blind one."""

    def __init__(self, path: Path, second: str | None = None, record: Record | None = None) -> None:
        self.path = path
        self.second = second
        self.home = reading_home(path, second)
        self.main_record = record or read_record(path)
        if not second:
            self.record = self.main_record
        elif (self.home / RECORD).exists():
            self.record = read_record(self.home)
        else:
            self.record = self.model_record
        self.history = History(self.home if second else path / HISTORY, self.record.review.step)
        if self._is_format_1 and not second:
            self._import_corrections()

    @classmethod
    def salvage(cls, path: Path) -> Self:
        """Open a folder even if its result.json is lost, since its history has all that matters."""
        try:
            return cls(path)
        except ReadError:
            folder = cls(path, record=read_record(path, _MODEL_RECORD))
            folder.history.length = folder.history.on_disk()
            return folder

    @cached_property
    def model_record(self) -> Record:
        if (self.path / _MODEL_RECORD).exists():
            return read_record(self.path, _MODEL_RECORD)
        if self._is_format_1:
            return read_record(self._format_1_results[0])
        if self.main_record.review.step:
            raise ReadError(f"{self.path}: its {HISTORY} folder is missing; copy the whole result")
        return self.main_record

    @cached_property
    def model_result(self) -> Result:
        return read_arrays(self._model_arrays, self.model_record)

    @cached_property
    def analysis(self) -> str:
        """A code for the model's result, which another analysis changes."""
        made_by = self.model_record.model_dump_json(
            include={"scan", "model", "edemap_version", "measurements"},
            exclude={"scan": {"source"}},
        )
        return hashlib.sha256(made_by.encode()).hexdigest()[:8]

    def share_arrays(self, earlier: Self) -> None:
        """Spare reading the model's result again, if it is still the same."""
        if "model_result" in vars(earlier) and earlier.analysis == self.analysis:
            self.model_result = earlier.model_result

    @property
    def state(self) -> State:
        return self.history.state(self.history.length)

    def result(self, step: int | None = None) -> Result:
        """The result that is in force, or that was after a step."""
        return self.history.result(self.model_result, self.history.length if step is None else step)

    def centers(self, state: State) -> list[Center | None]:
        return state.centers or centers_of(self.model_record)

    def measured(self, step: int) -> tuple[Result, Record]:
        """The result after a step, and its record."""
        result = self.result(step)
        centers = self.centers(self.history.state(step)) if result.status == Status.OK else None
        record = make_record(result, measure_around(result, centers or [None]))
        record.scan, record.caption = self.main_record.scan, self.record.caption
        record.exports, record.skipped_exports = self.record.exports, self.record.skipped_exports
        record.files_step = self.record.files_step
        return result, record

    def commit(self, record: Record) -> None:
        """Put the steps that the history holds, up to the record's, on disk and in force."""
        if not self.second:
            self.keep_history()
            if not (self.path / _MODEL_RECORD).exists():
                write_record(self.model_record, self.path, _MODEL_RECORD, sync=True)
        for number in range(self.history.length + 1, record.review.step + 1):
            self.history.write(number)
        write_record(record, self.home, sync=True)
        self.history.length, self.record = record.review.step, record
        if not self.second:
            self.main_record = record

    def keep_history(self) -> None:
        """Write the corrections of a folder of format 1 as a history, before it gets format 2."""
        if self._is_format_1:
            self.keep_model_arrays()
            write_record(self.model_record, self.path, _MODEL_RECORD, sync=True)
            for step in self.history:
                self.history.write(step.number)

    @property
    def has_own_arrays(self) -> bool:
        """Whether the maps in force have ever differed from the model's."""
        return bool(self.state.labels or self.state.lines) or (self.path / _MODEL_ARRAYS).exists()

    def keep_model_arrays(self) -> None:
        """Set the model's maps aside, so that arrays.npz may be written anew."""
        if (source := self._model_arrays) != self.path / _MODEL_ARRAYS and source.exists():
            with draft_of(self.path / _MODEL_ARRAYS, sync=True) as draft:
                shutil.copyfile(source, draft)

    @property
    def _model_arrays(self) -> Path:
        if (self.path / _MODEL_ARRAYS).exists():
            return self.path / _MODEL_ARRAYS
        return (self._format_1_results[0] if self._is_format_1 else self.path) / ARRAYS

    @property
    def _is_format_1(self) -> bool:
        """Whether it has corrections that are not in a history yet."""
        return self.main_record.format_version == 1 and self.main_record.corrected

    @property
    def _format_1_results(self) -> list[Path]:
        return [*format1.earlier_results(self.path), self.path]

    def _import_corrections(self) -> None:
        model = self.model_result
        folders = [each for each in self._format_1_results if each.name != format1.ORIGINAL]
        for number, folder in enumerate(folders or [self.path], 1):
            record = read_record(folder)
            result = read_arrays(folder / ARRAYS, record)
            changed = changed_bscans(model.labels, result.labels)
            arrays: dict[str, np.ndarray] = {}
            for bscan in changed:
                arrays |= packed_labels(bscan, result.labels[bscan])
            moved = centers_of(record) != centers_of(self.model_record)
            edited: list[Part] = ["labels", "center"] if moved else ["labels"]
            at = format1.written_at(folder)
            state = State(
                labels=dict.fromkeys(changed, number),
                centers=centers_of(record) if moved else None,
                edited=edited,
                types=list(result.types),
                seen=changed,
                verdict="accept",
                at=at,
            )
            step = Step(
                number=number,
                by="",
                at=at,
                action="labels from a file",
                bscans=changed,
                state=state,
            )
            self.history.hold(step, arrays)


def open_result(path: Path) -> tuple[Path, Record, Result]:
    """The folder, record and maps of a gradable result, with its corrections in force.

    `path` is as in `result_folder`.
    """
    folder = ResultFolder(result_folder(path))
    if folder.record.status != Status.OK:
        raise UsageError(f"{folder.path}: the scan is ungradable ({folder.record.reason})")
    return folder.path, folder.record, folder.result()


def result_folder(path: Path) -> Path:
    """From a result's folder, its result.json, or the output folder of a run of that one scan."""
    if not path.exists():
        raise ReadError(f"{path}: no such folder")
    if path.name == RECORD or (path / RECORD).exists():
        return path.parent if path.is_file() else path
    inside = [file.parent for file in islice(path.glob(f"[!.]*/{RECORD}"), 2)]
    if len(inside) > 1:
        raise UsageError(f"{path} holds several results; name one, such as {inside[0]}")
    return inside[0] if inside else path


def second_graders(folder: str | Path) -> list[str]:
    """Those who have made a blind second reading of a result."""
    records = Path(folder, HISTORY).glob(f"second/*/{RECORD}")
    return sorted(History(record.parent).step(1).by for record in records)


def has_history(folder: Path) -> bool:
    """Whether anyone has worked on a result."""
    return any((folder / HISTORY).rglob("1.npz")) or _corrected_in_format_1(folder)


def centers_of(record: Record) -> list[Center | None]:
    """One centre for a raster, or else one per B-scan."""
    if record.scan.pattern == Pattern.RASTER:
        return [record.measurements.center]
    return [bscan.center for bscan in record.measurements.bscans]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other writers out of a result folder. Readers need no lock."""
    folder = folder.resolve()
    # Outside the folder if it can be, since a rerun puts a new folder in its place.
    books = folder.parent / HIDDEN
    path = books / "locks" / folder.name if books.is_dir() else folder / HISTORY / ".lock"
    path.parent.mkdir(exist_ok=True)
    with FileLock(path, is_singleton=True):
        yield


def _corrected_in_format_1(folder: Path) -> bool:
    try:
        return b'"corrected": true' in (folder / RECORD).read_bytes()
    except OSError:
        return False


def reading_home(folder: Path, second: str | None) -> Path:
    """Where a reading's result.json lies."""
    if not second:
        return folder
    name = " ".join(second.casefold().split())
    return folder / HISTORY / "second" / hashlib.sha256(name.encode()).hexdigest()[:12]
