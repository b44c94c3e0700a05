"""The one way to change a result. The review page, `edemap correct` and scripts all use it."""

import datetime
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edemap.edema import LABELS, TYPES
from edemap.errors import StaleEditError, UsageError
from edemap.files.ownership import stamp
from edemap.measurement.center import parse_center, place_centers
from edemap.measurement.schema import Center
from edemap.result import Result, Status
from edemap.scan import Pattern
from edemap.storage.folder import ResultFolder, locked, reading_home, result_folder
from edemap.storage.folder import second_graders as second_graders
from edemap.storage.history import State, Step, Verdict, packed_labels, packed_lines
from edemap.storage.packing import Arrays
from edemap.storage.record import RECORD, Correction, Record

MAX_TEXT = 2000
"""Characters in a grader's name or note."""


@dataclass(frozen=True, eq=False)
class Edit:
    """One step of a grader. B-scans, rows and columns count from 0, in the scan's own pixels."""

    labels: Mapping[int, ArrayLike] = field(default_factory=dict)
    """The new labels of each B-scan that changed, as (row, column)."""
    lines: Mapping[int, Mapping[str, ArrayLike]] = field(default_factory=dict)
    """Per B-scan and boundary, a row for each column; NaN in ILM or BM means no retina there.

    The boundaries that are not given move aside, so that none cross."""
    center: str | tuple[float, float] | None = None
    """As in `measure`. In line and radial scans a pair moves the centre of its B-scan alone."""
    ungradable: Mapping[int, bool] = field(default_factory=dict)
    scan_ungradable: bool | None = None
    seen: Iterable[int] = ()
    """B-scans that the grader looked at, beside those that the edit changes."""
    unseen: Iterable[int] = ()
    """B-scans that the edit changes out of the grader's sight. They no longer count as seen."""
    verdict: Verdict | None = None
    """"accept" or "reject". An edit without one withdraws the verdict that stood."""
    note: str = ""
    action: str = ""
    """A few words for the history."""


