"""Corrections: the time of a step, kills during editing, and the tables of a large folder."""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import edemap
from benchmarks._phantom import result_of
from benchmarks._tools import table, timed
from edemap import Edit, Review, simulate
from edemap.cohort import refresh
from edemap.cohort.rows import read_rows
from edemap.cohort.state import STATE, Books, Entry
from edemap.saving import refresh_result

GRADER = """import sys, edemap.saving
review = edemap.Review(sys.argv[1])
while True:
    labels = review.result.labels[24].copy()
    labels[0] = 0
    labels[0, : review.record.review.step + 1] = 1
    print(review.apply(edemap.Edit({24: labels}), by="Ann").review.step, flush=True)
    if review.record.review.step % 3 == 0:
        edemap.saving.refresh_result(sys.argv[1])
"""


def steps(folder: Path) -> None:
    review = Review(folder)
    labels, ilm = review.result.labels[24], review.result.ilm[24]

    def step_and_files() -> None:
        review.apply(Edit({24: labels}), by="Ann")
        refresh_result(folder)

    calls = {
        "open": lambda: Review(folder).result,
        "labels of a B-scan": lambda: review.apply(Edit({24: labels}), by="Ann"),
        "a line": lambda: review.apply(Edit(lines={24: {"ILM": ilm + 1}}), by="Ann"),
        "the fovea": lambda: review.apply(Edit(center=(24, 250)), by="Ann"),
        "accept": lambda: review.apply(Edit(verdict="accept"), by="Ann"),
        "restore": lambda: review.restore(1, by="Ann"),
        "a step, then report, pictures and labels": step_and_files,
    }
    costs = {name: timed(call, 5) for name, call in calls.items()}
    table(
        "A step in 49×512×496, saved and measured again; the target is 0.2 s",
        ["step", "seconds", "CPU seconds"],
        [[name, cost.wall, cost.cpu] for name, cost in costs.items()],
    )
    print(f"\nA step's file: {(folder / 'history/1.npz').stat().st_size / 1000:.0f} kB")


def kills(folder: Path, times: int = 20) -> None:
    dice, lost = random.Random(0), 0
    for _ in range(times):
        grader = subprocess.Popen([sys.executable, "-c", GRADER, folder], stdout=subprocess.PIPE)
        first = grader.stdout.readline()
        time.sleep(dice.uniform(0, 1))
        grader.kill()
        acknowledged = int((first + grader.communicate()[0]).split()[-1])
        review = Review(folder)
        step = review.record.review.step
        lost += step < acknowledged or np.count_nonzero(review.result.labels[24, 0]) != step
    table("Kills during editing", ["kills", "steps", "lost"], [[times, step, lost]])


def many(scratch: Path, count: int) -> None:
    """One scan's result.json stands for all, since the tables read nothing else."""
    output = scratch / "many"
    Image.fromarray(simulate.bscan(0).scan.pixels[0]).save(scratch / "scan.png")
    (first,) = edemap.analyze_cohort(scratch / "scan.png", output, quiet=True).folders
    books = Books.load(output)
    for number in range(1, count):
        (output / str(number)).mkdir()
        shutil.copy(first / "result.json", output / str(number))
        books.listed[f"/scans/{number}.png"] = Entry([str(number)])
    (output / STATE).write_text(books.model_dump_json())
    calls = {"read the rows": lambda: read_rows(output), "write them": lambda: refresh(output)}
    refresh(output)
    costs = {name: timed(call, 1, warm_up=False) for name, call in calls.items()}
    table(
        f"The summary and index of {count:,} results",
        ["what", "seconds", "CPU seconds"],
        [[name, cost.wall, cost.cpu] for name, cost in costs.items()],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["steps", "kills", "many"])
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if only != "many":
            eye = simulate.volume(2, shape=(49, 496, 512), types=("CME", "DRT", "SRD"))
            result = result_of(eye.scan, eye.labels, eye.ilm, eye.rpe)
            edemap.save(replace(result, boundaries=eye.boundaries), scratch / "a", center="scan")
        for title, part in {"steps": steps, "kills": kills}.items():
            if only in (None, title):
                part(shutil.copytree(scratch / "a", scratch / title))
        if only in (None, "many"):
            many(scratch, 10_000)


if __name__ == "__main__":
    main()
