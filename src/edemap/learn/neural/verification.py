"""Whether fine-tuning helped, judged on patients that it did not see."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from edemap.analysis import analyze
from edemap.learn.dataset import Sample, patient_groups
from edemap.learn.evaluation.tally import tally
from edemap.learn.neural.data.folds import FOLDS, assign_folds
from edemap.model import ModelFile, ModelInfo
from edemap.neural.engine import NeuralModel
from edemap.runtime import Device

_LINES = "lines, mean error in pixels"
_NOTICEABLE = {_LINES: -0.1}
"""The least change that counts as a gain. For Dice it is 0.01."""


def runnable(file: ModelFile, **settings: Any) -> NeuralModel:
    """A model that need not be saved first, with any of its settings replaced."""
    manifest = file.manifest.model_copy(update={"settings": file.manifest.settings | settings})
    info = ModelInfo(**manifest.model_dump(), sha256="")
    return NeuralModel(ModelFile(manifest, file.graphs), info, Device.CPU)


def hold_out(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    """The scans to learn from, and those of one patient in four. Too few patients all teach."""
    if len(set(patient_groups(samples))) < FOLDS:
        return list(samples), []
    held = {sample for sample, fold in assign_folds(samples).items() if fold == FOLDS // 2}
    return [s for s in samples if s not in held], [s for s in samples if s in held]


def before_and_after(
    held_out: Sequence[Sample], before: NeuralModel, after: NeuralModel
) -> tuple[dict[str, Any], str]:
    """The manifest's scores, and a sentence that says what they come to."""
    old, new = _scores(held_out, before), _scores(held_out, after)
    pairs = {name: (old[name], new[name]) for name in old if name in new}
    if not pairs:
        return {}, (
            "It was not checked, since no held-out scan is outlined. "
            f"That takes outlines from {FOLDS} or more patients."
        )
    gains = {name: (b - a) / _NOTICEABLE.get(name, 0.01) for name, (a, b) in pairs.items()}
    better, worse = ("; ".join(n for n in gains if sign * gains[n] >= 1) for sign in (1, -1))
    if not better:
        verdict = "It is no better than the starting model on the held-out patients"
    else:
        verdict = f"On the held-out patients it is better than the starting model ({better})"
    scores = {
        "held_out_scans": len(held_out),
        "held_out_patients": len(set(patient_groups(held_out))),
    }
    return scores | {"before_and_after": pairs}, verdict + (
        f", and it is worse ({worse})." if worse else "."
    )


def _scores(samples: Sequence[Sample], model: NeuralModel) -> dict[str, float]:
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
    errors = [np.zeros(0)]
    for sample in samples:
        scan, mask = sample.read()
        result = analyze(scan, model)
        for name, counts in tally(sample, mask, result).counts.items():
            sums[name] += counts.hit + counts.missed, 0
            sums[f"{name} Dice"] += 2 * counts.hit, 2 * counts.hit + counts.false + counts.missed
        lines = sample.lines.items()
        errors += [rows - result.boundaries[n][0] for n, rows in lines if n in result.boundaries]
    outlined = [f"{name} Dice" for name in model.info.types if sums[name][0]]
    scores = {name: sums[name][0] / sums[name][1] for name in outlined}
    if np.isfinite(apart := np.abs(np.concatenate(errors))).any():
        scores[_LINES] = np.nanmean(apart)
    return {name: round(float(value), 3) for name, value in scores.items()}
