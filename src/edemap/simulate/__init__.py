"""Synthetic OCT scans with exact truth."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from edemap.edema import TYPES
from edemap.errors import UsageError
from edemap.scan import SPECTRALIS_ROW_UM, Eye, Scan, Spacing
from edemap.simulate.fields import Cut
from edemap.simulate.section import synthesize

__all__ = ["Simulation", "bscan", "volume"]


@dataclass(frozen=True, eq=False)
class Simulation:
    """A simulated scan and its truth. The arrays are as in `Result`."""

    scan: Scan
    labels: np.ndarray
    ilm: np.ndarray
    rpe: np.ndarray
    fovea: tuple[float, float]
    """(B-scan, column)."""


def volume(
    seed: int = 0,
    *,
    types: Collection[str] = TYPES,
    shape: tuple[int, int, int] = (49, 496, 512),
    spacing: Spacing | None = None,
    eye: Eye = Eye.OD,
    varied: bool = False,
) -> Simulation:
    """A raster through a random macula with edema of `types`; `types=()` is healthy.

    Unless `spacing` is given, it covers 6 by 6 mm and is 1.92 mm deep. `varied` adds diseases that
    mimic edema, steep curves, and the displays of devices other than Spectralis.
    """
    if unknown := set(types) - set(TYPES):
        raise UsageError(f"unknown types {sorted(unknown)}; choose from {', '.join(TYPES)}")
    count, rows, columns = shape
    between = 6000 / (count - 1) if count > 1 else None
    spacing = spacing or Spacing(SPECTRALIS_ROW_UM * 496 / rows, 6000 / columns, between)
    step = spacing.between or between or 0
    across, down = np.random.default_rng([seed, 0]).uniform(-200, 200, 2)
    fovea = (
        (count - 1) / 2 + (down / step if count > 1 else 0),
        ((columns - 1) / 2 + across / spacing.lateral),
    )
    x = (np.arange(columns) - fovea[1]) * spacing.lateral
    sections = []
    for index in range(count):
        anatomy, grain = np.random.default_rng([seed, 1]), np.random.default_rng([seed, 2, index])
        cut = Cut(x, (index - fovea[0]) * step, spacing.axial, spacing.lateral, anatomy, grain)
        sections.append(synthesize(cut, rows, types, 1 if eye == Eye.OD else -1, varied))
    return Simulation(
        Scan(np.stack([s.pixels for s in sections]), spacing, eye, simulated=True),
        np.stack([s.labels for s in sections]),
        np.array([s.ilm for s in sections], np.float32),
        np.array([s.rpe for s in sections], np.float32),
        fovea,
    )


def bscan(
    seed: int = 0,
    *,
    types: Collection[str] = TYPES,
    shape: tuple[int, int] = (496, 768),
    spacing: Spacing | None = None,
    varied: bool = False,
) -> Simulation:
    """One B-scan through the fovea, as in `volume`. At 768 columns or more it is 9 mm wide."""
    rows, columns = shape
    spacing = spacing or Spacing(
        SPECTRALIS_ROW_UM * 496 / rows, (9000 if columns >= 768 else 6000) / columns
    )
    return volume(seed, types=types, shape=(1, *shape), spacing=spacing, varied=varied)
