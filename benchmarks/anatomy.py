"""Layers, the fovea, and what only looks like edema: `python -m benchmarks.anatomy [PART...]`."""

import argparse
from dataclasses import replace

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score

import edemap
from benchmarks._augmentations import raw_speckle
from benchmarks._tools import data_folder, table
from edemap import simulate
from edemap.edema import LABELS
from edemap.layers import BOUNDARIES
from edemap.learn.dataset import load_dataset
from edemap.result import Flag
from edemap.scan import Spacing

FIRST_SEED = 7000
"""Nothing was fitted on these seeds."""
SMALL = {"shape": (25, 320, 256), "spacing": Spacing(5.16, 23.4, 250)}
EYES = {
    "domes": {"types": ("CME", "DRT", "SRD")},
    "membranes": {"types": (), "findings": ("membrane",)},
    "holes": {"types": ("CME",), "findings": ("hole",)},
}


def real_volume():
    files = sorted((data_folder() / "volume/bscans").glob("*.png"))
    pixels = np.stack([cv2.imread(file, cv2.IMREAD_GRAYSCALE) for file in files])
    return pixels, np.load(data_folder() / "volume/lines.npz")


def graded(split):
    samples = load_dataset(data_folder() / "graded/dataset.csv", split=split)
    return [(sample.diagnosis, sample.read()[0].pixels[0]) for sample in samples]


def flagged(result, flag):
    return any(flag in flags for flags in result.flags)


def layers(model, _):
    def errors(**eye):
        made = [simulate.bscan(FIRST_SEED + n, shape=(496, 512), **eye) for n in range(30)]
        found = [edemap.analyze(each.scan, model).boundaries for each in made]
        true, found = (
            np.array([[lines[name][0] for lines in side] for name in BOUNDARIES])
            for side in ([each.boundaries for each in made], found)
        )
        apart = np.nanmean(np.abs(true - found), (1, 2))
        return *apart.tolist(), float(apart.mean()), float(np.isfinite(found[true >= 0]).mean())

    rows = [("healthy", *errors(types=())), ("edema", *errors()), ("varied", *errors(varied=True))]
    table("Error in rows, 30 simulated B-scans", ["eyes", *BOUNDARIES, "mean", "traced"], rows)
    pixels, lines = real_volume()
    apart = edemap.analyze(pixels[::3], model).rpe - lines["bruch"][::3]
    row = float(np.nanmean(np.abs(apart))), float(np.nanmean(apart))
    table("Bruch's membrane against the expert's, rows", ["mean absolute", "mean"], [row])


def moved(seed, **eye):
    """A small volume whose fovea lies up to 1.5 mm off the middle."""
    rng = np.random.default_rng(seed)
    shift = 1300 * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
    visit = simulate.Visit(shift=(shift.real, shift.imag))
    return simulate.volume(seed, visit=visit, **SMALL, **eye)


def fovea(model, _):
    rows = []
    for kind, (name, eye) in enumerate(EYES.items()):
        errors = []
        for seed in range(FIRST_SEED + 100 * kind, FIRST_SEED + 100 * kind + 20):
            made = moved(seed, **eye)
            center = edemap.measure(edemap.analyze(made.scan, model)).center
            at = (center.bscan, center.column) if center else (np.nan, np.nan)
            steps = made.scan.spacing.between, made.scan.spacing.lateral
            errors.append(np.hypot(*np.subtract(at, made.fovea) * steps))
        errors = np.array(errors)
        counts = len(errors), int(np.isfinite(errors).sum()), int((errors <= 150).sum())
        rows.append((name, *counts, float(np.nanmedian(errors)), float(np.nanmax(errors))))
    table("The fovea", ["eyes", "n", "grids", "within 150 µm", "median", "worst"], rows)


