"""Where and at what scale the network looks at a B-scan."""

import math
from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np

from edemap.scan import SPECTRALIS_ROW_UM, Spacing

PIXEL = np.array([SPECTRALIS_ROW_UM, 11.7])
"""µm between the rows and between the columns of the working grid."""
THUMBNAIL = 128
"""Side of the picture that the scout sees."""
BLOCK = 32
"""The network's input is a whole number of these in each direction."""

_CONTEXT = 20
"""Working rows that the network sees above and below the retina, at least."""
_SNAP = np.array([0.35, 0.47])
"""Octaves within which the scout's zoom goes to a power of two. Past them it goes half-way."""
_PLAUSIBLE = np.array([0.8, 1.5])
"""Octaves by which a stated spacing may differ from what the retina in the picture suggests."""
_PLAUSIBLE_TYPED = np.array([0.7, 0.85])
"""Less for one that was typed: the usual slip is another protocol's, which is out by a half."""


class Anatomy(IntEnum):
    """The classes of a network that traces all boundaries. One that traces two has four: the
    vitreous, the retina, and the last two."""

    VITREOUS = 0
    RNFL = 1
    GCL_IPL = 2
    INL = 3
    OPL = 4
    ONL = 5
    EZ_OS = 6
    RPE = 7
    BELOW = 8
    NONE = 9
    """Columns with no retina: the optic disc, shadows, blank edges, other kinds of picture."""


FINDINGS = ("membrane", "hole", "disc")
"""What a network outlines beside edema. A hole is a full-thickness one."""


def thumbnail(pixels: np.ndarray) -> np.ndarray:
    return cv2.resize(pixels, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA)


def choose_shape(
    shape: tuple[int, ...], extent: np.ndarray, spacing: Spacing | None, typed: bool = False
) -> tuple[tuple[int, int], bool]:
    """A B-scan's shape in the working grid, and whether its stated spacing is implausible.

    `extent` is the scout's log2 of the picture's height and width in mm. The zoom moves in steps,
    so a picture near the working scale is not resampled, and one that was enlarged twice comes
    back to the same grid.
    """
    octaves = extent + np.log2(1000 / PIXEL / shape)
    whole = np.rint(octaves)
    zoom = np.where(np.abs(octaves - whole) < _SNAP, whole, np.floor(octaves) + 0.5)
    implausible = False
    if spacing:
        stated = np.log2([spacing.axial, spacing.lateral] / PIXEL)
        limits = _PLAUSIBLE_TYPED if typed else _PLAUSIBLE
        implausible = bool(np.any(np.abs(stated - octaves) > limits))
        zoom = zoom if implausible else np.rint(4 * stated) / 4
    rows, columns = np.maximum(np.rint(shape * 2**zoom), 1)
    return (int(rows), int(columns)), implausible


def resample(pixels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Resize each axis on its own: by area where it shrinks, so that noise averages out."""
    for rows, columns in (shape[0], pixels.shape[1]), shape:
        if (rows, columns) != pixels.shape:
            method = cv2.INTER_AREA if rows * columns < pixels.size else cv2.INTER_LINEAR
            pixels = cv2.resize(pixels, (columns, rows), interpolation=method)
    return pixels


def whole_blocks(length: float) -> int:
    return math.ceil(length / BLOCK) * BLOCK


@dataclass(frozen=True)
class Band:
    """The rows of the working grid that hold the retina. The network's maps are half its size."""

    source: tuple[int, ...]
    """The B-scan's own shape."""
    working: tuple[int, int]
    top: int
    rows: int

    @classmethod
    def around(cls, seen: np.ndarray, source: tuple[int, ...], working: tuple[int, int]) -> Band:
        """`seen` is a coarse map of the whole picture, true where it holds retina."""
        first, last = (np.flatnonzero(seen.any(1))[[0, -1]] + [0, 1]) * working[0] / len(seen)
        first, last = max(first - _CONTEXT, 0), min(last + _CONTEXT, working[0])
        rows = whole_blocks(last - first)
        top = max(min(round((first + last - rows) / 2), working[0] - rows), 0)
        return cls(source, working, top // 2 * 2, rows)

    def cut(self, pixels: np.ndarray) -> np.ndarray:
        """The network's input: float32 grey in 0..1, padded with black."""
        part = resample(pixels, self.working)[self.top : self.top + self.rows]
        band = np.zeros((self.rows, whole_blocks(self.working[1])), np.float32)
        np.multiply(part, np.float32(1 / 255), out=band[: len(part), : part.shape[1]])
        return band

    @property
    def cell(self) -> np.ndarray:
        """Source pixels per cell of a map, down and across."""
        return 2 * np.divide(self.source, self.working)

    @property
    def origin(self) -> np.ndarray:
        """The source row and column at the centre of a map's first cell."""
        return self.cell * [(self.top + 1) / 2, 0.5] - 0.5

    def lines_to_source(self, lines: np.ndarray) -> np.ndarray:
        """(line, column of a map) values, as float32 (line, column of the source)."""
        at, columns = self.origin[1] + self.cell[1] * np.arange(lines.shape[1]), self.source[1]
        return np.array([np.interp(np.arange(columns), at, line) for line in lines], np.float32)

    def map_to_source(self, values: np.ndarray, box: tuple[slice, slice]) -> np.ndarray:
        """A map, interpolated at the source pixels in `box`."""
        rows, columns = box
        down, across = ([rows.start, columns.start] - self.origin) / self.cell
        return cv2.warpAffine(
            values,
            np.array([[1 / self.cell[1], 0, across], [0, 1 / self.cell[0], down]]),
            (columns.stop - columns.start, rows.stop - rows.start),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )

    def box_around(self, cells: np.ndarray) -> tuple[slice, slice] | None:
        """The source pixels that the true `cells` of a map reach, if there are any."""
        left, top, width, height = cv2.boundingRect(cells.view(np.uint8))
        corners = np.array([[top - 1, left - 1], [top + height, left + width]])
        start, stop = np.clip(np.ceil(self.origin + self.cell * corners), 0, self.source)
        if not width or np.any(stop <= start):
            return None
        return slice(int(start[0]), int(stop[0])), slice(int(start[1]), int(stop[1]))
