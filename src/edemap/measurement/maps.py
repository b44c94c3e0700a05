"""The retina seen from the front: one value per (B-scan, column)."""

from itertools import pairwise

import cv2
import numpy as np

from edemap.edema import LABELS
from edemap.layers import BOUNDARIES, LAYERS
from edemap.result import Result

HEALTHY_RPE_UM, LIFTED_FROM_UM = 35, 47
"""`RPE_INNER` to `BM` in healthy scans: the median, and what over 99% stay under."""


def thickness_map(result: Result) -> np.ndarray | None:
    """µm from the ILM to Bruch's membrane, as `thickness_rows`, or None with no spacing."""
    spacing = result.scan.spacing
    return None if spacing is None else thickness_rows(result) * spacing.axial


def thickness_rows(result: Result, bscans: int | slice = slice(None)) -> np.ndarray:
    """Rows from the ILM to Bruch's membrane.

    NaN where there is no retina, and where it runs off the top or bottom of the picture.
    """
    rows, ilm, rpe = result.panel[0], result.ilm[bscans], result.rpe[bscans]
    return np.where((ilm > rows.start + 0.5) & (rpe < rows.stop - 1.5), rpe - ilm, np.nan)


def label_counts(result: Result) -> dict[str, np.ndarray]:
    """Labelled pixels in each A-scan, for each type that was assessed."""
    counts = {kind: np.zeros(result.ilm.shape, np.int32) for kind in result.types}
    for index, labels in enumerate(result.labels):
        if labels.any():
            for kind, count in counts.items():
                marked = (labels == LABELS[kind]).view(np.uint8)
                count[index] = cv2.reduce(marked, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)
    return counts


def height_maps(
    result: Result, counts: dict[str, np.ndarray] | None = None
) -> dict[str, np.ndarray]:
    """µm of each assessed type in each A-scan, NaN where there is no retina.

    Empty with no spacing, and if the labels are not outlines. `counts` saves counting again.
    """
    spacing = result.scan.spacing
    if spacing is None or not result.model.outlines:
        return {}
    return {
        kind: np.where(np.isfinite(result.ilm) | (count > 0), count * spacing.axial, np.nan)
        for kind, count in (counts or label_counts(result)).items()
    }


def layer_maps(result: Result) -> dict[str, np.ndarray]:
    """Rows of each layer, if the model traces them."""
    if not result.has_layers:
        return {}
    lines = [result.boundaries[name] for name in BOUNDARIES]
    return {
        name: lower - upper for name, (upper, lower) in zip(LAYERS, pairwise(lines), strict=True)
    }


def lifted_rpe(rows: np.ndarray, axial: float) -> np.ndarray:
    """Rows of drusen and detachment, from those of the RPE layer."""
    return np.where(rows * axial > LIFTED_FROM_UM, rows - HEALTHY_RPE_UM / axial, 0)


def inner_cyst_counts(result: Result, cysts: np.ndarray) -> np.ndarray:
    """Pixels of CME in each A-scan above the middle of the OPL. `cysts` counts them all."""
    middle = (result.boundaries["INL_OPL"] + result.boundaries["OPL_ONL"]) / 2
    rows, counts = np.arange(result.labels.shape[1])[:, None], np.zeros_like(cysts)
    for index in np.flatnonzero(cysts.any(1)):
        at = np.flatnonzero(cysts[index])
        marked = result.labels[index][:, at] == LABELS["CME"]
        counts[index, at] = np.count_nonzero(marked & (rows <= middle[index, at]), axis=0)
    return counts
