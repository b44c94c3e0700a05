"""Build a dataset whose masks hold the DRT labels in this folder beside the original ones."""

import argparse
import csv
from pathlib import Path

import numpy as np
from PIL import Image

from edemap.readers.masks import read_mask

HERE = Path(__file__).parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path, help="labelled/dataset.csv")
    parser.add_argument("output", type=Path, help="a new or empty folder")
    arguments = parser.parse_args()
    source, output = arguments.labelled.resolve().parent, arguments.output
    if output.exists() and any(output.iterdir()):
        parser.error(f"{output} is not empty")
    with arguments.labelled.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    (output / "masks").mkdir(parents=True)
    for row in rows:
        name = f"{Path(row['image']).stem}.png"
        mask = read_mask(source / row["mask"])
        if (HERE / name).exists():
            mask = np.where(mask > 0, mask, read_mask(HERE / name))
            row["labelled"] = "CME DRT SRD"
        row["image"], row["mask"] = str(source / row["image"]), f"masks/{name}"
        Image.fromarray(mask).save(output / row["mask"])
    with (output / "dataset.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)


if __name__ == "__main__":
    main()
