"""How well graders agree who read the same scans without seeing each other's work."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from edemap.cohort.rows import result_rows
from edemap.edema import LABELS
from edemap.errors import UsageError
from edemap.measurement.schema import amount_name
from edemap.result import ReviewState, Status
from edemap.review.editing import Review, second_graders

FIRST = "first reading"
_QUANTITIES = (
    *("cst_um", "central_thickness_um", "fluid_nl"),
    *(amount_name(kind, unit) for unit in ("nl", "mm2") for kind in LABELS),
)
_MEASURES = "same_verdict", *(f"dice_{kind.lower()}" for kind in LABELS), *_QUANTITIES


@dataclass(frozen=True)
class Agreement:
    """One measure between two readings, over the scans that both finished."""

    first: str
    second: str
    measure: str
    """`dice_cme` and so on, `same_verdict`, or the name of a measurement."""
    scans: int
    value: float
    """Dice, pooled over scans; the share of verdicts that agree; or the mean of second − first."""
    low: float | None = None
    high: float | None = None
    """Bland and Altman's 95% limits of agreement, which need two scans."""


def agreement(results: str | Path) -> list[Agreement]:
    """Compare the reading that is in force with each blind one, and those with each other.

    A scan that either grader rejected or found ungradable counts towards `same_verdict` alone.
    """
    pairs: dict[tuple[str, str, str], list[tuple[float, float]]] = defaultdict(list)
    for row in result_rows(Path(results)):
        folder = Path(results, row["name"])
        if graders := second_graders(folder):
            readings = {FIRST: Review(folder)} | {name: Review(folder, name) for name in graders}
            done = [name for name, reading in readings.items() if reading.record.review.done]
            for first, second in combinations(done, 2):
                for measure, one, other in _paired(readings[first], readings[second]):
                    pairs[first, second, measure].append((one, other))
    if not pairs:
        raise UsageError(
            f"{results}: no scan has two finished readings; make one with edemap review --blind"
        )
    keys = sorted(pairs, key=lambda key: (*key[:2], _MEASURES.index(key[2])))
    return [_summary(*key, np.array(pairs[key])) for key in keys]


def _paired(one: Review, other: Review) -> Iterator[tuple[str, float, float]]:
    """A measure, and both readings' values; for Dice, twice the overlap and the sum of sizes."""
    usable = [
        each.record.status == Status.OK and each.record.review.state != ReviewState.REJECTED
        for each in (one, other)
    ]
    yield "same_verdict", usable[0] == usable[1], 1
    if not all(usable):
        return
    graded = np.isfinite(one.result.ilm).any(axis=1) & np.isfinite(other.result.ilm).any(axis=1)
    first, second = one.result.labels[graded], other.result.labels[graded]
    for kind, value in LABELS.items():
        a, b = first == value, second == value
        if sizes := np.count_nonzero(a) + np.count_nonzero(b):
            yield f"dice_{kind.lower()}", 2 * int(np.count_nonzero(a & b)), int(sizes)
    for name in _QUANTITIES:
        before, after = one.record.measurements.number(name), other.record.measurements.number(name)
        if before is not None and after is not None:
            yield name, before, after


def _summary(first: str, second: str, measure: str, pairs: np.ndarray) -> Agreement:
    one, other = pairs.T
    if measure not in _QUANTITIES:
        return Agreement(first, second, measure, len(pairs), float(one.sum() / other.sum()))
    bias = float(np.mean(other - one))
    if len(pairs) < 2:
        return Agreement(first, second, measure, 1, bias)
    reach = 1.96 * float(np.std(other - one, ddof=1))
    return Agreement(first, second, measure, len(pairs), bias, bias - reach, bias + reach)
