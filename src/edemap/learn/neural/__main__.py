"""Rebuild the shipped neural model: python -m edemap.learn.neural --help."""

from pathlib import Path
from typing import Annotated

import typer

from edemap.learn.dataset import load_dataset
from edemap.learn.neural.fitting import torch_device
from edemap.learn.neural.recipe import Recipe
from edemap.runtime import Device


def rebuild(
    datasets: Annotated[list[Path], typer.Argument(help="Spectralis datasets, with diagnoses.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="The model file to write.")],
    drt: Annotated[Path, typer.Option(help="Folder of DRT masks for scans that have masks.")],
    work: Annotated[Path, typer.Option(help="Folder for checkpoints. A rerun resumes from it.")],
    review: Annotated[Path | None, typer.Option(help="Table of verdicts on the scans.")] = None,
    device: Device = Device.AUTO,
) -> None:
    """Train on the train split. WORK/held-out.edemap never saw a quarter of its patients."""
    samples = [sample for path in datasets for sample in load_dataset(path, split="train")]
    work.mkdir(parents=True, exist_ok=True)
    Recipe(samples, drt, work, torch_device(device), review).finished().save(output)


if __name__ == "__main__":
    typer.run(rebuild)
