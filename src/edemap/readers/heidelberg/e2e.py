"""Heidelberg E2E exports: a chain of directories that list the records of many series.

The format is not published. It gives B-scan positions in degrees and no lateral scale, so a
scan from it has no spacing.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edemap.errors import ReadError
from edemap.readers.binary import Binary
from edemap.readers.contents import (
    ANGIOGRAPHY,
    CIRCLE,
    PassedOver,
    Series,
    check_size,
    eye_of,
    why_not_macular,
)
from edemap.readers.heidelberg import display, exam_date
from edemap.readers.pattern import as_stored, lay_out
from edemap.scan import Scan

_USE = "export it again from HEYEX, best as raw data (.vol), XML or DICOM"
_DIRECTORY_SIZE, _ENTRY_SIZE, _RECORD_HEADER_SIZE = 52, 44, 60
_IMAGE, _FLOW_IMAGE, _BSCAN_INFO = 0x40000000, 0x4000275D, 10004
_DESCRIPTIONS = (9005, 9006, 9008)
"""Records that name the examined structure, the scan pattern and the OCT modality."""
_EYE_AT = {3: 4, 11: 14}
"""Records that hold the eye, and at which byte."""
_BSCAN_FORMAT = 0x02200201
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
            yield from _series(file, by_series[key])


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
        for at in entries[entries[:, 1] > entries[:, 0], 1].tolist():
            signature, size, *key, bscan, kind = file.fields(base + at, "7s17xI4x4i4xI")
            if signature == b"MDbData":
                start = base + at + _RECORD_HEADER_SIZE
                file.require(start + size)
                by_series[tuple(key)].append(_Record(kind, bscan, start, size))
        directory = previous
    return dict(by_series)


def _series(file: Binary, records: list[_Record]) -> Iterator[Series]:
    images = {
        record.bscan: record
        for record in records
        if record.kind == _IMAGE and file.fields(record.start, "4xI") == (_BSCAN_FORMAT,)
    }
    infos = {record.bscan: record for record in records if record.kind == _BSCAN_INFO}
    if not images and not infos:
        return
    description = " ".join(
        file.read(record.start, min(record.size, 1024))[8:].decode("utf-16-le", "replace")
        for record in records
        if record.kind in _DESCRIPTIONS
    )
    has_flow = any(record.kind == _FLOW_IMAGE for record in records)
    if reason := ANGIOGRAPHY if has_flow else why_not_macular(description):
        yield PassedOver(reason)
        return
    if images.keys() != infos.keys():
        raise ReadError(f"B-scans of one of its series are missing; {_USE}")
    numbers = sorted(images)
    count, pattern, ticks = file.fields(infos[numbers[0]].start, "64xI4xI12xQ")
    if pattern == _CIRCLE:
        yield PassedOver(CIRCLE)
        return
    if len(numbers) < count:
        raise ReadError(f"one of its series has {len(numbers)} of its {count} B-scans; {_USE}")
    eyes = {
        eye_of(file.read(record.start + _EYE_AT[record.kind], 1).decode("latin-1"))
        for record in records
        if record.kind in _EYE_AT
    } - {None}
    scan = Scan(
        _pixels(file, [images[number] for number in numbers]),
        eye=eyes.pop() if len(eyes) == 1 else None,
        date=exam_date(ticks),
    )
    lines = np.array([file.fields(infos[number].start, "12x4f") for number in numbers])
    yield (lay_out(lines) or as_stored(len(numbers))).apply(scan)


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
