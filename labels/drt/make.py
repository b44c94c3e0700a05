"""Make the DRT labels of the DME scans in a labelled dataset, with `corrections.csv` applied."""

import argparse
import csv
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

import edemap
from edemap.edema import DOUBTFUL, LABELS
from edemap.learn.dataset import load_dataset
from edemap.learn.neural.data.examples import classes_between, drt_chance
from edemap.learn.neural.shipped.sources import column_um
from edemap.retina.swelling import swelling_in_bscan
from edemap.scan import SPECTRALIS_ROW_UM

HERE = Path(__file__).parent


def by_definition(boundaries: np.ndarray, fluid: np.ndarray) -> np.ndarray:
    """From (boundary, column) rows and a mask. Within the lines' error of the limit is doubtful."""
    pixel = SPECTRALIS_ROW_UM, column_um(fluid.shape[1])
    swelling = swelling_in_bscan(boundaries, fluid == LABELS["CME"], *pixel)
    chance = drt_chance(classes_between(boundaries, len(fluid)), swelling, fluid > 0)
    return np.select([chance > 0.8, chance > 0.2], [LABELS["DRT"], DOUBTFUL]).astype(np.uint8)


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
        scan, (fluid,) = sample.read()
        labels = by_definition(np.vstack([*edemap.analyze(scan).boundaries.values()]), fluid)
        for row in own:
            part = labels[:, int(row["first_column"]) : int(row["last_column"]) + 1]
            part[part > 0] = {"doubt": DOUBTFUL, "clear": 0}[row["action"]]
        save(labels, arguments.output / f"{sample.name}.png")


if __name__ == "__main__":
    main()
