"""Training examples: a B-scan in the working grid, and what is known of each pixel."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from edemap.edema import DOUBTFUL, FLUID_TYPES, LABELS, TYPES
from edemap.neural.grid import Anatomy

UNKNOWN = 15
"""A target holds four fields of four bits: the anatomy class, then each type's probability in
fourteenths. This value in a field keeps it out of the loss."""
EDEMA_SHIFTS = (4, 8, 12)
_ANCHORS = 32
_CHANCES = np.append(np.linspace(0, 1, UNKNOWN), np.nan).astype(np.float32)


@dataclass(eq=False)
class Example:
    pixels: np.ndarray
    """uint8 (row, column)."""
    target: np.ndarray
    """int16, same shape; see `UNKNOWN`."""
    anchors: np.ndarray = field(init=False)
    """(row, column) points on which crops centre. They favour fluid and the optic disc."""
    fluid: set[str] = field(init=False)
    """The types of fluid that it is known to hold."""

    def __post_init__(self) -> None:
        # Where no retina is known, the brightest rows stand in for it.
        weight = (self.anatomy == Anatomy.RETINA) + 1e-7 * np.square(self.pixels + np.float32(1))
        middle = np.arange(len(weight), dtype=np.float32) @ weight / weight.sum(0)
        fluid = self.edema[[TYPES.index(name) for name in FLUID_TYPES]] >= 0.5
        wet, every = np.flatnonzero(fluid.any((0, 1))), np.arange(len(middle))
        spread = np.linspace(0, 1, _ANCHORS // 4, endpoint=False) + 2 / _ANCHORS
        disc = np.flatnonzero((self.anatomy == Anatomy.NONE).any(0) & self.pixels.any(0))
        choices = (among if len(among) else every for among in (wet, wet, disc, every))
        columns = np.concatenate([among[(spread * len(among)).astype(int)] for among in choices])
        self.anchors = np.array([middle[columns], columns], np.float32).T
        self.fluid = {name for name, at in zip(FLUID_TYPES, fluid, strict=True) if at.any()}

    @property
    def anatomy(self) -> np.ndarray:
        return self.target & 15

    @property
    def edema(self) -> np.ndarray:
        """(type, row, column) probabilities, NaN where unknown."""
        return _CHANCES[np.array([(self.target >> shift) & 15 for shift in EDEMA_SHIFTS])]


def pack(anatomy: np.ndarray, edema: np.ndarray) -> np.ndarray:
    """A target, from anatomy classes and (type, row, column) probabilities, NaN where unknown."""
    target = anatomy.astype(np.uint16)
    for shift, chance in zip(EDEMA_SHIFTS, edema, strict=True):
        target |= np.nan_to_num(np.rint(14 * chance), nan=UNKNOWN).astype(np.uint16) << shift
    return target.view(np.int16)


def anatomy_of(ilm: np.ndarray, rpe: np.ndarray, rows: int) -> np.ndarray:
    """Anatomy classes from the two lines, which are NaN where there is no retina."""
    row = np.arange(rows)[:, None]
    anatomy = (row > ilm).astype(np.uint8) + (row > rpe)
    anatomy[:, np.isnan(ilm)] = Anatomy.NONE
    return anatomy


def edema_of(mask: np.ndarray, labelled: Collection[str]) -> np.ndarray:
    """Probabilities from a mask. Doubtful pixels and types that were not labelled are unknown."""
    edema = np.array([mask == LABELS[name] for name in TYPES], np.float32)
    edema[:, mask == DOUBTFUL] = np.nan
    edema[[name not in labelled for name in TYPES]] = np.nan
    return edema
