"""Zeiss Cirrus raw exports: bare bytes, described only by the file's name.

Such as `P01_Macular Cube 512x128_3-14-2024_9-5-1_OD_sn1234_cube_z.img`.
"""

import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edemap.errors import ReadError
from edemap.readers.contents import (
    FLOW,
    PassedOver,
    Series,
    check_size,
    date_of,
    eye_of,
    stated_spacing,
    why_not_macular,
)
from edemap.scan import Pattern, Scan, Scanner, Spacing

_ROWS = 1024
_DEPTH, _WIDTH = 2000, 6000
"""µm from the first sample of a macular cube to the last."""
_CUBES = ((128, 512), (200, 200))
"""B-scans and columns."""
_ANGIOGRAPHY = re.compile(r"(?i)angio\w*[ _](\d+)x\1[ _]?mm")
"""Such a cube is square, and is named by its side."""


def read(path: Path) -> Iterator[Series]:
    name, size = path.stem, path.stat().st_size
    # Only the protocol's part is searched: a patient id may spell anything.
    exported = re.search(r"([^_]+)_(\d+)-(\d+)-(\d{4})_[\d-]+_(O[DS])_", name)
    protocol = exported[1] if exported else name
    if reason := why_not_macular(protocol) or _why_a_companion(path):
        yield PassedOver(reason)
        return
    count, columns, pattern = _shape(protocol, size)
    check_size(count, _ROWS, columns)
    if size != count * _ROWS * columns:
        raise ReadError(
            f"the file is cut off or damaged: it has {size:,} bytes, "
            f"where its name calls for {count * _ROWS * columns:,}"
        )
    spacing = None
    if re.search("macular.cube", protocol, re.IGNORECASE) and (count, columns) in _CUBES:
        spacing = Spacing(_DEPTH / (_ROWS - 1), _WIDTH / (columns - 1), _WIDTH / (count - 1))
    elif field := _ANGIOGRAPHY.search(protocol):
        step = int(field[1]) * 1000 / (count - 1)
        spacing = stated_spacing(_DEPTH / (_ROWS - 1), step, step)
    # B-scans are stored turned by 180°.
    stored = np.fromfile(path, np.uint8).reshape(count, _ROWS, columns)
    yield Scan(
        np.flip(stored).copy(),
        spacing,
        eye_of(exported[5]) if exported else None,
        pattern,
        date=date_of(exported[4], exported[2], exported[3]) if exported else None,
        oriented=None,
        device=Scanner.CIRRUS,
    )


def _why_a_companion(path: Path) -> str | None:
    """An export writes several files for one cube, which must count as one scan."""
    if re.search(r"(?i)flow_?cube(_z|_raw)?$", path.stem):
        return FLOW
    if re.search(r"(?i)_(hidef|noise|lslo|iris)$", path.stem):
        return "only the extra pictures that accompany a cube"
    corrected = path.with_stem(path.stem.replace("_cube_raw", "_cube_z"))
    if corrected != path and corrected.exists():
        return "the same cube as the cube_z file beside it, before motion correction"
    return None


def _shape(protocol: str, size: int) -> tuple[int, int, Pattern]:
    if _ANGIOGRAPHY.search(protocol):
        side = math.isqrt(size // _ROWS)
        if side < 2 or side**2 * _ROWS != size:
            raise ReadError("it is cut off, or is not the square cube of a Cirrus angiography scan")
        return side, side, Pattern.RASTER
    if cube := re.search(r"(\d{2,4})x(\d{1,4})", protocol):
        return int(cube[2]), int(cube[1]), Pattern.RASTER
    if lines := re.search(r"(\d{1,2}) Line", protocol):
        return int(lines[1]), 1024 if "HD" in protocol else 4096, Pattern.LINE
    for count, columns in _CUBES:
        if size == count * _ROWS * columns:
            return count, columns, Pattern.RASTER
    raise ReadError(
        "neither its name nor its size is that of a Cirrus cube; "
        "keep the name that the Cirrus export gave it"
    )
