"""A scan: pixels, and what is known about their geometry."""

import datetime
import math
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

import numpy as np

from edemap.errors import UsageError

SPECTRALIS_ROW_UM = 3.87
"""The row height at which both engines work. It is never taken for a scan's own spacing."""


class Eye(StrEnum):
    OD = "OD"
    OS = "OS"


class Pattern(StrEnum):
    """How the B-scans lie on the retina."""

    RASTER = "raster"
    """Parallel B-scans, superior first, each running left to right as on a fundus photograph."""
    RADIAL = "radial"
    """B-scans that cross at one point. They have no volume."""
    LINE = "line"
    """One B-scan, or several that form no raster. They have no volume."""


@dataclass(frozen=True)
class Spacing:
    """Pixel spacing in µm: between rows, between columns and, if known, between B-scans."""

    axial: float
    lateral: float
    between: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not (math.isfinite(value) and value > 0):
                raise UsageError(f"{name} spacing must be a positive number of µm, not {value}")


@dataclass(frozen=True, eq=False)
class VoxelGrid:
    """Where the voxels of a volume file lie, and how its axes map onto a scan's."""

    affine: np.ndarray
    """4×4, from the file's (i, j, k) to millimetres right, anterior and superior."""
    axes: tuple[int, ...] = (2, 1, 0)
    """The file's axis for B-scan, row and column."""
    flipped: tuple[int, ...] = ()
    """The scan's axes that the file stores backwards."""

    def to_scan(self, voxels: np.ndarray) -> np.ndarray:
        return np.flip(voxels.transpose(self.axes), self.flipped)

    def to_file(self, array: np.ndarray) -> np.ndarray:
        return np.flip(array, self.flipped).transpose(np.argsort(self.axes))


@dataclass(frozen=True, eq=False)
class Scan:
    """One OCT series. It holds no patient identity, and whatever is not known is None."""

    pixels: np.ndarray = field(repr=False)
    """uint8 (B-scan, row, column), as a device displays it."""
    spacing: Spacing | None = None
    eye: Eye | None = None
    pattern: Pattern = Pattern.RASTER
    """A single B-scan is always a line."""
    positions: np.ndarray | None = field(default=None, repr=False)
    """µm from the first B-scan of a raster, increasing. Filled from `spacing` if not given."""
    date: datetime.date | None = None
    """Day of the exam."""
    source: Path | None = None
    """The file or folder that was read."""
    series: str | None = None
    """Tells apart the scans of a source that holds several, such as "2-OS"."""
    device_lines: tuple[np.ndarray, np.ndarray] | None = field(default=None, repr=False)
    """The device's own ILM and Bruch's membrane: float (B-scan, column) rows."""
    simulated: bool = False
    oriented: bool | None = True
    """Whether a raster is known to lie superior first and left to right. None if the source does
    not say, False if its B-scans are not horizontal. Either way, no sector can be named."""
    grid: VoxelGrid | None = field(default=None, repr=False)
    """How a NIfTI or MetaImage source stores its voxels, which exports then follow."""

    def __post_init__(self) -> None:
        if self.pixels.ndim != 3 or self.pixels.dtype != np.uint8 or not self.pixels.size:
            raise UsageError(
                "a Scan holds uint8 pixels as (B-scan, row, column), "
                f"not {self.pixels.dtype} of shape {self.pixels.shape}"
            )
        count = len(self.pixels)
        if count == 1:
            object.__setattr__(self, "pattern", Pattern.LINE)
        if self.pattern != Pattern.RASTER:
            object.__setattr__(self, "positions", None)
        elif self.positions is not None:
            if self.positions.shape != (count,) or not np.all(np.diff(self.positions) > 0):
                raise UsageError("positions must hold one increasing value in µm per B-scan")
        elif self.spacing and self.spacing.between:
            object.__setattr__(self, "positions", np.arange(count) * self.spacing.between)
