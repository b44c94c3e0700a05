"""What a scan as a whole says of its labels: which are chance, and which are likely to be off."""

from collections.abc import Mapping

import numpy as np

from edemap.edema import FLUID_TYPES, LABELS
from edemap.model import Prediction
from edemap.neural.labelling import Amounts
from edemap.neural.settings import NeuralSettings

_MANY = 5
_SOLID = 2
"""In a scan of `_MANY` B-scans or more, a type needs this many times its least area to be sure."""
_SHARP = 1.5
"""Rows of doubt that even a plain line has."""
_LINE_WEIGHT = 0.06
"""A doubtful line is a thin strip along the whole B-scan, and would outweigh all doubtful fluid."""
_OFF_AREA, _OFF_SHARE = 400, 0.55
"""A scan's fluid is unsure if the pixels expected to be wrong pass that area, and this share."""


def drop_specks(
    found: Prediction, amounts: Mapping[int, Mapping[str, Amounts]], settings: NeuralSettings
) -> None:
    """Among many B-scans, one will show a faint speck by chance. It stays only as a detection.

    Once a type is plain anywhere in the scan, its specks are likely to be real, and are kept.
    """
    if len(amounts) < _MANY:
        return
    for name in found.confidence:
        shown = {index: each[name] for index, each in amounts.items() if name in each}
        if all(each.sure < _SOLID * settings.min_area.get(name, 0) for each in shown.values()):
            for index in (index for index, each in shown.items() if each.labelled):
                found.labels[index][found.labels[index] == LABELS[name]] = 0


def judge(
    found: Prediction,
    amounts: Mapping[int, Mapping[str, Amounts]],
    line_doubt: np.ndarray,
    columns: int,
    settings: NeuralSettings,
) -> None:
    """Fill in the expected error and the two flags. A B-scan has `columns` in the working grid.

    `line_doubt` is in working rows, as (ILM or Bruch's membrane, B-scan, column).
    """
    fluid = np.zeros((len(found.labels), len(Amounts._fields)))
    for index, each in amounts.items():
        fluid[index] = np.sum([each.get(name, Amounts()) for name in FLUID_TYPES], 0)
    labelled, _, wrong = fluid.T
    traced = np.maximum(np.isfinite(line_doubt[0]).sum(1), 1)
    found.boundaries_in_doubt[:] = np.nansum(line_doubt, (0, 2)) > settings.boundary_doubt * traced
    blurred = np.fmax(line_doubt - _SHARP, 0).sum(0).mean(1) * columns
    assert found.expected_error is not None
    found.expected_error[:] = wrong + _LINE_WEIGHT * blurred
    if wrong.sum() > max(_OFF_AREA * np.sqrt(len(amounts)), _OFF_SHARE * labelled.sum()):
        # The B-scans that hold the greater half of the doubt.
        order = np.argsort(-wrong)
        found.unsure[order[np.cumsum(wrong[order]) - wrong[order] < wrong.sum() / 2]] = True
