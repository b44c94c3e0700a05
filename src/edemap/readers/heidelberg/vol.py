"""Heidelberg raw exports: a header, an infrared image, then a header and floats per B-scan."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edemap.errors import ReadError
from edemap.readers.binary import Binary
from edemap.readers.contents import (
    CIRCLE,
    WRONG_SIZE,
    PassedOver,
    Series,
    check_size,
    eye_of,
    stated_spacing,
)
from edemap.readers.heidelberg import device_lines, display, exam_date
from edemap.readers.pattern import as_stored, lay_out
from edemap.scan import Pattern, Scan

_HEADER_SIZE = 2048
_CIRCLE, _RADIAL = 2, 5


def read(path: Path) -> Iterator[Series]:
    with path.open("rb") as opened:
        file = Binary(opened)
        version, columns, count, rows, lateral, between, axial = file.fields(0, "12s3i3d")
        if not version.startswith((b"HSF-OCT", b"ep-v")):
            raise ReadError("it is not a Heidelberg raw export")
        infrared_columns, infrared_rows, eye, ticks, pattern = file.fields(48, "2I28x2s2xQi")
        check_size(count, rows, columns)
        first = _HEADER_SIZE + infrared_columns * infrared_rows
        # The file's header states this size too, but eyepy writes a wrong one there.
        (header_size,) = file.fields(first + 12, "I")
        stride = header_size + 4 * rows * columns
        file.require(first + count * stride)
        if pattern == _CIRCLE:
            yield PassedOver(CIRCLE)
            return
        pixels = np.empty((count, rows, columns), np.uint8)
        lines = np.empty((count, 4))
        layers = np.zeros((count, 2, columns), np.float32)
        for index, start in enumerate(range(first, first + count * stride, stride)):
            size, *line, layer_count, layers_at = file.fields(start + 12, "I4d2I")
            if size != header_size:
                raise ReadError(WRONG_SIZE)
            lines[index] = line
            if layer_count >= 2:
                layers[index] = file.array(start + layers_at, "<f4", 2, columns)
            pixels[index] = _grey(file.array(start + header_size, "<f4", rows, columns))

    layout = lay_out(lines * 1000) or as_stored(count)
    if pattern == _RADIAL:
        layout = as_stored(count, Pattern.RADIAL)
    if layout.offsets is not None and between > 0:
        gaps = np.diff(layout.offsets)
        if not 0.95 * gaps.min() <= between * 1000 <= 1.05 * gaps.max():
            raise ReadError("it is inconsistent: its B-scans do not lie as far apart as it states")
    spacing = stated_spacing(axial * 1000, lateral * 1000, layout.step or between * 1000)
    yield layout.apply(
        Scan(
            pixels,
            spacing,
            eye_of(eye.decode("latin-1")),
            date=exam_date(ticks),
            device_lines=device_lines(layers, rows),
        )
    )


def _grey(values: np.ndarray) -> np.ndarray:
    """Early versions of eyepy wrote grey levels in place of linear intensity."""
    is_grey = values.max() <= 255 and np.mean(values > 1) > 0.25
    return values.clip(0).round() if is_grey else display(values)
