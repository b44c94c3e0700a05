"""What a feature family is, and the B-scan and windows that it is computed on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edemap.runtime import jit

COARSEST_STEP = 4
"""Responses may be sampled every 1, 2 or 4 pixels, on a grid that is fixed to the B-scan."""


@dataclass(frozen=True, eq=False)
class Patch:
    """One B-scan and some of its windows.

    Families filter only the area that the windows span. No feature of a window may depend on
    which other windows are asked for.
    """

    bscan: np.ndarray
    """uint8 (row, column)."""
    centers: np.ndarray
    boxes: np.ndarray
    """(n, 4): top, bottom, left, right."""
    ilm: np.ndarray
    rpe: np.ndarray
    """The boundaries, or the first and last row where no retina was given."""

    @cached_property
    def area(self) -> tuple[slice, slice]:
        """The rows and columns that the windows span."""
        top, left = self.boxes[:, ::2].min(axis=0) // COARSEST_STEP * COARSEST_STEP
        bottom, right = self.boxes[:, 1::2].max(axis=0)
        return slice(int(top), int(bottom)), slice(int(left), int(right))

    @cached_property
    def local_boxes(self) -> np.ndarray:
        """The windows, counted from the corner of `area`."""
        rows, columns = self.area
        return self.boxes - [rows.start, rows.start, columns.start, columns.start]

    @cached_property
    def seen(self) -> np.ndarray:
        """The columns that have retina."""
        return np.flatnonzero(np.isfinite(self.ilm + self.rpe))

    @cached_property
    def lines(self) -> tuple[np.ndarray, np.ndarray]:
        """ILM and RPE, bridged across the columns that have no retina."""
        columns, seen = np.arange(len(self.ilm)), self.seen
        return np.interp(columns, seen, self.ilm[seen]), np.interp(columns, seen, self.rpe[seen])

    def patch(self, margin: int) -> np.ndarray:
        """float32 pixels of `area` and a margin round it, mirrored where the B-scan ends."""
        rows, columns = self.area
        height, width = self.bscan.shape
        top, left = rows.start - margin, columns.start - margin
        bottom, right = rows.stop + margin, columns.stop + margin
        seen = self.bscan[max(top, 0) : bottom, max(left, 0) : right]
        above, below, before, after = (
            max(side, 0) for side in (-top, bottom - height, -left, right - width)
        )
        whole = cv2.copyMakeBorder(seen, above, below, before, after, cv2.BORDER_REFLECT)
        return whole.astype(np.float32)

    def pool(self, response: np.ndarray, step: int = 1) -> np.ndarray:
        """(n, 2): each window's mean and deviation of a float32 response over `area`.

        With a `step`, the response holds every step-th pixel, each standing for its surround.
        """
        return pool(response, (self.local_boxes + (step - 1) / 2) / step)

    def cell_histograms(
        self, bins: np.ndarray, weights: np.ndarray, count: int, cells: int
    ) -> np.ndarray:
        """(n, cells, cells, count): mean weight per bin in each cell of each window.

        `bins` and `weights` cover `area`. Rows and columns left over by the division into equal
        cells are dropped at the bottom and right.
        """
        result = np.zeros((len(self.boxes), cells, cells, count), np.float32)
        for index in range(count):
            sums = cv2.integral(weights * (bins == index), sdepth=cv2.CV_64F)
            _cell_means(sums, self.local_boxes, result[..., index])
        return result


@dataclass(frozen=True)
class Part:
    """Features that are computed together. A part that no wanted feature is in does not run."""

    names: Sequence[str]
    compute: Callable[[Patch], np.ndarray]
    """Returns (windows, names)."""
    per_window: bool = False
    """The cost lies in the windows, not in filtering, so threads share the windows out."""


@dataclass(frozen=True)
class Family:
    label: str
    names: Sequence[str]
    """In the order of the papers' tables."""
    parts: Sequence[Part]
    needs_retina: bool = False

    @classmethod
    def of_parts(cls, label: str, *parts: Part, needs_retina: bool = False) -> Family:
        return cls(label, [name for part in parts for name in part.names], parts, needs_retina)

    @classmethod
    def of_filters(cls, label: str, filters: dict[str, Callable[[Patch], np.ndarray]]) -> Family:
        """Filters that are each pooled to a mean and a deviation. All means come first."""
        parts = [Part((f"{name}_mean", f"{name}_sd"), run) for name, run in filters.items()]
        return cls(label, [part.names[which] for which in (0, 1) for part in parts], parts)


def pool(response: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(n, 2): mean and deviation of a float32 image in boxes, whose edges may split pixels."""
    sums, squares = cv2.integral2(response, sdepth=cv2.CV_64F, sqdepth=cv2.CV_64F)
    return _mean_and_deviation(sums, squares, np.asarray(boxes, np.float64))


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The quotient, and 0 where the denominator is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


@jit()
def _integral_at(sums: np.ndarray, y: float, x: float) -> float:
    row, column = min(int(y), sums.shape[0] - 2), min(int(x), sums.shape[1] - 2)
    down, across = y - row, x - column
    upper = (1 - across) * sums[row, column] + across * sums[row, column + 1]
    lower = (1 - across) * sums[row + 1, column] + across * sums[row + 1, column + 1]
    return (1 - down) * upper + down * lower


@jit()
def _box_mean(sums: np.ndarray, top: float, bottom: float, left: float, right: float) -> float:
    lower = _integral_at(sums, bottom, right) - _integral_at(sums, bottom, left)
    upper = _integral_at(sums, top, right) - _integral_at(sums, top, left)
    return (lower - upper) / ((bottom - top) * (right - left))


@jit()
def _mean_and_deviation(sums: np.ndarray, squares: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    result = np.empty((len(boxes), 2))
    for index in range(len(boxes)):
        top, bottom, left, right = boxes[index]
        mean = _box_mean(sums, top, bottom, left, right)
        variance = _box_mean(squares, top, bottom, left, right) - mean * mean
        result[index, 0], result[index, 1] = mean, np.sqrt(max(variance, 0.0))
    return result


@jit()
def _cell_means(sums: np.ndarray, boxes: np.ndarray, result: np.ndarray) -> None:
    cells = result.shape[1]
    for index in range(len(boxes)):
        top, bottom, left, right = boxes[index]
        height, width = (bottom - top) // cells, (right - left) // cells
        if height == 0 or width == 0:
            continue
        for i in range(cells):
            for j in range(cells):
                y, x = top + i * height, left + j * width
                lower = sums[y + height, x + width] - sums[y + height, x]
                upper = sums[y, x + width] - sums[y, x]
                result[index, i, j] = (lower - upper) / (height * width)
