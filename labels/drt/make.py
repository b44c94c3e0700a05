"""Make the DRT labels of the DME scans in a labelled dataset, with `corrections.csv` applied."""

import argparse
import csv
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from rule import label_drt

from edemap.edema import DOUBTFUL
from edemap.learn.dataset import Sample, load_dataset
from edemap.prepare import prepare
from edemap.retina.gradient import find_retina

HERE = Path(__file__).parent


def by_rule(sample: Sample) -> np.ndarray:
    scan, (fluid,) = sample.read()
    prepared = prepare(scan)
    (ilm,), (rpe,), _ = find_retina(prepared)
    labels = np.zeros_like(fluid)
    labels[prepared.panel] = label_drt(prepared.pixels[0], ilm, rpe, fluid[prepared.panel])
    return labels


def save(labels: np.ndarray, path: Path) -> None:
    """Each file says what it is, so that a stray copy does not pass for a clinician's mask."""
    note = PngInfo()
    note.add_text("Description", "DRT, model-labelled by edemap")
    Image.fromarray(labels).save(path, optimize=True, pnginfo=note)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path, help="labelled/dataset.csv")
    parser.add_argument("output", type=Path, help="folder for the PNG files")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    with (HERE / "corrections.csv").open(newline="", encoding="utf-8") as file:
        corrections = list(csv.DictReader(file))
    for sample in load_dataset(arguments.labelled):
        own = [row for row in corrections if row["image"] == sample.name]
        if sample.diagnosis != "DME" or any(row["action"] == "drop" for row in own):
            continue
        labels = by_rule(sample)
        for row in own:
            part = labels[:, int(row["first_column"]) : int(row["last_column"]) + 1]
            part[part > 0] = {"doubt": DOUBTFUL, "clear": 0}[row["action"]]
        save(labels, arguments.output / f"{sample.name}.png")


if __name__ == "__main__":
    main()
