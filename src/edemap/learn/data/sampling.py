"""Drawing labelled windows from scans, as each paper does."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from edemap.edema import DOUBTFUL, LABELS
from edemap.errors import DatasetError
from edemap.learn.dataset import Sample, patient_groups
from edemap.prepare import prepare
from edemap.prepare.writing import without_writing
from edemap.retina.gradient import find_retina
from edemap.retina.quality import has_retina
from edemap.runtime import thread_count
from edemap.scan import Scan
from edemap.texture.features import extract
from edemap.texture.features.family import pool
from edemap.texture.scale import resample, to_scale
from edemap.texture.windows import SIZE, grid, rectangles

NONE = 0
CLASSES = (NONE, *LABELS.values())
SELECTING, FITTING = 30, 5
"""The Types paper's windows per class and image, to select features and to fit and score."""


@dataclass(frozen=True, eq=False)
class ScaledScan:
    """A labelled B-scan as the texture engine sees it: prepared, and at the engine's scale."""

    sample: Sample
    pixels: np.ndarray = field(repr=False)
    mask: np.ndarray = field(repr=False)
    ilm: np.ndarray = field(repr=False)
    rpe: np.ndarray = field(repr=False)
    simulated: bool = False
    """Added to the real scans to learn from, and never to judge by."""

    def shown(self) -> np.ndarray:
        """The pixels for a page, without writing that may name the patient."""
        return np.ascontiguousarray(without_writing(self.pixels, self.ilm, self.rpe))

    def rectangles(self, centers: np.ndarray, size: int) -> np.ndarray:
        return rectangles(centers, size, self.pixels.shape, self.ilm, self.rpe)

    def shares(self, centers: np.ndarray, size: int, values: Sequence[int]) -> np.ndarray:
        """(n, values): the share of each window that has each of these mask values."""
        boxes = self.rectangles(centers, size)
        return np.column_stack(
            [pool((self.mask == value).astype(np.float32), boxes)[:, 0] for value in values]
        )


@dataclass(frozen=True, eq=False)
class Windows:
    """Labelled windows, one per row of each array."""

    views: Sequence[ScaledScan] = field(repr=False)
    scan: np.ndarray
    """Indices into `views`."""
    centers: np.ndarray
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.scan)

    def take(self, rows: np.ndarray) -> Windows:
        return Windows(self.views, self.scan[rows], self.centers[rows], self.labels[rows])

    def groups(self, by: Literal["patient", "image"] = "patient") -> np.ndarray:
        """A number per window that is the same within a patient, or within an image."""
        if by == "image":
            return self.scan
        return patient_groups([view.sample for view in self.views])[self.scan]

    def assess(self, name: str) -> np.ndarray:
        """bool per window: whether its scan's mask speaks of this type."""
        return np.array([name in view.sample.labelled for view in self.views], bool)[self.scan]

    def simulated(self) -> np.ndarray:
        """bool per window."""
        return np.array([view.simulated for view in self.views], bool)[self.scan]

    def features(self, names: Sequence[str], size: int | Sequence[int] = SIZE) -> np.ndarray:
        """float32 (windows, names), or (sizes, windows, names). Each scan is filtered once."""
        sizes = np.ravel(size)
        table = np.empty((len(sizes), len(self), len(names)), np.float32)

        def fill(index: int) -> None:
            view, rows = self.views[index], np.flatnonzero(self.scan == index)
            table[:, rows] = extract(
                view.pixels,
                np.tile(self.centers[rows], (len(sizes), 1)),
                size=np.repeat(sizes, len(rows)),
                ilm=view.ilm,
                rpe=view.rpe,
                names=names,
                threads=1,
            ).reshape(len(sizes), len(rows), len(names))

        with ThreadPoolExecutor(thread_count()) as threads:
            list(threads.map(fill, np.unique(self.scan)))
        return table if np.ndim(size) else table[0]

    def cutout(self, row: int, size: int = SIZE) -> np.ndarray:
        """The pixels that one window reads."""
        view = self.views[self.scan[row]]
        top, bottom, left, right = view.rectangles(self.centers[[row]], size)[0]
        return view.pixels[top:bottom, left:right]


def load_views(samples: Sequence[Sample]) -> list[ScaledScan]:
    """Read the scans that label any type and find their retinas. Those with none are dropped."""
    if not (labelled := [sample for sample in samples if sample.labelled]):
        raise DatasetError("no scan has a mask or the diagnosis NORMAL, so nothing can be learnt")
    with ThreadPoolExecutor(thread_count()) as threads:
        views = [view for view in threads.map(lambda s: view_of(s, *s.read()), labelled) if view]
    if not views:
        raise DatasetError("no retina was found in any labelled scan")
    return views


def view_of(sample: Sample, scan: Scan, mask: np.ndarray) -> ScaledScan | None:
    """None if the scan has no retina."""
    prepared = prepare(scan)
    ilm, rpe, _ = find_retina(prepared)
    if not has_retina(ilm, rpe)[0]:
        return None
    pixels, ilm, rpe = to_scale(prepared.pixels[0], ilm[0], rpe[0], prepared.spacing)
    mask = resample(mask[0][prepared.panel], pixels.shape)
    return ScaledScan(sample, pixels, mask, ilm, rpe)


