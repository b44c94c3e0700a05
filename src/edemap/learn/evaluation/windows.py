"""Balanced accuracy on the Types paper's windows, for a model of either engine.

The windows depend on the scan and its mask alone, so every model is asked about the same ones. A
model's verdict on a window is its map at the window's centre.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edemap.edema import LABELS
from edemap.learn.data.sampling import CLASSES, FITTING, label_windows, quotas, view_of
from edemap.learn.dataset import Sample
from edemap.result import Result
from edemap.texture.scale import resample

PAPER_ACCURACY = {"CME": 0.8404, "SRD": 0.9540}
"""The Types paper's Table 2."""
_ORDERS = 200


@dataclass(frozen=True, eq=False)
class WindowCounts:
    """Windows of one scan, by their class in the mask, in the order of `CLASSES`."""

    total: np.ndarray
    due: np.ndarray
    """The paper's quota, which is 0 for a type that the scan is not labelled for."""
    detected: dict[str, np.ndarray]
    """By type, those that are in `Result.detections`."""
    labelled: dict[str, np.ndarray]
    """By type, those that are in `Result.labels`."""


def count_windows(mask: np.ndarray, types: tuple[str, ...], result: Result) -> WindowCounts:
    """`types` are those that the mask speaks of. A scan with no retina has no windows."""
    centers, classes, shape = np.zeros((0, 2), int), np.zeros(0, int), mask.shape[1:]
    if types and (view := view_of(Sample("", Path(), labelled=types), result.scan, mask)):
        windows = label_windows([view])
        centers, classes, shape = windows.centers, windows.labels, view.pixels.shape

    def by_class(maps: np.ndarray) -> np.ndarray:
        said = resample(maps[0, *result.panel], shape)[*centers.T]
        return np.bincount(classes[said], minlength=len(CLASSES))

    known = np.isin(CLASSES, [0, *(LABELS[name] for name in types)])
    return WindowCounts(
        total=np.bincount(classes, minlength=len(CLASSES)) * known,
        due=FITTING * known,
        detected={name: by_class(maps) for name, maps in result.detections.items()},
        labelled={name: by_class(result.labels == LABELS[name]) for name in result.types},
    )


def drawn_windows(scans: Sequence[WindowCounts], name: str) -> np.ndarray:
    """(scan, class): how many windows the paper's sampling takes for one type, on average.

    The average over orders of the scans, and over each scan's windows, leaves no luck of the draw.
    """
    total, due = np.array([(scan.total, scan.due) for scan in scans]).swapaxes(0, 1)
    drawn, random = np.zeros(total.shape), np.random.default_rng(0)
    for order in (random.permutation(len(scans)) for _ in range(_ORDERS)):
        drawn[order] += quotas(total[order], due[order]) / _ORDERS
    # As many negatives as positives, shared evenly by the other classes as far as each has enough.
    sums = drawn.sum(axis=0)
    others = sorted((c for c in CLASSES if c != LABELS[name] and sums[c]), key=sums.item)
    wanted = sums[LABELS[name]]
    for place, value in enumerate(others):
        taken = min(sums[value], wanted / (len(others) - place))
        drawn[:, value] *= taken / sums[value]
        wanted -= taken
    return drawn


def window_accuracy(
    drawn: np.ndarray, share_marked: np.ndarray, name: str
) -> tuple[Callable[[np.ndarray], float], np.ndarray]:
    """The mean of sensitivity and specificity from a weight per scan, and each scan's positives."""
    is_type = np.equal(CLASSES, LABELS[name])
    sides = np.column_stack([is_type, ~is_type])
    right = (drawn * np.where(is_type, share_marked, 1 - share_marked)) @ sides
    asked = drawn @ sides

    def statistic(weights: np.ndarray) -> float:
        whole = weights @ asked
        return float(np.mean(weights @ right / whole)) if whole.all() else np.nan

    return statistic, asked[:, 0]
