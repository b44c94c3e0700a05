"""A scan: pixels, and what is known about their geometry."""

import datetime
import math
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from edemap.errors import UsageError

SPECTRALIS_ROW_UM = 3.87
"""The row height at which both engines work. It is never taken for a scan's own spacing."""

STEPS = ("axial", "lateral", "between")
Steps = tuple[float | None, float | None, float | None]
"""A spacing as a user gives it, in which any of `STEPS` may be left out."""


class Eye(StrEnum):
    OD = "OD"
    OS = "OS"


class Order(StrEnum):
    """Which B-scan of a level raster its source holds first."""

    SUPERIOR_FIRST = "superior-first"
    INFERIOR_FIRST = "inferior-first"


class Origin(StrEnum):
    """Where a fact about a scan came from."""

    HEADER = "header"
    USER = "user"
    NONE = "none"


class Scanner(StrEnum):
    SPECTRALIS = "Spectralis"
    CIRRUS = "Cirrus"
    TOPCON = "Topcon"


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
    """Pixel spacing in µm: between rows and, where known, between columns and between B-scans."""

    axial: float
    lateral: float | None
    between: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not (math.isfinite(value) and value > 0):
                raise UsageError(f"{name} spacing must be a positive number of µm, not {value}")

    def __str__(self) -> str:
        steps = (f"{step:.4g}" if step else "" for step in vars(self).values())
        return f"{','.join(steps).rstrip(',')} µm"


@dataclass(frozen=True)
class Provenance:
    """How the facts of a scan were settled."""

    given: tuple[str, ...] = ()
    """The facts that came from the user, named as in `Scan.origins`."""
    overruled: tuple[str, ...] = ()
    """Which of spacing, eye, order and date the user put in place of the header's."""
    insisted: bool = False
    """Whether the user's spacing came with the word that it overrules."""
    contradicted: Spacing | None = None
    """A spacing that was dropped because the picture contradicts it."""
    spare: Steps | None = None
    """The user's spacing, where the header's was kept. It applies if that is contradicted."""
    notes: tuple[str, ...] = ()
    """What the user should know of this, a sentence each."""

    @property
    def spacing_typed(self) -> bool:
        """Whether the pixel size rests on the user's word alone, where slips are common."""
        return "lateral" in self.given and not self.insisted


@dataclass(frozen=True, eq=False)
class Infrared:
    """The picture of the fundus that the device took with a scan."""

    pixels: np.ndarray = field(repr=False)
    """uint8 (row, column)."""
    lines: np.ndarray = field(repr=False)
    """(start x, start y, end x, end y) of each B-scan, in pixels from the top left corner.

    A line runs from the outer edge of the first column to that of the last."""


@dataclass(frozen=True)
class DeviceGrid:
    """The device's own ETDRS figures."""

    center: tuple[float, float]
    """(B-scan, column)."""
    thickness_um: dict[str, float]
    """By zone, such as "1mm" or "inner_nasal", for those that the device measured."""
    volume_mm3: float | None = None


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
    """Whether a raster is known to lie superior first and left to right, before it is turned by
    `angle`. None if the source does not say, False if it only says that the B-scans are vertical.
    Either way, no sector can be named."""
    grid: VoxelGrid | None = field(default=None, repr=False)
    """How a NIfTI or MetaImage source stores its voxels, which exports then follow."""
    angle: float = 0.0
    """Degrees by which an oriented raster is turned clockwise on a fundus photograph."""
    reversed: bool = False
    """Whether the B-scans are held in the opposite order to the source's."""
    device: Scanner | None = None
    infrared: Infrared | None = field(default=None, repr=False)
    device_grid: DeviceGrid | None = field(default=None, repr=False)
    provenance: Provenance = field(default=Provenance(), repr=False)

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
        elif self.spacing and self.spacing.lateral and self.spacing.between:
            object.__setattr__(self, "positions", np.arange(count) * self.spacing.between)

    @property
    def pixel_um(self) -> tuple[float, float] | None:
        """The axial and the lateral spacing, if both are known."""
        spacing = self.spacing
        return (spacing.axial, spacing.lateral) if spacing and spacing.lateral else None

    @property
    def origins(self) -> dict[str, Origin]:
        """Where each of axial, lateral, between, eye, order and date came from."""
        raster = self.pattern == Pattern.RASTER
        facts = {
            "axial": self.spacing,
            "lateral": self.pixel_um,
            "between": self.positions is not None,
            "eye": self.eye,
            "order": raster and self.oriented,
            "date": self.date,
        }
        given = dict.fromkeys(self.provenance.given, Origin.USER)
        return {
            name: given.get(name, Origin.HEADER) if known else Origin.NONE
            for name, known in facts.items()
        }

    def to_infrared(self, bscan: ArrayLike, column: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The x and y on the infrared image of places in the scan, or beyond its edges."""
        assert self.infrared
        ends = np.ascontiguousarray(self.infrared.lines, float).view(complex)
        start, end = (_extended(bscan, np.arange(len(ends)), side) for side in ends.T)
        at = start + (end - start) * (np.asarray(column) + 0.5) / self.pixels.shape[2]
        return at.real, at.imag

    def from_infrared(self, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The B-scan and column of a raster at places on the infrared image."""
        assert self.infrared
        starts, ends = np.ascontiguousarray(self.infrared.lines, float).view(complex).T
        # In this frame each line runs from 0 to 1, and the next lies beside it.
        along = (ends - starts).mean()
        at, starts = (np.asarray(x) + 1j * np.asarray(y)) / along, starts / along
        indices = np.arange(len(starts))
        bscan = _extended(at.imag, starts.imag, indices)
        share = at.real - _extended(bscan, indices, starts.real)
        return bscan, share * self.pixels.shape[2] - 0.5


def _extended(at: ArrayLike, points: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Linear interpolation that goes on at the mean slope beyond the first and last point."""
    slope = (values[-1] - values[0]) / (points[-1] - points[0] or 1)
    at = np.asarray(at, float)
    return np.interp(at, points, values) + (at - at.clip(points[0], points[-1])) * slope
