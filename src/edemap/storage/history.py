"""The steps by which people changed a result, a file each. No step is ever taken back.

A step's file holds the B-scans that it changed, and the whole `State` after it, which says for each
B-scan in which step's file its labels and lines lie. So any step opens without replaying others,
and to restore one is to repeat its state.
"""

import datetime
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from edemap.files.drafts import draft_of
from edemap.layers import BOUNDARIES
from edemap.measurement.schema import Center
from edemap.model import ModelInfo
from edemap.readers.guard import reading
from edemap.result import Flag, Result, ReviewState, ReviewStatus, Status
from edemap.retina.quality import center_hidden
from edemap.storage.arrays import load, maps_of_labels
from edemap.storage.packing import Arrays, pack, unpack

Part = Literal["labels", "lines", "center"]
Verdict = Literal["accept", "reject"]


class State(BaseModel, frozen=True):
    """All that people have decided about a scan. What it does not name is the model's."""

    labels: dict[int, int] = {}
    """For a B-scan, the step whose file holds its labels."""
    lines: dict[int, int] = {}
    centers: list[Center | None] | None = None
    """One for a raster, or else one per B-scan."""
    edited: list[Part] = []
    """What a person changed. Other parts may be named too, to keep them as they were accepted."""
    types: list[str] | None = None
    """The types that the labels assess."""
    model: ModelInfo | None = None
    """The model that the labels started from, if another has analysed the scan since."""
    ungradable: list[int] = []
    scan_ungradable: bool = False
    seen: list[int] = []
    verdict: Verdict | None = None
    by: str = ""
    at: datetime.datetime | None = None
    note: str = ""

    @property
    def corrected(self) -> bool:
        return bool(self.edited or self.ungradable or self.scan_ungradable)

    def status(self, step: int) -> ReviewStatus:
        if self.verdict == "reject":
            state = ReviewState.REJECTED
        elif self.corrected:
            state = ReviewState.CORRECTED
        elif self.verdict:
            state = ReviewState.ACCEPTED
        else:
            return ReviewStatus(step=step)
        return ReviewStatus(state, self.by, self.at, self.note, self.verdict is not None, step)


class Step(BaseModel, frozen=True):
    number: int
    """From 1. Step 0 is the model's result."""
    by: str
    at: datetime.datetime | None
    action: str
    note: str = ""
    bscans: list[int] = []
    """Those that it changed."""
    token: str = ""
    """The sender's name for the edit, by which a repeat is known."""
    state: State


