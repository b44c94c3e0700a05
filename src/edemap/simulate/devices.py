"""From a noise-free B-scan to what a device shows."""

import cv2
import numpy as np

from edemap.simulate.fields import Cut


def acquire(cut: Cut, picture: np.ndarray, any_device: bool) -> np.ndarray:
    """Add blur, speckle and detector noise to a fourth-root `picture`, and display it as uint8.

    The display is a fourth root after noise subtraction, like Spectralis. With `any_device` it
    may also be logarithmic over a grey floor, like Cirrus, Topcon and Bioptigen.
    """
    eye = cut.eye
    logarithmic = any_device and cut.chance(0.45)
    frames = cut.between(1, 12) if logarithmic else cut.between(3, 60)
    if any_device and cut.chance(0.2):  # No averaging.
        frames = eye.uniform(1, 2.5)
    floor = cut.between(0.12, 0.22) ** 4
    sharp = eye.uniform(0.7, 1.5)
    if any_device:
        floor, sharp = floor * (frames / 8) ** -0.3, sharp * eye.uniform(0.9, 1.3)
    picture = cv2.GaussianBlur(
        picture.astype(np.float32),
        (0, 0),
        sigmaX=sharp * 8 / cut.lateral,
        sigmaY=sharp * 3.2 / cut.axial,
    )
    picture *= eye.uniform(0.8, 1.15) * np.exp(eye.uniform(0, 0.1) * cut.waves(9000))

    def speckle(deviation: float) -> np.ndarray:
        """Wilson and Hilferty's cube: nearly gamma-distributed, with mean 1."""
        normal = cut.mottle(picture.shape, 4.2, 9)
        return np.maximum(1 - deviation**2 / 9 + deviation / 3 * normal, 0) ** 3

    light = np.square(np.square(picture)) * speckle(frames**-0.5)
    if logarithmic:
        knee, black, white = cut.between(0.1, 4), eye.uniform(0.02, 0.3), eye.uniform(0.7, 1.1)
        level = np.log((light / floor + speckle(frames**-0.5) + knee) / (1 + knee))
        shown = black + (white - black) * level / np.log(0.4 / floor / (1 + knee))
    else:
        shown = np.sqrt(np.sqrt(np.maximum(light + floor * (speckle(0.3) - 1) / 0.3, 0)))
    return (np.clip(shown, 0, 1) * 255).astype(np.uint8)
