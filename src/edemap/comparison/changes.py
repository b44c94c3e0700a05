"""The change in each measurement, or the reason that there is none, and whether it is real."""

from collections.abc import Sequence
from typing import cast

from edemap.comparison import checks
from edemap.comparison.noise import shipped_limits
from edemap.comparison.registration import VesselMatch
from edemap.comparison.schema import Change, ComparedVisit
from edemap.edema import FLUID_TYPES
from edemap.measurement import NAMES
from edemap.measurement.schema import rounded

FOLLOWED = tuple(name for name in NAMES if not name.startswith(("coverage", "expected_error")))
"""The measurements of the eye. The others describe the scan."""

_OTHER_PIXELS = "the visits differ in pixel size, so counts of pixels do not compare"
_OTHER_MODEL = "the visits were analysed with different models"
_OTHER_EYE = "the visits are probably not of one eye"
_OTHER_GRID = "the visits could not be registered, so their grids may lie in different places"


def changes_of(visits: Sequence[ComparedVisit], no_first: str = "") -> dict[str, Change]:
    """By name, for what any visit has. `no_first` says why the true first visit is not there."""
    since_first = [_Pair(visits[0], visit, no_first) for visit in visits]
    since_previous = [_Pair(visits[max(n - 1, 0)], visit) for n, visit in enumerate(visits)]
    changes = {}
    for name in FOLLOWED:
        values = tuple(visit.measurements[name] for visit in visits)
        if set(values) == {None}:
            continue
        first = [pair.gain(name) for pair in since_first]
        previous = [pair.gain(name) for pair in since_previous]
        changes[name] = Change(
            values=values,
            since_first=tuple(gain for gain, _ in first),
            since_previous=tuple(gain for gain, _ in previous),
            reasons=tuple(
                visit.measurements.reasons.get(name) or one or other
                for visit, (_, one), (_, other) in zip(visits, first, previous, strict=True)
            ),
            noise=tuple(
                None if gain is None else pair.noise(name)
                for pair, (gain, _) in zip(since_first, first, strict=True)
            ),
        )
    return changes


class _Pair:
    def __init__(self, earlier: ComparedVisit, later: ComparedVisit, refusal: str = "") -> None:
        self.earlier, self.later = earlier, later
        self.scans = earlier.record.scan, later.record.scan
        self.same_pixels = checks.same_pixels(*self.scans)
        self.same_device = checks.same_device(*self.scans)
        self.apart = bool(earlier.placement and later.placement) and not later.shares_grid(earlier)
        self.refusal = refusal
        if earlier.record.model.sha256 != later.record.model.sha256:
            self.refusal = _OTHER_MODEL
        if self.apart and VesselMatch.DIFFERENT_EYE in (earlier.match, later.match):
            self.refusal = _OTHER_EYE

    def gain(self, name: str) -> tuple[float | None, str]:
        """The change, or else why there is none though the later visit has a number."""
        before, after = self.earlier.measurements[name], self.later.measurements[name]
        if after is None or isinstance(after, bool | str):
            return None, ""
        if self.refusal or self.earlier is self.later:
            return None, self.refusal
        if before is None or isinstance(before, str):
            return None, f"visit {self.earlier.label} has no value"
        if name.endswith("_px") and not self.same_pixels:
            return None, _OTHER_PIXELS
        if self.apart and name in self.later.on_grid:
            return None, _OTHER_GRID
        return cast("float", rounded(after - before)), ""

    def noise(self, name: str) -> float | None:
        """The limits hold for registered rasters of one device. The sparser protocol decides."""
        placement = self.later.placement
        registered = placement and placement.match == VesselMatch.REGISTERED and not self.apart
        if not (placement and registered and self.same_device and self.earlier.placement):
            return None
        amount = sum(float(visit.measurements[name] or 0) for visit in (self.earlier, self.later))
        between = max(scan.between_um or 0 for scan in self.scans)
        limit = shipped_limits().limit(name, amount / 2, between)
        if limit is None:
            return None
        return float(rounded(limit + out_of_view(name, placement.unshared_nl)))


def out_of_view(name: str, unshared_nl: dict[str, float]) -> float:
    """How much a total may have changed only because the two scans cover different ground."""
    if not name.endswith("_nl"):
        return 0.0
    words = name.replace("cyst", "cme").upper().split("_")
    kinds = FLUID_TYPES if "FLUID" in words else words
    return abs(sum(unshared_nl.get(kind, 0) for kind in kinds))
