"""Local energy-based shape histogram (Sarfraz and Hellwich), on Kovesi's phase congruency.

Each pixel votes, with its phase congruency, for the orientation in which that is greatest.
"""

import cv2
import numpy as np

from edemap.runtime import jit
from edemap.texture.features.family import Family, Part, Patch
from edemap.texture.windows import inside

ORIENTATIONS = 8
WAVELENGTHS = 3 * 2.1 ** np.arange(5)
CELLS = 4
_BANDWIDTH = 0.55
_MARGIN = 32
_EPSILON = 1e-4


def phase_congruency(image: np.ndarray, region: np.ndarray) -> np.ndarray:
    """(orientation, row, column) of a float32 image that is taken as periodic.

    Only the pixels of `region` are computed, and the noise level is theirs.
    """
    from scipy import fft

    v = fft.fftfreq(image.shape[0]).astype(np.float32)[:, None]
    u = fft.fftfreq(image.shape[1]).astype(np.float32)
    radius, angle = np.hypot(u, v), np.arctan2(-v, u)
    radius[0, 0] = 1
    spectrum = fft.fft2(image) / (1 + np.maximum(radius / 0.45, 0.1) ** 30)
    spectrum[0, 0] = 0
    octaves = np.log(radius * WAVELENGTHS.astype(np.float32)[:, None, None])
    bands = spectrum * np.exp(octaves**2 / np.float32(-2 * np.log(_BANDWIDTH) ** 2))
    # White noise has Rayleigh amplitudes that fall as the filters narrow. The threshold is two
    # deviations above the mean of their sum, from the median amplitude at the finest scale.
    rayleigh = (np.sqrt(np.pi / 2) + 2 * np.sqrt(2 - np.pi / 2)) / np.sqrt(np.log(4))
    noise_per_median = rayleigh * np.sum(WAVELENGTHS[0] / WAVELENGTHS)
    result = np.zeros((ORIENTATIONS, *image.shape), np.float32)
    for index in range(ORIENTATIONS):
        turn = np.abs(angle - index * np.pi / ORIENTATIONS)
        turn = np.minimum(turn, 2 * np.pi - turn)
        sector = (1 + np.cos(np.minimum(turn * (ORIENTATIONS / 2), np.pi))) / 2
        responses = fft.ifft2(bands * sector, overwrite_x=True)
        noise = max(float(noise_per_median * np.median(np.abs(responses[0][region]))), _EPSILON)
        _congruency(responses, region, noise, result[index])
    return result


@jit(fastmath=True)
def _congruency(responses: np.ndarray, region: np.ndarray, noise: float, out: np.ndarray) -> None:
    scales = len(responses)
    for row in range(region.shape[0]):
        for column in range(region.shape[1]):
            if not region[row, column]:
                continue
            even = odd = total = largest = 0.0
            for scale in range(scales):
                z = responses[scale, row, column]
                amplitude = np.sqrt(z.real * z.real + z.imag * z.imag)
                even, odd = even + z.real, odd + z.imag
                total, largest = total + amplitude, max(largest, amplitude)
            energy = even * even + odd * odd
            length = np.sqrt(energy) + _EPSILON
            for scale in range(scales):
                z = responses[scale, row, column]
                energy -= abs(z.real * odd - z.imag * even)
            if energy > noise * length:
                spread = (total / (largest + _EPSILON) - 1) / (scales - 1)
                weight = 1 / (1 + np.exp(10 * (0.5 - spread)))
                out[row, column] = weight * (energy / length - noise) / total


def _compute(frame: Patch) -> np.ndarray:
    # The filters reach far and the noise level is global, so the whole retina is filtered,
    # whichever windows are asked for.
    retina = inside(frame.ilm, frame.rpe, len(frame.bscan))
    votes, winners = np.zeros(retina.shape, np.float32), np.zeros(retina.shape, np.uint8)
    if (rows := np.flatnonzero(retina.any(axis=1))).size:
        band = slice(max(rows[0] - _MARGIN, 0), rows[-1] + 1 + _MARGIN)
        height, width = frame.bscan[band].shape
        padding = [(0, cv2.getOptimalDFTSize(side) - side) for side in (height, width)]
        image = np.pad(frame.bscan[band], padding, "symmetric").astype(np.float32)
        congruency = phase_congruency(image, np.pad(retina[band], padding))[:, :height, :width]
        votes[band], winners[band] = congruency.max(axis=0), congruency.argmax(axis=0)
    cells = frame.cell_histograms(winners[frame.area], votes[frame.area], ORIENTATIONS, CELLS)
    histograms = cells.reshape(len(cells), -1)
    return histograms / (histograms.sum(axis=1, keepdims=True) + _EPSILON)


_NAMES = [
    f"lesh_row{row + 1}_column{column + 1}_{index * 180 / ORIENTATIONS:g}deg"
    for row in range(CELLS)
    for column in range(CELLS)
    for index in range(ORIENTATIONS)
]
LESH = Family.of_parts("LESH", Part(_NAMES, _compute))
