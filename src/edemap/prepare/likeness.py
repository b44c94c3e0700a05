"""Telling a B-scan from other pictures, and which way round its greys run."""

import cv2
import numpy as np

from edemap.prepare.blanks import blank_wedges

_SIDE = 64
_SMALLEST = 56
"""Pixels a side. In less there is no room for a retina's layers."""
_MIN_COHERENCE = 0.38
_MIN_BAND = 0.25
MIN_LIKENESS = 1.1
"""Whole B-scans score about 20, the tightest crops 1.5, other pictures of the eye under 1."""
_SURE = 3 * MIN_LIKENESS
_MIN_CONTRAST = 40
_MIN_VALLEY = 0.14
"""The depth of a dark layer, in its column's range of greys. A retina's is about 0.35."""
_MAX_FILL = 0.28
"""The share of a whole B-scan's height that can be bright."""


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


def likeness_of(image: np.ndarray) -> float:
    """`likeness` of a panel as it was saved."""
    return likeness(_bare(image))


def _bare(image: np.ndarray) -> np.ndarray:
    return blank_wedges(255 - image if is_inverted(image) else image)[0]


def is_surely_bscan(image: np.ndarray) -> bool:
    """Whether a part of a page, as it was saved, is a B-scan of its own.

    This is stricter than `likeness`, which writing, a title bar or a vignetted fundus can pass.
    """
    image = _bare(image)
    if (score := likeness(image)) < _SURE:
        return False
    grey = _thumbnail(image)
    ranked = np.sort(grey, axis=0).astype(np.float32)
    ground, peak = ranked[_SIDE // 4], ranked[-2]
    if _middle(peak - ground) < _MIN_CONTRAST:
        return False
    is_wide = image.shape[1] > 1.5 * len(image)
    if not is_wide and _middle((grey > (ground + peak) / 2).mean(axis=0)) > max(
        _MAX_FILL, score / 20
    ):
        return False
    return _tissue(image, 0.75 * _middle(ground) + 0.25 * _middle(peak)) >= 0.35


def has_layers(image: np.ndarray) -> bool:
    """Whether most columns of a part of a page cross a dark layer between two bright ones.

    A retina has its nuclear layers. What lies under a detached one, RPE and choroid, only fades.
    """
    rows = cv2.resize(_bare(image), (32, len(image) // 2), interpolation=cv2.INTER_AREA)
    grey = cv2.blur(rows, (1, 3))
    walls = np.minimum(np.maximum.accumulate(grey), np.maximum.accumulate(grey[::-1])[::-1])
    return bool(_middle((walls - grey).max(axis=0) / (np.ptp(grey, axis=0) + 1.0)) > _MIN_VALLEY)


def is_paper(image: np.ndarray) -> bool:
    """Whether a picture is a letter or a report: mostly of one grey, and light or without tissue.

    The picture has been turned as its stack's B-scans are, to bright on dark.
    """
    counts = np.bincount(image[::8, ::8].ravel(), minlength=256)
    grey = int(counts.argmax())
    share = counts[max(grey - 3, 0) : grey + 4].sum() / counts.sum()
    return bool(share > 0.6) and (grey > 200 or _tissue(image, grey + 20) < 0.1)


def _tissue(image: np.ndarray, above: float) -> float:
    """The share of columns with tissue: solid, unlike writing, and with texture, unlike a bar."""
    smooth = cv2.medianBlur(image, 5)
    solid = cv2.erode((smooth > above).view(np.uint8), np.ones((7, 11), np.uint8)).view(bool)
    textured = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 1
    return float(((solid & textured).sum(axis=0) >= 4).mean())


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
