"""From the network's maps of edema to confidence and labels, in the layers that can hold each."""

from typing import NamedTuple

import numpy as np

from edemap.edema import FLUID_TYPES, LABELS, TYPES
from edemap.model import Prediction
from edemap.neural.grid import PIXEL, Band
from edemap.neural.settings import NeuralSettings
from edemap.prepare.filters import smooth
from edemap.retina.anatomy import clean_labels
from edemap.retina.swelling import HEALTHY_UM, swelling_um

_NEGLIGIBLE = -5.3
"""The network's logit (1 in 200) under which confidence is left at 0."""
_HOMES = {"CME": ("ILM", "RPE_INNER"), "DRT": ("IPL_INL", "EZ"), "SRD": ("OPL_ONL", "BM")}
"""The lines between which each type is kept. Those of fluid leave room for the lines' error."""
_CUFF_UM = 600
"""Fluid under the retina this close to a full-thickness hole is part of its cavity."""
_SURE = 0.8


class Amounts(NamedTuple):
    """Working pixels of one type in one B-scan."""

    labelled: float = 0
    sure: float = 0
    wrong: float = 0
    """Expected to be marked or left out wrongly."""


def near_hole(found: Prediction, positions: np.ndarray | None, lateral: float) -> np.ndarray:
    """bool (B-scan, column). A B-scan beside a hole cuts its cuff and not its opening."""
    near = np.zeros(found.ilm.shape, bool)
    along = np.arange(len(near)) * 2 * _CUFF_UM if positions is None else positions
    for index in np.flatnonzero(found.findings.get("hole", near).any(1)):
        apart = np.abs(along - along[index])
        beside = smooth(found.findings["hole"][index], _CUFF_UM / 3 / lateral) > 1e-3
        near[apart <= _CUFF_UM] |= beside
    return near


def label_bscan(
    found: Prediction,
    index: int,
    logits: np.ndarray,
    band: Band,
    cuff: np.ndarray,
    settings: NeuralSettings,
) -> dict[str, Amounts]:
    """Fill in one B-scan's confidence, detections and labels. `cuff` is from `near_hole`."""
    lines = {name: rows[index] for name, rows in found.boundaries.items()}
    labels, per_pixel, amounts = found.labels[index], 4 / band.cell.prod(), {}
    # The likelier fluid wins over the other, and DRT is what they leave.
    for name in (name for name in (*FLUID_TYPES, "DRT") if name in found.confidence):
        slope, offset = settings.calibration.get(name, (1, 0))
        raw = logits[TYPES.index(name)]
        if not (box := band.box_around(raw > _NEGLIGIBLE)):
            continue
        logit = band.map_to_source(raw, box)
        rows = np.arange(box[0].start, box[0].stop, dtype=np.float32)[:, None]
        top, bottom = (lines[n][box[1]] for n in (_HOMES[name] if found.has_layers else lines))
        kept = (rows >= top) & (rows <= bottom) & (logit > _NEGLIGIBLE)
        if name == "SRD":
            kept &= ~cuff[box[1]]
        if name == "DRT" and found.has_layers:
            kept &= _thick_enough(lines, labels, band)[box[1]]
        confidence = kept / (1 + np.exp(-offset - slope * np.maximum(logit, _NEGLIGIBLE)))
        found.confidence[name][index][box] = confidence
        found.detections[name][index][box] = confidence >= settings.detection_from
        chosen = confidence >= settings.label_from
        if name == "SRD" and "CME" in found.confidence:
            chosen &= confidence > found.confidence["CME"][index][box]
        cleaned = clean_labels(
            chosen * np.uint8(LABELS[name]),
            lines["ILM"][box[1]] - box[0].start,
            lines["BM"][box[1]] - box[0].start,
            settings.min_area.get(name, 0) / per_pixel,
            confidence >= settings.peak_from,
        ).astype(bool)
        if name == "DRT":
            cleaned &= labels[box] == 0
        labels[box][cleaned] = LABELS[name]
        marked = confidence[cleaned]
        wrong = confidence.sum() + len(marked) - 2 * marked.sum()
        amounts[name] = Amounts(*per_pixel * np.array([len(marked), (marked > _SURE).sum(), wrong]))
    return amounts


def _thick_enough(lines: dict[str, np.ndarray], labels: np.ndarray, band: Band) -> np.ndarray:
    """Columns whose tissue is thicker than a healthy one's at some distance from the fovea."""
    axial, lateral = 2 * PIXEL / band.cell
    cysts = np.count_nonzero(labels == LABELS["CME"], axis=0)
    tissue = (lines["EZ"] - lines["IPL_INL"] - cysts) * axial
    return swelling_um(tissue, np.array(np.inf), lateral) > -0.2 * min(HEALTHY_UM)
