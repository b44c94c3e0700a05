"""From pixel values as they were stored to 8-bit grey as a device displays it."""

import math

import cv2
import numpy as np

from edemap.errors import ReadError

_FULL_SCALES = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
_MARK_CHROMA = 32
"""Grey levels between a pixel's strongest and weakest channel from which it counts as drawn."""
_FRINGE_CHROMA = 8
_MARK_WIDTH = 41


def to_uint8(values: np.ndarray) -> np.ndarray:
    """Scale B-scans of any numeric type by the smallest usual range that holds them.

    Files rarely say that their 16-bit words hold 12-bit values, and never what floats run to.
    """
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind not in "buif":
        raise ReadError(f"its pixels are of type {values.dtype}, which holds no grey levels")
    low, high = math.inf, -math.inf
    for frame in values:
        finite = frame[np.isfinite(frame)] if values.dtype.kind == "f" else frame
        if finite.size:
            low, high = min(low, float(finite.min())), max(high, float(finite.max()))
    # Resampling makes floats overshoot their range a little, at either end.
    slack = 1.25 if values.dtype.kind == "f" else 1
    if low >= high or -low <= (slack - 1) * high:
        low, high = 0, next((top for top in _FULL_SCALES if high <= top * slack), high)
    grey = np.empty(values.shape, np.uint8)
    for index, frame in enumerate(values):
        grey[index] = through_window(frame, low, high)
    return grey


def through_window(frame: np.ndarray, black: float, white: float) -> np.ndarray:
    scaled = (frame.astype(np.float32) - np.float32(black)) * np.float32(255 / (white - black))
    return np.nan_to_num(scaled, copy=False).clip(0, 255).round().astype(np.uint8)


def to_grey(frames: np.ndarray) -> np.ndarray:
    """uint8 (B-scan, row, column) from the same of any type, or with a last axis of channels."""
    if frames.ndim == 3:
        return to_uint8(frames)
    channels = frames.shape[-1]
    colour = to_uint8(frames[..., : 3 if channels > 2 else 1])
    grey = np.stack([_without_marks(frame) for frame in colour]) if channels > 2 else colour[..., 0]
    if channels in (2, 4) and frames[..., -1].any():
        grey = grey * (frames[..., -1] > 0)
    return grey


def _without_marks(rgb: np.ndarray) -> np.ndarray:
    """Grey, with coloured lines, text and icons painted over from the tissue beside them."""
    red, green, blue = cv2.split(np.ascontiguousarray(rgb))
    chroma = cv2.max(cv2.max(red, green), blue) - cv2.min(cv2.min(red, green), blue)
    if not chroma.any():
        return red
    if _is_false_colour(rgb):
        raise ReadError(
            "it is in false colour, from which brightness cannot be recovered; export it in grey"
        )
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    coloured = (chroma >= _MARK_CHROMA).view(np.uint8)
    # Wide areas of colour are a tint, a margin or a photograph, with nothing beneath to restore.
    wide = cv2.morphologyEx(coloured, cv2.MORPH_OPEN, np.ones((_MARK_WIDTH,) * 2, np.uint8))
    marks = cv2.subtract(coloured, cv2.dilate(wide, np.ones((_MARK_WIDTH,) * 2, np.uint8)))
    if not 0 < marks.mean() < 0.15:
        return grey
    fringed = cv2.dilate(marks, np.ones((3, 3), np.uint8)) * (chroma >= _FRINGE_CHROMA)
    return cv2.inpaint(grey, fringed, 2, cv2.INPAINT_TELEA)


def _is_false_colour(rgb: np.ndarray) -> bool:
    """Whether nearly all that is bright has colour, in hues from warm to blue.

    A photograph of the fundus has no blue, a tint has one hue, and noise has all hues evenly.
    """
    hue, saturation, value = cv2.split(cv2.cvtColor(rgb[::2, ::2], cv2.COLOR_RGB2HSV_FULL))
    bright = value >= 100
    hues = hue[bright & (saturation >= 128)]
    shares = np.bincount((hues.astype(int) + 21) % 256 // 43, minlength=6) / max(
        int(bright.sum()), 1
    )
    red, yellow, green, cyan, blue, _ = shares
    return bool(
        shares.sum() > 0.75
        and shares.max() > 0.22
        and min(red + yellow, green, cyan + blue) > 0.005
    )
