"""Time and peak memory of each command and public function, against a classic U-Net.

The first part needs the real scans, in EDEMAP_DATA. The second has inputs that are simulated from
seeds that nothing was tuned to. `cohort` has the study list and the folders of 1,000 files.
"""

import argparse
import random
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count, islice
from pathlib import Path

import numpy as np
from PIL import Image

import edemap
from benchmarks import texture
from benchmarks._tools import Cost, command, data_folder, peak_memory, python, table, timed
from benchmarks._unet import classic_unet
from edemap import Scan, simulate
from edemap.learn.data.listing import list_rows
from edemap.runtime import thread_count
from tests.scan_files import write_vol

SEED = 70_001
BSCAN, VOLUME, LARGE = "768×496 B-scan", "49×512×496", "128×512×1024"
TENTH, WIDE = "12×512×1024", "16×768×496"


def inputs(folder: Path) -> dict[str, Path]:
    """A file of each size. B-scans repeat in the volumes, since simulating them is slow."""

    def volume(bscans: int, rows: int, columns: int) -> Scan:
        scan = simulate.volume(SEED, shape=(min(bscans, 25), rows, columns)).scan
        pixels = scan.pixels[np.linspace(0, len(scan.pixels) - 1, bscans).round().astype(int)]
        spacing = replace(scan.spacing, between=6000 / (bscans - 1))
        return Scan(pixels, spacing, scan.eye)

    large = volume(128, 1024, 512)
    tenth = Scan(large.pixels[4::11], replace(large.spacing, between=520), large.eye)
    volumes = {VOLUME: volume(49, 496, 512), LARGE: large, TENTH: tenth, WIDE: volume(16, 496, 768)}
    files = {
        size: write_vol(scan, folder / f"{index}.vol")
        for index, (size, scan) in enumerate(volumes.items())
    }
    Image.fromarray(volumes[WIDE].pixels[8]).save(folder / "bscan.png")
    return {BSCAN: folder / "bscan.png"} | files


def dataset(folder: Path, scans: int = 12) -> Path:
    for kind in ("images", "masks"):
        (folder / kind).mkdir(parents=True)
    for index in range(scans):
        truth = simulate.bscan(SEED + index, shape=(496, 512))
        Image.fromarray(truth.scan.pixels[0]).save(folder / "images" / f"{index}.png")
        Image.fromarray(truth.labels[0]).save(folder / "masks" / f"{index}.png")
    return folder


def unet() -> Cost:
    import onnxruntime  # After edemap, which turns its telemetry off.

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    session = onnxruntime.InferenceSession(
        classic_unet(496, 768), options, providers=["CPUExecutionProvider"]
    )
    pixels = np.random.default_rng(0).random((1, 1, 496, 768), np.float32)
    return timed(lambda: session.run(None, {"pixels": pixels}))


