"""The ETDRS grid, laid exactly over the cells of a raster scan.

Each A-scan stands for a cell: one column wide, and reaching halfway to the neighbouring B-scans.
x runs to the right and y towards inferior, as on a fundus photograph, in µm from the grid's centre.
"""

import math
from dataclasses import dataclass

import numpy as np

from edemap.scan import Eye

CIRCLES = {"1mm": 500.0, "3mm": 1500.0, "6mm": 3000.0}
"""The radius of each circle in µm. The 1 mm circle is the ninth sector: the central subfield."""
RINGS = {"inner": ("1mm", "3mm"), "outer": ("3mm", "6mm")}
SIDES = ("superior", "inferior", "nasal", "temporal")
SECTORS = tuple(f"{ring}_{side}" for ring in RINGS for side in SIDES)
ZONES = (*CIRCLES, *SECTORS)

MIN_COVERAGE = 0.9
_BRIDGED_GAP_UM = 500.0, 1000.0


@dataclass(frozen=True, eq=False)
class Zone:
    cells: np.ndarray
    """µm² of each (B-scan, column) cell that lies in the zone."""
    area: float
    """µm² of the whole zone, scanned or not."""


def strips(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the strip of retina that each B-scan stands for starts and ends, in µm.

    Gaps are bridged up to twice the usual step: always to 500 µm, and never beyond 1 mm.
    """
    steps = np.diff(positions)
    reach = np.minimum(steps, np.clip(2 * np.median(steps), *_BRIDGED_GAP_UM)) / 2
    return positions - np.r_[reach[0], reach], positions + np.r_[reach, reach[-1]]


def lay_grid(
    positions: np.ndarray,
    x: np.ndarray,
    y_center: float,
    lateral: float,
    eye: Eye | None,
    angle: float = 0,
) -> dict[str, Zone]:
    """The zones over B-scans at `positions` and columns at `x`, turned by `angle` from x to y.

    With no eye there are no nasal and temporal sectors.
    """
    across = np.append(x - lateral / 2, x[-1] + lateral / 2)
    down = np.array(strips(positions))[..., None] - y_center

    def cells(corners: np.ndarray) -> np.ndarray:
        # Rounding clears what is left over in the cells outside.
        return np.diff(corners[1] - corners[0]).round(3) + 0.0

    quarters = round(angle / 90)
    tilt = math.radians(angle - 90 * quarters)
    # The optic disc, and so the nasal side, is on the right in a right eye.
    right, left = ("nasal", "temporal") if eye == Eye.OD else ("temporal", "nasal")
    names = np.roll([right, "inferior", left, "superior"], quarters)
    corners = {name: _areas_to(across, down, radius, tilt) for name, radius in CIRCLES.items()}
    zones = {name: Zone(cells(corners[name][0]), math.pi * r**2) for name, r in CIRCLES.items()}
    for ring, (inner, outer) in RINGS.items():
        whole, level = corners[outer] - corners[inner]
        upright = whole - level
        parts = (
            level * (across > 0),
            upright * (down > 0),
            level * (across < 0),
            upright * (down < 0),
        )
        area = (zones[outer].area - zones[inner].area) / 4
        zones |= {
            f"{ring}_{side}": Zone(cells(part), area)
            for side, part in zip(names, parts, strict=True)
            if eye or side in ("superior", "inferior")
        }
    return zones


def _areas_to(x: np.ndarray, y: np.ndarray, radius: float, tilt: float) -> np.ndarray:
    """How much of a disc, and of its left and right quadrants, the box from (0, 0) to (x, y) holds.

    The areas have the sign of x × y, so that the four corners of a cell give the area in it.
    """
    width, height = np.minimum(np.abs(x), radius), np.minimum(np.abs(y), radius)
    sign, corner = np.sign(x) * np.sign(y), np.arctan2(height, width)

    def swept(side: np.ndarray, to: np.ndarray) -> np.ndarray:
        """The area that a ray sweeps from a side's normal on, out to that side or the rim."""
        straight = np.minimum(to, np.arccos(side / radius))
        return (side**2 * np.tan(straight) + radius**2 * (to - straight)) / 2

    cut, upper = math.pi / 4 + tilt * sign, swept(height, math.pi / 2 - corner)
    level = swept(width, np.minimum(cut, corner)) + upper
    level -= swept(height, math.pi / 2 - np.maximum(cut, corner))
    return np.array([swept(width, corner) + upper, level]) * sign
