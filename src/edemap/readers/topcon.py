"""Topcon FDA and FDS files: named chunks, with B-scans as JPEG 2000 or as 16-bit words.

The format is not published, and what is known of it does not settle the order of B-scans.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edemap.errors import ReadError
from edemap.readers.binary import Binary
from edemap.readers.contents import (
    CIRCLE,
    DISC,
    WRONG_COUNT,
    WRONG_SIZE,
    PassedOver,
    Series,
    check_size,
    date_of,
    stated_spacing,
)
from edemap.readers.pictures.picture import decode_frames
from edemap.readers.pixels import through_window
from edemap.scan import Eye, Pattern, Scan, Scanner

_USE = "export it as DICOM from the Topcon software"
_CIRCLE, _VERTICAL_CUBE = 1, 6
_PATTERNS = {2: Pattern.RASTER, 3: Pattern.RADIAL, _VERTICAL_CUBE: Pattern.RASTER}
_FRONT = "a scan with external fixation, as taken of the front of the eye"
_DISC_FIXATION = 1
_EYES = {0: Eye.OD, 1: Eye.OS}
# For each version of a chunk, the offset of what is read from it.
_WORDS_AT = {b"@IMG_SCAN_03": 22, b"@IMG_SCAN_02": 30, b"@IMG_MOT_COMP_03": 38}
_EXTENT_AT = {b"@PARAM_SCAN_04": 12, b"@PARAM_SCAN_02": 21}
_DATE_AT = {b"@CAPTURE_INFO_02": 106, b"@CAPTURE_INFO": 1}

_Chunks = dict[bytes, range]


def read(path: Path) -> Iterator[Series]:
    with path.open("rb") as opened:
        file = Binary(opened)
        signature, fixation = file.fields(0, "4s3s")
        if signature != b"FOCT":
            raise ReadError(f"it is not a Topcon file that edemap knows; {_USE}")
        chunks = _chunks(file)
        settings = chunks.get(b"@PARAM_SCAN_04")
        on_disc = settings and file.read(settings.start + 3, 1)[0] == _DISC_FIXATION
        if fixation == b"FAA" or on_disc:
            yield PassedOver(DISC if on_disc else _FRONT)
            return
        mode, pixels = _compressed(file, chunks) if b"@IMG_JPEG" in chunks else _raw(file, chunks)
        if mode == _CIRCLE:
            yield PassedOver(CIRCLE)
            return
        pattern, (count, _, columns) = _PATTERNS.get(mode, Pattern.LINE), pixels.shape
        spacing = eye = date = None
        if name := _first(chunks, _EXTENT_AT):
            width, height, axial = file.fields(chunks[name].start + _EXTENT_AT[name], "3d")
            between = height * 1000 / count if pattern == Pattern.RASTER and count > 1 else None
            spacing = stated_spacing(axial, width * 1000 / columns, between)
            if mode == _VERTICAL_CUBE and width != height:  # No source says which is which there.
                spacing = stated_spacing(axial, None)
        if name := _first(chunks, _DATE_AT):
            eye = _EYES.get(file.read(chunks[name].start, 1)[0])
            date = date_of(*file.fields(chunks[name].start + _DATE_AT[name], "3H"))
    oriented = False if mode == _VERTICAL_CUBE else None
    yield Scan(pixels, spacing, eye, pattern, date=date, oriented=oriented, device=Scanner.TOPCON)


def _chunks(file: Binary) -> _Chunks:
    chunks: _Chunks = {}
    at = 15
    while length := file.read(at, 1)[0]:
        name, size = file.fields(at + 1, f"{length}sI")
        if not name.startswith(b"@"):
            raise ReadError("its list of chunks is damaged")
        start = at + 1 + length + 4
        at = start + size
        chunks.setdefault(name, range(start, at))
    return chunks


def _first(chunks: _Chunks, versions: dict[bytes, int]) -> bytes | None:
    return next((name for name in versions if name in chunks), None)


def _compressed(file: Binary, chunks: _Chunks) -> tuple[int, np.ndarray]:
    chunk = chunks[b"@IMG_JPEG"]
    mode, columns, rows, count = file.fields(chunk.start, "B8x3I")
    check_size(count, rows, columns)
    streams: list[bytes] = []
    at = chunk.start + 25
    while at < chunk.stop and len(streams) < count:
        (size,) = file.fields(at, "I")
        streams.append(file.read(at + 4, size))
        at += 4 + size
    if len(streams) != count or at != chunk.stop:
        raise ReadError(WRONG_COUNT)
    return mode, decode_frames(streams, (rows, columns), np.uint8)


def _raw(file: Binary, chunks: _Chunks) -> tuple[int, np.ndarray]:
    name = _first(chunks, _WORDS_AT)
    if not name:
        raise ReadError(f"it holds no B-scans in a form that edemap knows; {_USE}")
    mode, columns, rows, count = file.fields(chunks[name].start, "B2I4xI")
    check_size(count, rows, columns)
    start, size = chunks[name].start + _WORDS_AT[name], 2 * rows * columns
    if start + count * size != chunks[name].stop:
        raise ReadError(WRONG_SIZE)
    # The words are logarithmic already, on a high floor of noise that the device does not show.
    sample = [
        file.array(start + i * size, "<u2", rows, columns)[:, ::8].copy() for i in range(count)
    ]
    noise, peak = np.percentile(sample, [50, 99.9])
    span = max(peak - noise, 1)
    pixels = np.empty((count, rows, columns), np.uint8)
    for index in range(count):
        words = file.array(start + index * size, "<u2", rows, columns)
        pixels[index] = through_window(words, noise - 0.05 * span, peak + 0.2 * span)
    return mode, pixels
