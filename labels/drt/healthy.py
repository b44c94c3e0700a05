"""Print `rule.HEALTHY_UM`, from the NORMAL training scans of a graded dataset."""

import argparse
from pathlib import Path

import numpy as np
import rule as drt

from edemap.learn.dataset import load_dataset
from edemap.prepare import prepare
from edemap.retina.gradient import find_retina


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graded", type=Path, help="graded/dataset.csv")
    steps = np.arange(17) * drt.HEALTHY_STEP_UM
    profiles = []
    for sample in load_dataset(parser.parse_args().graded, split="train"):
        if sample.diagnosis != "NORMAL":
            continue
        prepared = prepare(sample.read()[0])
        (ilm,), (rpe,), _ = find_retina(prepared)
        columns = np.arange(len(ilm)) - drt.fovea_column(prepared.pixels[0], ilm)
        thickness = np.where(np.isfinite(ilm), drt.thickness_um(ilm, rpe), np.nan)
        x = columns * drt.column_um(len(ilm))
        profiles += [np.interp(side * steps, x, thickness, np.nan, np.nan) for side in (-1, 1)]
    print(len(profiles) // 2, "scans")
    print(np.nanpercentile(profiles, 97.5, axis=0).round().astype(int).tolist())


if __name__ == "__main__":
    main()
