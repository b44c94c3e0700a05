"""Folds of the training patients."""

from collections.abc import Sequence

import numpy as np

from edemap.edema import LABELS
from edemap.learn.dataset import Sample, patient_groups

FOLDS = 4


def assign_folds(samples: Sequence[Sample]) -> dict[Sample, int]:
    """Deal the patients out in order of their outlined SRD, then CME, there and back.

    A few patients hold most of the fluid, so a fold drawn by chance is seldom like the whole.
    """
    patients = patient_groups(samples)
    areas = np.zeros((patients.max() + 1, 3), int)
    for patient, sample in zip(patients, samples, strict=True):
        mask = sample.read()[1] if sample.mask else np.zeros(0)
        areas[patient] += [
            *(np.count_nonzero(mask == LABELS[t]) for t in ("SRD", "CME")),
            mask.size,
        ]
    turn = np.argsort(np.lexsort(-areas.T[::-1])) % (2 * FOLDS)
    folds = np.minimum(turn, 2 * FOLDS - 1 - turn)
    return dict(zip(samples, folds[patients].tolist(), strict=True))
