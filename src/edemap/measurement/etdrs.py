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
    positions: np.ndarray, x: np.ndarray, y_center: float, lateral: float, eye: Eye | None
) -> dict[str, Zone]:
    """The zones over B-scans at `positions` and columns at `x`.

    With no eye there are no nasal and temporal sectors.
    """
    across = np.append(x - lateral / 2, x[-1] + lateral / 2)
    down = np.array(strips(positions))[..., None] - y_center

    def cells(corners: np.ndarray) -> np.ndarray:
        # Rounding clears what is left over in the cells outside.
        return np.diff(corners[1] - corners[0]).round(3) + 0.0

    # The optic disc, and so the nasal side, is on the right in a right eye.
    nasal = across > 0 if eye == Eye.OD else across < 0
    corners = {name: _areas_to(across, down, radius) for name, radius in CIRCLES.items()}
    zones = {name: Zone(cells(corners[name][0]), math.pi * r**2) for name, r in CIRCLES.items()}
    for ring, (inner, outer) in RINGS.items():
        whole, level = corners[outer] - corners[inner]
        sides = {"superior": (whole - level) * (down < 0), "inferior": (whole - level) * (down > 0)}
        if eye:
            sides |= {"nasal": level * nasal, "temporal": level * ~nasal}
        area = (zones[outer].area - zones[inner].area) / 4
        zones |= {f"{ring}_{side}": Zone(cells(part), area) for side, part in sides.items()}
    return zones


def _areas_to(x: np.ndarray, y: np.ndarray, radius: float) -> np.ndarray:
    """How much of a disc, and of its left and right quadrants, the box from (0, 0) to (x, y) holds.

    The areas have the sign of x × y, so that the four corners of a cell give the area in it.
    """
    width, height = np.minimum(np.abs(x), radius), np.minimum(np.abs(y), radius)

    def under_rim(to: np.ndarray) -> np.ndarray:
        return (to * np.sqrt(radius**2 - to**2) + radius**2 * np.arcsin(to / radius)) / 2

    def up_to(height: np.ndarray) -> np.ndarray:
        crossing = np.sqrt(radius**2 - height**2)
        beyond = np.maximum(under_rim(width) - under_rim(crossing), 0)
        return height * np.minimum(width, crossing) + beyond

    low = np.minimum(height, radius / math.sqrt(2))
    diagonal = np.minimum(width, low)
    level = up_to(low) - diagonal * (low - diagonal / 2)
    return np.array([up_to(height), level]) * np.sign(x) * np.sign(y)