def label_windows(views: Sequence[ScaledScan], size: int = SIZE) -> Windows:
    """Every window of the engine's grid, labelled by its centre, or else by its largest area.

    A window that is doubtful throughout is left out.
    """
    parts = []
    for view in views:
        centers = grid(view.ilm, view.rpe)
        labels = view.mask[*centers.T]
        if (doubtful := labels == DOUBTFUL).any():
            shares = view.shares(centers[doubtful], size, CLASSES)
            largest = np.take(CLASSES, shares.argmax(axis=1))
            labels[doubtful] = np.where(shares.any(axis=1), largest, DOUBTFUL)
        parts.append((centers, labels))
    return _join(views, parts)


def sample_types(
    views: Sequence[ScaledScan], *, per_class: int = SELECTING, size: int = SIZE, seed: int = 0
) -> Windows:
    """The Types paper's sample: `per_class` windows of each class from each image."""
    windows = label_windows(views, size)
    return windows.take(thin(windows, per_class, seed))


def thin(windows: Windows, per_class: int = FITTING, seed: int = 0) -> np.ndarray:
    """Rows of `per_class` random windows per class and image.

    The images take their turns in random order, and owe nothing for a type that they do not label.
    Simulated images keep debts of their own, or they would crowd out the real ones.
    """
    random = np.random.default_rng(seed)
    by_scan = np.argsort(windows.scan, kind="stable")
    rows_of = np.split(by_scan, np.searchsorted(windows.scan[by_scan], range(len(windows.views))))
    queues: dict[tuple[bool, int], list[np.ndarray]] = defaultdict(list)
    for index in random.permutation(np.unique(windows.scan)):
        view, rows = windows.views[index], rows_of[index + 1]
        for value in (NONE, *(LABELS[name] for name in view.sample.labelled)):
            shuffled = random.permutation(rows[windows.labels[rows] == value])
            queues[view.simulated, value].append(shuffled)
    chosen = [
        rows[:count]
        for queue in queues.values()
        for rows, count in zip(queue, quotas(np.array([*map(len, queue)]), per_class), strict=True)
    ]
    return np.sort(np.concatenate(chosen)) if chosen else np.zeros(0, np.intp)


def quotas(available: np.ndarray, due: np.ndarray | int) -> np.ndarray:
    """The windows that each image gives in its turn. What one lacks, the next ones make up."""
    kept_back = np.maximum.accumulate(np.cumsum(available - due, axis=0)).clip(min=0)
    return available - np.diff(kept_back, axis=0, prepend=0)


def one_against_rest(
    windows: Windows, name: str, rows: np.ndarray | None = None, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Rows for one type's classifier, out of `rows`, and which of them are positive.

    There are N positives and N negatives, shared evenly by the other classes as far as each has
    enough, and all from scans that label the type.
    """
    random = np.random.default_rng(seed)
    rows = np.arange(len(windows)) if rows is None else np.asarray(rows)
    rows = rows[windows.assess(name)[rows]]
    positive = windows.labels[rows] == LABELS[name]
    count = min(positive.sum(), (~positive).sum())
    negatives = _evenly(rows[~positive], windows.labels, count, random)
    chosen = np.sort(np.concatenate([random.permutation(rows[positive])[:count], negatives]))
    return chosen, windows.labels[chosen] == LABELS[name]


def sample_cysts(
    views: Sequence[ScaledScan], *, count: int = 1609, size: int = SIZE, seed: int = 0
) -> Windows:
    """The Features paper's sample: half centred on a cyst (1), half with no cyst in them (0).

    Each half is spread evenly over the images that have such windows. There are fewer than
    `count` if either half runs short.
    """
    cyst = LABELS["CME"]
    parts = []
    for view in views:
        centers = grid(view.ilm, view.rpe)
        labels = np.full(len(centers), DOUBTFUL, np.uint8)
        if "CME" in view.sample.labelled:
            centre = view.mask[*centers.T]
            labels[(centre != DOUBTFUL) & (view.shares(centers, size, [cyst])[:, 0] == 0)] = NONE
            labels[centre == cyst] = cyst
        parts.append((centers, labels))
    windows, random = _join(views, parts), np.random.default_rng(seed)
    sides = [np.flatnonzero(windows.labels == value) for value in (cyst, NONE)]
    count = min(count, *(2 * len(side) for side in sides))
    halves = [
        _evenly(side, windows.scan, half, random)
        for side, half in zip(sides, (count - count // 2, count // 2), strict=True)
    ]
    return windows.take(np.sort(np.concatenate(halves)))


def _join(views: Sequence[ScaledScan], parts: list[tuple[np.ndarray, np.ndarray]]) -> Windows:
    centers, labels = (np.concatenate(column) for column in zip(*parts, strict=True))
    scan = np.repeat(np.arange(len(views)), [len(part[0]) for part in parts])
    return Windows(views, scan, centers, labels).take(labels != DOUBTFUL)


def _evenly(
    rows: np.ndarray, kinds: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """`count` random rows, taken from each kind in turn until that kind runs out."""
    rows = random.permutation(rows)
    rows = rows[np.argsort(kinds[rows], kind="stable")]
    turn = np.arange(len(rows)) - np.searchsorted(kinds[rows], kinds[rows])
    return rows[np.argsort(turn + random.random(len(rows)))[:count]]
