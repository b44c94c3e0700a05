"""Heidelberg raw exports: a header, an infrared image, then a header and floats per B-scan."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edemap.errors import ReadError
from edemap.readers.binary import Binary
from edemap.readers.contents import (
    CIRCLE,
    DISC,
    FLOW,
    WRONG_SIZE,
    PassedOver,
    Series,
    check_size,
    eye_of,
    stated_spacing,
)
from edemap.readers.heidelberg import (
    ETDRS_MM,
    ZONES,
    device_lines,
    display,
    exam_date,
    infrared_of,
    with_grid,
)
from edemap.readers.pattern import as_stored, lay_out
from edemap.scan import Pattern, Scan, Scanner

_HEADER_SIZE = 2048
_GRID_SIZE = 132
_RADIAL = 5
_NOT_MACULAR = {2: CIRCLE, 6: DISC}
_FLOW_NAME = re.compile(r"(Angio|ANGIO(?![A-Z])|(?<![A-Za-z])angio)(graphy|gram)?(?![a-z])")
"""The word, and not a part of one such as a patient's name."""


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
        if reason := _NOT_MACULAR.get(pattern) or _why_flow(path):
            yield PassedOver(reason)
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
        photograph = file.array(_HEADER_SIZE, "u1", infrared_rows, infrared_columns)
        scales = np.array(file.fields(56, "2d"))
        grid = _grid(file, first + count * stride)

    layout = lay_out(lines * 1000) or as_stored(count)
    if pattern == _RADIAL:
        layout = as_stored(count, Pattern.RADIAL)
    if layout.offsets is not None and between > 0:
        gaps = np.diff(layout.offsets)
        if not 0.95 * gaps.min() <= between * 1000 <= 1.05 * gaps.max():
            raise ReadError("it is inconsistent: its B-scans do not lie as far apart as it states")
    spacing = stated_spacing(axial * 1000, lateral * 1000, layout.step or between * 1000)
    placed = photograph.size and (scales > 1e-4).all() and np.abs(lines).max() < 1e3
    scan = layout.apply(
        Scan(
            pixels,
            spacing,
            eye_of(eye.decode("latin-1")),
            date=exam_date(ticks),
            device=Scanner.SPECTRALIS,
            device_lines=device_lines(layers, rows),
            infrared=infrared_of(photograph, lines / np.tile(scales, 2)) if placed else None,
        )
    )
    yield with_grid(scan, grid[0] / scales, *grid[1:]) if grid and placed else scan


def _why_flow(path: Path) -> str | None:
    """Nothing but its name tells the flow volume from the structural one beside it."""
    if _FLOW_NAME.search(path.stem) and "struct" not in path.stem.lower():
        return f"{FLOW}, by the word Angio in its name"
    return None


def _grid(file: Binary, end: int) -> tuple[np.ndarray, dict[str, float], float] | None:
    """The centre in mm, the thickness by zone and the volume of the device's ETDRS grid.

    Grids follow the last B-scan. Anonymisers blank the header's own pointers to them.
    """
    for start in range(end, file.size - _GRID_SIZE + 1, _GRID_SIZE)[:2]:
        if file.fields(start + 4, "3d") == ETDRS_MM:
            x, y, volume, *thickness = file.fields(start + 28, "2d12xf" + "f4x" * len(ZONES))
            if abs(x) < 1e3 and abs(y) < 1e3:
                return np.array([x, y]), dict(zip(ZONES, thickness, strict=True)), volume
    return None


def _grey(values: np.ndarray) -> np.ndarray:
    """Early versions of eyepy wrote grey levels in place of linear intensity."""
    is_grey = values.max() <= 255 and np.mean(values > 1) > 0.25
    return values.clip(0).round() if is_grey else display(values)
