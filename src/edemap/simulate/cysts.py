"""Cysts: rounded columns of fluid, packed side by side with thin walls between them."""

import numpy as np

from edemap.simulate.fields import Cut, ramp
from edemap.simulate.layers import Layer
from edemap.simulate.lesions import CystZone


def carve_cysts(cut: Cut, zone: CystZone, depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Flat indices of a zone's fluid pixels, and how turbid each is (0 clear, 1 like tissue).

    Seen from the front, cysts are the cells of a jittered Voronoi grid.
    """
    eye = cut.eye
    # Cells repeat every 32 grid steps, so that any extent needs the same number of draws.
    cells = eye.random((32, 32, 6))
    wall = cut.between(8, 36) / zone.width * (1 if cut.chance(0.85) else -1)
    fill, sparse, power = eye.uniform(0.36, 0.54), eye.uniform(-0.1, 0.45), eye.uniform(2, 3.2)
    turbid, rough, lean = eye.random() ** 2, eye.uniform(0.02, 0.1), eye.normal(0.25, 0.4)

    u = cut.x / zone.width + eye.uniform(0, 32)
    v = cut.y / zone.width + eye.uniform(0, 32)
    i = np.floor(u).astype(int) + np.repeat([-1, 0, 1], 3)[:, None]
    j = np.floor(v).astype(int) + np.tile([-1, 0, 1], 3)[:, None]
    near = cells[i % 32, j % 32]
    distance = np.hypot(i + near[..., 0] - u, j + near[..., 1] - v)
    first, second = np.sort(distance, 0)[:2]
    _, _, size, level, chance, cloud = near[distance.argmin(0), np.arange(len(u))].T
    to_wall = np.minimum((second - first - wall) / 2, 0.55 + 0.5 * size - first)
    roundness = (1 - (1 - np.clip(to_wall / 0.28, 0, 1)) ** power) ** (1 / power)
    grown = ramp(zone.presence, 0.1, 0.5) * (chance > sparse * (1.3 - zone.presence))
    grown *= fill * (0.6 + 0.4 * np.sqrt(size))
    half, middle = roundness * grown, 0.5 + 0.8 * (level - 0.5) * (1 - 2 * grown)

    where = np.flatnonzero((depth >= zone.layer) & (depth < zone.layer + 1) & (zone.presence > 0.1))
    height = depth.ravel()[where] - zone.layer
    columns = where % depth.shape[1]
    wobble, bulge = (cut.mottle(depth.shape, 45, 70).ravel()[where] for _ in range(2))
    sideways = rough * wobble + lean * (height - 0.5) * np.tanh(cut.x[columns] / 500)
    shifted = columns + np.rint(sideways * min(zone.width, 200) / cut.lateral).astype(int)
    columns = np.clip(shifted, 0, len(u) - 1)
    inside = np.abs(height + 0.4 * rough * bulge - middle[columns]) < half[columns] - 0.02
    return where[inside], (turbid * (0.5 + 0.5 * cloud))[columns[inside]]


def carve_foveal_cysts(cut: Cut, radius: float, edges: np.ndarray, rows: int) -> np.ndarray:
    """The pixels of a few tall cysts that reach through the fovea's layers, up to a thin roof."""
    eye, shape = cut.eye, (rows, len(cut.x))
    roof = edges[Layer.NFL] + cut.between(7, 60) / cut.axial
    floor = edges[Layer.ELM] - cut.between(3, 70) / cut.axial
    height = (np.arange(rows)[:, None] - roof) / np.maximum(floor - roof, 1)
    count, power, wall = eye.choice([1, 1, 2, 3, 4]), eye.uniform(2, 3.2), cut.between(12, 40)
    sway = eye.uniform(0.01, 0.06) * radius * cut.mottle(shape, 110, 400)
    sway += eye.normal(0, 0.15) * radius * (height - 0.5)
    inside = np.zeros(shape, bool)
    nearest = second = np.full(shape, 1e4)
    for index in range(count):
        size = radius * (1 if index == 0 else eye.uniform(0.45, 0.9))
        x, y = eye.normal(0, (0.2, 0.1)) * radius + [(0, 1.2, -1.2, 2.1)[index] * radius, 0]
        half = 0.5 if index == 0 else eye.uniform(0.25, 0.47)
        middle = 0.5 + (0.5 - half) * eye.uniform(-1, 1)
        distance = np.hypot(cut.x + sway - x, cut.y - y)
        inside |= (distance / size) ** power + np.abs((height - middle) / half) ** power < 1
        nearest, second = np.minimum(nearest, distance), np.clip(distance, nearest, second)
    return inside & (second - nearest > 2 * wall) & (floor > roof + 8)
