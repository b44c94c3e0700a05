"""Rebuild the shipped neural model: python -m edemap.learn.neural --help."""

import json
from pathlib import Path
from typing import Annotated

import typer

from edemap.learn.dataset import load_dataset
from edemap.learn.neural.fitting import torch_device
from edemap.learn.neural.shipped.packing import finished
from edemap.learn.neural.shipped.recipe import Recipe
from edemap.learn.neural.shipped.sources import Verdicts
from edemap.runtime import Device


def rebuild(
    datasets: Annotated[list[Path], typer.Argument(help="Spectralis datasets, with diagnoses.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="The model file to write.")],
    review: Annotated[Path, typer.Option(help="Table of verdicts on the scans.")],
    work: Annotated[Path, typer.Option(help="Folder for each stage's network. A rerun resumes.")],
    device: Device = Device.AUTO,
) -> None:
    """Train on the train split, and print the cross-validated scores."""
    samples = [sample for path in datasets for sample in load_dataset(path, split="train")]
    work.mkdir(parents=True, exist_ok=True)
    file = finished(Recipe(samples, Verdicts.read(review), work, torch_device(device)))
    file.save(output)
    typer.echo(json.dumps(file.manifest.scores, indent=1))


if __name__ == "__main__":
    typer.run(rebuild)
