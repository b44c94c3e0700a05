"""The train patients that are held out, and the calibration that is fitted on them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from edemap.analysis import analyze
from edemap.edema import LABELS, TYPES
from edemap.learn.dataset import Sample
from edemap.learn.evaluation.tally import CONFIDENCE_FLOOR
from edemap.learn.neural.examples import Example
from edemap.model import Model
from edemap.scan import Scan


def hold_out(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    """The scans of three quarters of the patients, and those of the rest.

    It takes every fourth patient in order of their outlined SRD, then CME. A few patients hold
    most of the fluid, so a quarter drawn by chance is seldom like the whole.
    """
    areas: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(3, int))
    for sample in samples:
        mask = sample.read()[1] if sample.mask else np.zeros(0)
        areas[f"{sample.patient}"] += [
            *((mask == LABELS[t]).sum() for t in ("SRD", "CME")),
            mask.size,
        ]
    ranked = sorted(areas, key=lambda patient: (*-areas[patient], patient))
    held = set(ranked[2::4])
    return (
        [sample for sample in samples if f"{sample.patient}" not in held],
        [sample for sample in samples if f"{sample.patient}" in held],
    )


def fit_calibration(
    model: Model, examples: Mapping[Sample, Example]
) -> dict[str, tuple[float, float]]:
    """Platt's slope and offset for each type that the examples show, from an uncalibrated model.

    A patient weighs as the root of their pixels, or two or three large lesions would decide it.
    """
    rated: dict[str, list[tuple[str | None, np.ndarray, np.ndarray]]] = {name: [] for name in TYPES}
    for sample, example in examples.items():
        result = analyze(Scan(example.pixels[None]), model)
        for name, truth in zip(TYPES, example.edema, strict=True):
            confidence = result.confidence[name][0]
            known = (confidence > CONFIDENCE_FLOOR) & ~np.isnan(truth)
            rated[name].append((sample.patient, confidence[known], truth[known]))
    calibration = {}
    for name, scans in rated.items():
        pixels: Counter[str | None] = Counter()
        for patient, confidence, _ in scans:
            pixels[patient] += len(confidence)
        parts = [(c, t, np.full(len(c), max(pixels[p], 1) ** -0.5)) for p, c, t in scans]
        confidence, truth, weight = np.concatenate([np.empty((3, 0)), *parts], axis=1)
        if len(np.unique(truth)) == 2:
            logits = logit(confidence.clip(max=0.999))[:, None]
            fit = LogisticRegression(C=1e4).fit(logits, truth, weight)
            calibration[name] = float(fit.coef_[0, 0]), float(fit.intercept_[0])
    return calibration
