"""Random warped crops of examples."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from edemap.learn.neural.data.augmentation import restyle, shadow, smooth_field
from edemap.learn.neural.data.examples import ANYTHING, NOTHING, Example
from edemap.neural.grid import PIXEL, THUMBNAIL, thumbnail

_FOREIGN_SIMULATIONS = 0.2
"""The simulator has displays of its own."""


@dataclass(frozen=True)
class Batches:
    """Draws `size` examples for every batch, from `sources` in the proportions of `mix`."""

    sources: Mapping[str, Sequence[Example]]
    mix: Mapping[str, int]
    size: int = 8
    foreign: float = 0.5
    """The share of real scans that is made to look like another device's."""

    def crops(self, rng: Generator, shape: tuple[int, int]) -> list[np.ndarray]:
        """Pixels and targets for the segmenter, about the working scale."""
        return _stack(self._crop(rng, shape, *drawn) for drawn in self._draw(rng))

    def thumbnails(self, rng: Generator) -> list[np.ndarray]:
        """For the scout: pictures of any extent, their targets, and log2 of that extent in mm."""
        return _stack(_thumbnail(rng, *drawn) for drawn in self._draw(rng))

    def _draw(self, rng: Generator) -> Iterator[tuple[Example, bool]]:
        """Examples, and whether each is to look like another device's."""
        turns = [name for name, count in self.mix.items() for _ in range(count)]
        for turn in (np.arange(self.size) + rng.random()) * len(turns) / self.size:
            source = self.sources[name := turns[int(turn)]]
            share = _FOREIGN_SIMULATIONS if name == "simulated" else self.foreign
            yield source[int(rng.integers(len(source)))], rng.random() < share

    def _crop(
        self, rng: Generator, shape: tuple[int, int], example: Example, foreign: bool
    ) -> tuple[np.ndarray, ...]:
        rows, columns = example.pixels.shape
        row, column = rng.choice(example.anchors).tolist()
        wider, taller, tilt, bend, wobble = rng.standard_normal(5).clip(-2.2, 2.2).tolist()
        down, across = (np.arange(n, dtype=np.float32) - n / 2 for n in shape)
        across *= np.exp(0.24 * wider) * rng.choice([-1, 1])
        free = max(columns / 2 - 0.8 * across.max(), 0)
        column = np.clip(column + shape[1] * rng.uniform(-0.35, 0.35) - columns / 2, -free, free)
        # Some crops stray from the retina, or any large dark area would pass for a cyst.
        row = rng.random() ** 2 * rows if rng.random() < 0.15 else row
        y = 2.5 * wobble * smooth_field(rng, shape, (5, 9))
        y += (
            row + shape[0] * rng.uniform(-0.15, 0.15) + down[:, None] * float(np.exp(0.14 * taller))
        )
        y += 0.13 * tilt * across + 3e-4 * bend * across**2
        x = 2.5 * wobble * smooth_field(rng, shape, (6, 7))
        x += float(columns / 2 + column) + across
        grey, target = _read(example, y, x)
        grey = restyle(rng, _shaded(rng, grey, target), foreign)
        beside, beyond = (x < 0) | (x > columns - 1), (y < 0) | (y > rows - 1)
        target[beyond], target[beside], grey[beside | beyond] = ANYTHING, NOTHING, 0
        return grey[None], target[None]


def _thumbnail(rng: Generator, example: Example, foreign: bool) -> tuple[np.ndarray, ...]:
    rows, columns = example.pixels.shape
    unit = np.linspace(-0.5, 0.5, 2 * THUMBNAIL, dtype=np.float32)
    height, width = 120 * 7 ** rng.random() ** 0.5, columns * (1.03 - 0.65 * rng.random() ** 3)
    across = width * unit * int(rng.choice([-1, 1]))
    x = columns / 2 + (columns - width) * (rng.random() - 0.5) + across
    y = rng.choice(example.anchors)[0] + (height - 100) * rng.uniform(-0.4, 0.4)
    y = y + height * unit[:, None] + 4 * rng.uniform(-0.5, 0.5) ** 3 * across
    # Past the picture, its outermost rows of background repeat, or it is black.
    folded = np.where(y < 0, y % 16, np.where(y > rows - 1, rows - 1 - y % 16, y))
    grey, target = _read(example, folded, np.tile(x, (len(y), 1)))
    grey = restyle(rng, _shaded(rng, grey, target), foreign)
    if rng.random() < 0.3:
        grey[folded != y], target[folded != y] = 0, NOTHING
    extent = np.log2(PIXEL * (height, width) / 1000).astype(np.float32)
    return thumbnail(grey)[None], target[None], extent


def _read(example: Example, y: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Grey and targets at fractional positions. Beyond the picture they repeat its edge."""
    grey, target = (
        cv2.remap(picture, x, y, method, borderMode=cv2.BORDER_REPLICATE)
        for picture, method in [
            (example.pixels, cv2.INTER_LINEAR),
            (example.target[..., None].view(np.uint8), cv2.INTER_NEAREST),
        ]
    )
    return grey / np.float32(255), target.view(np.int32)[..., 0]


def _shaded(rng: Generator, grey: np.ndarray, target: np.ndarray) -> np.ndarray:
    """At times a shadow. Where it leaves too little to see, the target becomes no retina."""
    if rng.random() > 0.14:
        return grey
    grey, light = shadow(rng, grey)
    target[:, light < 0.4], target[:, light < 0.2] = ANYTHING, NOTHING
    return grey


def _stack(examples: Iterator[tuple[np.ndarray, ...]]) -> list[np.ndarray]:
    return [np.stack(parts) for parts in zip(*examples, strict=True)]
