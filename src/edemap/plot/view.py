"""What pictures and pages show of a result. They take B-scans from here and nowhere else."""

from dataclasses import dataclass

import numpy as np

from edemap.edema import FLUID_TYPES
from edemap.measurement.maps import label_counts
from edemap.redaction import redacted
from edemap.result import Result
from edemap.scan import Spacing

MAX_STRETCH = 3.1
"""Depth is drawn at most this many times larger than width, about as a Spectralis draws it."""


@dataclass(frozen=True, eq=False)
class View:
    """One B-scan and its maps as (row, column), without whatever surrounds it in the file."""

    pixels: np.ndarray
    labels: np.ndarray
    confidence: dict[str, np.ndarray]
    detections: dict[str, np.ndarray]
    ilm: np.ndarray
    rpe: np.ndarray


def view(result: Result, index: int, rows: slice | None = None) -> View:
    """The panel of one B-scan, or some of the panel's rows."""
    kept = range(*result.panel[0].indices(result.labels.shape[1]))[rows or slice(None)]
    columns = result.panel[1]
    part = index, slice(kept.start, kept.stop), columns
    return View(
        pixels=redacted(result)[index, rows or slice(None)],
        labels=result.labels[part],
        confidence={name: maps[part] for name, maps in result.confidence.items()},
        detections={name: maps[part] for name, maps in result.detections.items()},
        ilm=result.ilm[index, columns] - kept.start,
        rpe=result.rpe[index, columns] - kept.start,
    )


def key_bscan(
    result: Result, counts: dict[str, np.ndarray] | None = None, center: float | None = None
) -> int:
    """The B-scan with the most fluid; else with the most DRT; else the most central retina.

    `counts` saves running `label_counts` again. `center` is a B-scan, by default the middle one.
    """
    if len(result.labels) == 1:
        return 0
    counts = label_counts(result) if counts is None else counts
    amounts = {name: each.sum(axis=1) for name, each in counts.items()}
    none = np.zeros(len(result.labels), int)
    fluid = np.sum([amounts.get(name, none) for name in FLUID_TYPES], axis=0)
    off_center = np.abs(np.arange(len(none)) - (len(none) // 2 if center is None else center))
    has_retina = np.isfinite(result.ilm).any(axis=1)
    return int(np.lexsort((-off_center, has_retina, amounts.get("DRT", none), fluid))[-1])


def row_height(spacing: Spacing | None) -> float:
    """How tall a pixel is drawn, as a multiple of its width."""
    if not (spacing and spacing.lateral):
        return 1.0
    true = spacing.axial / spacing.lateral
    return float(np.clip(1.0, true, true * MAX_STRETCH))


def retina_rows(result: Result, index: int | slice, at_least: float = 0) -> slice:
    """The panel's rows that hold the retina of those B-scans, with some room above and below."""
    rows = range(*result.panel[0].indices(result.labels.shape[1]))
    ilm, rpe = result.ilm[index] - rows.start, result.rpe[index] - rows.start
    if not (seen := np.isfinite(rpe - ilm)).any():
        return slice(0, len(rows))
    ilm, rpe = ilm[seen], rpe[seen]
    top, bottom = float(ilm.min()), float(rpe.max())
    room = 0.7 * float(np.sort(rpe - ilm)[len(ilm) // 2])
    height = int(min(max(bottom - top + room, at_least, 1), len(rows)))
    start = int(min(max(top - 0.4 * (height - (bottom - top)), 0), len(rows) - height))
    return slice(start, start + height)
