"""Carrying people's work from one analysis of a scan to the next. It belongs to the pixels.

What they changed or accepted stays as it was, whatever the model now says. The rest is the model's.
"""

import datetime
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edemap.measurement.schema import Center
from edemap.result import Result, Status
from edemap.scan import Pattern
from edemap.storage.folder import ResultFolder, second_graders
from edemap.storage.history import State, Step, packed_labels, packed_lines

_ALIKE = 0.8
"""The correlation of speckle from which two decodings of one file show the same B-scan."""


@dataclass(frozen=True)
class Match:
    """Where the B-scans of one result are in another."""

    bscans: dict[int, int]
    mirrored: bool = False
    lost: bool = False
    """Some of the first are not in the second."""
    gained: bool = False

    def turned(self, array: np.ndarray) -> np.ndarray:
        return array[..., ::-1] if self.mirrored else array

    def moved(self, bscans: list[int]) -> list[int]:
        return sorted(self.bscans[bscan] for bscan in bscans if bscan in self.bscans)


def carry(source: Path, target: Path, same_file: bool) -> Match | None:
    """Give the new result in `target` each history of `source`, if both are of the same pixels."""
    old, new = ResultFolder.salvage(source), ResultFolder(target)
    match = match_bscans(old.model_result, new.model_result, same_file)
    if match:
        for grader in second_graders(source):
            reading = ResultFolder(source, grader, old.main_record)
            _carry(reading, ResultFolder(target, grader), match)
        if old.history.length:
            _carry(old, new, match)
    return match


def match_bscans(old: Result, new: Result, same_file: bool) -> Match | None:
    """Pair B-scans by their pixels. An option can reverse them, and a stack can change."""
    from scipy.optimize import linear_sum_assignment

    before, after = old.scan.pixels, new.scan.pixels
    if before.shape[1:] != after.shape[1:]:
        return None
    if old.status != Status.OK:  # It kept no pixels.
        alike = same_file and before.shape == after.shape
        return Match({bscan: bscan for bscan in range(len(before))}) if alike else None
    speckle = _speckle(before)
    straight, mirror = (speckle @ _speckle(each).T for each in (after, after[..., ::-1]))
    mirrored = bool(mirror.max(axis=1).sum() > straight.max(axis=1).sum() + 0.1)
    likeness, after = (mirror, after[..., ::-1]) if mirrored else (straight, after)
    # Equal B-scans, such as blank ones, stay in their order.
    places = np.arange(len(after))[:: -1 if old.scan.reversed != new.scan.reversed else 1]
    apart = np.abs(np.arange(len(before))[:, None] - places)
    pairs = zip(*linear_sum_assignment(likeness - 1e-5 * apart, maximize=True), strict=True)
    found, blank = {}, {}
    for first, second in pairs:
        # Margins and writing are not stored, and releases differ in what they take for those.
        both = (before[first] > 0) & (after[second] > 0)
        if not both.any():
            blank[int(first)] = int(second)
        elif np.array_equal(before[first][both], after[second][both]) or (
            same_file and likeness[first, second] > _ALIKE
        ):
            found[int(first)] = int(second)
    if not found:
        return None
    found |= blank if len(before) == len(after) else {}
    return Match(found, mirrored, lost=len(found) < len(before), gained=len(found) < len(after))