def membranes(model, _):
    rows = []
    for seed in range(FIRST_SEED, FIRST_SEED + 6):
        visits = simulate.Visit(), simulate.Visit(take=1, angle=90)
        made = (simulate.volume(seed, visit=v, **SMALL, **EYES["membranes"]) for v in visits)
        across, upright = (edemap.measure(edemap.analyze(each.scan, model)) for each in made)
        apart = across["cst_um"] and upright["cst_um"] and across["cst_um"] - upright["cst_um"]
        rows.append(
            (seed, Flag.MEMBRANE in across.flags, across["cme_nl"], across["drt_nl"], apart)
        )
    header = ["seed", "flagged", "CME, nl", "DRT, nl", "CST across less upright"]
    table("Simulated eyes with a membrane and no cysts", header, rows)
    sums = np.zeros(2)
    for seed in range(FIRST_SEED, FIRST_SEED + 20):
        made = simulate.bscan(seed, types=("CME",), findings=("membrane",), shape=(496, 512))
        found, true = (r.labels == LABELS["CME"] for r in (edemap.analyze(made.scan, model), made))
        sums += 2 * (found & true).sum(), found.sum() + true.sum()
    table("Cysts under a membrane", ["pooled Dice"], [[float(sums[0] / sums[1])]])


def holes(model, split):
    def count(scans):
        flags = [flagged(edemap.analyze(scan, model), Flag.MACULAR_HOLE) for scan in scans]
        return len(flags), sum(flags)

    def made(finding):
        eye = {"types": ("CME",), "findings": (finding,), "shape": (496, 512), "varied": True}
        return (simulate.bscan(FIRST_SEED + n, **eye).scan for n in range(40))

    rows = [(f"simulated {name}s", *count(made(name))) for name in ("hole", "lamellar hole")]
    rows.append((f"graded, {split}", *count(pixels for _, pixels in graded(split))))
    table("Flagged as a full-thickness hole", ["scans", "n", "flagged"], rows)


def hard_scans(model, split):
    scans, rows = [each for each in graded(split) if each[0] in ("DME", "NORMAL")], []
    results = [edemap.analyze(pixels, model) for _, pixels in scans]
    sets = {
        "768 columns or more": [r if r.labels.shape[2] >= 768 else None for r in results],
        "with the speckle of one frame": [edemap.analyze(raw_speckle(p), model) for _, p in scans],
    }
    for name, found in sets.items():
        pairs = zip(scans, found, strict=True)
        dme, area = np.array(
            [(d == "DME", np.count_nonzero(r.labels)) for (d, _), r in pairs if r]
        ).T
        marked = (f"{(area[dme == on] > 0).sum()} of {(dme == on).sum()}" for on in (0, 1))
        rows.append((name, *marked, float(roc_auc_score(dme, area))))
    eye = {"types": (), "shape": (496, 1024), "spacing": Spacing(3.87, 11.7), "varied": True}
    wide = [simulate.bscan(FIRST_SEED + n, **eye).scan for n in range(40)]
    marked = sum(edemap.analyze(scan, model).labels.any() for scan in wide)
    rows.append(("simulated, through the disc", f"{marked} of {len(wide)}", "", ""))
    table("Marked with any type", ["scans", "without DME", "with DME", "AUC"], rows)


def steadiness(model, _):
    """Each volume is shifted by a few pixels, with other noise and gamma."""
    pixels, rng = real_volume()[0], np.random.default_rng(0)
    scans = {"the real one": edemap.Scan(pixels[::3], Spacing(3.872, 11.182, 3 * 29.82))}
    scans |= {f"simulated {n}": simulate.volume(FIRST_SEED + n, **SMALL).scan for n in range(3)}
    rows = []
    for name, scan in scans.items():
        values = []
        for gamma in 1, 0.85, 1.15, 0.93:
            grey = 255 * (np.roll(scan.pixels, rng.integers(-4, 5, 2), (1, 2)) / 255) ** gamma
            noisy = (grey + rng.normal(0, 6, grey.shape)).clip(0, 255).astype(np.uint8)
            found = edemap.measure(edemap.analyze(replace(scan, pixels=noisy), model))
            values.append([found["cst_um"], found["fluid_nl"]])
        cst, fluid = np.array(values, float).T
        rows.append((name, *map(float, (np.ptp(cst), fluid.mean(), np.ptp(fluid)))))
    table("Four takes", ["volume", "range of CST, µm", "fluid, nl", "its range"], rows)


def main():
    parts = {f.__name__: f for f in (layers, fovea, membranes, holes, hard_scans, steadiness)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts)
    parser.add_argument("--model", default="neural")
    parser.add_argument("--split", default="train", choices=("train", "test"))
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name](options.model, options.split)


if __name__ == "__main__":
    main()
