"""Made-up examples: simulated scans, and pictures with no retina."""

from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np
from joblib import Parallel, delayed

from edemap.edema import LABELS, TYPES
from edemap.learn.neural.data.examples import NOTHING, Example, classes_between, drt_chance, pack
from edemap.neural.grid import PIXEL
from edemap.runtime import thread_count
from edemap.simulate.fields import Cut
from edemap.simulate.lesions import Condition
from edemap.simulate.section import synthesize

_TYPES = {"CME": 0.5, "DRT": 0.2, "SRD": 0.33}
_FINDINGS = {"membrane": 0.25, "traction": 0.05, "hole": 0.07, "lamellar hole": 0.05}
"""The share of simulated eyes that have each."""


def many(make: Callable[..., Example], count: int, seed: int, *sources: Sequence) -> list[Example]:
    """`count` examples from `make(rng, ...)`, which is handed each of `sources` in turn."""

    def jobs() -> Iterator[tuple]:
        for index in range(count):
            rng = np.random.default_rng([seed, index, *make.__name__.encode()])
            yield delayed(make)(rng, *(source[index % len(source)] for source in sources))

    return Parallel(thread_count() if count > 64 else 1)(jobs())


def simulated(rng: np.random.Generator) -> Example:
    """A cut in any direction through any part of a random eye. Some cross or graze the disc."""
    types, findings = (
        [name for name, share in shares.items() if rng.random() < share]
        for shares in (_TYPES, _FINDINGS)
    )
    nasal, rows = int(rng.choice([-1, 1])), 384
    x, y, angle = rng.normal(0, 300), rng.normal(0, rng.choice([60, 400, 1800])), 0.0
    if set(findings) - {"membrane"}:
        y = rng.normal(0, rng.choice([40, 250]))
    elif rng.random() < 0.25:
        x, y = nasal * rng.uniform(1500, 4700), rng.normal(-200, 700)
    if rng.random() < 0.2:
        angle = rng.uniform(0, np.pi)
    at = x + 1j * y + (np.arange(448) - 224) * PIXEL[1] * np.exp(1j * angle)
    cut = Cut(at.real, at.imag, PIXEL[0], PIXEL[1], rng, rng)
    made = synthesize(cut, rows, Condition(types, findings, nasal, varied=True))

    classes = classes_between(made.boundaries, rows)
    edema = {name: (made.labels == LABELS[name]).astype(np.float32) for name in TYPES}
    edema["DRT"] = drt_chance(classes, made.swelling, (edema["CME"] > 0) | made.hole)
    # In a cut that misses its opening, the cavity of a hole cannot be told from fluid.
    closed = not (made.boundaries[-2] - made.boundaries[0] < 2).any()
    hole = np.where(made.hole & closed, np.nan, made.hole)
    edema["SRD"][np.isnan(hole)] = np.nan
    membrane = cv2.dilate(made.membrane.view(np.uint8), np.ones((3, 1), np.uint8))
    findings_shown = {"membrane": membrane, "hole": hole, "disc": np.isnan(made.boundaries[0])}
    return Example(made.pixels, pack(classes, classes, edema | findings_shown))


def not_retina(rng: np.random.Generator, real: Example) -> Example:
    """Noise, a fundus, a cornea, shapes and text, or a B-scan on its side or upside down."""
    shape = (496, 512)
    coarse = rng.standard_normal(np.exp(rng.uniform(0.7, 4.5, 2)).astype(int), np.float32)
    clouds = cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)
    picture = rng.uniform(0, 180) + rng.uniform(0, 50) * (rng.random() < 0.8) * clouds
    kind = rng.choice(["noise", "fundus", "cornea", "shapes", "turned"])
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
    elif kind == "cornea":  # One even band, arched towards the top, at times over an iris.
        rows, columns = np.indices(shape)
        under = rows - rng.uniform(10, 200) - rng.uniform(3e-4, 3e-3) * (columns - 256) ** 2
        thick, grey = rng.uniform(25, 170), rng.uniform(50, 170)
        edges = np.exp(-((under / 2) ** 2)) + 0.5 * np.exp(-(((under - thick) / 2) ** 2))
        picture = rng.uniform(0, 40) + grey * (((under > 0) & (under < thick)) + edges)
        iris = np.abs(rows - rng.uniform(280, 600) + 6 * clouds) < rng.uniform(8, 30)
        picture[iris & (np.abs(columns - 256) > rng.uniform(30, 120))] = rng.uniform(90, 230)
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
    return Example(pixels, np.full(pixels.shape, NOTHING, np.int32))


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
