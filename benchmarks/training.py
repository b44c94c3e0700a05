"""`edemap train --engine texture` on 40 labelled scans, and how well its model finds DME."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks._tools import command, data_folder, table
from edemap.export.tables import write_csv
from edemap.learn.dataset import NORMAL, load_dataset
from edemap.learn.evaluation import evaluate

SCANS = 40
SCORED = 120


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=3, help="random sets of 40 scans")
    parser.add_argument("--split", default="test", help="the split of graded/ to score on")
    options = parser.parse_args()
    labelled = load_dataset(data_folder() / "labelled", split="train")
    graded = load_dataset(data_folder() / "graded", split=options.split)
    rows = []
    for draw in range(options.draws):
        random = np.random.default_rng(draw)
        chosen = random.choice(labelled, SCANS, replace=False)
        seen = {sample.patient for sample in chosen}
        unseen = [s for s in graded if s.diagnosis in ("DME", NORMAL) and s.patient not in seen]
        with tempfile.TemporaryDirectory() as folder:
            dataset, model = Path(folder, "dataset.csv"), Path(folder, "own.edemap")
            write_csv(map(vars, chosen), dataset, ["image", "mask", "patient"])
            cost = command("train", dataset, "-o", model, "--engine", "texture")
            scored = evaluate(random.permutation(unseen)[:SCORED], model)
        auc = scored["auc_against_normal", "DME"]
        interval = f"{auc.low:.3f} to {auc.high:.3f}" if auc.low else None
        types = " ".join(scored.model.types)
        rows.append([draw, types, cost.wall, cost.cpu, cost.peak_mb, auc.value, interval])
    table(
        f"Training on {SCANS} random labelled scans; DME against NORMAL on other patients of "
        f"graded/ {options.split}",
        ["draw", "types learnt", "wall s", "CPU s", "peak MB", "AUC", "95% interval"],
        rows,
    )


if __name__ == "__main__":
    main()
