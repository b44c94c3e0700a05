"""Removing regions that no retina can hold."""

from collections.abc import Mapping

import cv2
import numpy as np

from edemap.edema import LABELS

SRD_DEPTH = 0.3
"""The floor of a detachment lies at least this far from the ILM towards Bruch's membrane."""


def clean_labels(
    labels: np.ndarray,
    ilm: np.ndarray,
    rpe: np.ndarray,
    min_area: float | Mapping[str, float],
    sure: np.ndarray | None = None,
) -> np.ndarray:
    """The labels of one B-scan, without specks and anatomically impossible regions.

    Edema stays only between `ilm` and `rpe` (rows per column, NaN where there is no retina).
    A connected region goes if it has fewer pixels than `min_area`, which is one number or one
    per type, or if none of its pixels is `sure`. SRD also goes unless it reaches the outer retina.
    `rpe` is Bruch's membrane, and a detachment may rest on drusen or a lifted RPE far above it, so
    it need not touch that line.
    """
    cleaned = np.zeros(labels.shape, np.uint8)
    left, top, width, height = cv2.boundingRect(labels)
    if not width:
        return cleaned
    box = slice(top, top + height), slice(left, left + width)
    rows = np.arange(top, top + height, dtype=np.float32)[:, None]
    ilm, rpe = ilm[box[1]], rpe[box[1]]
    inside = labels[box] * ((rows >= ilm) & (rows <= rpe))
    for name, value in LABELS.items():
        found = (inside == value).view(np.uint8)
        x, y, width, height = cv2.boundingRect(found)
        if not width:
            continue
        part = slice(y, y + height), slice(x, x + width)
        mask = found[part].view(bool)
        count, regions = cv2.connectedComponents(found[part])
        members = regions[mask]
        smallest = min_area.get(name, 0) if isinstance(min_area, Mapping) else min_area
        keep = np.bincount(members, minlength=count) >= smallest
        if sure is not None:
            keep &= np.bincount(members[sure[box][part][mask]], minlength=count) > 0
        if name == "SRD":
            deep = rows[part[0]] >= (ilm + SRD_DEPTH * (rpe - ilm))[part[1]]
            keep &= np.bincount(members[deep[mask]], minlength=count) > 0
        cleaned[box][part][mask] = keep[members] * np.uint8(value)
    return cleaned
