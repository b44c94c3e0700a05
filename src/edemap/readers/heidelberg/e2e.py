"""Heidelberg E2E exports: a chain of directories that list the records of many series.

The format is not published. It gives B-scan positions in degrees and no lateral scale, so a
scan from it has only its axial spacing.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edemap.errors import ReadError
from edemap.readers.binary import Binary
from edemap.readers.contents import (
    CIRCLE,
    PassedOver,
    Series,
    alone,
    check_size,
    one_eye,
    stated_spacing,
    why_not_macular,
)
from edemap.readers.heidelberg import display, exam_date, infrared_of
from edemap.readers.pattern import as_stored, lay_out
from edemap.scan import Infrared, Scan, Scanner

_USE = "export it again from HEYEX, best as raw data (.vol), XML or DICOM"
_DIRECTORY_SIZE, _ENTRY_SIZE, _RECORD_HEADER_SIZE = 52, 44, 60
_IMAGE, _BSCAN_INFO, _INFRARED_INFO = 0x40000000, 10004, 10025
"""An angiography series has its structure in such images too, and its flow in other records."""
_LOST = -1
"""Stands for a record that lies beyond the end of the file."""
_DESCRIPTIONS = (9005, 9006, 9008)
"""Records that name the examined structure, the scan pattern and the OCT modality."""
_EYE_AT = {3: 4, 11: 14}
"""Records that hold the eye, and at which byte."""
_BSCAN_FORMAT, _INFRARED_FORMAT = 0x02200201, 0x02010201
_FIELD_DEGREES = 30
_CIRCLE = 2


class _Record(NamedTuple):
    kind: int
    bscan: int
    start: int
    size: int


def read(path: Path) -> Iterator[Series]:
    with path.open("rb") as opened:
        file = Binary(opened)
        try:
            by_series = _records(file)
        except ReadError as error:
            raise ReadError(f"{error}; {_USE}") from None
        for key in sorted(by_series):
            if _has_bscans(file, by_series[key]):
                yield alone(partial(_series, file, by_series[key]))


def _records(file: Binary) -> dict[tuple[int, ...], list[_Record]]:
    """The records of each (patient, study, series)."""
    base = 64 if file.read(0, 3) == b"E2E" else 0
    signature, directory = file.fields(base + 36, "7s33xI")
    if signature != b"MDbMDir":
        raise ReadError("it is not an E2E file")
    by_series, seen = defaultdict(list), set()
    while directory:
        signature, count, previous = file.fields(base + directory, "6s30xI4xI")
        if signature != b"MDbDir" or directory in seen:
            raise ReadError("its directory is damaged")
        seen.add(directory)
        entries = file.array(base + directory + _DIRECTORY_SIZE, "<u4", count, _ENTRY_SIZE // 4)
        for _, at, stated, _, *ids, _, _, _, _ in entries[entries[:, 1] > entries[:, 0]].tolist():
            start = base + at + _RECORD_HEADER_SIZE
            if start > file.size:
                by_series[tuple(ids)].append(_Record(_LOST, 0, start, stated))
                continue
            signature, size, *key, bscan, kind = file.fields(base + at, "7s17xI4x3Ii4xI")
            if signature == b"MDbData":
                kind = kind if start + size <= file.size else _LOST
                by_series[tuple(key)].append(_Record(kind, bscan, start, size))
        directory = previous
    return dict(by_series)


def _images(file: Binary, records: list[_Record], form: int) -> dict[int, _Record]:
    images = (record for record in records if record.kind == _IMAGE and record.size >= 20)
    return {each.bscan: each for each in images if file.fields(each.start, "4xI") == (form,)}


def _has_bscans(file: Binary, records: list[_Record]) -> bool:
    kinds = {record.kind for record in records}
    return bool(kinds & {_BSCAN_INFO, _LOST} or _images(file, records, _BSCAN_FORMAT))


def _series(file: Binary, records: list[_Record]) -> Series:
    if any(record.kind == _LOST for record in records):
        raise ReadError(f"the file is cut off or damaged; {_USE}")
    images = _images(file, records, _BSCAN_FORMAT)
    infos = {record.bscan: record for record in records if record.kind == _BSCAN_INFO}
    description = " ".join(
        file.read(record.start, min(record.size, 1024))[8:].decode("utf-16-le", "replace")
        for record in records
        if record.kind in _DESCRIPTIONS
    )
    if reason := why_not_macular(description):
        return PassedOver(reason)
    if images.keys() != infos.keys():
        raise ReadError(f"B-scans of the series are missing; {_USE}")
    numbers = sorted(images)
    axial, count, ticks = file.fields(infos[numbers[0]].start, "36xf24xI20xQ")
    if any(file.fields(info.start, "72xI") == (_CIRCLE,) for info in infos.values()):
        return PassedOver(CIRCLE)
    if len(numbers) < count:
        raise ReadError(f"the series has {len(numbers)} of its {count} B-scans; {_USE}")
    pixels = _pixels(file, [images[number] for number in numbers])
    lines = np.array([file.fields(infos[number].start, "12x4f") for number in numbers])
    layout = lay_out(lines)
    scan = Scan(
        pixels,
        stated_spacing(round(axial * 1000, 5), None),
        one_eye(
            file.read(record.start + _EYE_AT[record.kind], 1).decode("latin-1")
            for record in records
            if record.kind in _EYE_AT
        ),
        date=exam_date(ticks),
        device=Scanner.SPECTRALIS,
        infrared=_infrared(file, records, lines, pixels.shape[2]) if layout else None,
    )
    return (layout or as_stored(len(numbers))).apply(scan)


def _infrared(
    file: Binary, records: list[_Record], degrees: np.ndarray, columns: int
) -> Infrared | None:
    """The infrared image, if it is of the usual field, whose middle the lines are measured from.

    The file does not state the field, but the image is sampled as finely as the B-scans.
    """
    image = next(iter(_images(file, records, _INFRARED_FORMAT).values()), None)
    if not image:
        return None
    shape = file.fields(image.start, "12x2I")
    points = degrees.reshape(-1, 2) * shape[1] / _FIELD_DEGREES
    length = np.linalg.norm(points[1] - points[0])
    if image.size < 20 + shape[0] * shape[1] or abs(length / columns - 1) > 0.05:
        return None
    # A follow-up's lines are given on the first visit's image, with the map from its own onto that.
    for record in records:
        if record.kind == _INFRARED_INFO and record.size >= 56:
            onto = np.reshape(file.fields(record.start + 32, "6f"), (2, 3))
            if np.isfinite(onto).all() and 0.5 < np.linalg.det(onto[:, :2]) < 2:
                points = np.linalg.solve(onto[:, :2], (points - onto[:, 2]).T).T
            break
    lines = (points + np.divide(shape[::-1], 2)).reshape(-1, 4)
    return infrared_of(file.array(image.start + 20, "u1", *shape), lines)


def _pixels(file: Binary, images: list[_Record]) -> np.ndarray:
    shape = file.fields(images[0].start, "12x2I")
    check_size(len(images), *shape)
    # Values are unsigned floats with six bits of exponent above ten of mantissa.
    words = np.arange(2**16)
    grey = display(np.ldexp(1 + (words & 1023) / 1024, (words >> 10) - 63))
    pixels = np.empty((len(images), *shape), np.uint8)
    for frame, image in zip(pixels, images, strict=True):
        if file.fields(image.start, "12x2I") != shape or image.size < 20 + 2 * frame.size:
            raise ReadError(f"it is inconsistent: B-scans of one series differ in size; {_USE}")
        grey.take(file.array(image.start + 20, "<u2", *shape), out=frame)
    return pixels
