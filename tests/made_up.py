"""Results with boxes of edema in known places, so that pages are tested without a model."""

from dataclasses import replace

import numpy as np

from edemap.edema import LABELS, TYPES
from edemap.layers import BOUNDARIES
from edemap.model import ModelInfo
from edemap.result import Flag, Result, Status
from edemap.scan import Eye, Scan, Spacing

ROWS, COLUMNS, COUNT = 200, 256, 25
SPACING = Spacing(4, 25, 250)
ILM, RPE = 60, 140

# B-scans, rows and columns. The CME is superior, the DRT on the right, the SRD in the middle.
BOXES = {
    "CME": np.s_[7:10, 70:100, 108:148],
    "DRT": np.s_[10:15, 100:120, 160:180],
    "SRD": np.s_[12:13, 125:140, 118:138],
}
CONFIDENCE = {"CME": 0.93, "DRT": 0.61, "SRD": 0.78}
REJECTED = np.s_[:, 70:90, 30:50]
"""CME that was detected, with confidence 0.35, and then cleaned away."""


def volume(*, found=TYPES, assessed=TYPES, outlines=True, **scan_fields):
    shape = COUNT, ROWS, COLUMNS
    pixels = np.full(shape, 20, np.uint8)
    pixels[:, ILM:RPE] = 90
    labels = np.zeros(shape, np.uint8)
    confidence = {name: np.zeros(shape, np.float32) for name in assessed}
    for name in set(found) & set(assessed):
        labels[BOXES[name]] = LABELS[name]
        confidence[name][BOXES[name]] = CONFIDENCE[name]
    confidence["CME"][REJECTED] = 0.35
    return Result(
        scan=Scan(pixels, **{"spacing": SPACING, "eye": Eye.OD, **scan_fields}),
        model=ModelInfo(
            name="boxes",
            engine="neural",
            types=assessed,
            outlines=outlines,
            limits=("It draws boxes, and knows of nothing that is not a box in its place. " * 2,)
            * 8,
            sha256="0123456789abcdef" * 4,
        ),
        labels=labels,
        confidence=confidence,
        detections={name: values > 0.3 for name, values in confidence.items()},
        boundaries={
            "ILM": np.full((COUNT, COLUMNS), ILM, np.float32),
            "BM": np.full((COUNT, COLUMNS), RPE, np.float32),
        },
        panel=(slice(0, ROWS), slice(0, COLUMNS)),
        flags=((),) * COUNT,
    )


def bscan(index=12, **options):
    """One B-scan of `volume`."""
    return cut(volume(**options), np.s_[index : index + 1, :, :])


def cut(result, part):
    bscans, rows, columns = part
    labels = result.labels[part]
    return replace(
        result,
        scan=replace(result.scan, pixels=result.scan.pixels[part], positions=None),
        labels=labels,
        confidence={name: maps[part] for name, maps in result.confidence.items()},
        detections={name: maps[part] for name, maps in result.detections.items()},
        boundaries={
            "ILM": result.ilm[bscans, columns] - (rows.start or 0),
            "BM": result.rpe[bscans, columns] - (rows.start or 0),
        },
        panel=(slice(0, labels.shape[1]), slice(0, labels.shape[2])),
        flags=result.flags[bscans],
    )


def layered(result):
    """The same result with all eight boundaries, ten rows apart but for the last."""
    inner = {name: result.ilm + 10 * place for place, name in enumerate(BOUNDARIES)}
    return replace(result, boundaries=inner | {"BM": result.rpe})


def flagged(result, flag, *indices):
    flags = tuple((flag,) if index in indices else () for index in range(len(result.flags)))
    return replace(result, flags=flags)


def ungradable(result):
    return replace(
        result,
        labels=np.zeros_like(result.labels),
        confidence={name: np.zeros_like(maps) for name, maps in result.confidence.items()},
        detections={name: np.zeros_like(maps) for name, maps in result.detections.items()},
        boundaries={
            "ILM": np.full_like(result.ilm, np.nan),
            "BM": np.full_like(result.rpe, np.nan),
        },
        flags=((Flag.NO_RETINA,),) * len(result.labels),
        status=Status.UNGRADABLE,
        reason="no retina was found in the picture",
    )


def framed(result, surround, top=10, left=40):
    """The same result in a larger picture, whose borders and footer are of grey `surround`."""

    def padded(maps, value=0):
        return np.pad(maps, ((0, 0), (top, 30), (left, 5)), constant_values=value)

    def line(rows):
        return np.pad(rows + top, ((0, 0), (left, 5)), constant_values=np.nan)

    _, rows, columns = result.labels.shape
    return replace(
        result,
        scan=replace(result.scan, pixels=padded(result.scan.pixels, surround)),
        labels=padded(result.labels),
        confidence={name: padded(maps) for name, maps in result.confidence.items()},
        detections={name: padded(maps) for name, maps in result.detections.items()},
        boundaries={"ILM": line(result.ilm), "BM": line(result.rpe)},
        panel=(slice(top, top + rows), slice(left, left + columns)),
    )


def expecting(result, error):
    return replace(result, expected_error=np.full(len(result.labels), error, np.float32))


POCKET = np.s_[:, 85:105, 40:64]
SUNKEN = np.s_[6:11, 190:230]


def mistaken():
    """`volume` with a dark POCKET that is not labelled, and an ILM that is too low in SUNKEN."""
    result = volume()
    result.scan.pixels[POCKET] = 25
    result.ilm[SUNKEN] += 14 * np.hanning(40)
    return result
