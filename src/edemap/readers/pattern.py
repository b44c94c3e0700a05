"""The pattern and order of B-scans, from the lines that they trace on the fundus."""

import math
from dataclasses import dataclass, replace

import numpy as np

from edemap.scan import Pattern, Scan

_PARALLEL = math.sin(math.radians(2))
_ALIGNED = 0.05
"""How far, as a share of their length, B-scans may be shifted and still share a centre."""


@dataclass(frozen=True, eq=False)
class Layout:
    """How stored B-scans become a scan's. Only a raster is ever reordered or mirrored."""

    pattern: Pattern
    order: np.ndarray
    """The stored index of each B-scan."""
    mirrored: np.ndarray
    """For each B-scan, whether it is stored right to left."""
    oriented: bool | None = None
    offsets: np.ndarray | None = None
    """A raster's distances from its first B-scan, in the unit of the lines."""
    angle: float = 0.0
    """As `Scan.angle`."""

    @property
    def step(self) -> float | None:
        """The mean distance between B-scans."""
        return None if self.offsets is None else float(np.diff(self.offsets).mean())

    @property
    def reversed(self) -> bool:
        return bool(self.order[0] > self.order[-1])

    def arrange(self, bscans: np.ndarray) -> np.ndarray:
        """Reorder stored B-scans in place, a band at a time, which spares a second volume."""
        for band in np.array_split(bscans, 16, axis=1):
            band[:] = band[self.order]
        for index in np.flatnonzero(self.mirrored):
            bscans[index] = bscans[index, ..., ::-1]
        return bscans

    def restore(self, arranged: np.ndarray) -> np.ndarray:
        """A copy in the stored order."""
        inverse = np.argsort(self.order)
        undo = replace(self, order=inverse, mirrored=self.mirrored[inverse])
        return undo.arrange(arranged.copy())

    def apply(self, stored: Scan) -> Scan:
        """Arrange a scan, whose `spacing.between` is taken as the mean distance."""
        spacing, lines, positions = stored.spacing, stored.device_lines, None
        if spacing and self.pattern != Pattern.RASTER:
            spacing = replace(spacing, between=None)
        if spacing and spacing.between and self.offsets is not None and self.step:
            positions = self.offsets * (spacing.between / self.step)
        if infrared := stored.infrared:
            ends = infrared.lines[self.order]
            ends[self.mirrored] = np.roll(ends[self.mirrored], 2, axis=1)
            infrared = replace(infrared, lines=ends)
        return replace(
            stored,
            infrared=infrared,
            pixels=self.arrange(stored.pixels),
            spacing=spacing,
            pattern=self.pattern,
            positions=positions,
            oriented=self.oriented,
            angle=self.angle if self.oriented else 0.0,
            reversed=self.reversed,
            device_lines=lines and (self.arrange(lines[0]), self.arrange(lines[1])),
        )


def as_stored(count: int, pattern: Pattern = Pattern.RASTER) -> Layout:
    """The layout of B-scans whose lines are not recorded."""
    return Layout(pattern, np.arange(count), np.zeros(count, bool))


def lay_out(lines: np.ndarray) -> Layout | None:
    """The layout of B-scans along `lines`, or None if those are blank.

    Each line is (start x, start y, end x, end y) in any one unit, with x to the right and y
    downwards as on a fundus photograph.
    """
    starts, ends = lines[:, :2], lines[:, 2:]
    lengths = np.linalg.norm(ends - starts, axis=1)
    if not (np.isfinite(lines).all() and lengths.all()):
        return None
    directions, middles = (ends - starts) / lengths[:, None], (starts + ends) / 2
    along = directions[0] * np.sign(directions[0, np.argmax(np.abs(directions[0]))])
    across = np.array([-along[1], along[0]])
    slack = _ALIGNED * lengths.mean()
    if np.abs(directions @ across).max() > _PARALLEL:
        crossing = np.ptp(middles, axis=0).max() <= slack
        return as_stored(len(lines), Pattern.RADIAL if crossing else Pattern.LINE)
    order = np.argsort(middles @ across, kind="stable")
    offsets = (middles[order] - middles[order[0]]) @ across
    if len(lines) == 1 or np.diff(offsets).min() <= 0 or np.ptp(middles @ along) > slack:
        return as_stored(len(lines), Pattern.LINE)
    mirrored = directions[order] @ along < 0
    angle = round(math.degrees(math.atan2(along[1], along[0])), 2) + 0.0
    return Layout(Pattern.RASTER, order, mirrored, True, offsets, angle)
