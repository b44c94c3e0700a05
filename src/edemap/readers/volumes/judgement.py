"""What the voxels tell where a format does not: which axis is depth, and if they are a scan."""

import cv2
import numpy as np

from edemap.errors import ReadError

LABEL_MAP = "a label map, not a scan"

_SAMPLES = 32
_FEWEST = 8
_MAX_LABEL = 32
_BAND_GREY = 12
_AXES = ("first", "second", "last")


def depth_axis(pixels: np.ndarray) -> int:
    """The axis of a uint8 volume that runs into the eye: 1, unless another plainly does.

    Nearly every line along it goes from dark through the bright retina to dark again. Most lines
    along the others stay in the vitreous or the choroid, and meet no such band.
    """
    if len(pixels) == 1:
        return 1
    chosen = np.linspace(0, len(pixels) - 1, min(len(pixels), _SAMPLES)).round().astype(int)
    size = min(pixels.shape[2], _SAMPLES), min(pixels.shape[1], _SAMPLES)
    small = np.stack([cv2.resize(pixels[i], size, interpolation=cv2.INTER_AREA) for i in chosen])

    def band(axis: int, percentile: float) -> float:
        if small.shape[axis] < _FEWEST:
            return 0
        ends = small.take([0, -1], axis).max(axis)
        return float(np.percentile(small.max(axis) - ends, percentile))

    other = max(0, 2, key=lambda axis: band(axis, 25))
    return other if band(other, 25) > max(_BAND_GREY, 2 * band(1, 60)) else 1


def check_axes(pixels: np.ndarray) -> None:
    """Refuse a volume that is plainly not (B-scan, row, column)."""
    if (axis := depth_axis(pixels)) != 1:
        sign = f"the {_AXES[axis]} axis runs through the retina's depth"
    elif len(pixels) >= 2 * pixels.shape[2]:
        sign = "the B-scans would be far more than their columns"
    else:
        return
    raise ReadError(
        f"its axes are not (B-scan, row, column): of {' × '.join(map(str, pixels.shape))} voxels, "
        f"{sign}; transpose it"
    )


def is_label_map(values: np.ndarray) -> bool:
    """Whether a volume holds only zeros with small whole numbers, or with one other value."""
    middle = values[len(values) // 2]
    if values.dtype.kind not in "buif" or len(np.unique(middle[::4, ::4])) > _MAX_LABEL:
        return False
    marked = np.unique(values[values != 0])
    few = len(marked) == 1 or np.isin(marked, [*range(_MAX_LABEL), 255]).all()
    return bool(few and len(marked) and not values.all())
