"""Examples from real scans, with what their masks, lines and diagnoses say of each pixel."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from edemap.edema import FLUID_TYPES, LABELS
from edemap.layers import BOUNDARIES
from edemap.learn.dataset import Sample
from edemap.learn.neural.data.examples import Example, edema_of, pack
from edemap.model import Prediction
from edemap.neural.grid import Anatomy, resample
from edemap.prepare import Prepared, prepare

_HOME = {"CME": (Anatomy.RNFL, Anatomy.ONL), "SRD": (Anatomy.EZ_OS, Anatomy.EZ_OS)}


@dataclass(eq=False)
class Knowledge:
    """What is known of a prepared B-scan, in its own grid. See `examples` for the fields."""

    prepared: Prepared
    innermost: np.ndarray
    outermost: np.ndarray
    maps: dict[str, np.ndarray]

    @classmethod
    def of(cls, sample: Sample) -> Self:
        """What the sample's mask says. Fluid also tells the layer, but not at its rough edge."""
        scan, mask = sample.read()
        prepared = prepare(scan)
        mask = mask[0][prepared.panel]
        anywhere = np.zeros_like(mask), np.full_like(mask, Anatomy.NONE)
        known = cls(prepared, *anywhere, edema_of(mask, sample.labelled))
        known.place(np.s_[:, ~prepared.valid[0].any(0)], Anatomy.NONE, Anatomy.NONE)
        for name, home in _HOME.items():
            known.place(core(mask == LABELS[name]), *home)
        for name, line in sample.lines.items():
            rows = line[prepared.panel[1]] - prepared.panel[0].start
            known.bound(name, rows, rows)
        return known

    def place(self, where: np.ndarray | tuple, innermost: int, outermost: int) -> None:
        self.innermost[where], self.outermost[where] = innermost, outermost

    def bound(self, name: str, highest: np.ndarray, lowest: np.ndarray) -> None:
        """A boundary lies between two rows in each column. NaN says nothing.

        Pixels that are already known to lie on its other side stay as they are.
        """
        index, row = BOUNDARIES.index(name), np.arange(len(self.innermost))[:, None]
        free, seen = self.innermost < Anatomy.NONE, self.prepared.valid[0]
        above = (row <= highest) & (self.innermost <= index) & seen
        below = (row > lowest) & (self.outermost > index) & free & seen
        self.outermost[above] = np.minimum(self.outermost[above], index)
        self.innermost[below] = np.maximum(self.innermost[below], index + 1)
        self.outermost[free & seen & np.isfinite(lowest) & (self.outermost == Anatomy.NONE)] -= 1

    def fill_in(self, found: Prediction) -> None:
        """Take a model's answer for all that is still unknown, so that training keeps it."""
        for name, (rows,) in found.boundaries.items():
            self.bound(name, rows - 1, rows + 1)
        for name, (confidence,) in found.confidence.items():
            if np.isnan(self.maps[name]).all():
                others = np.any([self.maps[other] == 1 for other in FLUID_TYPES], 0)
                self.maps[name] = confidence * ~others
        for name, (columns,) in found.findings.items():
            self.maps[name] = np.where(columns, np.nan, np.zeros(self.innermost.shape))

    def example(self, shape: tuple[int, int]) -> Example:
        """In the working grid, where the B-scan has `shape`."""
        target = pack(self.innermost, self.outermost, self.maps)
        target = cv2.resize(target, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return Example(resample(self.prepared.pixels[0], shape), target)


def core(outline: np.ndarray) -> np.ndarray:
    """An outlined region less the two rows at its edge, which are as rough as a polygon."""
    return cv2.erode(outline.view(np.uint8), np.ones((5, 3), np.uint8)).view(bool)
