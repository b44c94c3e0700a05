"""Time and memory of `edemap compare` on a study of eyes at five visits of 49 B-scans.

One eye is analysed, and its results are linked into the study once for each eye.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

import pandas as pd
import tifffile

import edemap
from benchmarks._tools import command, table, timed
from edemap import simulate
from edemap.export.tables import write_csv

SEVERITIES = 1, 0.8, 0.5, 0.6, 0.3


def analysed_eye(folder):
    """Gives the CPU seconds that reading, analysing and saving its visits take, less start-up."""
    rows = []
    for take, severity in enumerate(SEVERITIES):
        visit = simulate.Visit(take, (80 * take, -50 * take), take - 2, severity)
        scan = simulate.volume(3, visit=visit).scan
        tifffile.imwrite(folder / f"{take}.tif", scan.pixels, photometric="minisblack")
        steps = {f"{axis}_um": step for axis, step in vars(scan.spacing).items()}
        rows.append({"path": f"{take}.tif", "patient": 1, "visit": take + 1, **steps})
    write_csv(rows, folder / "visits.csv")
    facts = {"eye": "OD", "order": "superior-first"}
    edemap.analyze_cohort(folder / "visits.csv", folder / "one", quiet=True, **facts)

    def last_visit():
        read = edemap.read(folder / rows[-1]["path"], spacing=scan.spacing, **facts)
        edemap.save(edemap.analyze(read), tempfile.mkdtemp(dir=folder))

    return len(rows) * timed(last_visit, repeat=1).cpu


def study_of(one, eyes):
    folder, rows = one.with_name(f"{eyes}-eyes"), []
    visits = pd.read_csv(one / "summary.csv", dtype=str).to_dict("records")
    for eye in range(eyes):
        for row in visits:
            name = f"{eye}-{row['name']}"
            shutil.copytree(one / row["name"], folder / name, copy_function=os.link)
            rows.append(row | {"source": name, "name": name, "patient": eye, "arm": "AB"[eye % 2]})
    write_csv(rows, folder / "summary.csv")
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--eyes", type=int, default=100, help="also measured at a tenth of this")
    eyes, rows = parser.parse_args().eyes, []
    with tempfile.TemporaryDirectory() as scratch:
        analysis = analysed_eye(Path(scratch))
        for count in (eyes // 10, eyes):
            study, output = study_of(Path(scratch, "one"), count), Path(scratch, f"{count}")
            cost = command("compare", study, "-o", output, "--by", "arm")
            written = sum(file.stat().st_size for file in output.rglob("*.*")) / 1e6
            rows.append([count, cost.wall, cost.cpu, cost.peak_mb, count * analysis, written])
    ratios = [f"{more / less:.2f}×" for less, more in zip(*rows, strict=True)]
    header = ["eyes", "seconds", "CPU seconds", "peak MB", "analysis, CPU seconds", "MB written"]
    table("Comparing a study", header, [*rows, ratios])


if __name__ == "__main__":
    main()
