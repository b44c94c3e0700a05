"""A model's scores over many scans, each with a patient-bootstrapped interval.

An ungradable scan counts as missed where there is something to find, and is left out where there
is not: it never passes for a right "no edema".
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from edemap.edema import LABELS, TYPES
from edemap.learn.data.folds import bootstrap
from edemap.learn.data.sampling import CLASSES
from edemap.learn.dataset import NORMAL, patient_groups
from edemap.learn.evaluation.tally import ScanScore
from edemap.learn.evaluation.windows import drawn_windows, window_accuracy

Statistic = Callable[[np.ndarray], float]
"""A score, from a weight per scan."""


@dataclass(frozen=True)
class Score:
    metric: str
    of: str
    """A type, a diagnosis, or "all"."""
    value: float
    low: float | None
    high: float | None
    """The 95% interval. None if the score rests on one patient, or if all draws agree."""
    scans: int
    patients: int
    """The scans and patients that it rests on: for Dice, sensitivity and AUC, the positive ones."""


def score(tallies: Sequence[ScanScore], seed: int = 0) -> list[Score]:
    """Every score that these scans define."""
    scores = []
    for of, scans, metrics in _definitions(tallies):
        groups = patient_groups(scans)
        for metric, (statistic, basis) in metrics.items():
            value = statistic(np.ones(len(scans)))
            if not np.isnan(value):
                low, high = (
                    None if np.isnan(end) else end
                    for end in bootstrap(statistic, groups, seed=seed)
                )
                counts = int(np.count_nonzero(basis)), len(set(groups[basis > 0]))
                scores.append(Score(metric, of, value, low, high, *counts))
    return scores


Metrics = dict[str, tuple[Statistic, np.ndarray]]
"""By name, each statistic and the scans that it rests on."""


def _definitions(tallies: Sequence[ScanScore]) -> Iterator[tuple[str, list[ScanScore], Metrics]]:
    for name in TYPES:
        labelled = [scan for scan in tallies if name in scan.counts]
        if scans := [scan for scan in labelled if scan.gradable or scan.counts[name].missed]:
            yield name, scans, _of_type(scans, name)

    graded = [s for s in tallies if s.diagnosis and (s.gradable or s.diagnosis != NORMAL)]
    for diagnosis in sorted({scan.diagnosis or "" for scan in graded}):
        scans = [scan for scan in graded if scan.diagnosis == diagnosis]
        marked = np.array([scan.marked > 0 for scan in scans])
        yield diagnosis, scans, {"any_label": _share(marked, np.ones(len(scans)))}
    if scans := [scan for scan in graded if scan.diagnosis in ("DME", NORMAL)]:
        diseased = np.array([scan.diagnosis == "DME" for scan in scans])
        area = np.array([scan.marked for scan in scans])
        yield "DME", scans, {"auc_against_normal": _auc(diseased, area)}

    everything = np.ones(len(tallies))
    ungradable = np.array([not scan.gradable for scan in tallies])
    yield "all", list(tallies), {"ungradable": _share(ungradable, everything)}
    if scans := [scan for scan in tallies if scan.counts]:
        unsure, wrong = np.array([(scan.unsure, scan.wrong) for scan in scans]).T
        flagged = _share(unsure, np.ones(len(scans)))
        yield "all", scans, {"flagged": flagged, "errors_in_flagged": _share(unsure * wrong, wrong)}
        if all(scan.expected_error is not None for scan in scans):
            expected = np.array([scan.expected_error for scan in scans])
            ranked = {"errors_in_top_fifth": expected, "errors_in_worst_fifth": wrong}
            yield "all", scans, {name: _in_top_fifth(by, wrong) for name, by in ranked.items()}


def _of_type(scans: list[ScanScore], name: str) -> Metrics:
    counts = [scan.counts[name] for scan in scans]
    hit, false, missed, clear = np.array([(c.hit, c.false, c.missed, c.clear) for c in counts]).T
    true, marked = hit + missed, hit + false
    has = true > 0
    pooled = _share(2 * hit, true + marked)[0]
    pixels, confidence, outcome = np.stack([c.reliability for c in counts], axis=1)
    rated, gaps = pixels.sum(axis=1), confidence - outcome
    return {
        "dice_pooled": (lambda w: pooled(w) if w @ has else np.nan, has),
        "dice_mean": _share(2 * hit / np.maximum(true + marked, 1), has),
        "sensitivity": _share(hit, true),
        "specificity": _share(clear, clear + false),
        "scan_auc": _auc(has, marked),
        "scan_sensitivity": _share(has & (marked > 0), has),
        "scan_specificity": _share(~has & (marked == 0), ~has),
        "calibration_error": (lambda w: _ratio(abs(w @ gaps).sum(), w @ rated), rated),
    } | _of_windows(scans, name)


def _of_windows(scans: list[ScanScore], name: str) -> Metrics:
    windows = [scan.windows for scan in scans]
    drawn, total = drawn_windows(windows, name), np.maximum([each.total for each in windows], 1)
    drawn[np.ix_([not scan.gradable for scan in scans], np.not_equal(CLASSES, LABELS[name]))] = 0
    marked = {
        "window_accuracy": [each.detected[name] for each in windows],
        "window_accuracy_of_labels": [each.labelled[name] for each in windows],
    }
    return {key: window_accuracy(drawn, counts / total, name) for key, counts in marked.items()}


def _in_top_fifth(key: np.ndarray, wrong: np.ndarray) -> tuple[Statistic, np.ndarray]:
    """The share of wrong pixels in the 20% of scans with the highest key. Ties share a place."""
    rank = np.unique(-key, return_inverse=True)[1]

    def statistic(weights: np.ndarray) -> float:
        scans, errors = (np.r_[0, np.bincount(rank, weights * w).cumsum()] for w in (1, wrong))
        return _ratio(np.interp(scans[-1] / 5, scans, errors), errors[-1])

    return statistic, np.ones(len(key))


def _share(part: np.ndarray, whole: np.ndarray) -> tuple[Statistic, np.ndarray]:
    return lambda weights: _ratio(weights @ part, weights @ whole), whole


def _auc(positive: np.ndarray, area: np.ndarray) -> tuple[Statistic, np.ndarray]:
    """The chance that a positive scan has more marked area than a negative one. Ties count half."""
    rank = np.unique(area, return_inverse=True)[1]

    def statistic(weights: np.ndarray) -> float:
        above, below = (np.bincount(rank, weights * side) for side in (positive, ~positive))
        return _ratio(above @ (below.cumsum() - below / 2), above.sum() * below.sum())

    return statistic, positive


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan
