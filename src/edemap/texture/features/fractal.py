"""The fractal dimension round each pixel, by differential box counting (Sarkar and Chaudhuri)."""

import cv2
import numpy as np

from edemap.texture.features.family import Family, Part, Patch, ratio

SIDES = (2, 4, 8, 16)
"""Sides of the boxes, in pixel spacings: a box of side s spans s + 1 pixels. The largest box
is one grey level high."""


def _compute(frame: Patch) -> np.ndarray:
    margin = max(SIDES) // 2
    patch = frame.patch(margin)
    logs = np.log(SIDES) - np.log(SIDES).mean()
    # A surface takes (1 + range / height) / side² boxes per unit of area. The dimension is minus
    # the least-squares slope of that against the side, on logarithmic axes.
    dimension = np.full(patch.shape, 2, np.float32)
    for side, weight in zip(SIDES, (logs / (logs @ logs)).tolist(), strict=True):
        # The same 3×3 points of every box. With all of its pixels, a small box would see less of
        # the surface's range than a large one, and rough surfaces would read too low.
        points = np.zeros((side + 1, side + 1), np.uint8)
        points[:: side // 2, :: side // 2] = 1
        spread = cv2.morphologyEx(patch, cv2.MORPH_GRADIENT, points)
        dimension -= weight * np.log(1 + spread / (side / max(SIDES)))
    mean, deviation = frame.pool(dimension[margin:-margin, margin:-margin]).T
    return np.column_stack([mean, deviation, ratio(deviation, mean) ** 2])


FRACTAL = Family.of_parts(
    "Fractal", Part(("fractal_mean", "fractal_sd", "fractal_lacunarity"), _compute)
)
