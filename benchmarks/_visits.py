"""Repeat visits of simulated eyes and of the real one, for the benchmarks of change."""

import pickle
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

import edemap
from benchmarks._phantom import result_of
from benchmarks._tools import data_folder
from edemap import simulate
from edemap.scan import Eye, Scan, Spacing
from edemap.storage.arrays import write_arrays
from edemap.storage.record import make_record, write_record

TYPES = (("CME", "DRT", "SRD"), ("CME",), ("CME", "SRD"), ("CME", "DRT"))
REAL_SPACING = Spacing(3.872, 11.182, 29.82)


@dataclass(frozen=True)
class Take:
    scan: Scan
    fovea: tuple[float, float]
    truth: dict
    """The exact measurements, round the true fovea."""


def moved(rng, severity=1.0):
    """Another visit, up to 1 mm and 5° from the first."""
    shift = rng.uniform(0, 1000) * np.exp(2j * np.pi * rng.random())
    return simulate.Visit(1, (shift.real, shift.imag), rng.uniform(-5, 5), severity)


def simulated(seed, bscans, visit=None, cache=None):
    """A take of an eye with edema. Every third has faint layers, AMD or another device's noise."""
    file = cache and Path(cache, f"{seed}-{bscans}-{'later' if visit else 'first'}.pickle")
    if file and file.exists():
        pixels, spacing, fovea, truth = pickle.loads(file.read_bytes())
    else:
        made = simulate.volume(
            seed,
            types=TYPES[seed % len(TYPES)],
            shape=(bscans, 496, 512),
            varied=seed % 3 == 0,
            visit=visit,
        )
        exact = result_of(made.scan, made.labels, made.ilm, made.rpe)
        pixels, spacing, fovea = made.scan.pixels, made.scan.spacing, made.fovea
        truth = edemap.measure(exact, fovea).values
        if file:
            file.write_bytes(pickle.dumps((pixels, spacing, fovea, truth)))
    if visit:
        pixels = retaken(pixels, np.random.default_rng(seed))
    return Take(Scan(pixels, spacing, Eye.OD), fovea, truth)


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
    folder.mkdir()
    write_arrays(result, folder)
    write_record(make_record(result, edemap.measure(result)), folder)
    return folder
