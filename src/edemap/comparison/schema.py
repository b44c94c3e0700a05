"""What a comparison of visits holds."""

import datetime
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from edemap.comparison.registration import Placement, VesselMatch
from edemap.measurement import Measurements
from edemap.measurement.schema import Value
from edemap.model import ModelInfo
from edemap.scan import Eye
from edemap.storage.record import Record

MAP_UM_PER_PIXEL = 25.0
MAP_PIXELS = 257
"""The side of a visit's maps: 6.4 mm, with the grid's centre on the middle pixel."""
CUTS_UM = range(-1500, 1501, 250)
"""How far below the grid's centre each level cut through a visit lies."""


@dataclass(frozen=True)
class Appointment:
    """A result folder, and what a study list says of it."""

    folder: Path
    label: str | None = None
    date: datetime.date | None = None


@dataclass(frozen=True, eq=False)
class ComparedVisit:
    folder: Path
    label: str
    """Its name in the study list, or else its number, from 1."""
    date: datetime.date | None
    record: Record = field(repr=False)
    """With its measurements taken on the grid that it shares with the other visits."""
    placement: Placement | None = field(repr=False)
    """None unless it is a raster of known size."""
    maps: dict[str, np.ndarray] = field(repr=False)
    """µm of "thickness", "CME", "DRT" and "SRD", seen from the front around the grid's centre.

    float32, MAP_PIXELS square, NaN where nothing was seen. A map that cannot be made has no key.
    """
    cuts: list[tuple[np.ndarray, np.ndarray]] = field(repr=False)
    """Pixels and labels: at each of CUTS_UM if it has maps, or else of its key B-scan."""
    on_grid: frozenset[str] = field(repr=False)
    """The measurements that depend on the grid. Only filled in where some visit has another."""
    checksum: int = field(repr=False)
    """Of its pixels."""

    @property
    def source(self) -> str:
        return self._with_series(self.record.scan.source)

    @property
    def shown_source(self) -> str:
        """Without the folders above it, which may bear a patient's name."""
        return self._with_series(self.record.scan.shown_source)

    @property
    def title(self) -> str:
        return visit_title(self.label)

    @property
    def measurements(self) -> Measurements:
        return self.record.measurements

    @property
    def match(self) -> VesselMatch | None:
        """How it stands to the first raster. None for that one, and for what is no raster."""
        return self.placement.match if self.placement else None

    def shares_grid(self, other: ComparedVisit) -> bool:
        return bool(
            self.placement and other.placement and self.placement.grid == other.placement.grid
        )

    def _with_series(self, source: str | None) -> str:
        source, series = source or self.folder.name, self.record.scan.series
        return f"{source} ({series})" if series else source


def visit_title(label: str) -> str:
    return f"Visit {label}" if label.isdecimal() else label


def folded(text: str) -> str:
    """ "Week 4" and "week4" are one visit, "Sham" and "sham" one arm, "P1" and "p1" one patient."""
    return "".join(text.casefold().split())


@dataclass(frozen=True)
class Change:
    """One measurement over the visits. Each tuple has an entry per visit."""

    values: tuple[Value | None, ...]
    since_first: tuple[float | None, ...]
    """None at the first visit, where either value is empty, and for yes-or-no measurements."""
    since_previous: tuple[float | None, ...]
    reasons: tuple[str, ...]
    """Why the value or a change is empty, or ""."""
    noise: tuple[float | None, ...]
    """How large a change since the first visit may be by chance. None where that is not known."""

    @property
    def beyond_noise(self) -> tuple[bool | None, ...]:
        return tuple(
            None if gain is None or limit is None else abs(gain) > limit
            for gain, limit in zip(self.since_first, self.noise, strict=True)
        )


@dataclass(frozen=True, eq=False)
class Comparison:
    visits: tuple[ComparedVisit, ...]
    """By date if every visit has one; otherwise in the order given."""
    eye: Eye | None
    """None unless every visit records it."""
    model: ModelInfo
    changes: dict[str, Change] = field(repr=False)
    """By name, as in summary.csv. A measurement that no visit has is left out."""
    warnings: tuple[str, ...]
    """What makes these visits less than fully comparable, a sentence each."""

    def change_map(self, name: str, visit: int = -1, since: int = 0) -> np.ndarray | None:
        """µm gained between two visits, or None unless both have that map in the same place."""
        later, earlier = self.visits[visit], self.visits[since]
        if not (name in later.maps and name in earlier.maps and later.shares_grid(earlier)):
            return None
        return later.maps[name] - earlier.maps[name]
