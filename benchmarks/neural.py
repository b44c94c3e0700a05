"""The neural engine under augmentations and sizes, and on other devices' scans."""

import argparse
from dataclasses import dataclass

import cv2
import numpy as np

import edemap
from benchmarks._augmentations import AUGMENTATIONS
from benchmarks._tools import data_folder, table
from edemap.learn.dataset import Sample, load_dataset
from edemap.learn.evaluation import evaluate
from edemap.prepare.panel import find_panels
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
        altered = (Altered(sample, **change) for sample in samples)
        whole = [each for each in altered if len(find_panels(each.read()[0].pixels[0])) == 1]
        scored = evaluate(whole, model)
        dice = [scored["dice_pooled", kind].value for kind in ("CME", "SRD")]
        yield (
            name,
            *dice,
            sum(not scan.gradable for scan in scored.scans),
            len(samples) - len(whole),
        )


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="neural")
    options, data = parser.parse_args(), data_folder()
    samples = load_dataset(data / "labelled/dataset.csv", split="test")
    header = ["augmentation", "CME", "SRD", "ungradable", "taken for two"]
    table(f"Pooled Dice on {len(samples)} scans", header, augmented(samples, options.model))
    table("Healthy scans", ["scan", "status", "pixels labelled"], healthy(data, options.model))


if __name__ == "__main__":
    main()
