"""Print the healthy thicknesses that DRT and `ped_nl` rest on, from NORMAL training scans."""

import argparse
from pathlib import Path

import numpy as np

import edemap
from edemap.learn.dataset import NORMAL, load_dataset
from edemap.learn.neural.shipped.sources import column_um
from edemap.retina.swelling import DISTANCE_UM, distance_from_fovea
from edemap.scan import SPECTRALIS_ROW_UM


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graded", type=Path, help="graded/dataset.csv")
    samples = load_dataset(parser.parse_args().graded, split="train")
    profiles, epithelium = [], []
    for sample in (sample for sample in samples if sample.diagnosis == NORMAL):
        traced = edemap.analyze(sample.image).boundaries
        lines = {name: rows[0] * SPECTRALIS_ROW_UM for name, rows in traced.items()}
        lateral = column_um(len(lines["EZ"]))
        fovea = distance_from_fovea(np.array([*lines.values()]), lateral).argmin()
        x, tissue = (np.arange(len(lines["EZ"])) - fovea) * lateral, lines["EZ"] - lines["IPL_INL"]
        profiles += [np.interp(DISTANCE_UM, x[::s] * s, tissue[::s], right=np.nan) for s in (-1, 1)]
        epithelium.append(lines["BM"] - lines["RPE_INNER"])
    print(len(epithelium), "scans")
    print("IPL_INL to EZ, 97.5%:", np.nanpercentile(profiles, 97.5, axis=0).round())
    print(
        "RPE_INNER to BM, 50% and 99%:", np.nanpercentile(np.hstack(epithelium), [50, 99]).round()
    )


if __name__ == "__main__":
    main()
