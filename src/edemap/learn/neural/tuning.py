"""A neural model from a user's own masks and lines."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch

from edemap import __version__
from edemap.edema import TYPES
from edemap.errors import DatasetError, UsageError
from edemap.learn.dataset import Sample
from edemap.learn.neural.data.batches import Batches
from edemap.learn.neural.data.examples import Example
from edemap.learn.neural.data.real import Knowledge
from edemap.learn.neural.data.synthetic import many, not_retina, simulated
from edemap.learn.neural.fitting import fit_segmenter, torch_device
from edemap.learn.neural.graphs import from_onnx, to_int8
from edemap.learn.neural.network import Segmenter
from edemap.learn.neural.verification import before_and_after, hold_out, runnable
from edemap.learn.self_check import save_checked
from edemap.model import Manifest, ModelFile, read_model
from edemap.neural.engine import NeuralModel
from edemap.runtime import Device

TUNING_STEPS, FRESH_STEPS = 400, 6000
_TUNING_RATE, _FRESH_RATE = 2e-4, 6e-3
_MIX = {"marked": 9, "all": 6, "simulated": 8, "other": 1}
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

    The starting model supplies each scan's scale, lends its scout, and answers for whatever the
    samples do not label. That, and simulated scans in every batch, keep what is not taught.
    """
    where = torch_device(device)
    if steps is not None and steps < 1:
        raise UsageError(f"the number of steps must be at least 1, not {steps}")
    steps = steps or (TUNING_STEPS if start else FRESH_STEPS)
    base, info = read_model(start or "neural")
    if info.engine != "neural":
        raise UsageError(f"{start} is a {info.engine} model; only a neural one can be fine-tuned")
    teacher = runnable(base, calibration={})
    kept, held_out = hold_out([sample for sample in samples if sample.labelled])
    used = {sample: example for sample in kept if (example := _example(sample, teacher))}
    shown = {sample: used[sample].shows & set(sample.labelled) for sample in used}
    taught = [t for t in TYPES if sum(t in types for types in shown.values()) >= _MIN_SCANS]
    if not (taught or (start and sum(bool(sample.lines) for sample in used) >= _MIN_SCANS)):
        raise DatasetError(f"no type is outlined in {_MIN_SCANS} or more scans that show a retina")

    examples, made_up = list(used.values()), min(steps, 600)
    sources = {
        "marked": [used[sample] for sample in used if shown[sample]] or examples,
        "all": examples,
        "simulated": many(simulated, made_up, seed),
        "other": many(not_retina, 1 + made_up // 20, seed, examples),
    }
    batches, design = Batches(sources, _MIX, foreign=0.15), teacher.settings
    torch.manual_seed(seed)
    network = Segmenter(design.widths, design.levelled, design.layered)
    if start:
        network = from_onnx(base.graphs["segmenter"], network)

    run = hashlib.sha256(f"{__version__} {bool(start)} {info.sha256} {steps} {seed}".encode())
    for example in examples:
        run.update(example.pixels.tobytes() + example.target.tobytes())
    output.parent.mkdir(parents=True, exist_ok=True)
    checkpoint = output.with_name(f"{output.stem}-{run.hexdigest()[:8]}.checkpoint")
    rate = _TUNING_RATE if start else _FRESH_RATE
    fit_segmenter(network.to(where), batches, steps, checkpoint, rate=rate, seed=seed)

    types = tuple(name for name in TYPES if name in taught or (start and name in info.types))
    few = f"fewer than {_MIN_SCANS} training scans outline it."
    limits = [
        f"{name} is as the starting model finds it: {few}"
        if name in types
        else f"{name} is not assessed: {few}"
        for name in TYPES
        if name not in taught
    ]
    if lost := len(kept) - len(used):
        limits.append(f"{lost} of the training scans showed no retina and were left out.")
    manifest = Manifest(
        name=output.stem,
        engine="neural",
        types=types,
        outlines=True,
        limits=(*limits, "Its confidence was not calibrated on held-out scans."),
        settings=base.manifest.settings,
        data={
            "scans": len(used),
            "patients": len({sample.patient for sample in used} - {None}) or None,
            "fine_tuned_from": info.sha256 if start else None,
            "steps": steps,
        },
    )
    file = ModelFile(manifest, base.graphs | {"segmenter": to_int8(network, batches)})
    manifest.scores, verdict = before_and_after(held_out, runnable(base), runnable(file))
    manifest.limits += (verdict,)
    save_checked(file, output, list(used))
    checkpoint.unlink()
    return manifest


def _example(sample: Sample, teacher: NeuralModel) -> Example | None:
    known = Knowledge.of(sample)
    bands, _ = teacher.survey(known.prepared)
    if not bands:
        return None
    known.fill_in(teacher.predict(known.prepared))
    return known.example(bands[0].working)
