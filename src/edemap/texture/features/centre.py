"""Brightness at and near a window's centre, which a 61-pixel average hides. In neither paper."""

from dataclasses import dataclass

import cv2
import numpy as np

from edemap.texture.features.family import Family, Part, Patch, pool
from edemap.texture.windows import rectangles

SIDES = (3, 7, 15, 31)
ROW_OFFSETS = (-24, -14, -8, -4, 4, 8, 14, 24)
COLUMN_OFFSETS = (5, 12, 30)
HEIGHTS = (4, 9, 14, 19, 26)
"""Rows above the RPE's outer edge, where the bright outer bands of a healthy retina lie."""
_MARGIN = 60
_LEAST_SPAN = 16


@dataclass(frozen=True, eq=False)
class RetinaStrip:
    """The rows round the retina, with grey levels on a scale that devices share."""

    pixels: np.ndarray
    smooth: np.ndarray
    centers: np.ndarray
    ilm: np.ndarray
    rpe: np.ndarray
    dark: float
    """The grey level of the vitreous, which counts as 0."""
    span: float
    """From there to the grey level of the RPE, which counts as 1."""

    @classmethod
    def of(cls, frame: Patch) -> RetinaStrip:
        (ilm, rpe), rows = frame.lines, frame.centers[:, 0]
        first = max(int(min(ilm.min(), rows.min())) - _MARGIN, 0)
        pixels = frame.bscan[first : int(max(rpe.max(), rows.max())) + _MARGIN]
        smooth = cv2.GaussianBlur(pixels, (0, 0), 1.5)
        ilm, rpe, seen = ilm - first, rpe - first, frame.seen
        dark = np.median(_at(smooth, ilm[seen] - np.arange(8, 24, 2)[:, None], seen))
        span = max(np.median(_rpe_brightness(smooth, rpe, seen)) - dark, _LEAST_SPAN)
        centers = frame.centers - np.array([first, 0])
        return cls(pixels, smooth, centers, ilm, rpe, float(dark), float(span))


def _at(image: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    height, width = image.shape
    rows = np.rint(rows).astype(int).clip(0, height - 1)
    return image[rows, columns.clip(0, width - 1)].astype(np.float32)


def _rpe_brightness(smooth: np.ndarray, rpe: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return _at(smooth, rpe[columns] - np.arange(16)[:, None], columns).max(axis=0)


def _compute(frame: Patch) -> np.ndarray:
    band = RetinaStrip.of(frame)
    smooth, ilm, rpe, (row, column) = band.smooth, band.ilm, band.rpe, band.centers.T
    here = _at(smooth, row, column)
    boxes = np.concatenate([rectangles(band.centers, side, smooth.shape) for side in SIDES])
    means, deviations = pool(band.pixels.astype(np.float32), boxes).T.reshape(2, len(SIDES), -1)
    sums = np.cumsum(smooth, axis=0, dtype=np.int32)

    def beside(offset: int) -> np.ndarray:
        """The darker and the brighter neighbour, at the same height above the RPE."""
        pair = column + np.array([[-offset], [offset]])
        return np.sort(_at(smooth, row + rpe.take(pair, mode="clip") - rpe[column], pair), axis=0)

    def column_mean(start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        a, b = (np.rint(y).astype(int).clip(0, len(sums) - 1) for y in (start, stop))
        return np.where(b > a, (sums[b, column] - sums[a, column]) / np.maximum(b - a, 1), here)

    depths, seen = np.linspace(0, 1, 33), frame.seen
    layers = np.median(_at(smooth, ilm[seen] + depths[:, None] * (rpe - ilm)[seen], seen), axis=1)
    depth = (row - ilm[column]) / np.maximum(rpe - ilm, 1)[column]
    levels = [
        *means,
        *(_at(smooth, row + offset, column) for offset in ROW_OFFSETS),
        *(side for offset in COLUMN_OFFSETS for side in beside(offset)),
        column_mean(ilm[column], row),
        column_mean(row, rpe[column]),
        _rpe_brightness(smooth, rpe, np.arange(len(rpe)))[column],
        *(_at(smooth, rpe[column] - height, column) for height in HEIGHTS),
    ]
    contrasts = [*deviations, here - np.interp(depth, depths, layers)]
    return np.column_stack([*(level - band.dark for level in levels), *contrasts]) / band.span


_NAMES = (
    *(f"mean_{side}px" for side in SIDES),
    *(f"{abs(offset)}px_{'above' if offset < 0 else 'below'}" for offset in ROW_OFFSETS),
    *(f"{offset}px_{side}_side" for offset in COLUMN_OFFSETS for side in ("darker", "brighter")),
    "mean_up_to_ilm",
    "mean_down_to_rpe",
    "rpe_brightness",
    *(f"{height}px_above_rpe" for height in HEIGHTS),
    *(f"sd_{side}px" for side in SIDES),
    "against_layer",
)
CENTRE = Family.of_parts(
    "Centre", Part([f"centre_{name}" for name in _NAMES], _compute), needs_retina=True
)
