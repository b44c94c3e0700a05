"""The neural engine under augmentations and sizes, on other devices' scans, and on volumes."""

import argparse
from collections import defaultdict
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import default_rng

import edemap
from benchmarks._augmentations import AUGMENTATIONS
from benchmarks._tools import data_folder, table
from edemap import simulate
from edemap.edema import LABELS, TYPES
from edemap.learn.dataset import Sample, load_dataset
from edemap.learn.evaluation import evaluate
from edemap.learn.neural.validation import hold_out
from edemap.readers.heidelberg import display

SIZES = {
    "half the size": (0.5, 0.5),
    "twice the size": (2, 2),
    "twice the rows": (2, 1),
    "twice the columns": (1, 2),
}


@dataclass(frozen=True)
class Altered:
    sample: Sample
    augmentation: object = None
    zoom: tuple[float, float] = (1, 1)

    def __getattr__(self, name):
        return getattr(self.sample, name)

    def read(self):
        scan, mask = self.sample.read()
        pixels = self.augmentation(scan.pixels[0]) if self.augmentation else scan.pixels[0]
        size = np.rint(np.multiply(pixels.shape, self.zoom))[::-1].astype(int).tolist()
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if self.zoom[0] < 1 else 1)
        mask = cv2.resize(mask[0], size, interpolation=cv2.INTER_NEAREST_EXACT)
        return edemap.Scan(pixels[None]), mask[None]


def augmented(samples, model):
    changes = {"clean": {}}
    changes |= {
        augmentation.__name__.replace("_", " "): {"augmentation": augmentation}
        for augmentation in AUGMENTATIONS
    }
    changes |= {name: {"zoom": zoom} for name, zoom in SIZES.items()}
    for name, change in changes.items():
        scored = evaluate([Altered(sample, **change) for sample in samples], model)
        dice = [scored["dice_pooled", kind].value for kind in ("CME", "SRD")]
        yield name, *dice, sum(not scan.gradable for scan in scored.scans)


def circle_scan(path):
    """The reader passes over circle scans, so take the B-scan from the end of the file."""
    columns, _, rows = np.fromfile(path, "<i4", 3, offset=12)
    light = np.fromfile(path, "<f4", offset=path.stat().st_size - 4 * rows * columns)
    return display(light.reshape(rows, columns)).astype(np.uint8)


def healthy(data, model):
    scans = {path.name: edemap.read(path) for path in sorted(data.glob("other-devices/cirrus*"))}
    scans["Spectralis line"] = edemap.read(data / "vendor-files/spectralis-macula-line.vol")
    scans["Spectralis disc circle"] = circle_scan(data / "vendor-files/spectralis-disc-circle.vol")
    for name, scan in scans.items():
        result = edemap.analyze(scan, model)
        yield name, result.status.value, np.count_nonzero(result.labels)


def unsteady(made, rng):
    """The volume as a moving, blinking eye gives it: each B-scan shifted, and a fifth weak."""
    weak = np.where(rng.random(len(made.ilm)) < 0.2, rng.uniform(0.25, 0.6, len(made.ilm)), 1)
    weak, dark = weak[:, None, None], np.median(made.scan.pixels[:, :40])
    pixels = dark + (made.scan.pixels - dark) * weak
    pixels = np.clip(pixels + rng.normal(0, 25 * (1 - weak), pixels.shape), 0, 255)
    shifts = rng.integers(-8, 9, len(pixels))
    rows = np.clip(np.arange(pixels.shape[1]) - shifts[:, None], 0, pixels.shape[1] - 1)[..., None]
    pixels, labels = (np.take_along_axis(each, rows, 1) for each in (pixels, made.labels))
    scan = replace(made.scan, pixels=pixels.astype(np.uint8))
    lines = {name: line + shifts[:, None] for name, line in made.boundaries.items()}
    return replace(made, scan=scan, labels=labels, boundaries=lines)


def volumes(model, count):
    """Simulated volumes, with their B-scans' positions and without."""
    totals = defaultdict(lambda: np.zeros(9))
    for seed in range(7000, 7000 + count):
        spacing = edemap.Spacing(3.87, 11.7, [47, 120][seed % 2])
        types = [(), ("CME",), ("DRT", "SRD"), ("CME", "SRD")][seed // 2 % 4]
        made = simulate.volume(
            seed, types=types, shape=(25, 448, 384), spacing=spacing, varied=True
        )
        for eye, truth in ("steady", made), ("unsteady", unsteady(made, default_rng(seed))):
            for how, pattern in ("alone", "line"), ("with neighbours", "raster"):
                result = edemap.analyze(replace(truth.scan, pattern=pattern), model)
                found, true = (
                    [each.labels == LABELS[t] for t in TYPES] for each in (result, truth)
                )
                found[1] &= "CME" not in types  # Tissue between cysts is swollen, but not labelled.
                both = 2 * np.logical_and(found, true).sum((1, 2, 3))
                either = np.sum(found, (1, 2, 3)) + np.sum(true, (1, 2, 3))
                dry = ~np.any(true, (2, 3))
                false, error = np.any(found, (2, 3))[dry].sum(), np.abs(result.rpe - truth.rpe)
                totals[eye, how] += *both, *either, false, dry.sum(), np.nanmean(error) / count
    for names, total in totals.items():
        yield *names, *total[:3] / total[3:6], f"{total[6]:.0f} of {total[7]:.0f}", total[8]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="neural")
    parser.add_argument("--split", choices=["test", "held-out"], default="test")
    parser.add_argument("--volumes", type=int, default=24)
    options, data = parser.parse_args(), data_folder()
    split = "train" if options.split == "held-out" else "test"
    samples = load_dataset(data / "labelled/dataset.csv", split=split)
    samples = samples if split == "test" else hold_out(samples)[1]
    header = ["augmentation", "CME", "SRD", "ungradable"]
    table(f"Pooled Dice on {len(samples)} scans", header, augmented(samples, options.model))
    table("Healthy scans", ["scan", "status", "pixels labelled"], healthy(data, options.model))
    header = ["eye", "B-scans", *TYPES, "absent types marked", "RPE error, px"]
    if options.volumes:
        table("Simulated volumes", header, volumes(options.model, options.volumes))


if __name__ == "__main__":
    main()
