"""What a comparison of visits holds."""

import datetime
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from edemap.measurement import Measurements
from edemap.measurement.schema import Value
from edemap.model import ModelInfo
from edemap.scan import Eye
from edemap.storage.record import Record

MAP_UM_PER_PIXEL = 25.0
MAP_PIXELS = 257
"""The side of a visit's maps: 6.4 mm, with the grid's centre on the middle pixel."""


@dataclass(frozen=True, eq=False)
class Visit:
    folder: Path
    record: Record = field(repr=False)
    maps: dict[str, np.ndarray] = field(repr=False)
    """µm of "thickness", "CME", "DRT" and "SRD", seen from the front around the grid's centre.

    float32, MAP_PIXELS square, NaN where nothing was seen. A map that cannot be made has no key.
    """

    @property
    def source(self) -> str:
        scan = self.record.scan
        source = scan.source or self.folder.name
        return f"{source} ({scan.series})" if scan.series else source

    @property
    def date(self) -> datetime.date | None:
        return self.record.scan.date

    @property
    def measurements(self) -> Measurements:
        return self.record.measurements


@dataclass(frozen=True)
class Change:
    """One measurement over the visits. Each tuple has an entry per visit."""

    values: tuple[Value | None, ...]
    since_first: tuple[float | None, ...]
    """None at the first visit, where either value is empty, and for yes-or-no measurements."""
    since_previous: tuple[float | None, ...]
    reasons: tuple[str, ...]
    """Why the value or a change is empty, or ""."""


@dataclass(frozen=True, eq=False)
class Comparison:
    visits: tuple[Visit, ...]
    """By date if every visit has one; otherwise in the order given."""
    eye: Eye | None
    """None unless every visit records it."""
    model: ModelInfo
    changes: dict[str, Change] = field(repr=False)
    """By name, as in summary.csv. A measurement that no visit has is left out."""
    warnings: tuple[str, ...]
    """What makes these visits less than fully comparable, a sentence each."""

    def change_map(self, name: str, visit: int = -1, since: int = 0) -> np.ndarray | None:
        """µm gained between two visits, or None unless both have that map."""
        later, earlier = self.visits[visit].maps, self.visits[since].maps
        return later[name] - earlier[name] if name in later and name in earlier else None
