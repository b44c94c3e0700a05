"""DRT labels by rule, since no public set has any.

They are model-made. A score against them measures agreement with this rule, not with a clinician.
The rule is for Spectralis B-scans through the fovea at their own size, from eyes with DME.
"""

import cv2
import numpy as np

from edemap.edema import DOUBTFUL, LABELS
from edemap.prepare.filters import along, blur, runs, smooth
from edemap.scan import SPECTRALIS_ROW_UM

HEALTHY_STEP_UM = 250
HEALTHY_UM = (257, 291, 337, 361, 376, 385, 383, 373, 362, 355, 347, 341, 338, 328, 293, 302, 288)
"""97.5th percentile of healthy thickness by distance from the fovea: `labels/drt/healthy.py`."""

_FOVEA_DOUBT_UM = 300
_SURELY_THICK_UM = 20
_NARROWEST_UM = 300
_OUTER_BANDS = 20
"""Rows above Bruch's membrane that the RPE and the photoreceptors' bright bands take."""
_SMALLEST_UM2 = 12_000
_RING = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 11))


def column_um(columns: int) -> float:
    """Spectralis scans have up to 768 columns in high-speed mode, and more in high resolution."""
    return 11.7 if columns <= 768 else 5.8


def thickness_um(ilm: np.ndarray, rpe: np.ndarray) -> np.ndarray:
    """Thickness at right angles to Bruch's membrane; 0 where there is no retina."""
    slope = smooth(np.nan_to_num(np.gradient(rpe)), 15) * SPECTRALIS_ROW_UM / column_um(len(rpe))
    return np.nan_to_num(rpe - ilm) * SPECTRALIS_ROW_UM / np.hypot(1, slope)


def fovea_column(image: np.ndarray, ilm: np.ndarray) -> int:
    """Where the bright inner layers thin out, within a millimetre of the picture's middle."""
    pitch = column_um(len(ilm))
    inner = smooth(along(image, np.nan_to_num(ilm), 4, 26).mean(axis=0), 120 / pitch)
    away = np.abs(np.arange(len(ilm)) - len(ilm) / 2) * pitch / 1000
    return int(np.argmin(np.where((away < 1) & np.isfinite(ilm), inner * (1 + away / 3), np.inf)))


def label_drt(image: np.ndarray, ilm: np.ndarray, rpe: np.ndarray, fluid: np.ndarray) -> np.ndarray:
    """DRT (2), doubtful (255) and 0 for one B-scan. `fluid` holds its CME and SRD label values.

    DRT is the dark tissue in columns that, net of fluid, are clearly thicker than a healthy eye's.
    Doubtful are a ring round it, and the dark tissue of columns that are only just too thick or
    thick only with their fluid. Fluid itself is always 0.
    """
    pitch = column_um(len(ilm))
    wet = np.isin(fluid, (LABELS["CME"], LABELS["SRD"]))
    distance = np.abs(np.arange(len(ilm)) - fovea_column(image, ilm)) * pitch
    steps = np.arange(len(HEALTHY_UM)) * HEALTHY_STEP_UM
    limit = np.maximum(
        *(np.interp(distance + shift, steps, HEALTHY_UM) for shift in (0, _FOVEA_DOUBT_UM))
    )
    gross = thickness_um(ilm, rpe) - limit
    thick = smooth(gross - wet.sum(axis=0) * SPECTRALIS_ROW_UM, 100 / pitch) > _SURELY_THICK_UM
    for start, stop in runs(thick):
        thick[start:stop] = (stop - start) * pitch >= _NARROWEST_UM
    suspect = thick | (smooth(gross, 100 / pitch) > 0)
    labels = np.zeros(image.shape, np.uint8)
    if not suspect.any():
        return labels

    rows = np.arange(len(image))[:, None]
    detached = np.logical_or.accumulate(fluid == LABELS["SRD"])
    tissue = (rows > ilm + 8) & (rows < rpe - _OUTER_BANDS) & ~wet & ~detached
    dark = _dark_tissue(image, tissue, ilm, rpe, pitch)
    beside_fluid = cv2.dilate(wet.view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)
    drt = _opened(dark & thick & ~beside_fluid)
    _, regions, stats, _ = cv2.connectedComponentsWithStats(drt.view(np.uint8))
    drt &= (stats[:, cv2.CC_STAT_AREA] * SPECTRALIS_ROW_UM * pitch >= _SMALLEST_UM2)[
        regions.view(np.int32)
    ]
    ring = cv2.dilate(drt.view(np.uint8), _RING).view(bool)
    labels[(ring | (dark & suspect)) & (rows > ilm) & (rows < rpe) & ~wet] = DOUBTFUL
    labels[drt] = LABELS["DRT"]
    return labels


def _dark_tissue(
    image: np.ndarray, tissue: np.ndarray, ilm: np.ndarray, rpe: np.ndarray, pitch: float
) -> np.ndarray:
    """Tissue nearer in grey to the nuclear layers than to the plexiform ones, in its own region.

    Swelling lies in the middle and outer layers, so the inner quarter is left out.
    """
    grey, weight = image.astype(np.float32) * tissue, tissue.astype(np.float32)
    local = blur(grey, 2.5, 35 / pitch) / np.maximum(blur(weight, 2.5, 35 / pitch), 1e-3)
    around = smooth(grey.sum(axis=0), 500 / pitch) / (smooth(weight.sum(axis=0), 500 / pitch) + 1)
    deep = np.arange(len(image))[:, None] > ilm + 0.22 * (rpe - ilm)
    dark = (tissue & deep & (local < 1.02 * around)).view(np.uint8)
    # Bright foci and strands inside the swelling belong to it.
    return _opened(cv2.morphologyEx(dark, cv2.MORPH_CLOSE, _RING).view(bool)) & tissue


def _opened(mask: np.ndarray) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 9))
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disc).view(bool)
