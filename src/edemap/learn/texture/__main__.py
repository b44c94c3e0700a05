"""Rebuild the shipped texture model: python -m edemap.learn.texture --help."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from edemap import simulate
from edemap.edema import FLUID_TYPES, LABELS, TYPES
from edemap.learn.data.sampling import ScaledScan, load_views, view_of
from edemap.learn.dataset import Sample, load_dataset
from edemap.learn.texture import fit_model
from edemap.model import ModelFile

SIMULATED_SCANS = 150
RESTYLED_SHARE = 0.5
_SIMULATED_TYPES = (("SRD",), ("CME", "SRD"), ("CME",), ("DRT", "SRD"), ())
_LIMITS = (
    "Trained on Heidelberg Spectralis scans and simulated ones only.",
    "DRT was learnt from model-made labels, and may be marked on scars or by the optic disc.",
    "SRD was learnt from nine patients, most of them with CNV, and is often missed.",
)
_CREDIT = (
    "Images: Kermany, Zhang and Goldbaum, Mendeley Data rscbjbr9sj, CC BY 4.0. "
    "CME and SRD labels: E. A. Koshaev, 2025, CC BY 4.0."
)


def simulated_views(count: int) -> list[ScaledScan]:
    """Simulated scans, for the shapes of SRD and the displays that the real ones lack."""
    views = []
    for seed in range(count):
        types = _SIMULATED_TYPES[seed % len(_SIMULATED_TYPES)]
        shape = (496, 512 if types else 768)  # Wide ones reach the thick rim of the optic disc.
        made = simulate.bscan(seed, types=types, shape=shape, varied=True)
        # Fluid swells the tissue round it, which is then neither DRT nor clearly not.
        sample = Sample(f"simulated-{seed}", Path(), labelled=FLUID_TYPES if types else TYPES)
        mask = np.where(made.labels == LABELS["DRT"], 0, made.labels)
        views.append(view_of(sample, made.scan, mask))
    return [replace(view, simulated=True) for view in views if view]


def restyled(view: ScaledScan, random: np.random.Generator) -> ScaledScan:
    """The scan with other averaging, speckle and display, so that texture is not one device's."""
    grey = cv2.GaussianBlur(view.pixels.astype(np.float32) / 255, (0, 0), random.uniform(0.2, 1.5))
    floor, peak = random.uniform(0, 0.2), random.uniform(0.75, 1.1)
    grey = floor + (peak - floor) * grey ** random.uniform(0.65, 1.3)
    if random.random() < 0.5:
        grain = cv2.GaussianBlur(random.normal(size=grey.shape), (0, 0), random.uniform(0.2, 0.8))
        grey = grey + np.sqrt(grey) * grain * random.uniform(0.03, 0.18) / grain.std()
    return replace(view, pixels=(255 * grey.clip(0, 1)).astype(np.uint8))


def shipped_model(samples: Sequence[Sample]) -> ModelFile:
    random = np.random.default_rng(0)
    real = [
        restyled(view, random) if random.random() < RESTYLED_SHARE else view
        for view in load_views(samples)
    ]
    file = fit_model([*real, *simulated_views(SIMULATED_SCANS)], name="texture")
    file.manifest.limits += _LIMITS
    file.manifest.data["credit"] = _CREDIT
    return file


def rebuild(
    datasets: Annotated[list[Path], typer.Argument(help="Labelled and NORMAL scans.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="The model file to write.")],
) -> None:
    """Train on the train split and on simulated scans."""
    file = shipped_model([s for path in datasets for s in load_dataset(path, split="train")])
    file.save(output)
    typer.echo(file.manifest.model_dump_json(include={"data", "scores"}, indent=1))


if __name__ == "__main__":
    typer.run(rebuild)
