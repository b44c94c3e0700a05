"""How right the measurements are: geometry, end to end, and thickness against the Spectralis."""

import argparse
import tempfile
from itertools import count, islice
from pathlib import Path

import numpy as np

import edemap
from benchmarks._phantom import Phantom, result_of
from benchmarks._tools import data_folder, table, timed
from edemap import simulate
from edemap.export.labels import write_labels
from edemap.measurement import thickness_map
from edemap.scan import Eye, Scan, Spacing
from edemap.storage.arrays import write_arrays
from edemap.storage.record import make_record, write_record
from tests.scan_files import WRITERS

FIRST_SEED = 7000
"""The fovea finder was tuned on seeds below 1000."""
TYPES = (("CME", "DRT", "SRD"), ("CME",), ("CME", "SRD"), ("CME", "DRT"), ("CME", "DRT", "SRD"), ())
SPACING = Spacing(3.87, 6000 / 512, 125)
SMALL_NL = 10
DOME_UM = 700


def geometry():
    errors = {"volume": [], "thickness": []}
    for eye in Eye:
        phantom = Phantom.make(eye)
        exact = phantom.exact()
        for write in WRITERS.values():
            with tempfile.TemporaryDirectory() as folder:
                found = phantom.measured_through(write, Path(folder))
            for name, value in exact.items():
                if value >= 1:
                    errors["volume" if "_nl" in name else "thickness"].append(
                        found[name] / value - 1
                    )
    table(
        f"Known masks, both eyes, through {len(WRITERS)} kinds of file",
        ["measurement", "values", "worst error, %"],
        [(name, len(each), float(100 * np.abs(each).max())) for name, each in errors.items()],
    )


def simulated(seed):
    """The truth of a 49×496×512 volume, cut from a larger one so that its fovea is off-centre."""
    whole = simulate.volume(
        seed,
        types=TYPES[seed % len(TYPES)],
        shape=(55, 496, 576),
        spacing=SPACING,
        eye=list(Eye)[seed % 2],
    )
    first, left = np.random.default_rng(seed).integers(0, (7, 65))
    part = np.s_[first : first + 49, ..., left : left + 512]
    pixels, *truth = (
        a[part].copy() for a in (whole.scan.pixels, whole.labels, whole.ilm, whole.rpe)
    )
    fovea = whole.fovea[0] - first, whole.fovea[1] - left
    return result_of(Scan(pixels, SPACING, whole.scan.eye), *truth), fovea


def end_to_end(volumes, model):
    errors = {}

    def note(name, target, found, true=None):
        error = np.inf if found is None else found if true is None else 100 * (found / true - 1)
        errors.setdefault((name, target), []).append(error)

    for seed in range(FIRST_SEED, FIRST_SEED + volumes):
        truth, fovea = simulated(seed)
        result = edemap.analyze(truth.scan, model)
        exact, found = edemap.measure(truth, fovea), edemap.measure(result)
        for name in ("fluid_nl", "cme_nl", "srd_nl"):
            if exact[name] >= SMALL_NL:
                note(f"{name}, %", 10, found[name], exact[name])
        if exact["fluid_nl"] < SMALL_NL and found["fluid_nl"] is not None:
            note(f"fluid under {SMALL_NL} nl, nl", None, found["fluid_nl"] - exact["fluid_nl"])
        note("cst_um, %", 2, found["cst_um"], exact["cst_um"])
        note(
            "cst_um around the true fovea, %",
            2,
            edemap.measure(result, fovea)["cst_um"],
            exact["cst_um"],
        )
        center = found.center and (found.center.bscan, found.center.column)
        for name, at in (("fovea, µm", center), ("the scan's middle as fovea, µm", (24, 255.5))):
            steps = SPACING.between, SPACING.lateral
            note(name, 150, at and float(np.hypot(*np.subtract(at, fovea) * steps)))
    table(
        f"End to end, {volumes} simulated volumes, {result.model.name} model (inf: left empty)",
        ["error in", "volumes", "median", "median size", "worst size", "target", "within it"],
        [
            (
                *(name, len(each), float(np.median(each))),
                *map(float, (np.median(np.abs(each)), np.abs(each).max())),
                *(target, target and int((np.abs(each) <= target).sum())),
            )
            for (name, target), each in sorted(errors.items())
        ],
    )
    return result


def thickness(model):
    scan = edemap.read(data_folder() / "vendor-files" / "spectralis-macula-line.vol")
    device = result_of(scan, np.zeros_like(scan.pixels), *scan.device_lines)
    fovea = edemap.measure(device).center.column

    def errors(truth, column):
        """Percent: in the central mm, and the mean size over all A-scans with both values."""
        result = edemap.analyze(truth.scan, model)
        found, true = (
            edemap.measure(r, (0, column))["central_thickness_um"] for r in (result, truth)
        )
        columns = np.nanmean(np.abs(thickness_map(result) / thickness_map(truth) - 1))
        return true, 100 * abs((found or np.inf) / true - 1), 100 * columns

    def synthetic(seed):
        made = simulate.bscan(seed)
        return result_of(made.scan, made.labels, made.ilm, made.rpe)

    def domes(make):
        made = ((truth, thickness_map(truth)[0]) for truth in map(make, count(FIRST_SEED)))
        tall = ((truth, np.nanargmax(line)) for truth, line in made if np.nanmax(line) >= DOME_UM)
        return [errors(*dome) for dome in islice(tall, 20)]

    cases = {
        "the real scan, against the device's lines": [errors(device, fovea)],
        f"domes of {DOME_UM} µm or more, simulated": domes(synthetic),
    }
    table(
        "Thickness, in the millimetre around the fovea or the dome's top",
        ["B-scans", "n", "median µm", "median error, %", "worst, %", "within 4%", "per A-scan, %"],
        [
            (
                *(name, len(true), *map(float, (np.median(true), np.median(error), error.max()))),
                *(int((error <= 4).sum()), float(columns.mean())),
            )
            for name, (true, error, columns) in zip(
                cases, map(np.transpose, cases.values()), strict=True
            )
        ],
    )


def speed(volume, model):
    def store(result, folder):
        write_record(make_record(result, edemap.measure(result)), folder)
        write_labels(result, folder)

    rows = []
    for result in (volume, edemap.analyze(simulate.bscan(FIRST_SEED).scan, model)):
        with tempfile.TemporaryDirectory() as folder:
            steps = (
                edemap.measure,
                lambda r: store(r, Path(folder)),
                lambda r: write_arrays(r, Path(folder)),
            )
            costs = [timed(lambda step=step, result=result: step(result)) for step in steps]
        rows.append(("×".join(map(str, result.labels.shape)), *(1000 * c.wall for c in costs)))
    table("Time, ms", ["scan", "measure", "with result.json and labels", "arrays.npz"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="neural")
    parser.add_argument("--volumes", type=int, default=18)
    options = parser.parse_args()
    geometry()
    speed(end_to_end(options.volumes, options.model), options.model)
    thickness(options.model)


if __name__ == "__main__":
    main()
