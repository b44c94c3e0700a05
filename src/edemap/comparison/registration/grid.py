"""One fovea for all visits that can be registered, and where it lies in each."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from edemap.comparison.registration.frames import RasterFrame, angle_of, moved, remap, rigid
from edemap.comparison.registration.landmarks import Landmarks, find_landmarks
from edemap.comparison.registration.matching import Registration, VesselMatch, register
from edemap.measurement import height_maps
from edemap.measurement.fovea import MAX_UNCERTAINTY_UM, FoveaEvidence, fovea_evidence, place_fovea
from edemap.measurement.schema import Center
from edemap.result import Result

_OTHER_TRIES = 2
"""A visit that does not match the first is also tried against this many before it, and after."""
_SAME_CENTER_UM = 150
_NL_PER_UM3 = 1e-6


@dataclass(frozen=True, eq=False)
class Sighting:
    """The little of a raster that placing the grid needs, so that no visit stays in memory."""

    landmarks: Landmarks
    evidence: FoveaEvidence | None
    center: Center | None
    """Its own."""
    volumes: dict[str, np.ndarray]
    """nl of each type in each A-scan."""

    @classmethod
    def of(cls, result: Result, center: Center | None) -> Self | None:
        """None unless it is a raster of known size."""
        if result.scan.positions is None or not result.scan.pixel_um:
            return None
        landmarks = find_landmarks(result)
        cells = landmarks.frame.widths[:, None] * landmarks.frame.lateral * _NL_PER_UM3
        volumes = {kind: np.nan_to_num(um) * cells for kind, um in height_maps(result).items()}
        return cls(landmarks, fovea_evidence(result), center, volumes)

    @property
    def frame(self) -> RasterFrame:
        return self.landmarks.frame


@dataclass(frozen=True, eq=False)
class Placement:
    """Where the grid lies in one visit, and how that visit stands to the first."""

    grid: int
    """Visits with the same number are measured in the same place."""
    center: Center | None
    to_scan: np.ndarray = field(repr=False)
    """From µm right of and below the grid's centre to the scan's frame. With no centre, from the
    middle of the first scan that shares its place."""
    match: VesselMatch | None = None
    """With the first raster, which itself has None."""
    score: float | None = None
    reason: str = ""
    """Why it is not registered."""
    shift_um: float | None = None
    rotation_deg: float | None = None
    unshared_nl: dict[str, float] = field(default_factory=dict)
    """Of each type: how much of its change since the first visit lies where only one looked."""
    overruled: bool = False
    """Whether the user gave it a centre that disagrees with the one they gave an earlier visit."""


def place(sightings: Sequence[Sighting | None]) -> list[Placement | None]:
    """The placement of each visit, in order. What is no raster has none."""
    rasters = {index: each for index, each in enumerate(sightings) if each}
    groups, verdicts = _registered(rasters)
    placements: dict[int, Placement] = {}
    for head, transforms in groups.items():
        members = [(rasters[index], transform) for index, transform in transforms.items()]
        first, center = rasters[head], _shared_center(members)
        origin = first.frame.point(center.bscan, center.column) if center else (0, 0)
        to_first = rigid(-first.frame.angle, origin)
        for index, transform in transforms.items():
            own, to_scan = rasters[index], transform @ to_first
            placement = Placement(head, center, to_scan)
            if index != head:
                placement = Placement(
                    head,
                    center and _carried(center, own.frame, first.frame, to_scan),
                    to_scan,
                    unshared_nl=_unshared(first, own, transform),
                    overruled=_is_given(own) and _from_center(own, to_scan) > _SAME_CENTER_UM,
                )
            if verdict := verdicts.get(index):
                placement = _judged(placement, verdict, own.frame, first.frame)
            placements[index] = placement
    # With no vessels to go by, two centres that the user gave are taken at their word.
    start = next(iter(rasters), 0)
    for index, each in placements.items():
        both = _is_given(rasters[start]) and _is_given(rasters[index])
        if both and each.match == VesselMatch.FAILED and not verdicts[index].flipped:
            placements[index] = replace(each, grid=start)
    return [placements.get(index) for index in range(len(sightings))]


def _registered(
    rasters: dict[int, Sighting],
) -> tuple[dict[int, dict[int, np.ndarray]], dict[int, Registration]]:
    """Groups of visits that match, as transforms from each group's first; and how each later visit
    stands to the very first."""
    groups: dict[int, dict[int, np.ndarray]] = {}
    verdicts: dict[int, Registration] = {}
    order = list(rasters)
    for position, index in enumerate(order):
        for earlier in [*order[:position][:1], *order[1:position][::-1][:_OTHER_TRIES]]:
            found = register(rasters[earlier].landmarks, rasters[index].landmarks)
            verdicts.setdefault(index, found)
            if found.match == VesselMatch.REGISTERED:
                head, group = next(item for item in groups.items() if earlier in item[1])
                group[index] = found.transform @ group[earlier]
                verdicts[index] = verdicts.get(head) or replace(found, transform=group[index])
                break
        else:
            groups[index] = {index: np.eye(3)}
    # One that stands alone may yet match a visit that came after it.
    for index in [head for head, group in groups.items() if len(group) == 1 and head != order[0]]:
        main = groups[order[0]]
        for later in [each for each in main if each > index][:_OTHER_TRIES]:
            found = register(rasters[later].landmarks, rasters[index].landmarks)
            if found.match == VesselMatch.REGISTERED:
                main[index] = found.transform @ main[later]
                verdicts[index] = replace(found, transform=main[index])
                groups[order[0]] = dict(sorted(main.items()))
                del groups[index]
                break
    return groups, verdicts


def _shared_center(members: Sequence[tuple[Sighting, np.ndarray]]) -> Center | None:
    """In the first member's scan: the user's earliest choice, or else the joint fovea."""
    first = members[0][0]
    if len(members) == 1:
        return first.center
    centers = [
        (
            own.center,
            moved(np.linalg.inv(to), *own.frame.point(own.center.bscan, own.center.column)),
        )
        for own, to in members
        if own.center
    ]

    def in_first(center: Center, at: ArrayLike) -> Center | None:
        return _carried(center, first.frame, first.frame, rigid(-first.frame.angle, at))

    for method in ("given", "scan"):
        for center, at in centers:
            if center.method == method:
                return in_first(center, at)
    if joint := _joint_fovea(members):
        return joint
    # Visits that show no fovea blur the joint evidence, and must not cost the others theirs.
    if not centers or np.hypot(*np.ptp([at for _, at in centers], axis=0)) > MAX_UNCERTAINTY_UM:
        return None
    return in_first(*min(centers, key=lambda each: each[0].uncertainty_um or np.inf))


def _joint_fovea(members: Sequence[tuple[Sighting, np.ndarray]]) -> Center | None:
    first = members[0][0]
    if first.evidence is None:
        return None
    x = first.frame.x[0] + first.evidence.columns * first.frame.lateral
    y = np.interp(first.evidence.bscans, np.arange(len(first.frame.y)), first.frame.y)
    odds = np.array([_odds_at(own, *moved(to, x[None], y[:, None])) for own, to in members])
    # Visits of one eye repeat each other's mistakes, so they count for less than their number.
    speaking = np.isfinite(odds).sum(axis=0)
    joint = np.nansum(odds, axis=0) / np.sqrt(np.where(speaking, speaking, np.nan))
    return place_fovea(replace(first.evidence, log_odds=joint))


def _odds_at(own: Sighting, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    if own.evidence is None:
        return np.full(x.shape, np.nan)
    axes = own.evidence.bscans, own.evidence.columns
    rows, columns = (
        np.interp(index, axis, np.arange(len(axis)))
        for index, axis in zip(own.frame.indices(x, y), axes, strict=True)
    )
    odds = remap(own.evidence.log_odds.astype(np.float32), columns, rows)
    return np.where(own.frame.covers(x, y), odds, np.nan)


def _carried(
    center: Center, frame: RasterFrame, first: RasterFrame, to_scan: np.ndarray
) -> Center | None:
    """The grid as it lies in another scan, or None if its centre is outside that."""
    x, y = to_scan[:2, 2]
    if not (frame.y[0] <= y <= frame.y[-1] and frame.x[0] <= x <= frame.x[-1]):
        return None
    bscan, column = (round(float(index), 2) for index in frame.indices(x, y))
    update: dict[str, object] = {"bscan": bscan, "column": column}
    if frame is not first:
        update |= {"method": "registered", "angle": _turn(frame, first, to_scan) or 0.0}
    return center.model_copy(update=update)


def _turn(frame: RasterFrame, first: RasterFrame, to_scan: np.ndarray) -> float | None:
    """Degrees by which the eye has turned on the fundus, if both scans know their directions."""
    if not (frame.oriented and first.oriented):
        return None
    return round(angle_of(rigid(frame.angle) @ to_scan), 2) + 0.0


def _judged(
    placement: Placement, verdict: Registration, frame: RasterFrame, first: RasterFrame
) -> Placement:
    placement = replace(
        placement, match=verdict.match, score=round(verdict.score, 2), reason=verdict.reason
    )
    if verdict.match != VesselMatch.REGISTERED:
        return placement
    shift = round(float(np.hypot(*verdict.transform[:2, 2])))
    return replace(placement, shift_um=shift, rotation_deg=_turn(frame, first, placement.to_scan))


def _unshared(first: Sighting, later: Sighting, transform: np.ndarray) -> dict[str, float]:
    def outside(own: Sighting, other: Sighting, transform: np.ndarray, kind: str) -> float:
        shared = other.frame.covers(*moved(transform, own.frame.x[None], own.frame.y[:, None]))
        return float(own.volumes[kind][~shared].sum())

    back = np.linalg.inv(transform)
    return {
        kind: outside(later, first, back, kind) - outside(first, later, transform, kind)
        for kind in first.volumes.keys() & later.volumes.keys()
    }


def _is_given(own: Sighting) -> bool:
    return own.center is not None and own.center.method == "given"


def _from_center(own: Sighting, to_scan: np.ndarray) -> float:
    assert own.center
    return float(np.hypot(*(own.frame.point(own.center.bscan, own.center.column) - to_scan[:2, 2])))
