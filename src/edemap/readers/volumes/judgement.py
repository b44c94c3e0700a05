"""What the voxels tell where a format does not: which axis is depth, and if they are a scan."""

import cv2
import numpy as np

from edemap.errors import ReadError

LABEL_MAP = "a label map, not a scan"

_SAMPLES = 32
_SHORTER = 0.7
_MAX_LABEL = 32
_PLAINLY = 1.4
_ALIKE = 0.5
_LAYERED = 0.3
"""The rows of a B-scan differ by at least this share of what its pixels do."""
_AXES = ("first", "second", "last")


def depth_axis(pixels: np.ndarray) -> int:
    """The axis of a uint8 volume that runs into the eye: 1, unless another plainly does.

    Averaged over its depth, the retina is nearly even. Averaged along any other axis, it still
    shows its layers. The axis that is much the shortest is that of the B-scans.
    """
    if min(pixels.shape) == 1:
        return 1
    chosen = np.linspace(0, len(pixels) - 1, min(len(pixels), _SAMPLES)).round().astype(int)
    size = min(pixels.shape[2], _SAMPLES), min(pixels.shape[1], _SAMPLES)
    sample = pixels[chosen[len(chosen) // 2 :: 4]]
    down, across = (np.flatnonzero(np.ptp(sample, axis=(0, axis))) for axis in (2, 1))
    if not (down.size and across.size):
        return 1
    inside = pixels[:, down[0] : down[-1] + 1, across[0] : across[-1] + 1]  # Without margins.
    small = np.stack([cv2.resize(inside[i], size, interpolation=cv2.INTER_AREA) for i in chosen])
    small = small[np.ptp(small, axis=(1, 2)) > 0]
    if len(small) < 2:
        return 1

    def unevenness(axis: int) -> float:
        slopes = np.hypot(*np.gradient(small.mean(axis)))
        # A percentile, and none of the flat parts, so that blanks and their edges do not count.
        return float(np.percentile(slopes[slopes > 0], 70)) if slopes.any() else 0

    shortest = _SHORTER * np.median(pixels.shape)
    other = min((axis for axis in (0, 2) if pixels.shape[axis] >= shortest), key=unevenness)
    return other if _PLAINLY * unevenness(other) < unevenness(1) else 1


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


def check_channels(picture: np.ndarray) -> None:
    """Refuse a few B-scans along the last axis. The colours of one picture share its speckle."""
    if picture.shape[2] < 2 or picture.shape[1] < 2 or picture.dtype.kind not in "uif":
        return
    pair = np.moveaxis(np.nan_to_num(picture[..., :2].astype(np.float32)), 2, 0)
    grain = np.diff(pair).reshape(2, -1)
    if not np.median(np.abs(grain), axis=1).all():  # A flat channel, such as transparency.
        return
    if np.min(np.corrcoef(grain)) < _ALIKE and pair.mean(axis=2).std() > _LAYERED * pair.std():
        raise ReadError(
            f"its last axis holds {picture.shape[2]} different pictures, not colours; "
            "if it is (row, column, B-scan), transpose it"
        )


def is_label_map(values: np.ndarray) -> bool:
    """Whether a volume holds only zeros with small whole numbers, or with one other value."""
    middle = values[len(values) // 2]
    if values.dtype.kind not in "buif" or len(np.unique(middle[::4, ::4])) > _MAX_LABEL:
        return False
    marked = np.unique(values[values != 0])
    few = len(marked) == 1 or np.isin(marked, [*range(_MAX_LABEL), 255]).all()
    return bool(few and len(marked) and not values.all())
