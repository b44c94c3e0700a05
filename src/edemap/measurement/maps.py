"""The retina seen from the front: one value per (B-scan, column)."""

import cv2
import numpy as np

from edemap.edema import LABELS
from edemap.result import Result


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
