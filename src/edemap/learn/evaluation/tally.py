"""What one scan adds to a model's scores."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from edemap.edema import DOUBTFUL, LABELS
from edemap.learn.dataset import Described
from edemap.learn.evaluation.windows import WindowCounts, count_windows
from edemap.result import Flag, Result, Status
from edemap.scan import Scan

CONFIDENCE_FLOOR = 0.05
BINS = 10


class Case(Described, Protocol):
    """A `Sample`, or anything like one, such as an altered copy."""

    @property
    def name(self) -> str: ...

    def read(self) -> tuple[Scan, np.ndarray]: ...


@dataclass(frozen=True, eq=False)
class Counts:
    """Pixels of one type in one scan. Doubtful pixels are in none of them."""

    hit: int
    false: int
    missed: int
    clear: int
    """Rightly unmarked, inside the retina alone: the background would swamp the specificity."""
    reliability: np.ndarray
    """(3, BINS): per tenth of confidence, pixels, their summed confidence, and true ones."""


@dataclass(frozen=True, eq=False)
class ScanScore:
    name: str
    patient: str | None
    diagnosis: str | None
    labelled: tuple[str, ...]
    gradable: bool
    unsure: bool
    marked: int
    """Pixels with any label."""
    wrong: int
    """Pixels that are wrong for any type in `counts`."""
    counts: dict[str, Counts]
    """For the types that are both labelled in the scan and assessed by the model."""
    windows: WindowCounts
    expected_error: float | None


def tally(case: Case, mask: np.ndarray, result: Result) -> ScanScore:
    rows = np.arange(mask.shape[1])[:, np.newaxis]
    certain = mask != DOUBTFUL
    retina = (rows >= result.ilm[:, np.newaxis]) & (rows <= result.rpe[:, np.newaxis]) & certain
    wrong = np.zeros(mask.shape, bool)
    counts = {}
    for name in (name for name in result.types if name in case.labelled):
        true, marked = mask == LABELS[name], (result.labels == LABELS[name]) & certain
        wrong |= true != marked
        confidence = result.confidence[name]
        rated = retina & (confidence > CONFIDENCE_FLOOR)
        bins = np.minimum(confidence[rated] * BINS, BINS - 1).astype(int)
        counts[name] = Counts(
            hit=int(np.count_nonzero(marked & true)),
            false=int(np.count_nonzero(marked & ~true)),
            missed=int(np.count_nonzero(true & ~marked)),
            clear=int(np.count_nonzero(retina & ~true & ~marked)),
            reliability=np.array(
                [np.bincount(bins, w, BINS) for w in (None, confidence[rated], true[rated])], float
            ),
        )
    expected = result.expected_error
    return ScanScore(
        name=case.name,
        patient=case.patient,
        diagnosis=case.diagnosis,
        labelled=case.labelled,
        gradable=result.status == Status.OK,
        unsure=any(Flag.MODEL_UNSURE in flags for flags in result.flags),
        marked=int(np.count_nonzero(result.labels)),
        wrong=int(np.count_nonzero(wrong)),
        counts=counts,
        windows=count_windows(mask, case.labelled if counts else (), result),
        expected_error=None if expected is None else float(np.nansum(expected)),
    )