class Review:
    """A stored result, open for editing. `second` names the grader of a blind second reading.

    Each step is on disk when its call returns, and a call that raises has changed nothing. Any
    number of processes may have a folder open, but one object serves one thread at a time.
    """

    def __init__(self, folder: str | Path, second: str | None = None) -> None:
        self.folder = result_folder(Path(folder))
        self._second = second and _text(second, "a grader's name")
        self._stamp: str | None = None
        self.reload()

    def reload(self) -> None:
        """Take up what others have done since."""
        if (now := self._stamp_now()) != self._stamp:
            stored = ResultFolder(self.folder, self._second)
            if self._stamp:
                stored.share_arrays(self._stored)
            self._stored: ResultFolder = stored
            self._result: Result | None = None
            self._stamp = now

    def _stamp_now(self) -> str:
        homes = self.folder, reading_home(self.folder, self._second)
        return stamp([home / RECORD for home in homes if (home / RECORD).exists()])

    @property
    def record(self) -> Record:
        return self._stored.record

    @property
    def result(self) -> Result:
        if self._result is None:
            self._result = self._stored.result()
        return self._result

    @property
    def revision(self) -> str:
        """Changes with each step, and with each new analysis."""
        return f"{self._stored.analysis}-{self._stored.history.length}"

    @property
    def steps(self) -> list[Step]:
        return list(self._stored.history)

    @property
    def seen(self) -> list[int]:
        """The B-scans that a grader looked at or changed."""
        return self._stored.state.seen

    @property
    def ungradable(self) -> list[int]:
        """The B-scans that a grader marked as ungradable, one by one."""
        return self._stored.state.ungradable

    def result_at(self, step: int) -> Result:
        """The result as it was after a step. 0 is the model's."""
        return self._stored.result(self._checked_step(step))

    def apply(
        self,
        edit: Edit,
        *,
        by: str,
        revision: str | None = None,
        token: str = "",
        correction: Correction | None = None,
    ) -> Record:
        """Save an edit, and measure the result again.

        Raises StaleEditError unless the result is still at `revision`. An edit whose `token` the
        history already has is a repeat, and is not applied twice.
        """
        action = edit.action or _describe(edit)
        return self._add(
            lambda number: self._edited(edit, number), action, by, revision, token, correction
        )

    def restore(
        self, step: int, *, by: str, revision: str | None = None, token: str = "", action: str = ""
    ) -> Record:
        """Go back to a step, or with 0 to the model's result. That is a new step."""

        def restored(_: int) -> tuple[State, Arrays]:
            if not self._checked_step(step) and self._stored.model_record.corrected:
                raise UsageError(f"{self.folder}: the model's result is gone with its subfolder")
            return self._stored.history.state(step), {}

        action = action or (f"restored step {step}" if step else "restored the model's result")
        return self._add(restored, action, by, revision, token)

    def _add(
        self,
        change: Callable[[int], tuple[State, Arrays]],
        action: str,
        by: str,
        revision: str | None,
        token: str,
        correction: Correction | None = None,
    ) -> Record:
        by = self._second or _text(by, "a grader's name")
        with locked(self.folder):
            self.reload()
            stored, history = self._stored, self._stored.history
            if token and any(step.token == token for step in history):
                return self.record
            if revision is not None and revision != self.revision:
                raise StaleEditError(self.what_happened())
            number = history.length + 1
            at = datetime.datetime.now(datetime.UTC).replace(microsecond=0)
            state, arrays = change(number)
            step = Step(
                number=number,
                by=by,
                at=at,
                action=_text(action, "an action"),
                note=state.note,
                bscans=_differing(stored.state, state),
                token=_text(token, "a token"),
                state=state.model_copy(update={"by": by, "at": at}),
            )
            history.hold(step, arrays)
            try:
                result, record = stored.measured(number)
                record.correction = correction
                stored.commit(record)
            except BaseException:
                history.forget(number)
                raise
            self._result, self._stamp = result, self._stamp_now()
        return record

    def what_happened(self) -> str:
        """Why an edit of an earlier revision is refused."""
        last = self._stored.history.length and self._stored.history.step(self.record.review.step)
        if last and last.by and last.at:
            what = f"{last.by} changed this scan at {last.at:%Y-%m-%d %H:%M:%S} UTC"
        else:
            what = "this scan was analysed again"
        return f"{what}, so the edit was not saved; look at it as it is now"

    def _checked_step(self, step: int) -> int:
        if step not in range(self._stored.history.length + 1):
            last = self._stored.history.length
            raise UsageError(f"there is no step {step}: the history has steps 0 to {last}")
        return step

    def _edited(self, edit: Edit, number: int) -> tuple[State, Arrays]:
        stored, state = self._stored, self._stored.state
        model = stored.model_result
        changed = [*edit.labels, *edit.lines, *edit.ungradable]
        seen = [*changed, *edit.seen]
        for bscan in seen:
            if bscan not in range(len(model.labels)):
                raise UsageError(
                    f"there is no B-scan {bscan}: the scan has 0 to {len(model.labels) - 1}"
                )
        if edit.verdict not in (None, "accept", "reject"):
            raise UsageError(f"the verdict is accept or reject, not {edit.verdict}")
        parts = {"labels": edit.labels, "lines": edit.lines, "center": edit.center is not None}
        if any(parts.values()) and model.status != Status.OK and not state.lines:
            raise UsageError(f"{self.folder}: the scan is ungradable ({model.reason})")
        arrays: dict[str, np.ndarray] = {}
        types = set(state.types or model.types)
        for bscan, given in edit.labels.items():
            labels = checked_labels(given, model.labels.shape[1:])
            arrays |= packed_labels(bscan, labels)
            # A type that the model did not assess is assessed once someone has drawn it.
            types |= {kind for kind in TYPES if kind not in types and LABELS[kind] in labels}
        if edit.lines:
            drawn = stored.history.drawn(model, state).boundaries
            for bscan, lines in edit.lines.items():
                before = {name: rows[bscan] for name, rows in drawn.items()}
                arrays |= packed_lines(bscan, _moved(before, lines, model.labels.shape[1]))
        marks = dict.fromkeys(state.ungradable, True) | dict(edit.ungradable)
        after: dict[str, Any] = {
            "labels": state.labels | dict.fromkeys(edit.labels, number),
            "lines": state.lines | dict.fromkeys(edit.lines, number),
            "edited": sorted({*state.edited, *(part for part in parts if parts[part])}),
            "types": [kind for kind in TYPES if kind in types] if edit.labels else state.types,
            "ungradable": sorted(bscan for bscan, marked in marks.items() if marked),
            "seen": sorted({*state.seen, *seen}.difference(edit.unseen)),
            "verdict": edit.verdict,
            "note": _text(edit.note, "a note"),
        }
        if edit.scan_ungradable is not None:
            after["scan_ungradable"] = edit.scan_ungradable
        if not (changed or parts["center"] or edit.verdict or "scan_ungradable" in after):
            after |= {"verdict": state.verdict, "note": after["note"] or state.note}
        state = State(**dict(state) | after)
        if edit.center is not None:
            stored.history.hold(Step(number=number, by="", at=None, action="", state=state), arrays)
            try:
                centers = self._placed(stored.result(number), stored.centers(state), edit.center)
            finally:
                stored.history.forget(number)
            state = state.model_copy(update={"centers": centers})
        return state, arrays

    @staticmethod
    def _placed(
        result: Result, before: list[Center | None], center: str | tuple[float, float]
    ) -> list[Center | None]:
        choice = parse_center(center)
        centers = place_centers(result, choice)
        if isinstance(choice, tuple) and result.scan.pattern != Pattern.RASTER:
            moved = round(choice[0])
            return [centers[at] if at == moved else old for at, old in enumerate(before)]
        return centers


