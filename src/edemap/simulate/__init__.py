"""Synthetic OCT scans with exact truth."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from edemap.edema import TYPES
from edemap.errors import UsageError
from edemap.layers import BOUNDARIES, Traced
from edemap.scan import SPECTRALIS_ROW_UM, Eye, Scan, Spacing
from edemap.simulate.fields import Cut
from edemap.simulate.lesions import Condition
from edemap.simulate.section import FINDINGS, synthesize

__all__ = ["FINDINGS", "Simulation", "Visit", "bscan", "volume"]


@dataclass(frozen=True, eq=False)
class Simulation(Traced):
    """A simulated scan and its truth. The arrays are as in `Result`."""

    scan: Scan
    labels: np.ndarray
    boundaries: dict[str, np.ndarray]
    fovea: tuple[float, float]
    """(B-scan, column)."""


@dataclass(frozen=True)
class Visit:
    """What differs between two scans of one eye."""

    take: int = 0
    """Each number gives other noise."""
    shift: tuple[float, float] = (0, 0)
    """µm by which the eye appears moved to the right, and towards the last B-scan."""
    angle: float = 0
    """Degrees by which it appears turned about the fovea, clockwise on a map."""
    severity: float = 1
    """Multiplies the height of its edema."""


def volume(
    seed: int = 0,
    *,
    types: Collection[str] = TYPES,
    findings: Collection[str] = (),
    shape: tuple[int, int, int] = (49, 496, 512),
    spacing: Spacing | None = None,
    eye: Eye = Eye.OD,
    varied: bool = False,
    visit: Visit | None = None,
) -> Simulation:
    """A raster through a random macula with edema of `types`; `types=()` is healthy.

    DRT is labelled by its definition, so the tissue round cysts can have it too. `findings` are any
    of `FINDINGS`. Unless `spacing` is given, it covers 6 by 6 mm and is 1.92 mm deep. `varied` adds
    AMD, faint layers, steep curves, and the displays of devices other than Spectralis.
    """
    for kind, given, known in ("types", types, TYPES), ("findings", findings, FINDINGS):
        if unknown := set(given) - set(known):
            raise UsageError(f"unknown {kind} {sorted(unknown)}; choose from {', '.join(known)}")
    visit, (count, rows, columns) = visit or Visit(), shape
    between = 6000 / (count - 1) if count > 1 else None
    spacing = spacing or Spacing(SPECTRALIS_ROW_UM * 496 / rows, 6000 / columns, between)
    assert spacing.lateral
    step = spacing.between or between or 0
    across, down = np.random.default_rng([seed, 0]).uniform(-200, 200, 2) + visit.shift
    fovea = (
        (count - 1) / 2 + (down / step if count > 1 else 0),
        ((columns - 1) / 2 + across / spacing.lateral),
    )
    x, turn = (
        (np.arange(columns) - fovea[1]) * spacing.lateral,
        np.exp(-1j * np.radians(visit.angle)),
    )
    condition = Condition(types, findings, 1 if eye == Eye.OD else -1, varied, visit.severity)
    sections = []
    for index in range(count):
        at = (x + 1j * ((index - fovea[0]) * step if count > 1 else -visit.shift[1])) * turn
        anatomy = np.random.default_rng([seed, 1])
        grain = np.random.default_rng([seed, 2, index, visit.take])
        cut = Cut(at.real, at.imag, spacing.axial, spacing.lateral, anatomy, grain)
        sections.append(synthesize(cut, rows, condition))
    lines = np.stack([s.boundaries for s in sections], axis=1).astype(np.float32)
    return Simulation(
        Scan(np.stack([s.pixels for s in sections]), spacing, eye, simulated=True),
        np.stack([s.labels for s in sections]),
        dict(zip(BOUNDARIES, lines, strict=True)),
        fovea,
    )


def bscan(
    seed: int = 0,
    *,
    types: Collection[str] = TYPES,
    findings: Collection[str] = (),
    shape: tuple[int, int] = (496, 768),
    spacing: Spacing | None = None,
    varied: bool = False,
) -> Simulation:
    """One B-scan through the fovea, as in `volume`. At 768 columns or more it is 9 mm wide."""
    rows, columns = shape
    spacing = spacing or Spacing(
        SPECTRALIS_ROW_UM * 496 / rows, (9000 if columns >= 768 else 6000) / columns
    )
    return volume(
        seed, types=types, findings=findings, shape=(1, *shape), spacing=spacing, varied=varied
    )
