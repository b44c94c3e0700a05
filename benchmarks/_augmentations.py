"""A Spectralis B-scan as other devices and exports would show it.

These share no code with the restyling that the network trains on.
"""

import cv2
import numpy as np


def _uint8(grey):
    return np.clip(grey, 0, 255).astype(np.uint8)


def _speckled(pixels, frames):
    """Multiply the light behind the fourth-root display by speckle of that many frames."""
    speckle = np.random.default_rng(0).gamma(frames, 1 / frames, pixels.shape)
    return (pixels / 255) ** 4 * speckle


def raw_speckle(pixels):
    return _uint8(255 * _speckled(pixels, 1) ** 0.25)


def log_display(pixels):
    """Two frames on a logarithmic scale over a grey floor, like a Cirrus or Topcon export."""
    floor = 0.003 * np.random.default_rng(1).gamma(4, 1 / 4, pixels.shape)
    return _uint8(40 + 42 * np.log((_speckled(pixels, 2) + floor + 0.003) / 0.006))


def heavy_averaging(pixels):
    return cv2.GaussianBlur(cv2.medianBlur(pixels, 3), (0, 0), 1)


def grey_background(pixels):
    return _uint8(60 + 0.75 * pixels)


def gamma_low(pixels):
    return _uint8(255 * (pixels / 255) ** 0.65)


def gamma_high(pixels):
    return _uint8(255 * (pixels / 255) ** 1.5)


def jpeg_40(pixels):
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 40])[1], 0)


def burnt_in_marks(pixels):
    marked, (rows, columns) = pixels.copy(), pixels.shape
    cv2.putText(marked, "200 um", (10, rows - 10), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 255)
    return cv2.line(marked, (columns // 2, 0), (columns // 2, rows), 255)


AUGMENTATIONS = (
    raw_speckle,
    log_display,
    heavy_averaging,
    grey_background,
    gamma_low,
    gamma_high,
    jpeg_40,
    burnt_in_marks,
)
