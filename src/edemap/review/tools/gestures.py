"""The gestures that the page sends. Each checks itself, and turns into an `Edit` of a result.

Points are (column, row) in the panel, which is what the page shows.
"""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from edemap.edema import FLUID_TYPES, LABELS
from edemap.errors import UsageError
from edemap.plot.view import row_height
from edemap.prepare.likeness import is_inverted
from edemap.result import Result
from edemap.review.editing import MAX_TEXT, Edit
from edemap.review.tools import pockets, regions, tracing
from edemap.review.tools.regions import Point

MAX_POINTS = 5000
_OUTSIDE = "that is outside the retina; if a line is wrong, move it first"
_NAMES = {value: name for name, value in LABELS.items()}

type Kind = Literal["CME", "DRT", "SRD"]
type Points = Annotated[list[Point], Field(max_length=MAX_POINTS)]
type Neighbours = Annotated[int, Field(ge=0, le=1000)]


class Message(BaseModel):
    """What a page sends, which is taken only if it is exactly as expected."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class _OnBScan(Message):
    bscan: int = Field(ge=0)

    def _check(self, result: Result, points: list[Point]) -> None:
        if self.bscan >= len(result.labels):
            raise UsageError(f"there is no B-scan {self.bscan + 1}")
        rows, columns = _panel(result.labels, result, self.bscan).shape
        if not all(0 <= x <= columns - 1 and 0 <= y <= rows - 1 for x, y in points):
            raise UsageError("that is outside the B-scan")
        if np.isnan(result.ilm[self.bscan]).all():
            raise UsageError("this B-scan is ungradable")

    def _outwards(self, result: Result, neighbours: int) -> Iterator[range]:
        """The B-scans on either side, nearest first."""
        yield range(self.bscan - 1, max(self.bscan - neighbours, 0) - 1, -1)
        yield range(self.bscan + 1, min(self.bscan + neighbours + 1, len(result.labels)))


class Relabel(_OnBScan):
    """Give a region another type or, with none, remove it. That leaves no hole in DRT."""

    tool: Literal["relabel"]
    at: Point
    kind: Kind | None
    neighbours: Neighbours = 0

    def edit(self, result: Result) -> Edit:
        self._check(result, [self.at])
        labels = _panel(result.labels, result, self.bscan)
        clicked = regions.region_at(labels, self.at)
        if clicked is None:
            raise UsageError("there is no region there")
        old, new = int(labels[clicked][0]), LABELS[self.kind] if self.kind else 0
        if old == new:
            raise UsageError(f"that region is {self.kind} already")

        def relabelled(index: int, region: np.ndarray) -> np.ndarray:
            swollen = regions.lies_in(_panel(result.labels, result, index), region, LABELS["DRT"])
            return _painted(result, index, region, new or LABELS["DRT"] * swollen)

        changed = {self.bscan: relabelled(self.bscan, clicked)}
        for side in self._outwards(result, self.neighbours):
            region = clicked
            for index in side:
                region = regions.continuation(_panel(result.labels, result, index), region, old)
                if not region.any():
                    break
                changed[index] = relabelled(index, region)
        action = f"changed {_NAMES[old]} to {self.kind}" if new else f"removed {_NAMES[old]}"
        return Edit(labels=changed, unseen=changed.keys() - {self.bscan}, action=action)


class Fill(_OnBScan):
    """Fill the dark pocket round a point. `wall` is its far end, if that was shown."""

    tool: Literal["fill"]
    at: Point
    wall: Point | None = None
    kind: Kind

    def edit(self, result: Result) -> Edit:
        self._check(result, [self.at, self.wall or self.at])
        labels, value = _panel(result.labels, result, self.bscan), LABELS[self.kind]
        retina = _retina(result, self.bscan)
        if not retina[round(self.at[1]), round(self.at[0])]:
            raise UsageError(_OUTSIDE)
        free = retina & np.isin(labels, [0, LABELS["DRT"], value])
        picture = _picture(result, self.bscan)
        pocket = pockets.pocket_at(picture, free, self.at, self.kind, self.wall)
        if pocket is None or np.all(labels[pocket] == value):
            raise UsageError("no unfilled pocket was found there; drag to its far end with Pocket")
        filled = _painted(result, self.bscan, pocket, value)
        return Edit(labels={self.bscan: filled}, action=f"filled a pocket with {self.kind}")


class Brush(_OnBScan):
    """Paint inside the retina or, with no type, erase. DRT lies round fluid, so it spares that."""

    tool: Literal["brush"]
    points: Points = Field(min_length=1)
    radius: float = Field(gt=0, le=50)
    kind: Kind | None

    def edit(self, result: Result) -> Edit:
        self._check(result, self.points)
        labels = _panel(result.labels, result, self.bscan)
        tall = row_height(result.scan.spacing)
        covered = regions.stroke(labels.shape, self.points, self.radius, tall)
        if self.kind:
            covered = covered & _retina(result, self.bscan)
            if not covered.any():
                raise UsageError(_OUTSIDE)
        if self.kind == "DRT":
            covered &= ~np.isin(labels, [LABELS[kind] for kind in FLUID_TYPES])
        value = LABELS[self.kind] if self.kind else 0
        if np.all(labels[covered] == value):
            raise UsageError("that stroke changed nothing")
        action = f"painted {self.kind}" if self.kind else "erased"
        return Edit(
            labels={self.bscan: _painted(result, self.bscan, covered, value)}, action=action
        )


class Redraw(_OnBScan):
    """Take a line through `points`. `pins` are the grader's earlier points on it, which stay."""

    tool: Literal["line"]
    name: str = Field(max_length=20)
    points: Points = Field(min_length=1)
    pins: Points = []
    neighbours: Neighbours = 0

    def edit(self, result: Result) -> Edit:
        self._check(result, self.points + self.pins)
        if self.name not in result.boundaries:
            raise UsageError(f"this result has only the lines {', '.join(result.boundaries)}")
        lines = _lines(result, self.bscan)
        before = tracing.without_gaps(lines[self.name])
        columns = np.arange(len(before))
        x, y = np.array(sorted({round(x): y for x, y in self.points}.items())).T
        points, pins = np.interp(columns, x, y, np.nan, np.nan), np.full(len(before), np.nan)
        pins[[round(x) for x, _ in self.pins]] = 0
        after = tracing.refit(self._edges(result, self.bscan), before, points, pins)
        moved = {self.bscan: self._given(lines, after, bridged=np.isfinite(points))}
        for side in self._outwards(result, self.neighbours):
            was, now = before, after
            for index in side:
                lines = _lines(result, index)
                if np.isnan(lines[self.name]).all():
                    break
                old = tracing.without_gaps(lines[self.name])
                if (new := tracing.carry(self._edges(result, index), old, was, now)) is None:
                    break
                moved[index], was, now = self._given(lines, new, np.zeros(len(old), bool)), old, new
        return Edit(
            lines={index: _in_scan(result, index, given) for index, given in moved.items()},
            labels=_left_outside(result, moved),
            unseen=moved.keys() - {self.bscan},
            action=f"moved {self.name}",
        )

    def _edges(self, result: Result, index: int) -> np.ndarray:
        return tracing.edges(_picture(result, index), self.name, _lines(result, index))

    def _given(
        self, lines: dict[str, np.ndarray], new: np.ndarray, bridged: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The lines to store. A gap that the grader drew across is retina, and gets every line."""
        gap = np.isnan(lines[self.name])
        given = {self.name: np.where(gap & ~bridged, np.nan, new)}
        if (gap & bridged).any():
            aside = np.minimum
            for name, line in lines.items():
                if name == self.name:
                    aside = np.maximum  # type: ignore[assignment]
                elif np.isfinite(line).any():
                    whole = np.where(gap & bridged, tracing.without_gaps(line), line)
                    given[name] = aside(whole, new)
        return given


class Fovea(_OnBScan):
    tool: Literal["fovea"]
    column: float

    def edit(self, result: Result) -> Edit:
        self._check(result, [(self.column, 0)])
        return Edit(
            center=(self.bscan, self.column + result.panel[1].start), action="set the fovea"
        )


class Ungradable(Message):
    """Mark a B-scan or, with none, the whole scan; or take the mark back."""

    tool: Literal["ungradable"]
    bscan: int | None
    marked: bool

    def edit(self, result: Result) -> Edit:
        action = f"marked {'the scan ' * (self.bscan is None)}{'un' * self.marked}gradable"
        if self.bscan is None:
            return Edit(scan_ungradable=self.marked, action=action)
        return Edit(ungradable={self.bscan: self.marked}, action=action)


class Decide(Message):
    tool: Literal["accept", "reject"]
    note: str = Field("", max_length=MAX_TEXT)

    def edit(self, result: Result) -> Edit:
        if self.tool == "reject" and not self.note.strip():
            raise UsageError("a rejection needs a note that says why")
        return Edit(verdict=self.tool, note=self.note)


class Undo(Message):
    tool: Literal["undo", "redo"]


class Restore(Message):
    tool: Literal["restore"]
    step: int


type Gesture = Annotated[
    Relabel | Fill | Brush | Redraw | Fovea | Ungradable | Decide | Undo | Restore,
    Field(discriminator="tool"),
]


def _panel(maps: np.ndarray, result: Result, index: int) -> np.ndarray:
    return maps[index][result.panel]


def _picture(result: Result, index: int) -> np.ndarray:
    """A B-scan in which fluid is dark, however it was saved."""
    pixels = _panel(result.scan.pixels, result, index)
    return 255 - pixels if is_inverted(pixels) else pixels


def _lines(result: Result, index: int) -> dict[str, np.ndarray]:
    rows, columns = result.panel
    return {name: line[index, columns] - rows.start for name, line in result.boundaries.items()}


def _in_scan(result: Result, index: int, lines: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    whole = {name: result.boundaries[name][index].copy() for name in lines}
    for name, line in lines.items():
        whole[name][result.panel[1]] = line + result.panel[0].start
    return whole


def _retina(result: Result, index: int, moved: dict[str, np.ndarray] | None = None) -> np.ndarray:
    lines = _lines(result, index) | (moved or {})
    rows = np.arange(len(_panel(result.labels, result, index)))[:, None]
    return (rows >= lines["ILM"]) & (rows <= lines["BM"])


def _painted(result: Result, index: int, where: np.ndarray, value: int) -> np.ndarray:
    labels = result.labels[index].copy()
    labels[result.panel][where] = value
    return labels


def _left_outside(result: Result, moved: dict[int, dict[str, np.ndarray]]) -> dict[int, np.ndarray]:
    """The labels of those B-scans where the new lines leave some outside the retina, less those."""
    labels = {}
    for index, lines in moved.items():
        lost = _retina(result, index) & ~_retina(result, index, lines)
        if _panel(result.labels, result, index)[lost].any():
            labels[index] = _painted(result, index, lost, 0)
    return labels
