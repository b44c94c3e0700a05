"""Repeat visits of simulated eyes and of the real one, for the benchmarks of change."""

import argparse
import pickle
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

import edemap
from benchmarks._phantom import result_of
from benchmarks._tools import data_folder
from edemap import simulate
from edemap.result import Result
from edemap.scan import Eye, Scan, Spacing
from edemap.storage.arrays import write_arrays
from edemap.storage.folder import open_result
from edemap.storage.record import make_record, write_record

TYPES = (("CME", "DRT", "SRD"), ("CME",), ("CME", "SRD"), ("CME", "DRT"))
FIRST_SEED = 9000
"""Registration was tuned on seeds below 200, and its thresholds also on the first ten here."""
REAL_SPACING = Spacing(3.872, 11.182, 29.82)


@dataclass(frozen=True)
class Take:
    result: Result
    fovea: tuple[float, float]
    truth: dict
    """The exact measurements, round the true fovea."""


class Takes:
    """Analysed visits. A cache keeps each simulation, and what each model makes of it."""

    def __init__(self, options):
        self.model = edemap.load_model(options.model)
        self.seeds = range(FIRST_SEED, FIRST_SEED + options.eyes)
        self._cache = options.cache

    @staticmethod
    def parser(description):
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--model", default="neural")
        parser.add_argument("--eyes", type=int, default=20)
        parser.add_argument("--cache", type=Path, help="a folder that keeps volumes between runs")
        return parser

    def simulated(self, seed, kind):
        """An eye's "first" visit, or one at which it is "unchanged" or has "changed"."""
        name = f"{seed}-{kind}"
        scan, fovea, truth = self.kept(name, lambda: simulated(seed, kind))
        return Take(self.analysed(name, lambda: scan), fovea, truth)

    def analysed(self, name, scan):
        """The result of `scan()`."""
        if not self._cache:
            return edemap.analyze(scan(), self.model)
        folder = self._cache / self.model.info.sha256[:12] / name
        if not (folder / "result.json").exists():
            stored(edemap.analyze(scan(), self.model), folder)
        return open_result(folder)[2]

    def kept(self, name, make):
        if not self._cache:
            return make()
        file = self._cache / f"{name}.pickle"
        if not file.exists():
            self._cache.mkdir(parents=True, exist_ok=True)
            file.write_bytes(pickle.dumps(make()))
        return pickle.loads(file.read_bytes())


def simulated(seed, kind):
    """Of an eye with edema. Every third has faint layers, AMD or another device's noise."""
    take = ("first", "unchanged", "changed").index(kind)
    rng = np.random.default_rng([seed, take])
    shift = rng.uniform(0, 1000) * np.exp(2j * np.pi * rng.random())
    # Most change only a little, since that is the hard case.
    spans = (0.7, 0.85), (1.2, 1.4), (0, 0.5), (1.5, 1.8)
    severity = rng.uniform(*rng.choice(spans, p=[0.35, 0.35, 0.2, 0.1])) if take == 2 else 1
    visit = simulate.Visit(take, (shift.real, shift.imag), rng.uniform(-5, 5), severity)
    made = simulate.volume(
        seed, types=TYPES[seed % len(TYPES)], varied=seed % 3 == 0, visit=visit if take else None
    )
    truth = edemap.measure(result_of(made.scan, made.labels, made.ilm, made.rpe), made.fovea)
    pixels = retaken(made.scan.pixels, rng) if take else made.scan.pixels
    return Scan(pixels, made.scan.spacing, Eye.OD), made.fovea, truth.values


def retaken(pixels, rng, noise=0.0):
    """Tilted by up to 3° each way, up to 10% brighter or dimmer, and with `noise` greys."""
    _, rows, columns = pixels.shape
    along, across = rng.uniform(-1, 1, 2) * 40
    gain, takes = rng.uniform(0.9, 1.1), []
    for place, picture in zip(np.linspace(-1, 1, len(pixels)), pixels, strict=True):
        shear = np.array([[1, 0, 0], [2 * along / columns, 1, across * place - along]])
        take = cv2.warpAffine(picture, shear, (columns, rows), borderMode=cv2.BORDER_REFLECT) * gain
        takes.append(take + noise * rng.standard_normal(take.shape, np.float32) if noise else take)
    return np.clip(takes, 0, 255).astype(np.uint8)


def real_pixels():
    return edemap.read(data_folder() / "volume" / "bscans", stack=True).pixels


def real_scan(pixels, step):
    return Scan(pixels, replace(REAL_SPACING, between=REAL_SPACING.between * step), Eye.OD)


def sparser(result, step, offset=0):
    """Every so many B-scans of a result."""
    part, scan = slice(offset, None, step), result.scan
    spacing = replace(scan.spacing, between=scan.spacing.between * step)

    def each(maps):
        return {name: values[part] for name, values in maps.items()}

    return replace(
        result,
        scan=replace(scan, pixels=scan.pixels[part], spacing=spacing, positions=None),
        labels=result.labels[part],
        confidence=each(result.confidence),
        detections=each(result.detections),
        boundaries=each(result.boundaries),
        flags=result.flags[part],
        expected_error=None if result.expected_error is None else result.expected_error[part],
        disc=None if result.disc is None else result.disc[part],
    )


def stored(result, folder):
    """As much of a result folder as `compare` reads."""
    folder.mkdir(parents=True, exist_ok=True)
    write_arrays(result, folder)
    write_record(make_record(result, edemap.measure(result)), folder)
    return folder


def compared(results):
    with tempfile.TemporaryDirectory() as folder:
        return edemap.compare([stored(r, Path(folder, str(n))) for n, r in enumerate(results)])
