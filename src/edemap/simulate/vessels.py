"""Where the retinal vessels run, which no visit changes and no two eyes share."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edemap.simulate.fields import Cut, ramp


class Vessel(NamedTuple):
    across: np.ndarray
    """µm from its axis, per column."""
    radius: np.ndarray
    shade: float
    """0..1: how dark its shadow is."""
    sunk: float
    """0..1: how deep it lies in the nerve fibre layer."""


def vessels(cut: Cut, nasal: int) -> Iterator[Vessel]:
    """Small vessels anywhere, trunks around the optic disc, and the twigs that feed the macula."""
    eye, apart = cut.eye, cut.fork()
    small = [(eye.uniform(-7000, 7000), cut.between(12, 55)) for _ in range(eye.integers(4, 22))]
    trunks = [(nasal * eye.normal(4700, 800), cut.between(40, 100)) for _ in range(eye.integers(6))]
    for x, radius in small + trunks:
        across = cut.x - x - eye.uniform(-1, 1) * cut.y - _meander(apart, cut.y)
        yield Vessel(across, np.full(len(across), radius), eye.random(), eye.random())
    yield from _twigs(apart)


def _twigs(cut: Cut) -> Iterator[Vessel]:
    """They come in from the arcades above and below, fork, and taper towards the fovea."""
    eye, distance, bearing = cut.eye, cut.distance(), np.arctan2(cut.y, cut.x)
    for side in (1, -1):
        count = eye.integers(3, 6)
        for place in (np.arange(count) + eye.random(count)) / count:
            course = side * (0.35 + 2.44 * place) + eye.normal(0, 0.15) * (distance / 2000 - 1)
            stem = (bearing - course) * distance - _meander(cut, distance)
            radius, fork = cut.between(14, 32), eye.uniform(1500, 3200)
            taper = ramp(distance, -1200, 2800) * (distance > eye.uniform(450, 900))
            shade, sunk = eye.random(2)
            yield Vessel(stem, radius * taper, shade, sunk)
            branch = stem - eye.choice([-1, 1]) * eye.uniform(0.2, 0.6) * (fork - distance)
            yield Vessel(branch, 0.7 * radius * taper * (distance < fork), shade, sunk)


def _meander(cut: Cut, along: np.ndarray) -> np.ndarray:
    """µm by which a vessel strays from its course."""
    lengths = np.array([[3000], [1200], [500]]) * cut.eye.uniform(0.7, 1.4, (3, 1))
    sway, phase = cut.eye.normal(0, 0.035, (3, 1)), cut.eye.uniform(0, 2 * np.pi, (3, 1))
    return (sway * lengths * np.sin(2 * np.pi * along / lengths + phase)).sum(0)
