"""A raster's own frame: µm from its middle, x along the B-scans and y across them.

A transform is a 3×3 matrix on (x, y, 1). Since y runs down, positive angles turn clockwise.
"""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from edemap.measurement.etdrs import strips
from edemap.scan import Scan


def rigid(angle: float = 0, shift: ArrayLike = (0, 0), scale: float = 1) -> np.ndarray:
    """Turn by degrees and magnify about the origin, and then shift."""
    cos, sin = scale * np.cos(np.radians(angle)), scale * np.sin(np.radians(angle))
    x, y = np.asarray(shift)
    return np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]])


def angle_of(transform: np.ndarray) -> float:
    return float(np.degrees(np.arctan2(transform[1, 0], transform[0, 0])))


def moved(transform: np.ndarray, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    across, down = (a * np.asarray(x) + b * np.asarray(y) + c for a, b, c in transform[:2])
    return across, down


def square(side: int, step: float) -> tuple[np.ndarray, np.ndarray]:
    """x and y of a square of points round the origin, shaped to broadcast."""
    offsets = (np.arange(side) - (side - 1) / 2) * step
    return offsets[None], offsets[:, None]


class RasterFrame:
    """Converts between a raster's frame and its fractional (B-scan, column) indices."""

    def __init__(self, scan: Scan) -> None:
        assert scan.positions is not None and scan.pixel_um
        self.axial, self.lateral = scan.pixel_um
        self.angle = scan.angle
        self.oriented = bool(scan.oriented)
        self.y = scan.positions - scan.positions[[0, -1]].mean()
        self.x = (np.arange(scan.pixels.shape[2]) - (scan.pixels.shape[2] - 1) / 2) * self.lateral
        self.between = float(np.median(np.diff(self.y)))
        self._strips = strips(self.y)
        self.widths = self._strips[1] - self._strips[0]

    def point(self, bscan: float, column: float) -> tuple[float, float]:
        y = np.interp(bscan, np.arange(len(self.y)), self.y)
        return float(self.x[0] + column * self.lateral), float(y)

    def indices(self, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Beyond the first and last B-scan, that B-scan."""
        bscan = np.interp(np.asarray(y), self.y, np.arange(len(self.y)))
        bscan, column = np.broadcast_arrays(bscan, (np.asarray(x) - self.x[0]) / self.lateral)
        return bscan.astype(np.float32), column.astype(np.float32)

    def covers(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        """Whether some A-scan stands for each point."""
        starts, ends = self._strips
        strip = np.minimum(np.searchsorted(ends, np.asarray(y)), len(ends) - 1)
        level = (np.asarray(y) >= starts[strip] - 1e-6) & (np.asarray(y) <= ends[strip])
        return level & (np.abs(x) <= self.x[-1] + self.lateral / 2)

    def sample(self, values: np.ndarray, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        """A (B-scan, column) map at a 2-D array of points, NaN outside the scan."""
        bscan, column = self.indices(x, y)
        found = remap(values.astype(np.float32), column, bscan)
        return np.where(self.covers(x, y), found, np.float32(np.nan))


def remap(picture: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Linear interpolation. Beyond the picture, its edge."""
    columns, rows = (
        np.ascontiguousarray(a, np.float32) for a in np.broadcast_arrays(columns, rows)
    )
    return cv2.remap(picture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
