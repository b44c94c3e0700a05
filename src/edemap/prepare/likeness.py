"""Telling a B-scan from other pictures, and which way round its greys run."""

import cv2
import numpy as np

_SIDE = 64
_SMALLEST = 56
"""Pixels a side. In less there is no room for a retina's layers."""
_MIN_COHERENCE = 0.38
_MIN_BAND = 0.25
MIN_LIKENESS = 1.1
"""Whole B-scans score about 20, the tightest crops 1.5, other pictures of the eye under 1."""


def is_inverted(image: np.ndarray) -> bool:
    """Whether the B-scan is black on white.

    Most of a B-scan is background, so its median decides, leaving out pure white and black, which
    may be wedges. Between the clear cases, the top must be light and the thin bands dark.
    """
    sample = image[:: len(image) // 48 + 1, :: image.shape[1] // 48 + 1]
    greys = sample[(sample > 4) & (sample < 251)]
    greys = greys if greys.size > 0.05 * sample.size else sample.ravel()
    median = np.median(greys)
    if not 90 < median < 165:
        return bool(median >= 165)
    small = cv2.resize(image, (48, 128), interpolation=cv2.INTER_AREA).astype(np.float32)
    small[(small <= 4) | (small >= 251)] = np.nan
    bands = 2 * small[4:-4] - small[:-8] - small[8:]
    return bool(np.median(greys[: greys.size // 8 + 1]) > median and np.nansum(bands**3) < 0)


def likeness(image: np.ndarray) -> float:
    """How much a bright-on-dark picture without wedges looks like a B-scan.

    In a B-scan every column crosses a bright band on a dark ground, all columns hold much the
    same greys whatever the slope, and edges run parallel. Fundus photographs and infrared images
    fail the first two tests, and noise the third. The limits are loose: a picture that passes may
    still turn out to hold no retina.
    """
    if min(image.shape) < _SMALLEST:
        return 0
    grey = _thumbnail(image)
    ranked = np.sort(grey, axis=0, kind="stable").astype(np.float32)
    lit = ranked[-2] > 0.4 * np.sort(ranked[-2])[-8]
    if not lit.any():
        return 0
    ranked = ranked[:, lit]
    tall = np.ones((_SIDE // 3, 1), np.uint8)
    bands = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, tall, borderType=cv2.BORDER_REFLECT)
    band, peak = _middle(bands.max(axis=0)[lit]), _middle(ranked[-2])
    contrast = _middle(1 - ranked[_SIDE // 10] / ranked[-2])
    variety = _middle(np.abs(ranked - _middle(ranked.T)[:, None]).mean(axis=0))
    coherence = _coherence(grey)
    if band < max(_MIN_BAND * peak, 4 * variety) or coherence < _MIN_COHERENCE:
        return 0
    return float(band * contrast**3 * coherence / (variety + 0.1))


def _thumbnail(image: np.ndarray) -> np.ndarray:
    for _ in range(2):  # OpenCV halves far faster than it shrinks by any other factor.
        rows, columns = (side // 2 for side in image.shape)
        even = image[: 2 * rows, : 2 * columns]
        image = cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA)
    return cv2.resize(image, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)


def _middle(values: np.ndarray) -> np.ndarray:
    """The upper median along the first axis, at a fraction of `np.median`'s overhead."""
    return np.sort(values, axis=0)[len(values) // 2]


def _coherence(grey: np.ndarray) -> float:
    """Structure-tensor coherence: 1 where nearby edges are parallel, near 0 in noise."""
    across, down = cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1)
    aligned = cv2.magnitude(
        cv2.blur(across**2 - down**2, (9, 9)), cv2.blur(2 * across * down, (9, 9))
    )
    return float(aligned.sum() / ((across**2 + down**2).sum() + 1))
