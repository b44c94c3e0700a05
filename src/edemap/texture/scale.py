"""Bringing a B-scan to the scale at which windows and filters have their meaning."""

import cv2
import numpy as np

from edemap.scan import SPECTRALIS_ROW_UM, Spacing

COLUMN_UM = (5.5, 12.0)
"""The range of Spectralis scan modes."""
_ROWS = 496
_COLUMNS = (512, 1536)
_THIN, _MEDIAN = 68, 78
"""The 10th and 50th percentile of a healthy retina's thickness, in rows."""
_MAX_THIN = 150
_NEAR = 1.25
"""A B-scan within this factor of the scale is left as it is."""
_WHOLE = 1.5
"""If the two cues agree within this factor, the picture is whole, and its height is exact."""


def to_scale(
    pixels: np.ndarray, ilm: np.ndarray, rpe: np.ndarray, spacing: Spacing | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A B-scan that has a retina, and its boundaries, at about `SPECTRALIS_ROW_UM` a row.

    The scale that is estimated where there is no spacing serves this resampling alone.
    """
    rows, columns = pixels.shape
    if spacing and spacing.lateral:
        down = spacing.axial / SPECTRALIS_ROW_UM
        across = spacing.lateral / np.clip(spacing.lateral, *COLUMN_UM)
    else:
        down = _estimate_zoom(rows, *np.nanquantile(rpe - ilm, (0.1, 0.5)))
        across = np.clip(down, min(_COLUMNS[0] / columns, 1), _COLUMNS[1] / columns)
    height, width = (
        side if 1 / _NEAR < zoom < _NEAR else max(round(side * np.clip(zoom, 1 / 16, 4)), 1)
        for side, zoom in ((rows, down), (columns, across))
    )
    if (height, width) == pixels.shape:
        return pixels, ilm, rpe
    method = cv2.INTER_AREA if height <= rows and width <= columns else cv2.INTER_LINEAR
    lines = resample(np.stack([ilm, rpe]), (2, width))
    ilm, rpe = (lines + 0.5) * height / rows - 0.5
    return cv2.resize(pixels, (width, height), interpolation=method), ilm, rpe


def resample(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """An image in another grid, by nearest neighbour."""
    if image.shape == shape:
        return image
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for new, old in zip(shape, image.shape, strict=True)
    )
    return image[rows][:, columns]


def _estimate_zoom(rows: int, thin: float, median: float) -> float:
    # Edema thickens a retina and cropping shortens a picture, so neither cue is enough alone.
    # The picture is resampled only as far as both agree, or if no retina could be that thick.
    by_thickness = float(np.median([1, _THIN / max(thin, 1), _MEDIAN / max(median, 1)]))
    by_height = _ROWS / rows
    zoom = float(np.median([1, by_thickness, by_height]))
    if not 1 / _NEAR < zoom < _NEAR and 1 / _WHOLE < zoom / by_height < _WHOLE:
        zoom = by_height
    return zoom if thin * zoom <= _MAX_THIN else by_thickness