def checked_labels(given: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    labels = np.asarray(given)
    if labels.shape != shape:
        sides = slice(None, -3 if labels.shape[:-2] == shape[:-2] else None, -1)
        sizes = (" × ".join(map(str, each[sides])) for each in (labels.shape, shape))
        raise UsageError("the labels have {} pixels, but the scan has {}".format(*sizes))
    if labels.dtype.kind not in "buif":
        raise UsageError(f"labels must be numbers, not {labels.dtype}")
    if len(unknown := np.setdiff1d(labels[labels != 0], list(LABELS.values()))):
        raise UsageError(
            f"unknown label {unknown[0]:.9g}; labels are 0 none, 1 CME, 2 DRT and 3 SRD"
        )
    return labels.astype(np.uint8)


def _moved(before: Arrays, given: Mapping[str, ArrayLike], height: int) -> dict[str, np.ndarray]:
    """One B-scan's boundaries with some replaced, and the others pushed out of their way."""
    names = list(before)
    rows = np.array(list(before.values()), np.float32)
    fixed = np.full_like(rows, np.nan)
    for name, line in given.items():
        if name not in before:
            raise UsageError(f"this result has no line {name}, only {', '.join(names)}")
        line = np.asarray(line)
        if line.shape != rows.shape[1:] or line.dtype.kind not in "uif":
            raise UsageError(f"the line {name} needs a row for each of {rows.shape[1]} columns")
        if np.any((line < -1) | (line > height)):
            raise UsageError(f"the line {name} leaves the picture's {height} rows")
        rows[names.index(name)] = fixed[names.index(name)] = line
    above, below = np.fmax.accumulate(fixed), np.fmin.accumulate(fixed[::-1])[::-1]
    if (crossing := np.argwhere(fixed < above - 0.01)).size:
        which, column = crossing[0]
        raise UsageError(f"the line {names[which]} crosses one above it at column {column}")
    gap = np.isnan(rows)
    rows = np.fmax(np.fmin(rows, below), above)
    rows[gap | gap[0] | gap[-1]] = np.nan
    return dict(zip(names, rows, strict=True))


def _differing(before: State, after: State) -> list[int]:
    parts = before.labels.items() ^ after.labels.items(), before.lines.items() ^ after.lines.items()
    marks = set(before.ungradable) ^ set(after.ungradable)
    return sorted(marks.union(*({bscan for bscan, _ in part} for part in parts)))


def _describe(edit: Edit) -> str:
    done = {
        "edited labels": edit.labels,
        "edited lines": edit.lines,
        "moved the centre": edit.center is not None,
        "changed what is gradable": edit.ungradable or edit.scan_ungradable is not None,
        f"{edit.verdict}ed": edit.verdict,
    }
    return ", ".join(words for words, on in done.items() if on) or "looked"


def _text(text: str, what: str) -> str:
    if len(text) > MAX_TEXT:
        raise UsageError(f"{what} may have {MAX_TEXT:,} characters at most")
    return text.strip().encode(errors="replace").decode()
