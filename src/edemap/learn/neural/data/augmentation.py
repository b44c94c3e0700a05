"""Other devices' displays, applied at random to a Spectralis picture of float32 grey in 0..1."""

import cv2
import numpy as np
from numpy.random import Generator

from edemap.learn.neural.data.synthetic import marks


def restyle(rng: Generator, grey: np.ndarray, foreign: bool) -> np.ndarray:
    """Change light and compression, and burn in marks. `foreign` also changes the device."""
    light = smooth_field(rng, grey.shape, (3, 4)) * rng.uniform(0, 0.16)
    light += smooth_field(rng, grey.shape, (1, 40)) * rng.uniform(0, 0.08)
    grey = grey * np.exp(light + rng.uniform(-0.2, 0.2))
    if foreign:
        grey = _soften(rng, grey)
        grey = _logarithmic(rng, grey) if rng.random() < 0.35 else _retoned(rng, grey)
    elif rng.random() < 0.3:
        grey = _weaken(rng, grey)
    elif rng.random() < 0.3:
        grey = _unaveraged(rng, grey)
    grey = grey.clip(0, 1) ** float(np.exp(rng.uniform(-0.2, 0.2)))
    if rng.random() < 0.12:
        grey[marks(rng, grey.shape) > 0] = min(rng.uniform(0, 2), 1)
    if rng.random() < 0.25:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 90))]
        _, jpeg = cv2.imencode(".jpg", cv2.convertScaleAbs(grey, alpha=255), quality)
        grey = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), np.float32) / 255
    return grey


def shadow(rng: Generator, grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A floater, the iris or a blink dims some columns. Also gives the light left in each."""
    columns = np.arange(grey.shape[1], dtype=np.float32)
    half, edge = np.exp(rng.uniform((2.2, -1), (5, 3))).tolist()
    inside = ((half - np.abs(columns - rng.uniform(0, len(columns)))) / edge + 0.5).clip(0, 1)
    light = 1 - inside * (rng.uniform(0.85, 1) if rng.random() < 0.55 else rng.uniform(0.25, 0.6))
    if rng.random() < 0.3:
        return grey * light, light
    # The detector's noise stays.
    noise = float(np.quantile(grey[::4, ::4], 0.25)) * (1 + 0.3 * _grain(rng, grey.shape))
    return np.sqrt(np.sqrt((grey * light) ** 4 + (1 - light**4) * noise**4)), light


def smooth_field(rng: Generator, shape: tuple[int, ...], knots: tuple[int, int]) -> np.ndarray:
    """Normal noise on a coarse grid, interpolated to `shape`."""
    return cv2.resize(rng.standard_normal(knots, np.float32), shape[::-1])


def _weaken(rng: Generator, grey: np.ndarray) -> np.ndarray:
    """Tissue shades what lies under it, so the outer layers of a thick retina sink into noise."""
    opacity = rng.uniform(0, 0.02) * np.exp(0.4 * smooth_field(rng, grey.shape, (1, 5)))
    shaded = grey / (1 + opacity * np.cumsum(np.square(grey), 0).clip(max=35))
    noise = rng.uniform(0.08, 0.18) ** 4 * _grain(rng, grey.shape)
    return np.sqrt(np.sqrt(np.maximum(np.square(np.square(shaded)) + noise, 0)))


def _unaveraged(rng: Generator, grey: np.ndarray) -> np.ndarray:
    """The speckle and detector noise of few frames, on the same fourth-root display."""
    speckled = grey * (1 + rng.uniform(0.08, 0.3) * _grain(rng, grey.shape))
    noise = rng.uniform(0.1, 0.3) ** 4 * (_grain(rng, grey.shape) + rng.uniform(0, 0.7))
    return np.sqrt(np.sqrt(np.maximum(np.square(np.square(speckled)) + noise, 0)))


def _soften(rng: Generator, grey: np.ndarray) -> np.ndarray:
    """Denoising, a wider beam, or larger pixels."""
    if rng.random() < 0.2:
        grey = cv2.medianBlur(grey, 3)
    if rng.random() < 0.5:
        across, down = rng.uniform(0.3, 1.6, 2)
        grey = cv2.GaussianBlur(grey, (0, 0), across, sigmaY=down)
    if rng.random() < 0.2:
        across, down = rng.uniform(0.4, 0.9, 2)
        small = cv2.resize(grey, None, fx=across, fy=down, interpolation=cv2.INTER_AREA)
        grey = cv2.resize(small, grey.shape[::-1])
    return grey


def _logarithmic(rng: Generator, grey: np.ndarray) -> np.ndarray:
    """Speckle and a noise floor on a logarithmic display, under which the darkest greys vanish."""
    bright = max(float(np.quantile(grey[::4, ::4], 0.97)), 0.35)
    floor = (bright * rng.uniform(0.18, 0.42)) ** 4
    speckle = np.exp(rng.uniform(0, 0.9) * _grain(rng, grey.shape))
    noise = np.exp(rng.uniform(0, 0.45) * _grain(rng, grey.shape))
    level = np.log((np.square(np.square(grey)) * speckle / floor + noise + 1) / 2)
    black = rng.uniform(0, 0.3)
    return black + (rng.uniform(0.55, 0.95) - black) * level / float(np.log(bright**4 / floor / 2))


def _retoned(rng: Generator, grey: np.ndarray) -> np.ndarray:
    """Another black level, curve and background, with or without more speckle."""
    black = rng.uniform(0, 0.14) * (rng.random() < 0.3)
    gamma = float(np.exp(rng.uniform(-0.45, 0.4) - 2 * black))
    grey = ((grey - black) / (1 - black)).clip(0, 1) ** gamma * rng.uniform(0.8, 1.2)
    grey += rng.uniform(-0.06, 0.06) * np.sin(2 * np.pi * grey.clip(0, 1))
    if rng.random() < 0.5:
        everywhere = rng.uniform(0.1, 1)
        strength = everywhere + (1 - everywhere) * (4 * grey).clip(0, 1)
        grey += rng.uniform(0, 0.15) * strength * _grain(rng, grey.shape)
    floor = rng.uniform(0, 0.32) * (rng.random() < 0.6)
    return floor + grey * (1 - floor * rng.uniform(0.3, 1.2))


def _grain(rng: Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Noise of unit deviation, with the dark tail that speckle has on a logarithmic scale."""
    across, down = rng.uniform(0.1, (1.1, 0.8))
    grain = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (5, 5), across, sigmaY=down)
    grain = grain / grain.std()
    return grain - rng.uniform(0, 0.15) * (np.square(grain) - 1)
