"""Made-up examples: simulated scans, lesions grown into real ones, and pictures with no retina."""

from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np
from joblib import Parallel, delayed

from edemap.edema import TYPES
from edemap.learn.neural.examples import Example, anatomy_of, edema_of, pack
from edemap.neural.grid import PIXEL, Anatomy
from edemap.runtime import thread_count
from edemap.simulate.fields import Cut
from edemap.simulate.section import SimulatedBScan, graft, synthesize

_SHARE = {"CME": 0.55, "DRT": 0.25, "SRD": 0.4}


def many(make: Callable[..., Example], count: int, seed: int, *sources: Sequence) -> list[Example]:
    """`count` examples from `make(rng, ...)`, which is handed each of `sources` in turn."""

    def jobs() -> Iterator[tuple]:
        for index in range(count):
            rng = np.random.default_rng([seed, index, *make.__name__.encode()])
            yield delayed(make)(rng, *(source[index % len(source)] for source in sources))

    return Parallel(thread_count() if count > 64 else 1)(jobs())


def simulated(rng: np.random.Generator) -> Example:
    """A cut through any part of a random eye, 6 to 12 mm long. Some cross the disc."""
    columns = int(rng.choice([512, 768, 1024], p=[0.6, 0.3, 0.1]))
    nasal, types = int(rng.choice([-1, 1])), _some_types(rng)
    centre, y = columns / 2 + rng.normal(0, 25), rng.normal(0, rng.choice([60, 400, 1500]))
    if rng.random() < 0.25:
        centre, y = centre - nasal * rng.uniform(100, 400), rng.normal(-200, 450)
    return _example(synthesize(_cut(rng, columns, centre, y), 448, types, nasal, True), types)


def grafted(rng: np.random.Generator, healthy: Example) -> Example:
    """Lesions grown into the part of a real healthy scan that holds retina in every column."""
    anatomy = healthy.anatomy
    thickness = (anatomy == Anatomy.RETINA).sum(0)
    _, runs = cv2.connectedComponents((thickness > 30).view(np.uint8)[None])
    kept = runs[0] == np.bincount(runs[0])[1:].argmax() + 1
    thickness, anatomy = thickness[kept], anatomy[:, kept]
    ilm = (anatomy == Anatomy.RETINA).argmax(0) - 0.5
    ilm, rpe = (cv2.blur(line[None], (5, 1))[0] for line in (ilm, ilm + thickness))
    third = len(ilm) // 3
    fovea = third + (rpe - ilm)[third : 2 * third].argmin()
    real = SimulatedBScan(healthy.pixels[:, kept], anatomy * 0, ilm, rpe)
    types = _some_types(rng)
    return _example(graft(_cut(rng, len(ilm), fovea, rng.normal(0, 60)), real, types), types)


def not_retina(rng: np.random.Generator, real: Example) -> Example:
    """Noise, clouds, a fundus, shapes and text, or a B-scan on its side or upside down."""
    shape = (496, 512)
    coarse = rng.standard_normal(np.exp(rng.uniform(0.7, 4.5, 2)).astype(int), np.float32)
    clouds = cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)
    picture = rng.uniform(0, 180) + rng.uniform(0, 50) * (rng.random() < 0.8) * clouds
    kind = rng.choice(["noise", "fundus", "shapes", "turned"], p=[0.25, 0.3, 0.25, 0.2])
    if kind == "fundus":
        x, y = rng.integers(60, 440, 2).tolist()
        picture = 60 + 0.6 * picture
        cv2.circle(picture, (x, y), int(rng.integers(20, 60)), rng.uniform(20, 250), -1)
        for _ in range(rng.integers(6, 30)):
            heading = rng.uniform(0, 7) + np.cumsum(rng.normal(0, 0.2, 40))
            path = np.cumsum(12 * np.c_[np.cos(heading), np.sin(heading)], 0) + np.array([x, y])
            width = int(rng.integers(1, 8))
            cv2.polylines(picture, [path.astype(np.int32)], False, rng.uniform(20, 90), width)
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.7, 3))
        if rng.random() < 0.6:
            rows, columns = np.indices(shape)
            picture[np.hypot(rows - 248, columns - 256) > rng.uniform(220, 300)] = 0
    elif kind == "shapes":
        for _ in range(rng.integers(1, 12)):
            x, y, wide, tall, angle = rng.integers(2, 500, 5).tolist()
            grey = rng.uniform(0, 255)
            if rng.random() < 0.5:
                cv2.rectangle(picture, (x - 2 * wide, y), (x + wide, y + tall // 4), grey, -1)
            else:
                cv2.ellipse(picture, (x, y), (wide, tall // 4), angle, 0, 360, grey, -1)
        picture[marks(rng, shape) > 0] = rng.uniform(0, 255)
    elif kind == "turned":
        picture = (real.pixels.T if rng.random() < 0.6 else real.pixels[::-1]).astype(np.float32)
    grain = (kind != "turned") * rng.uniform(0, 70 if kind == "noise" else 15)
    pixels = np.clip(picture + rng.normal(0, grain, picture.shape), 0, 255).astype(np.uint8)
    return Example(pixels, np.full(pixels.shape, Anatomy.NONE, np.int16))


def marks(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """A 0 or 1 stencil of text, boxes, callipers and drawn lines."""
    stencil = np.zeros(shape, np.uint8)
    for _ in range(rng.integers(1, 5)):
        y, x = rng.integers(shape).tolist()
        tall, wide = rng.integers(8, 90, 2).tolist()
        width = int(rng.integers(1, 3))
        match rng.integers(5):
            case 0:
                text = bytes(rng.integers(48, 122, rng.integers(1, 12)).tolist()).decode()
                cv2.putText(stencil, text, (x, y), 0, rng.uniform(0.3, 0.9), 255, width)
            case 1:
                cv2.rectangle(stencil, (x, y), (x + wide, y + tall), 255, width)
            case 2:
                cv2.line(stencil, (x, y - 2 * tall), (x, y + 2 * tall), 255, width)
            case 3:
                cv2.line(stencil, (x - 4 * wide, y), (x + 4 * wide, y + tall - 45), 255, width)
            case _:
                cv2.ellipse(stencil, (x, y), (wide, tall // 2), 0, 0, 360, 255, width)
    return (stencil > 127).view(np.uint8)


def _some_types(rng: np.random.Generator) -> list[str]:
    return [name for name in TYPES if rng.random() < _SHARE[name]]


def _cut(rng: np.random.Generator, columns: int, fovea: float, y: float) -> Cut:
    return Cut((np.arange(columns) - fovea) * PIXEL[1], y, PIXEL[0], PIXEL[1], rng, rng)


def _example(section: SimulatedBScan, types: list[str]) -> Example:
    # Tissue between simulated cysts is swollen too, so it counts neither for nor against DRT.
    edema = edema_of(section.labels, ("CME", "SRD") if "CME" in types else TYPES)
    anatomy = anatomy_of(section.ilm, section.rpe, len(section.pixels))
    edema[:, anatomy != Anatomy.RETINA] = 0
    return Example(section.pixels, pack(anatomy, edema))
