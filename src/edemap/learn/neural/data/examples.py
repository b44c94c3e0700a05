"""Training examples: a B-scan in the working grid, and what is known of each pixel.

A target is an int32 per pixel, with eight fields of four bits. The first two are the innermost and
the outermost `Anatomy` class that the pixel may have, so a cyst's outline, two lines or eight are
all labels of one kind. The others are the probability of each of `MAPS`, in fourteenths.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from edemap.edema import DOUBTFUL, FLUID_TYPES, LABELS, TYPES
from edemap.neural.grid import FINDINGS, Anatomy

MAPS = (*TYPES, *FINDINGS)
SHIFTS = {name: 8 + 4 * index for index, name in enumerate(MAPS)}
UNKNOWN = 15
"""This value in the field of a map keeps it out of the loss."""
NOTHING = Anatomy.NONE | Anatomy.NONE << 4
"""The target where there is no retina."""
ANYTHING = Anatomy.NONE << 4 | -1 << 8
"""The target where nothing is known."""

_ANCHORS = 32
_CHANCES = np.append(np.linspace(0, 1, UNKNOWN), np.nan).astype(np.float32)
_DRT_DOUBT_UM = 15


@dataclass(eq=False)
class Example:
    pixels: np.ndarray
    """uint8 (row, column)."""
    target: np.ndarray
    """int32, same shape."""
    anchors: np.ndarray = field(init=False)
    """(row, column) points on which crops centre. They favour fluid and findings."""
    shows: set[str] = field(init=False)
    """Those of `MAPS` that it is known to hold."""

    def __post_init__(self) -> None:
        pixels, target = self.pixels[::2], self.target[::2]
        inside = (target & 15 > Anatomy.VITREOUS) & (target >> 4 & 15 < Anatomy.BELOW)
        # Where no retina is known, the brightest rows stand in for it.
        weight = inside + 1e-7 * np.square(pixels + np.float32(1))
        middle = 2 * np.arange(len(weight), dtype=np.float32) @ weight / weight.sum(0)
        held = {name: ((target >> at) + 1 & 15 > 7).any(0) for name, at in SHIFTS.items()}
        wet = np.flatnonzero(np.any([held[name] for name in (*FLUID_TYPES, "hole")], axis=0))
        other, every = np.flatnonzero(held["disc"] | held["membrane"]), np.arange(len(middle))
        spread = np.linspace(0, 1, _ANCHORS // 4, endpoint=False) + 2 / _ANCHORS
        choices = (among if len(among) else every for among in (wet, wet, other, every))
        columns = np.concatenate([among[(spread * len(among)).astype(int)] for among in choices])
        self.anchors = np.array([middle[columns], columns], np.float32).T
        self.shows = {name for name, at in held.items() if at.any()}

    @property
    def classes(self) -> tuple[np.ndarray, np.ndarray]:
        """The innermost and the outermost class that each pixel may have."""
        return (self.target & 15).astype(np.uint8), (self.target >> 4 & 15).astype(np.uint8)

    def chance(self, name: str) -> np.ndarray:
        """The probabilities of one of `MAPS`, NaN where unknown."""
        return _CHANCES[self.target >> SHIFTS[name] & 15]


def pack(
    innermost: np.ndarray, outermost: np.ndarray, maps: Mapping[str, np.ndarray | float]
) -> np.ndarray:
    """A target. Probabilities that are NaN, and maps that are left out, are unknown."""
    target = innermost.astype(np.uint32) | outermost.astype(np.uint32) << 4
    for name, shift in SHIFTS.items():
        steps = np.rint(14 * np.asarray(maps.get(name, np.nan), np.float32))
        target |= np.where(np.isnan(steps), UNKNOWN, steps).astype(np.uint32) << shift
    return target.view(np.int32)


def classes_between(boundaries: np.ndarray, rows: int) -> np.ndarray:
    """Each pixel's class, from all (boundary, column) rows. NaN is no retina."""
    classes = (np.arange(rows)[:, None] > boundaries[:, None]).sum(0, dtype=np.uint8)
    classes[:, np.isnan(boundaries[0])] = Anatomy.NONE
    return classes


def edema_of(mask: np.ndarray, labelled: Collection[str]) -> dict[str, np.ndarray]:
    """Probabilities from a mask. Doubtful pixels and types that were not labelled are unknown."""
    return {
        name: np.where((mask == DOUBTFUL) | (name not in labelled), np.nan, mask == LABELS[name])
        for name in TYPES
    }


def drt_chance(classes: np.ndarray, swelling: np.ndarray, cavities: np.ndarray) -> np.ndarray:
    """DRT by its definition, as a probability that rises over the error of the lines."""
    tissue = (classes >= Anatomy.INL) & (classes <= Anatomy.ONL) & ~cavities
    return tissue * np.clip(0.5 + swelling / (2 * _DRT_DOUBT_UM), 0, 1).astype(np.float32)
