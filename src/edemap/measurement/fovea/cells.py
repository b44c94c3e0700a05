"""An even grid over the scanned field, whatever the distances between B-scans."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

CELL_UM = 50.0


@dataclass(frozen=True, eq=False)
class Cells:
    bscans: np.ndarray
    """The B-scan at each row of cells, as a fractional index."""
    width: int
    seen: np.ndarray
    """bool (B-scan, column): there is retina."""

    def of(self, values: np.ndarray) -> np.ndarray:
        """(B-scan, column) values in the cells."""
        size = self.width, len(values)
        lines = cv2.resize(values.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        columns, rows = np.array(np.meshgrid(np.arange(self.width), self.bscans), np.float32)
        return cv2.remap(lines, columns, rows, cv2.INTER_LINEAR)

    @cached_property
    def shown(self) -> np.ndarray:
        return self.of(self.seen)

    def smooth(self, values: np.ndarray, *scales_um: float) -> list[np.ndarray]:
        """Gaussian means over the retina alone, at each scale."""
        both = np.dstack([self.of(np.where(self.seen, values, 0)), self.shown])
        blurred = (
            cv2.GaussianBlur(both, (0, 0), scale / CELL_UM, borderType=cv2.BORDER_CONSTANT)
            for scale in scales_um
        )
        return [pair[..., 0] / (pair[..., 1] + 1e-9) for pair in blurred]

    def around(self, values: np.ndarray, radius_um: float) -> np.ndarray:
        """(direction, row, column): the cells on a circle round each, NaN where none has retina."""
        reach, (rows, columns) = round(radius_um / CELL_UM), values.shape
        padded = np.pad(np.where(self.shown > 0.3, values, np.nan), reach, constant_values=np.nan)
        turns = np.exp(1j * np.linspace(0, 2 * np.pi, 8 if rows > 1 else 2, endpoint=False))
        starts = np.rint(reach * (1 + np.array([turns.imag, turns.real]))).astype(int).T
        return np.array([padded[y : y + rows, x : x + columns] for y, x in starts])

    def flanked(self) -> np.ndarray:
        """Cells with retina for about 500 µm to the left and to the right."""
        return cv2.blur(self.shown, (21, 1), borderType=cv2.BORDER_CONSTANT) > 0.8