def median(run: Callable[[], Cost], repeat: int = 3) -> Cost:
    return sorted((run() for _ in range(repeat)), key=lambda cost: cost.wall)[repeat // 2]


def analyze_file(path: Path, model: str) -> None:
    edemap.analyze(path, model, device="cpu")


def functions(files: dict[str, Path], fresh: Iterator[Path]) -> dict[tuple[str, str], Cost]:
    costs = {}
    for size, path in files.items():
        repeat = 1 if size == LARGE else 3
        scan = edemap.read(path)
        for model in ("neural", "texture") if size in (BSCAN, VOLUME) else ("neural",):
            call = partial(edemap.analyze, scan, model, device="cpu")
            cost = costs[f"analyze, {model}", size] = timed(call, repeat, warm_up=size == BSCAN)
            cost.peak_mb = peak_memory(analyze_file, path, model)
        if size in (TENTH, WIDE):
            continue
        result = edemap.analyze(scan)
        for name, call in {
            "read": partial(edemap.read, path),
            "measure": partial(edemap.measure, result),
            "save": lambda result=result: edemap.save(result, next(fresh)),
        }.items():
            costs[name, size] = timed(call, repeat, warm_up=size != LARGE)
    pixels = edemap.read(files[BSCAN]).pixels[0]
    centers = np.mgrid[160:260:4, :768:4].reshape(2, -1).T
    features = timed(lambda: edemap.texture_features(pixels, centers), 1)
    return costs | {("texture_features", f"{len(centers):,} windows"): features}


def commands(files: dict[str, Path], fresh: Iterator[Path]) -> dict[tuple[str, str], Cost]:
    def analyze(size: str, *options: str, output: Path | None = None, **env: str) -> Cost:
        output = output or next(fresh)
        return command("analyze", files[size], "-o", output, "--device=cpu", *options, env=env)

    visits = [next(fresh) for _ in range(3)]
    unused = iter(visits)
    costs = {
        ("import edemap", ""): median(lambda: python("-c", "import edemap")),
        ("--help", ""): median(lambda: command("--help")),
        ("analyze, first run", BSCAN): analyze(BSCAN, NUMBA_CACHE_DIR=str(next(fresh))),
        ("analyze", BSCAN): median(lambda: analyze(BSCAN)),
        ("analyze", VOLUME): median(lambda: analyze(VOLUME, output=next(unused))),
        ("analyze", LARGE): analyze(LARGE),
        ("analyze --model texture", BSCAN): analyze(BSCAN, "--model=texture"),
        ("analyze --export nifti", VOLUME): analyze(VOLUME, "--export=nifti"),
        ("demo --no-study", ""): command("demo", "--no-study", "-o", next(fresh)),
        ("demo", ""): command("demo", "-o", next(fresh)),
        ("info", LARGE): command("info", files[LARGE]),
    }
    first, second, _ = (visit / files[VOLUME].stem for visit in visits)
    scans = dataset(next(fresh))
    return costs | {
        ("compare", f"two of {VOLUME}"): command("compare", first, second, "-o", next(fresh)),
        ("correct", VOLUME): command("correct", first, second / "labels.nii.gz"),
        ("features", BSCAN): command("features", files[BSCAN], "-o", f"{next(fresh)}.csv"),
        ("evaluate", "12 B-scans"): command("evaluate", scans, "-o", next(fresh)),
        ("train --engine texture", "12 B-scans"): command(
            "train", scans, "-o", f"{next(fresh)}.edemap", "--engine=texture"
        ),
    }


def real(baseline: Cost, fresh: Iterator[Path], pictures: int) -> None:
    """On `train` scans of graded/: the DME ones in order, and a random draw of all diagnoses."""
    rows = [row for row in list_rows(data_folder() / "graded")[0] if row.split == "train"]
    dme = (row.image for row in rows if row.diagnosis == "DME")
    wide = list(islice((path for path in dme if Image.open(path).size == (768, 496)), 49))
    stack = np.concatenate([edemap.read(path).pixels for path in wide])
    folder = next(fresh)
    folder.mkdir()
    for row in random.Random(0).sample(rows, pictures):
        shutil.copy(row.image, folder)

    def analyze(source: Path) -> Cost:
        return command("analyze", source, "-o", next(fresh), "--device=cpu")

    api = timed(partial(edemap.analyze, stack, device="cpu"))
    analyze(wide[0])  # The first run fills the caches.
    one, many = median(partial(analyze, wide[0]), 5), analyze(folder)

    def each(what: str, cost: Cost, count: int, target: str) -> list[object]:
        ratios = baseline.wall * count / cost.wall, baseline.cpu * count / cost.cpu
        milliseconds = 1000 * cost.wall / count, 1000 * cost.cpu / count
        return [what, *milliseconds, *(f"{ratio:.0f}×" for ratio in ratios), target]

    passes = f"{one.wall / baseline.wall:.2f} pass", f"{one.cpu / baseline.cpu:.2f} pass"
    table(
        "Real scans, for each B-scan",
        ["what", "ms", "CPU ms", "against the U-Net", "by CPU time", "target"],
        [
            ["the U-Net's forward pass", 1000 * baseline.wall, 1000 * baseline.cpu, *[None] * 3],
            each(f"edemap.analyze on {len(wide)} DME B-scans of 768×496", api, len(wide), "120×"),
            each(f"the command on {pictures} pictures", many, pictures, "80×"),
            ["the command on one picture", 1000 * one.wall, 1000 * one.cpu, *passes, "0.6 pass"],
        ],
    )
    texture.compare(wide[0], sample=100)


def simulated(baseline: Cost, fresh: Iterator[Path]) -> None:
    folder = next(fresh)
    folder.mkdir()
    files = inputs(folder)
    calls, runs = functions(files, fresh), commands(files, fresh)
    columns = ["input", "seconds", "CPU seconds", "peak MB"]
    for title, kind, costs in (
        ("Baseline", "network", {("classic U-Net, forward pass", BSCAN): baseline}),
        ("Functions", "edemap.", calls),
        ("Commands, start-up included", "edemap", runs),
    ):
        rows = [[*key, cost.wall, cost.cpu, cost.peak_mb or None] for key, cost in costs.items()]
        table(title, [kind, *columns], rows)

    api = {size: calls["analyze, neural", size] for size in files}
    one, each = runs["analyze", BSCAN].wall, api[WIDE].wall / 16
    startup = one - api[BSCAN].wall - calls["save", BSCAN].wall
    table(
        "Targets",
        ["what", "measured", "target"],
        [
            [
                f"analyze on a volume, {1000 * each:.1f} ms a B-scan, against the U-Net",
                f"{baseline.wall / each:.0f}×",
                "60× or more",
            ],
            ["the command on one B-scan", f"{one:.2f} s", f"under {baseline.wall:.2f} s"],
            [
                f"the command on {VOLUME}; start-up is {startup:.2f} s",
                f"{runs['analyze', VOLUME].wall:.2f} s",
                f"at most {2 * api[VOLUME].wall + startup:.2f} s",
            ],
            ["first run", f"{runs['analyze, first run', BSCAN].wall:.1f} s", "under 10 s"],
            ["--help", f"{runs['--help', ''].wall:.2f} s", "under 0.3 s"],
            ["import edemap", f"{runs['import edemap', ''].wall:.2f} s", "under 0.3 s"],
            [f"the command on {LARGE}", f"{runs['analyze', LARGE].peak_mb:,.0f} MB", "under 2 GB"],
            [
                f"time and memory of analyze at {128 / 12:.1f}× the B-scans",
                f"{api[LARGE].wall / api[TENTH].wall:.1f}× and "
                f"{api[LARGE].peak_mb / api[TENTH].peak_mb:.1f}×",
                f"at most {128 / 12:.1f}×",
            ],
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["real", "simulated"])
    parser.add_argument("--pictures", type=int, default=500, help="the target is for 500")
    options = parser.parse_args()
    baseline = unet()
    with tempfile.TemporaryDirectory() as scratch:
        fresh = (Path(scratch, f"output-{index}") for index in count())
        if options.only != "simulated":
            real(baseline, fresh, options.pictures)
        if options.only != "real":
            simulated(baseline, fresh)


if __name__ == "__main__":
    main()
