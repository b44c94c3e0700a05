"""NIfTI volumes."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
from nibabel.fileholders import FileHolder
from nibabel.openers import ImageOpener

from edemap.errors import ReadError
from edemap.readers.contents import WRONG_SIZE, Series, eye_of
from edemap.readers.guard import CUT_OFF
from edemap.readers.volumes.voxels import grid_of, scan_of
from edemap.scan import Scan

_MILLIMETRES = {"meter": 1000, "micron": 0.001}
_PADDING = 16
_BEST_GZIP = 1032
"""The most that gzip can shrink anything."""


def read(path: Path) -> Iterator[Series]:
    with open_volume(path) as (image, shape, affine):
        grid, angle = grid_of(shape, affine)
        scan = scan_of(np.asanyarray(image.dataobj).reshape(shape), grid, angle)
    eye = re.match(rb"edemap (O[DS])\b", image.header["descrip"].item())
    yield replace(scan, eye=eye_of(eye[1].decode())) if eye and isinstance(scan, Scan) else scan


@contextmanager
def open_volume(path: Path) -> Iterator[tuple[nibabel.Nifti1Image, tuple[int, ...], np.ndarray]]:
    """The image before its voxels are loaded, its shape as a volume, and its affine in mm."""
    with ImageOpener(str(path)) as file:
        second = nibabel.Nifti2Header.may_contain_header(file.read(540))
        file.seek(0)
        kind = nibabel.Nifti2Image if second else nibabel.Nifti1Image
        image = kind.from_file_map({"image": FileHolder(fileobj=file.fobj)}, mmap=False)
        header = image.header
        stated = math.prod(image.shape) * header.get_data_dtype().itemsize
        if stated > path.stat().st_size * (_BEST_GZIP if path.suffix.lower() == ".gz" else 1):
            raise ReadError(f"{CUT_OFF}: it is too short for the {stated:,} bytes that it states")
        affine = header.get_best_affine()
        if not (header["sform_code"] or header["qform_code"]):
            affine = np.abs(affine) * np.eye(4)
        affine[:3] *= _MILLIMETRES.get(header.get_xyzt_units()[0], 1)
        yield image, (*image.shape, 1)[:3] + tuple(n for n in image.shape[3:] if n != 1), affine
        # gzip verifies its checksum only when it is read to the end.
        if len(file.read(_PADDING + 1)) > _PADDING:
            raise ReadError(WRONG_SIZE)