def _speckle(pixels: np.ndarray) -> np.ndarray:
    """A unit vector per B-scan of the differences between neighbouring pixels, in some rows."""
    rows = pixels[:, :: max(1, pixels.shape[1] // 32)].astype(np.float32)
    fine = (np.diff(rows) * ((rows[..., 1:] > 0) & (rows[..., :-1] > 0))).reshape(len(rows), -1)
    return fine / np.maximum(np.linalg.norm(fine, axis=1, keepdims=True), 1e-9)


def _carry(old: ResultFolder, new: ResultFolder, match: Match) -> None:
    """Write each step again for the new result, and one more that holds what the old model gave."""
    before, after = old.model_result, new.model_result
    last = old.history.length + 1
    labels = {to: match.turned(before.labels[at]) for at, to in match.bscans.items()}
    lines = {
        to: {name: match.turned(rows[at]) for name, rows in before.boundaries.items()}
        for at, to in match.bscans.items()
    }
    labels = {to: kept for to, kept in labels.items() if not np.array_equal(kept, after.labels[to])}
    lines = {to: kept for to, kept in lines.items() if not _same_lines(kept, after, to)}

    def carried(state: State) -> State:
        # Releases before 0.3 named no grader, and let nobody accept anything but labels.
        accepted = state.verdict == "accept" and bool(state.by)
        changes: dict[str, Any] = {
            "labels": _repointed(state.labels, match),
            "lines": _repointed(state.lines, match),
            "centers": None,
            "ungradable": match.moved(state.ungradable),
            "seen": match.moved(state.seen),
        }
        if accepted or state.labels or state.model or "labels" in state.edited:
            model = state.model or before.model
            changes["labels"] = dict.fromkeys(labels, last) | changes["labels"]
            changes["types"] = state.types or list(before.types)
            changes["model"] = None if model == after.model else model
        if accepted or state.lines:
            changes["lines"] = dict.fromkeys(lines, last) | changes["lines"]
        asked = any(center and center.method != "fovea" for center in new.centers(State()))
        if "center" in state.edited or (accepted and before.scan.spacing and not asked):
            changes["centers"] = _centers(old.centers(state), before, after, match)
        return state.model_copy(update=changes)

    for step in old.history:
        arrays: dict[str, np.ndarray] = {}
        for at, to in match.bscans.items():
            if step.state.labels.get(at) == step.number:
                drawn = old.history.labels(step.number, at, before.labels.shape[1:])
                arrays |= packed_labels(to, match.turned(drawn))
            if step.state.lines.get(at) == step.number:
                traced = old.history.lines(step.number, at)
                arrays |= packed_lines(to, {n: match.turned(rows) for n, rows in traced.items()})
        moved = {"bscans": match.moved(step.bscans), "state": carried(step.state)}
        new.history.hold(step.model_copy(update=moved), arrays)

    arrays = {}
    for bscan, kept in labels.items():
        arrays |= packed_labels(bscan, kept)
    for bscan, traced in lines.items():
        arrays |= packed_lines(bscan, traced)
    state = new.history.state(last - 1)
    if (match.gained or match.lost) and state.verdict == "accept":
        state = state.model_copy(update={"verdict": None})
    now = datetime.datetime.now(datetime.UTC).replace(microsecond=0)
    new.history.hold(Step(number=last, by="", at=now, action="analysed again", state=state), arrays)
    _, record = new.measured(last)
    record.correction = old.record.correction
    new.commit(record)


def _repointed(steps: dict[int, int], match: Match) -> dict[int, int]:
    return {match.bscans[bscan]: step for bscan, step in steps.items() if bscan in match.bscans}


def _same_lines(lines: dict[str, np.ndarray], result: Result, bscan: int) -> bool:
    return lines.keys() == result.boundaries.keys() and all(
        np.array_equal(rows, result.boundaries[name][bscan], equal_nan=True)
        for name, rows in lines.items()
    )


def _centers(
    centers: list[Center | None], before: Result, after: Result, match: Match
) -> list[Center | None] | None:
    raster = after.scan.pattern == Pattern.RASTER
    if not any(centers) or raster != (before.scan.pattern == Pattern.RASTER):
        return None
    count, _, width = after.labels.shape
    old, new = zip(*sorted(match.bscans.items()), strict=True)

    def moved(center: Center) -> Center:
        bscan = float(np.interp(center.bscan, old, new))
        column = width - 1 - center.column if match.mirrored else center.column
        return center.model_copy(update={"bscan": bscan, "column": column})

    if raster:
        return [center and moved(center) for center in centers]
    placed = {to: centers[at] for at, to in match.bscans.items()}
    return [center and moved(center) for center in map(placed.get, range(count))]
