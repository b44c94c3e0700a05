"""Scores and calibration from the folds' networks, each on the patients that it did not see."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from edemap.analysis import analyze
from edemap.edema import FLUID_TYPES, LABELS
from edemap.learn.dataset import Sample
from edemap.learn.evaluation.scores import Score, score
from edemap.learn.evaluation.tally import CONFIDENCE_FLOOR, tally
from edemap.model import Model


def cross_validate(models: Mapping[Sample, Model]) -> list[Score]:
    """The scores of `edemap evaluate`, with each scan analysed by its own model."""
    scans = []
    for sample, model in models.items():
        scan, mask = sample.read()
        scans.append(tally(sample, mask, analyze(scan, model)))
    return score(scans, 0)


def fit_calibration(models: Mapping[Sample, Model]) -> dict[str, tuple[float, float]]:
    """Platt's slope and offset for each type of fluid, from uncalibrated models.

    A patient weighs as the root of their pixels, or two or three large lesions would decide it.
    """
    rated: dict[str, list[tuple[str | None, np.ndarray, np.ndarray]]] = defaultdict(list)
    for sample, model in models.items():
        scan, mask = sample.read()
        result = analyze(scan, model)
        for name in FLUID_TYPES:
            known = result.confidence[name] > CONFIDENCE_FLOOR
            truth = mask[known] == LABELS[name]
            rated[name].append((sample.patient, result.confidence[name][known], truth))
    calibration = {}
    for name, scans in rated.items():
        pixels: Counter[str | None] = Counter()
        for patient, confidence, _ in scans:
            pixels[patient] += len(confidence)
        parts = [(c, t, np.full(len(c), max(pixels[p], 1) ** -0.5)) for p, c, t in scans]
        confidence, truth, weight = np.concatenate([np.empty((3, 0)), *parts], axis=1)
        if len(np.unique(truth)) == 2:
            logits = logit(confidence.clip(max=0.999))[:, None]
            fit = LogisticRegression(alpha=1e-4).fit(logits, truth, weight)
            calibration[name] = float(fit.coef_[0, 0]), float(fit.intercept_[0])
    return calibration
