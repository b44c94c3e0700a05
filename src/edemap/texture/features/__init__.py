"""Texture features of windows in a B-scan. docs/method/features.md defines each one."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from edemap.errors import UsageError
from edemap.runtime import thread_count
from edemap.texture.features import (
    axes,
    centre,
    cooccurrence,
    eigenvalues,
    fractal,
    gabor,
    hog,
    intensity,
    laws,
    lbp,
    lesh,
    pocket,
    position,
    run_lengths,
)
from edemap.texture.features.family import Part, Patch
from edemap.texture.windows import SIZE, rectangles

FAMILIES = (
    intensity.GIBS,
    axes.AIS,
    eigenvalues.EIGENVALUES,
    lesh.LESH,
    cooccurrence.GLCM,
    hog.HOG,
    gabor.GABOR,
    lbp.LBP,
    laws.LAWS,
    fractal.FRACTAL,
    run_lengths.GLRL,
    intensity.HISTOGRAM,
    position.POSITION,
    centre.CENTRE,
    pocket.POCKET,
)
FAMILY_OF = {name: family.label for family in FAMILIES for name in family.names}


def names_in(*labels: str) -> tuple[str, ...]:
    """The features of these families, in this order."""
    by_label = {family.label: family.names for family in FAMILIES}
    return tuple(name for label in labels for name in by_label[label])


_SHARED = ("GLCM", "HOG", "Gabor", "LBP", "Laws", "Fractal", "GLRL")
OWN_FAMILIES = ("Position", "Centre", "Pocket")
FEATURE_NAMES = names_in("GIBS", "AIS", "Eigenvalues", "LESH", *_SHARED)
"""The 510 features of the Features paper, in the order of its Table 1."""
FEATURE_SETS = {
    "cysts": FEATURE_NAMES,
    "types": names_in("GIBS", "Eigenvalues", "Histogram", *_SHARED),
    "extended": tuple(FAMILY_OF),
    "fast": names_in("GIBS", "HOG", "Gabor", "LBP", "Laws", "Fractal", *OWN_FAMILIES),
}
"""Each paper's own set; every feature; and those that cost least per window."""

OF_THE_CENTRE = {name for family in FAMILIES if family.needs_retina for name in family.names}
"""The features that describe a window's centre within the retina, whatever the window's size."""
_WINDOWS_PER_TASK = 512


def texture_features(image: ArrayLike, centers: ArrayLike, size: int = SIZE) -> np.ndarray:
    """float32 (n, 510): the features in `FEATURE_NAMES` of n windows in one B-scan.

    `centers` are (row, column). No retina is looked for: each window is clipped to the image.
    """
    bscan = np.asarray(image)
    if bscan.ndim != 2 or bscan.dtype != np.uint8:
        from edemap.readers import from_array

        bscans = from_array(bscan).pixels
        if len(bscans) > 1:
            raise UsageError(f"texture features are of one B-scan, not of {len(bscans)}")
        bscan = bscans[0]
    return extract(bscan, centers, size=size)


def extract(
    bscan: np.ndarray,
    centers: ArrayLike,
    *,
    size: int | np.ndarray = SIZE,
    ilm: np.ndarray | None = None,
    rpe: np.ndarray | None = None,
    names: Sequence[str] = FEATURE_NAMES,
    threads: int | None = None,
) -> np.ndarray:
    """float32 (n, names): these features, and no others, of n windows in a uint8 B-scan.

    Given `ilm` and `rpe`, a window that leaves the retina shrinks to its largest rectangle
    inside. `size` may be one per centre.
    """
    points = _checked(centers, size, bscan.shape)
    if unknown := [name for name in names if name not in FAMILY_OF]:
        raise UsageError(f"no such feature: {unknown[0]}")
    table = np.empty((len(names), len(points)), np.float32)
    if not len(points):
        return table.T
    boxes = rectangles(points, size, bscan.shape, ilm, rpe)
    if ilm is None or rpe is None or not np.isfinite(ilm + rpe).any():
        if OF_THE_CENTRE.intersection(names):
            raise UsageError("position, centre and pocket features need the retina's ILM and RPE")
        ilm, rpe = np.zeros(bscan.shape[1]), np.full(bscan.shape[1], len(bscan) - 1.0)
    frame = Patch(np.array(bscan, order="C"), points, boxes, ilm, rpe)

    def run(part: Part, rows: slice) -> None:
        some = replace(frame, centers=points[rows], boxes=boxes[rows]) if part.per_window else frame
        values = dict(zip(part.names, part.compute(some).T, strict=True))
        for index, name in enumerate(names):
            if name in values:
                table[index, rows] = values[name]

    wanted = set(names)
    chunks = [slice(i, i + _WINDOWS_PER_TASK) for i in range(0, len(points), _WINDOWS_PER_TASK)]
    tasks = [
        (part, rows)
        for family in FAMILIES
        for part in family.parts
        if wanted.intersection(part.names)
        for rows in (chunks if part.per_window else [slice(None)])
    ]
    with ThreadPoolExecutor(threads or thread_count()) as pool:
        list(pool.map(lambda task: run(*task), tasks))
    return np.ascontiguousarray(table.T)


def _checked(centers: ArrayLike, size: int | np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if np.asarray(size).dtype.kind not in "iu" or np.any(np.less(size, 1)):
        raise UsageError(f"a window's size is a whole number of pixels, 1 or more, not {size}")
    try:
        points = np.rint(np.array(centers, np.float64, ndmin=2))
    except (TypeError, ValueError) as error:
        raise UsageError("centers must be (row, column) pairs of numbers") from error
    if points.size and points.shape[1:] != (2,):
        raise UsageError(f"centers must be (n, 2), as (row, column), not {points.shape}")
    points = points.reshape(-1, 2)
    if len(outside := points[~np.all((points >= 0) & (points < shape), axis=1)]):
        raise UsageError(
            f"centre (row {outside[0, 0]:g}, column {outside[0, 1]:g}) is outside "
            f"the image of {shape[0]} rows and {shape[1]} columns"
        )
    return points.astype(np.int64)
