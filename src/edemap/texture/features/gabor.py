"""Magnitudes of a bank of Gabor filters: 8 scales by 8 orientations, one octave wide.

A round Gabor kernel is a complex column times a complex row, so each filter is two passes of
one dimension. Its magnitude is as smooth as its envelope, so coarse scales skip pixels.
"""

from functools import partial

import cv2
import numpy as np

from edemap.runtime import jit
from edemap.texture.features.family import COARSEST_STEP, Family, Patch

WAVELENGTHS = 2 ** (1.5 + np.arange(8) / 2)
"""2.8 to 32 pixels, half an octave apart."""
ANGLES = np.arange(8) * 22.5
_SIGMA_PER_WAVELENGTH = 3 / np.pi * np.sqrt(np.log(2) / 2)


def _compute(wavelength: float, degrees: float, frame: Patch) -> np.ndarray:
    sigma = _SIGMA_PER_WAVELENGTH * wavelength
    step = 1 if sigma < 2 else 2 if sigma < 4 else COARSEST_STEP
    direction = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    reach = int(np.ceil(3 * sigma * np.abs(direction).max()))
    offsets = np.arange(-reach, reach + 1)
    envelope = np.exp(-0.5 * (offsets / sigma) ** 2) / (np.sqrt(2 * np.pi) * sigma)
    down, across = (
        (envelope * np.exp(2j * np.pi * part * offsets / wavelength)).astype(np.complex64)
        for part in direction
    )
    # One more step at the far edges, so that every pixel of the area has a sample nearby.
    patch = frame.patch(reach + step - 1)[step - 1 :, step - 1 :].copy()
    real, imaginary = (cv2.transpose(half) for half in _filter_columns(patch, down, step))
    (a, b), (c, d) = _filter_columns(real, across, step), _filter_columns(imaginary, across, step)
    return frame.pool(cv2.transpose(cv2.magnitude(a - d, b + c)), step)


@jit(fastmath=True)
def _filter_columns(image: np.ndarray, taps: np.ndarray, step: int) -> np.ndarray:
    """Real and imaginary response at every step-th row at which the Hermitian taps fit."""
    reach = len(taps) // 2
    result = np.zeros((2, (len(image) - len(taps)) // step + 1, image.shape[1]), np.float32)
    for row in range(result.shape[1]):
        real, imaginary, middle = result[0, row], result[1, row], row * step + reach
        for offset in range(reach + 1):
            even, odd = taps[reach + offset].real, taps[reach + offset].imag
            if offset == 0:
                even *= np.float32(0.5)
            above, below = image[middle - offset], image[middle + offset]
            for column in range(len(real)):
                real[column] += even * (above[column] + below[column])
                imaginary[column] += odd * (above[column] - below[column])
    return result


GABOR = Family.of_filters(
    "Gabor",
    {
        f"gabor_{wavelength:.3g}px_{angle:g}deg": partial(_compute, wavelength, angle)
        for wavelength in WAVELENGTHS
        for angle in ANGLES
    },
)
