"""A neural model from a user's own masks."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from edemap import __version__
from edemap.edema import TYPES
from edemap.errors import DatasetError, UsageError
from edemap.learn.dataset import Sample
from edemap.learn.neural.batches import Batches
from edemap.learn.neural.fitting import fit_segmenter, torch_device
from edemap.learn.neural.network import Segmenter, from_onnx, to_onnx
from edemap.learn.neural.real import from_any_device
from edemap.learn.neural.synthetic import many, not_retina, simulated
from edemap.model import Manifest, ModelFile, read_model
from edemap.neural.engine import NeuralModel
from edemap.runtime import Device

TUNING_STEPS, FRESH_STEPS = 600, 6000
_MIN_SCANS = 2
"""Scans that must show a type for it to be learnt."""


def tune(
    samples: Sequence[Sample],
    output: Path,
    start: str | Path | None,
    steps: int | None,
    device: Device,
    seed: int,
) -> Manifest:
    """See `edemap.learn.neural.train`.

    Users' masks hold no anatomy, so the starting model supplies scale and lines, and lends its
    scout. Simulated scans in every batch keep the anatomy from fading.
    """
    where = torch_device(device)
    if steps is not None and steps < 1:
        raise UsageError(f"the number of steps must be at least 1, not {steps}")
    steps = steps or (TUNING_STEPS if start else FRESH_STEPS)
    base, info = read_model(start or "neural")
    if info.engine != "neural":
        raise UsageError(f"{start} is a {info.engine} model; only a neural one can be fine-tuned")
    model = NeuralModel(base, info, Device.CPU)
    labelled = [sample for sample in samples if sample.labelled]
    made = ((sample, from_any_device(sample, model)) for sample in labelled)
    used = {sample: example for sample, example in made if example}
    examples = list(used.values())
    shown = np.reshape([(example.edema == 1).any((1, 2)) for example in examples], (-1, len(TYPES)))
    types = tuple(name for name, n in zip(TYPES, shown.sum(0), strict=True) if n >= _MIN_SCANS)
    if not types:
        raise DatasetError(f"no type is outlined in {_MIN_SCANS} or more scans that show a retina")

    made_up = min(2 * steps, 600)
    sources = {
        "marked": [example for example, seen in zip(examples, shown, strict=True) if seen.any()],
        "all": examples,
        "simulated": many(simulated, made_up, seed),
        "other": many(not_retina, 1 + made_up // 20, seed, examples),
    }
    batches = Batches(sources, {"marked": 5, "all": 3, "simulated": 3, "other": 1})
    torch.manual_seed(seed)
    network = Segmenter(model.settings.widths, model.settings.levelled)
    if start:
        network = from_onnx(base.graphs["segmenter"], network)

    run = hashlib.sha256(f"{__version__} {bool(start)} {info.sha256} {steps} {seed}".encode())
    for example in examples:
        run.update(example.pixels.tobytes() + example.target.tobytes())
    output.parent.mkdir(parents=True, exist_ok=True)
    checkpoint = output.with_name(f"{output.stem}-{run.hexdigest()[:8]}.checkpoint")
    rate = 2e-4 if start else 6e-3
    fit_segmenter(network.to(where), batches, steps, checkpoint, rate=rate, seed=seed)

    limits = [
        f"{name} is not assessed: fewer than {_MIN_SCANS} training scans outline it."
        for name in TYPES
        if name not in types
    ]
    if lost := len(labelled) - len(used):
        limits.append(f"{lost} of the training scans showed no retina and were left out.")
    limits.append("Its confidence was not calibrated on held-out scans.")
    manifest = Manifest(
        name=output.stem,
        engine="neural",
        types=types,
        outlines=True,
        limits=tuple(limits),
        settings=base.manifest.settings,
        data={
            "scans": len(used),
            "patients": len({sample.patient for sample in used} - {None}) or None,
            "fine_tuned_from": info.sha256 if start else None,
            "steps": steps,
        },
    )
    ModelFile(manifest, base.graphs | {"segmenter": to_onnx(network)}).save(output)
    checkpoint.unlink()
    return manifest
