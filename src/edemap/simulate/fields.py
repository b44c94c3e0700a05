"""Random shapes, from which simulated eyes are built."""

from dataclasses import dataclass, replace

import cv2
import numpy as np


@dataclass(frozen=True)
class Cut:
    """One B-scan's path through a random eye. Lengths are µm, from the fovea.

    The eye is never stored. Each cut draws it anew from an identically seeded `eye`, so the number
    of draws from `eye` must not depend on `x` or `y`. Whatever differs between B-scans is drawn
    from `grain`.
    """

    x: np.ndarray
    y: np.ndarray
    """As `x`, per column. It runs towards inferior."""
    axial: float
    lateral: float
    eye: np.random.Generator
    grain: np.random.Generator

    def fork(self) -> Cut:
        """The same cut with draws of its own, so that what uses it changes nothing else."""
        return replace(self, eye=self.eye.spawn(1)[0])

    def chance(self, probability: float) -> bool:
        return self.eye.random() < probability

    def between(self, low: float, high: float) -> float:
        """A log-uniform draw."""
        return float(np.exp(self.eye.uniform(np.log(low), np.log(high))))

    def distance(self, x: float = 0, y: float = 0) -> np.ndarray:
        return np.hypot(self.x - x, self.y - y)

    def waves(self, length: float) -> np.ndarray:
        """A smooth field of unit deviation, with ripples about `length` apart."""
        kx, ky = self.eye.normal(0, 2 * np.pi / length, (2, 8, 1))
        phase = self.eye.uniform(0, 2 * np.pi, (8, 1))
        return np.sin(kx * self.x + ky * self.y + phase).sum(0) / 2

    def reach(self, spread: float, radius: float) -> np.ndarray:
        """Distance from a random place about `spread` from the fovea, in uneven `radius` units."""
        x, y = self.eye.normal(0, (spread, 0.3 * spread))
        return self.distance(x, y) / radius * np.exp(0.08 * self.waves(4 * radius))

    def hill(self, spread: float, radius: float) -> np.ndarray:
        """A bell of height 1 at a random place."""
        return np.exp(-(self.reach(spread, radius) ** self.eye.uniform(1.6, 3)))

    def dome(self, spread: float, radius: float) -> np.ndarray:
        """A round or tent-shaped cap of height 1 at a random place, 0 beyond `radius`."""
        cap = np.maximum(1 - self.reach(spread, radius) ** self.eye.uniform(1.1, 2.4), 0)
        return cap ** self.eye.uniform(0.6, 1.3)

    def mottle(self, shape: tuple[int, ...], tall: float, wide: float) -> np.ndarray:
        """A picture of smooth noise of about unit deviation, with blobs `tall` by `wide`."""
        rows = min(shape[0], int(shape[0] * self.axial / tall) + 2)
        columns = min(shape[1], int(shape[1] * self.lateral / wide) + 2)
        coarse = self.grain.standard_normal((rows, columns), np.float32)
        return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """A smooth step from 0 at `start` to 1 at `end`."""
    t = np.clip((values - start) / (end - start), 0, 1)
    return t * t * (3 - 2 * t)