class History:
    """The first `length` steps in a folder. result.json says how many count: it is written last."""

    def __init__(self, folder: Path, length: int = 0) -> None:
        self.folder = folder
        self.length = length
        self._files: dict[int, Arrays] = {}
        self._steps: dict[int, Step] = {}

    def __iter__(self) -> Iterator[Step]:
        return map(self.step, range(1, self.length + 1))

    def path(self, number: int) -> Path:
        return self.folder / f"{number}.npz"

    def on_disk(self) -> int:
        """How many steps have a file."""
        return len(list(takewhile(Path.exists, map(self.path, count(1)))))

    def arrays(self, number: int) -> Arrays:
        if number not in self._files:
            with reading(self.path(number)):
                self._files[number] = load(self.path(number))
        return self._files[number]

    def step(self, number: int) -> Step:
        if number not in self._steps:
            arrays = self.arrays(number)
            with reading(self.path(number)):
                self._steps[number] = Step.model_validate_json(arrays["step"].tobytes())
        return self._steps[number]

    def state(self, number: int) -> State:
        return self.step(number).state if number else State()

    def hold(self, step: Step, arrays: Arrays) -> None:
        """Know a step, which neither counts nor has a file yet."""
        self._steps[step.number], self._files[step.number] = step, arrays

    def forget(self, number: int) -> None:
        self._steps.pop(number, None)
        self._files.pop(number, None)

    def write(self, number: int) -> None:
        text = np.frombuffer(self.step(number).model_dump_json().encode(), np.uint8)
        arrays = {**self.arrays(number), "step": text}
        with draft_of(self.path(number), sync=True) as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)

    def labels(self, number: int, bscan: int, shape: tuple[int, ...]) -> np.ndarray:
        with reading(self.path(number)):
            return unpack(f"bscan_{bscan}", self.arrays(number), shape)

    def lines(self, number: int, bscan: int) -> dict[str, np.ndarray]:
        with reading(self.path(number)):
            rows = self.arrays(number)[f"lines_{bscan}"]
            return dict(zip(("ILM", "BM") if len(rows) == 2 else BOUNDARIES, rows, strict=True))

    def drawn(self, model: Result, state: State) -> Result:
        """The model's result with the labels and lines of a state, ungradable B-scans included."""
        labels = model.labels.copy() if state.labels else model.labels
        for bscan, number in state.labels.items():
            labels[bscan] = self.labels(number, bscan, labels.shape[1:])
        lines = {bscan: self.lines(number, bscan) for bscan, number in state.lines.items()}
        # A line counts only if every B-scan has it: they may come from different models.
        each = [lines.get(bscan, model.boundaries) for bscan in range(len(labels))]
        boundaries = {
            name: np.stack(
                [
                    lines[bscan][name] if bscan in lines else model.boundaries[name][bscan]
                    for bscan in range(len(labels))
                ]
            )
            for name in BOUNDARIES
            if all(name in one for one in each)
        }
        return replace(
            model,
            labels=labels,
            boundaries=boundaries,
            model=state.model or model.model,
            # One model's doubts say nothing of another's labels.
            expected_error=None if state.model else model.expected_error,
        )

    def result(self, model: Result, number: int) -> Result:
        """The result as it stood after a step."""
        if not number:
            return model
        state = self.state(number)
        result = self.drawn(model, state)
        labels, ilm = result.labels, result.ilm
        if hidden := list(range(len(labels))) if state.scan_ungradable else state.ungradable:
            labels = labels.copy()
            labels[hidden] = 0
            for rows in result.boundaries.values():
                rows[hidden] = np.nan
        shown = np.isfinite(ilm).any(axis=1)
        maps = model.confidence, model.detections
        if state.labels or state.corrected:
            maps = maps_of_labels(labels, state.types or model.types)
        return replace(
            result,
            labels=labels,
            confidence=maps[0],
            detections=maps[1],
            flags=tuple(
                _flags(result, bscan, traced=bscan in state.lines) if on else (Flag.NO_RETINA,)
                for bscan, on in enumerate(shown)
            ),
            status=Status.OK if shown.any() else Status.UNGRADABLE,
            reason="" if shown.any() else model.reason or "a grader marked it as ungradable",
            corrected=state.corrected,
            review=state.status(number),
        )


def _flags(result: Result, bscan: int, traced: bool) -> tuple[Flag, ...]:
    """The model's flags. Whether the centre was seen follows the lines that are in force."""
    flags = set(result.flags[bscan]) - {Flag.NO_RETINA}
    if traced:
        part = [bscan], result.panel[1]
        hidden = center_hidden(result.ilm[part], None if result.disc is None else result.disc[part])
        flags = flags | {Flag.CENTER_HIDDEN} if hidden[0] else flags - {Flag.CENTER_HIDDEN}
    return tuple(flag for flag in Flag if flag in flags)


def packed_labels(bscan: int, labels: np.ndarray) -> dict[str, np.ndarray]:
    return pack(f"bscan_{bscan}", labels)


def packed_lines(bscan: int, lines: Arrays) -> dict[str, np.ndarray]:
    return {f"lines_{bscan}": np.array(list(lines.values()), np.float32)}


def changed_bscans(before: np.ndarray, after: np.ndarray) -> list[int]:
    return [index for index, old in enumerate(before) if not np.array_equal(old, after[index])]
