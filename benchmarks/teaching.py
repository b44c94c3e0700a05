"""The loop: on a display that the model fails on, correct 20 B-scans to the truth, and train."""

import argparse
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import edemap
from benchmarks._tools import command, table
from edemap import simulate
from edemap.edema import LABELS
from edemap.review.editing import Edit, Review

SHAPE = 496, 512


def odd_display(pixels):
    """Sharpened and equalised tile by tile, as no training scan is."""
    grey = pixels + np.random.default_rng(0).normal(0, 14, pixels.shape)
    grey += 1.5 * (grey - cv2.GaussianBlur(grey, (0, 0), 5))
    return cv2.createCLAHE(12, (12, 12)).apply(grey.clip(0, 255).astype(np.uint8))


def scores(model, display):
    """Pooled Dice of each type, and the lines' mean error, on other eyes than were corrected."""
    sums, errors = np.zeros((len(LABELS), 2)), []
    for seed in range(7100, 7130):
        made = simulate.bscan(seed, shape=SHAPE)
        result = edemap.analyze(display(made.scan.pixels[0]), model)
        for total, value in zip(sums, LABELS.values(), strict=True):
            found, true = result.labels == value, made.labels == value
            total += 2 * (found & true).sum(), found.sum() + true.sum()
        errors += [np.abs(rows - made.boundaries[n]) for n, rows in result.boundaries.items()]
    return *(sums[:, 0] / sums[:, 1]).tolist(), float(np.nanmean(errors))


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "scans").mkdir()
        truths = {f"{seed}": simulate.bscan(seed, shape=SHAPE) for seed in range(7000, 7020)}
        for seed, made in truths.items():
            cv2.imwrite(folder / "scans" / f"{seed}.png", odd_display(made.scan.pixels[0]))
        command("analyze", folder / "scans", "-o", folder / "results")
        for seed, made in truths.items():
            lines = {name: rows[0] for name, rows in made.boundaries.items()}
            edit = Edit(labels={0: made.labels[0]}, lines={0: lines}, verdict="accept")
            Review(folder / "results" / seed).apply(edit, by="benchmark")
        taught, start = folder / "taught.edemap", time.perf_counter()
        cost = command("train", folder / "results", "-o", taught, "--engine", "neural")
        print(f"Training took {time.perf_counter() - start:.0f} s, and {cost.cpu:.0f} s of CPU.")
        rows = [
            (model_name, display_name, *scores(model, display))
            for model_name, model in (("shipped", "neural"), ("taught", taught))
            for display_name, display in (("plain", np.asarray), ("odd", odd_display))
        ]
    table("On 30 other eyes", ["model", "display", *LABELS, "lines, rows"], rows)


if __name__ == "__main__":
    main()
