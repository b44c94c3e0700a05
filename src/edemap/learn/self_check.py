"""A new model is tried on its own training scans, since one that marks nothing reads "no edema"."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edemap.analysis import analyze, load_model
from edemap.edema import LABELS
from edemap.learn.dataset import Sample
from edemap.model import ModelFile

_TRIED = 8


def save_checked(file: ModelFile, path: Path, training: Sequence[Sample]) -> tuple[str, ...]:
    """Save a model. A type that it never finds gets a warning, which also leads its limits."""
    file.save(path)
    model, warnings = load_model(path, "cpu"), []
    masks = ((s, s.legend.read(s.mask)) for s in training if s.mask and s.legend)
    areas = {s: {t: np.count_nonzero(mask == LABELS[t]) for t in s.labelled} for s, mask in masks}
    for name in model.info.types:
        having = {sample: area[name] for sample, area in areas.items() if area.get(name)}
        tried = sorted(having, key=lambda sample: -having[sample])[:_TRIED]
        found = (
            np.any((analyze(scan, model).labels == LABELS[name]) & (mask == LABELS[name]))
            for scan, mask in map(Sample.read, tried)
        )
        if tried and not any(found):
            warnings.append(
                f"Warning: this model marks no {name} even in its own training scans with the "
                f"most of it, so its “no {name}” means nothing. Train on more patients."
            )
    if warnings:
        file.manifest.limits = (*warnings, *file.manifest.limits)
        file.save(path)
    return tuple(warnings)
