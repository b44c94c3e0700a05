"""Finding the fovea, with its uncertainty. A wrong grid is worse than none."""

from dataclasses import dataclass

import numpy as np

from edemap.measurement.fovea.anatomy import from_layers
from edemap.measurement.fovea.brightness import from_brightness
from edemap.measurement.fovea.cells import CELL_UM, Cells
from edemap.measurement.schema import Center
from edemap.result import Result

MAX_UNCERTAINTY_UM = 250
_FIELD_UM = 1000.0, 30_000.0
"""A narrower B-scan shows no surroundings, and a wider one has a wrong spacing."""
_FIXATION_UM = 700.0
"""The patient was looking at the middle of the scan. The odds fall by e for each of these."""


@dataclass(frozen=True, eq=False)
class FoveaEvidence:
    """What a scan says of where its fovea is, in even cells of about 50 µm."""

    log_odds: np.ndarray
    """(row, column). Above 0 speaks for a fovea. NaN where the scan says nothing."""
    bscans: np.ndarray
    columns: np.ndarray
    """Where each row and each column of cells lies in the scan, as fractional indices."""
    step_um: float
    """Between B-scans."""


def fovea_evidence(result: Result, bscans: slice = slice(0, None)) -> FoveaEvidence | None:
    """Of a whole raster or of one B-scan. None if its size is not known."""
    scan, columns = result.scan, result.panel[1]
    lines = {name: rows[bscans, columns] for name, rows in result.boundaries.items()}
    ilm, rpe = lines["ILM"], lines["BM"]
    positions = np.zeros(1) if len(ilm) == 1 else scan.positions
    if (pixel := scan.pixel_um) is None or positions is None:
        return None
    height, width = np.ptp(positions), ilm.shape[1] * pixel[1]
    if width < _FIELD_UM[0] or max(height, width) > _FIELD_UM[1]:
        return None
    y = np.linspace(positions[0], positions[-1], round(height / CELL_UM) + 1)
    rows = np.interp(y, positions, np.arange(len(positions)))
    cells = Cells(rows, round(width / CELL_UM), rpe > ilm)
    if result.has_layers:
        disc = None if result.disc is None else result.disc[bscans, columns]
        odds = from_layers(cells, lines, pixel[0], disc)
    else:
        odds = from_brightness(cells, scan.pixels[bscans, :, columns], ilm, rpe, pixel)
    across = (np.arange(cells.width) + 0.5) / cells.width
    off_center = np.hypot((y - y.mean())[:, None], (across - 0.5) * width) / _FIXATION_UM
    odds -= (1 if result.has_layers else 4.5) * (np.hypot(off_center, 1) - 1)
    return FoveaEvidence(
        np.where(cells.flanked(), odds, np.nan),
        bscans.start + rows,
        columns.start + across * ilm.shape[1] - 0.5,
        float(height / max(len(positions) - 1, 1)),
    )


def place_fovea(evidence: FoveaEvidence | None) -> Center | None:
    """The likeliest place, unless nothing speaks for a fovea or other places come near it."""
    if evidence is None or not (evidence.log_odds > 0).any():
        return None
    odds = np.exp(np.nan_to_num(evidence.log_odds - np.nanmax(evidence.log_odds), nan=-np.inf))
    cells = np.indices(odds.shape)
    best = np.reshape(np.unravel_index(odds.argmax(), odds.shape), (2, 1, 1))
    near = odds * (np.hypot(*(cells - best)) <= MAX_UNCERTAINTY_UM / CELL_UM)
    at = (cells * near).sum((1, 2), keepdims=True) / near.sum()
    spread = CELL_UM * np.sqrt(np.average(np.square(cells - at).sum(0), weights=odds))
    if spread > MAX_UNCERTAINTY_UM:
        return None
    bscan, column = (
        round(float(np.interp(index, np.arange(len(axis)), axis)), 2)
        for index, axis in zip(at.ravel(), (evidence.bscans, evidence.columns), strict=True)
    )
    uncertainty = round(float(np.hypot(spread, evidence.step_um / np.sqrt(12))))
    return Center(bscan=bscan, column=column, method="fovea", uncertainty_um=uncertainty)
