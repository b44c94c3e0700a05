"""Macular holes made in real scans. The training scans hold no full-thickness one, and a network
that sees holes only in simulations learns that real tissue never has any."""

import cv2
import numpy as np

from edemap.learn.neural.data.examples import MAPS, Example, pack
from edemap.neural.grid import PIXEL, Anatomy
from edemap.simulate.fields import ramp


def with_hole(rng: np.random.Generator, host: Example) -> Example:
    """The retina parts near the middle, and its edges draw back and rise, as in a real hole.

    One hole in three is lamellar. The cavity shows the scan's own vitreous.
    """
    rows, columns = host.pixels.shape
    innermost, outermost = host.classes
    row, column = np.indices((rows, columns), np.float32)
    surface = _smooth((outermost == Anatomy.VITREOUS).sum(0))
    rpe = _smooth((innermost.astype(int) + outermost < 2 * Anatomy.RPE).sum(0))
    middle = int(columns / 2 + rng.normal(0, 12))
    if surface[middle] < 25 or rpe[middle] - surface[middle] < 25:
        return host
    full, aside = rng.random() < 0.67, column - middle
    waist, lip, cuff = np.exp(rng.uniform(np.log([50, 100, 20]), np.log(450))) / PIXEL[1]

    beyond = np.maximum(np.abs(aside) - waist, 0)
    rise = rng.uniform(0, 1) * max(125 - rpe[middle] + surface[middle], 10)
    top = surface - min(rise, surface[middle] - 20) * np.exp(-((beyond / rng.uniform(40, 90)) ** 2))
    lifted = np.clip(1 - beyond / cuff, 0, 1) ** rng.uniform(0.7, 1.5) * full
    bottom = rpe - lifted * min(cuff * rng.uniform(0.6, 2.2), 0.35 * (rpe - top)[0, middle])
    down = (row - top) / np.maximum(bottom - top, 1)
    y = np.where(down < 0, row - top + surface, surface + down * (rpe - surface))
    y = np.where(down < 1, y, row)

    depth = down / (1 if full else rng.uniform(0.45, 0.75))
    neck = rng.uniform(0.25, 0.6)
    lower = np.clip((depth - neck) / (1 - neck), 0, 1)
    radius = waist + lip * np.clip(1 - depth / neck, 0, 1) ** rng.uniform(1.8, 4)
    if full:
        radius += rng.uniform(0, 0.5) * cuff * lower**2
    else:
        radius = (radius + cuff * np.exp(-(((lower - 0.5) / 0.3) ** 2))) * np.sqrt(1 - lower**4)
    rough = cv2.resize(rng.standard_normal((rows // 9, 8), np.float32), (columns, rows))
    radius = (radius + rng.uniform(0.2, 1.2) * rough) * (depth < 1)
    drawn = rng.uniform(0, 1) * radius * np.exp(-np.maximum(np.abs(aside) - radius, 0) / 90)
    x = column - np.sign(aside) * drawn
    cavity = (np.abs(aside) < radius) & (down >= 0) | (row >= bottom) & (row < rpe) & (lifted > 0)

    x, y = x.astype(np.float32), y.astype(np.float32)
    tissue = cv2.remap(host.pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    sampled = ((column + row // 16 * 37) % 120 + middle - 60).astype(int).clip(0, columns - 1)
    vitreous = host.pixels[(surface[sampled] - 10 - row % 16).astype(int).clip(0), sampled]
    cover = cv2.GaussianBlur(cavity.astype(np.float32), (0, 0), rng.uniform(0.5, 1.1))
    light = 1 + rng.uniform(0, 0.3) * full * (row > rpe) * ramp(beyond, 4, 0)
    pixels = (tissue * light * (1 - cover) + vitreous * cover).clip(0, 255).astype(np.uint8)

    at = np.rint(y).astype(int).clip(0, rows - 1), np.rint(x).astype(int).clip(0, columns - 1)
    innermost, outermost = innermost[at], outermost[at]
    innermost[cavity], outermost[cavity] = Anatomy.INL, Anatomy.EZ_OS
    opened = np.logical_and.accumulate(cavity | (down < 0)) & cavity
    innermost[opened] = outermost[opened] = Anatomy.VITREOUS
    maps = {name: np.where(cavity, 0, host.chance(name)[at]) for name in MAPS}
    maps["hole"] = cavity & full
    maps["membrane"][:, opened.any(0)] = 0
    return Example(pixels, pack(innermost, outermost, maps))


def _smooth(line: np.ndarray) -> np.ndarray:
    return cv2.blur(line.astype(np.float32)[None], (7, 1))[0]
