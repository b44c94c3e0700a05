"""What neighbouring B-scans of a raster add to each other."""

from collections.abc import Mapping

import cv2
import numpy as np

from edemap.edema import LABELS, TYPES
from edemap.neural.grid import Band

MAX_GAP = 135.0
"""µm between B-scans beyond which they say too little about each other."""

_BROAD = ("DRT", "SRD")
"""Types that span several B-scans. Many cysts are narrower than the gap, so a median loses them."""
_SWAY = 2.0
"""The most that neighbours change a logit, so that they overturn nothing that is plain to see."""
_SUPPORT = 0.1
"""Confidence in a neighbour that backs a find."""
_SURE = 0.6
"""Peak confidence from which a find needs no backing: small cysts do fall between B-scans."""


def flanked(positions: np.ndarray | None) -> np.ndarray:
    """Indices of the B-scans that have a close neighbour on each side."""
    close = np.diff([] if positions is None else positions) <= MAX_GAP
    return np.flatnonzero(close[:-1] & close[1:]) + 1


def motion(rpe: np.ndarray) -> np.ndarray:
    """Rows by which each B-scan lies below the one before: a straight line along the scan.

    It is fitted by medians, so a local error of the line does not count as motion.
    """
    step = np.ma.masked_invalid(np.diff(rpe, axis=0, prepend=rpe[:1]))
    columns = np.arange(rpe.shape[1])
    reach = len(columns) // 3 + 1
    slope = np.ma.median(step[:, reach:] - step[:, :-reach], 1).filled(0)[:, None] / reach
    return np.ma.median(step - slope * columns, 1).filled(np.nan)[:, None] + slope * columns


def steady_line(
    ilm: np.ndarray, rpe: np.ndarray, doubt: np.ndarray, moved: np.ndarray, inner: np.ndarray
) -> None:
    """Move Bruch's membrane towards the median of three B-scans, by no more than its doubt.

    The ILM stays, since a median would fill the foveal pit.
    """
    here = rpe[inner]
    median = _median(rpe[inner - 1] + moved[inner], here, rpe[inner + 1] - moved[inner + 1])
    change = np.nan_to_num(np.clip(median - here, -doubt[inner], doubt[inner]))
    rpe[inner] = np.maximum(here + change, ilm[inner])


def advised(
    logits: Mapping[int, np.ndarray], bands: Mapping[int, Band], moved: np.ndarray, index: int
) -> np.ndarray:
    """One B-scan's (type, row, column) logits, drawn towards the median of three B-scans."""
    own, band = logits[index].copy(), bands[index]
    shifts = {index - 1: -moved[index], index + 1: moved[index + 1]}
    if any(np.isnan(shift[0]) for shift in shifts.values()):
        return own
    for kind in map(TYPES.index, _BROAD):
        before, after = (
            band.map_from(bands[other], logits[other][kind], shift)
            for other, shift in shifts.items()
        )
        own[kind] += (_median(before, own[kind], after) - own[kind]).clip(-_SWAY, _SWAY)
    return own


def drop_lone_finds(
    labels: np.ndarray, confidence: dict[str, np.ndarray], index: int, reach: int
) -> None:
    """Erase one B-scan's uncertain finds that neither neighbour backs within `reach` columns."""
    left, top, width, height = cv2.boundingRect(labels[index])
    box = slice(top, top + height), slice(left, left + width)
    for name, maps in confidence.items():
        found = labels[index][box] == LABELS[name]
        if not found.any():
            continue
        count, regions = cv2.connectedComponents(found.view(np.uint8))
        keep = np.bincount(regions[found & (maps[index][box] >= _SURE)], minlength=count) > 0
        for region in np.flatnonzero(~keep[1:]) + 1:
            x, _, wide, _ = cv2.boundingRect((regions == region).view(np.uint8))
            near = slice(max(left + x - reach, 0), left + x + wide + reach)
            keep[region] = maps[index - 1 : index + 2 : 2, :, near].max() >= _SUPPORT
        labels[index][box][found & ~keep[regions]] = 0


def _median(before: np.ndarray, here: np.ndarray, after: np.ndarray) -> np.ndarray:
    return np.clip(here, np.minimum(before, after), np.maximum(before, after))
