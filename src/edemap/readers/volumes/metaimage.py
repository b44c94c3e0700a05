"""MetaImage volumes: a text header, with the voxels after it (.mha) or beside it (.mhd)."""

import math
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

import numpy as np

from edemap.errors import ReadError
from edemap.readers.binary import Binary
from edemap.readers.contents import WRONG_SIZE, Series
from edemap.readers.guard import CUT_OFF, parsing, reading
from edemap.readers.volumes.voxels import grid_of, scan_of

_TYPES = {
    "MET_UCHAR": "u1",
    "MET_CHAR": "i1",
    "MET_USHORT": "u2",
    "MET_SHORT": "i2",
    "MET_UINT": "u4",
    "MET_INT": "i4",
    "MET_FLOAT": "f4",
    "MET_DOUBLE": "f8",
}


def parts(path: Path) -> list[Path]:
    return list(dict.fromkeys([path, _header(path)[1]]))


def read(path: Path) -> Iterator[Series]:
    header, data, start = _header(path)
    kind = _TYPES.get(header.get("ElementType", ""))
    if not kind or header.get("ElementNumberOfChannels", "1") != "1":
        raise ReadError("its voxels are not plain grey levels; save it with one channel")
    big_endian = "True" in (header.get("BinaryDataByteOrderMSB"), header.get("ElementByteOrderMSB"))
    dtype = np.dtype((">" if big_endian else "<") + kind)
    with parsing():
        sizes = tuple(int(size) for size in header["DimSize"].split())
        skipped = int(header.get("HeaderSize", 0))
    shape = sizes + (1,) * (3 - len(sizes))
    grid, angle = grid_of(shape, _affine(header, min(len(sizes), 3)))
    size = math.prod(shape) * dtype.itemsize
    with reading("its voxel data"), data.open("rb") as opened:
        file = Binary(opened)
        start = max(file.size - size, 0) if skipped == -1 else start + skipped
        if header.get("CompressedData") == "True":
            inflater = zlib.decompressobj()
            raw = inflater.decompress(file.read(start, file.size - start), size + 1)
            if not inflater.eof or len(raw) != size:
                raise ReadError(CUT_OFF)
        elif file.size > start + size:
            raise ReadError(WRONG_SIZE)
        else:
            raw = file.read(start, size)
    voxels = np.frombuffer(raw, dtype).reshape(shape, order="F")
    yield scan_of(voxels, grid, angle)


def _header(path: Path) -> tuple[dict[str, str], Path, int]:
    """The fields, the file that holds the voxels, and where in it they start."""
    header, end = {}, 0
    with path.open("rb") as file:
        lines = file.read(2**16).splitlines(keepends=True)
    for line in lines:
        key, _, value = (part.strip() for part in line.decode(errors="replace").partition("="))
        header[key], end = value, end + len(line)
        if key == "ElementDataFile":
            beside = path.parent / PureWindowsPath(value).name
            return (header, path, end) if value == "LOCAL" else (header, beside, 0)
    raise ReadError(CUT_OFF)


@parsing()
def _affine(header: dict[str, str], dimensions: int) -> np.ndarray:
    def numbers(key: str, default: np.ndarray) -> np.ndarray:
        return (
            np.array(header[key].split(), float).reshape(default.shape)
            if key in header
            else default
        )

    affine, used = np.eye(4), slice(dimensions)
    steps = numbers("ElementSpacing", np.ones(dimensions))
    affine[used, used] = numbers("TransformMatrix", np.eye(dimensions)).T * steps
    affine[used, 3] = numbers("Offset", np.zeros(dimensions))
    # MetaImage counts to the left and backwards.
    return np.diag([-1, -1, 1, 1]) @ affine
