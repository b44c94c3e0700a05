"""Cohorts: growth with the number of files, reruns, the study list, kills, and Dask workers.

Except in the first table, the files are simulated B-scans of only 128×160 pixels, so that the
cohort's own costs weigh as much as they can.
"""

import argparse
import contextlib
import io
import random
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import psutil
from PIL import Image

import edemap
from benchmarks._loopback import loopback_cluster
from benchmarks._tools import command, table
from edemap import simulate

SMALL, REAL = (160, 128), (496, 768)
COLUMNS = ["files", "seconds", "CPU seconds", "peak MB, all processes", "rerun, s", "index, MB"]


@cache
def picture(seed: int, shape: tuple[int, int]) -> bytes:
    file = io.BytesIO()
    Image.fromarray(simulate.bscan(80_000 + seed, shape=shape).scan.pixels[0]).save(file, "PNG")
    return file.getvalue()


def scans(scratch: Path, count: int, shape: tuple[int, int] = SMALL) -> Path:
    """A folder of `count` files, 100 to a subfolder, of 20 different pictures."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for index in range(count):
        path = folder / f"site-{index // 100}" / f"scan-{index}.png"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(picture(index % 20, shape))
    return folder


def run_twice(scratch: Path, model: str, count: int, shape: tuple[int, int]) -> list:
    output = scratch / "results"
    line = "analyze", scans(scratch, count, shape), "-o", output, "--model", model
    run, rerun = command(*line), command(*line)
    index_mb = (output / "index.html").stat().st_size / 1e6
    shutil.rmtree(output)
    return [f"{count:,}", run.wall, run.cpu, run.peak_mb, rerun.wall, index_mb]


def real(scratch: Path, model: str, files: int) -> None:
    table("A folder of 768×496 B-scans", COLUMNS, [run_twice(scratch, model, files // 10, REAL)])


def growth(scratch: Path, model: str, files: int) -> None:
    few, many = (run_twice(scratch, model, count, SMALL) for count in (files // 10, files))
    ratios = [f"{more / less:.2f}×" for less, more in zip(few[1:4], many[1:4], strict=True)]
    targets = ["targets at 10,000", "10.5×", None, "1.2×", "10", None]
    table("Ten times the files", COLUMNS, [few, many, ["ratio", *ratios, None, None], targets])


def study_list(scratch: Path, model: str, files: int) -> None:
    folder, output = scans(scratch, files), scratch / "listed"
    paths = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.png"))

    def run(arm: str, visit: str) -> list:
        lines = (f"{p},{n // 5:03},OD,{visit} {n % 5},12,47,{arm}" for n, p in enumerate(paths))
        header = "path,patient,eye,visit,axial_um,lateral_um,arm"
        (folder / "visits.csv").write_text("\n".join([header, *lines]))
        cost = command("analyze", folder / "visits.csv", "-o", output, "--model", model)
        return [cost.wall, cost.cpu, cost.peak_mb]

    table(
        f"A study list of {files:,} rows",
        ["run", *COLUMNS[1:4]],
        [
            ["the first", *run("sham", "week")],
            ["every arm edited", *run("drug", "week")],
            ["every visit renamed, which its report shows", *run("drug", "month")],
        ],
    )


def kills(scratch: Path, model: str, times: int = 20, files: int = 100) -> None:
    folder, dice = scans(scratch, files), random.Random(0)
    (folder / "broken.png").write_bytes(picture(0, SMALL)[:1000])

    def start(source: Path, output: Path) -> psutil.Popen:
        line = [sys.executable, "-m", "edemap", "analyze", source, "-o", output, "--model", model]
        return psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def finished() -> int:
        return len(list(output.glob("*/result.json")))

    expected, output, progress = scratch / "unbroken", scratch / "killed", []
    start(folder, expected).wait()
    # A kill comes a random moment after a random number of scans, or in start-up if those are done.
    for kill, scans_done in enumerate(sorted(dice.choices(range(files - 4), k=times))):
        process = start(folder, output)
        if finished() >= scans_done:
            time.sleep(dice.uniform(0, 1))
        while finished() < scans_done and process.poll() is None:
            time.sleep(0.02)
        time.sleep(dice.uniform(0, 0.05))
        if process.poll() is None:
            # Every other kill spares the workers, as `kill -9` of the command alone does.
            for victim in [process, *process.children(recursive=True) * (kill % 2)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    victim.kill()
            process.wait()
            progress.append(finished())
    start(folder, output).wait()
    same = (output / "summary.csv").read_bytes() == (expected / "summary.csv").read_bytes()
    table(
        f"{len(progress)} kills at random moments in a run of {files + 1} files, each resumed",
        ["scans finished at each kill", "summary.csv is that of an unbroken run, byte for byte"],
        [[", ".join(map(str, progress)), "yes" if same else "NO"]],
    )


def dask(scratch: Path, model: str, files: int = 200) -> None:
    folder, warm_up, rows, summaries = scans(scratch, files), scans(scratch, 8), [], []
    for workers in (1, 2):
        home = scratch / f"dask-{workers}"
        home.mkdir()
        with loopback_cluster(home, workers) as cluster:
            options = {"model": model, "scheduler": cluster.address, "quiet": True}
            edemap.analyze_cohort(warm_up, home / "warm", **options)
            began = time.perf_counter()
            run = edemap.analyze_cohort(folder, home / "out", **options)
            rows.append([workers, time.perf_counter() - began])
        labels = [(result / "labels.png").read_bytes() for result in run.folders]
        summaries.append((run.summary.read_bytes(), labels))
    same = "yes" if summaries[0] == summaries[1] else "NO"
    table(
        f"{files} files on Dask workers of one thread; the target is 1.7×",
        ["workers", "seconds", "speed-up", "same summary and labels"],
        [[*row, f"{rows[0][1] / row[1]:.2f}×", same] for row in rows],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1000, help="the targets are for 10000")
    parser.add_argument("--only", choices=["real", "growth", "list", "kills", "dask"])
    parser.add_argument("--model", default="neural")
    options = parser.parse_args()
    parts = {
        "real": partial(real, files=options.files),
        "growth": partial(growth, files=options.files),
        "list": partial(study_list, files=options.files),
        "kills": kills,
        "dask": dask,
    }
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        command("analyze", scans(scratch, 1), "-o", scratch / "compiled", "--model", options.model)
        for title, part in parts.items():
            if options.only in (None, title):
                part(scratch, options.model)


if __name__ == "__main__":
    main()
