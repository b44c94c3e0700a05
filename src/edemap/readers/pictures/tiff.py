"""TIFF pictures, and volumes with a page for each B-scan."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image

from edemap.errors import ReadError
from edemap.readers.binary import Binary
from edemap.readers.contents import MAX_BSCANS, PassedOver, Series, alone, check_size
from edemap.readers.guard import CUT_OFF, parsing
from edemap.readers.pictures.hyperstack import Volume, volumes_in
from edemap.readers.pictures.picture import decode
from edemap.readers.pixels import to_grey
from edemap.readers.volumes.judgement import LABEL_MAP, check_axes, is_label_map
from edemap.scan import Scan

_UNCOMPRESSED_OR_ZIP = (1, 8, 32946)
_GREY_OR_RGB = (1, 2)


def is_volume(path: Path) -> bool:
    with tifffile.TiffFile(path) as tiff:
        return len(_pages(tiff)) > 1


def read(path: Path) -> Iterator[Series]:
    with tifffile.TiffFile(path) as tiff:
        pages = _pages(tiff)
        first = pages[0]
        with parsing():
            check_size(len(pages) * first.imagedepth, first.imagelength, first.imagewidth)
        if any(page.shape != first.shape or page.dtype != first.dtype for page in pages):
            raise ReadError("its pages are not one volume, since they differ in size or depth")
        if not first.samplesperpixel:
            raise ReadError(CUT_OFF)
        if first.samplesperpixel > 4 or first.imagedepth > 1:
            raise ReadError("it holds several pictures in one page; save one B-scan a page")
        if len(pages) < (tiff.imagej_metadata or {}).get("images", 0):
            raise ReadError(CUT_OFF)
        for volume in volumes_in(tiff, pages):
            yield alone(partial(_scan, path, pages, volume))


def _scan(path: Path, pages: list[Any], volume: Volume) -> Series:
    channels = [_stacked(path, [pages[index] for index in each]) for each in volume.pages]
    if volume.pages.size > 1:
        channels = [values for values in channels if not is_label_map(values)]
    if len(channels) > 1:
        channels = [values for values in channels if np.ptp(values)] or channels[:1]
    if not channels:
        return PassedOver(LABEL_MAP)
    if len(channels) == 3 and channels[0].ndim == 3 and _alike(channels):
        channels = [np.stack(channels, axis=-1)]
    if not all(np.array_equal(values, channels[0]) for values in channels[1:]):
        raise ReadError(
            f"it has {len(channels)} channels, and does not say which is the scan; save that alone"
        )
    pixels = to_grey(channels[0])
    check_axes(pixels)
    return Scan(pixels, volume.spacing, oriented=None)


def _alike(channels: list[np.ndarray]) -> bool:
    """Whether they are the red, green and blue of grey pictures, with at most some marks."""
    return bool(np.mean((channels[0] == channels[1]) & (channels[1] == channels[2])) > 0.8)


def _stacked(path: Path, pages: list[Any]) -> np.ndarray:
    frames = _frames(path, pages)
    values = next(frames)
    stacked = np.empty((len(pages), *values.shape), values.dtype)
    stacked[0] = values
    for index, values in enumerate(frames, 1):
        stacked[index] = values
    return stacked


@parsing()
def _pages(tiff: Any) -> list[Any]:
    """The full-size pages. tifffile stops quietly where a file is cut off, and this does not."""
    pages: list[Any] = []
    for page in tiff.pages:
        pages.append(page)
        if len(pages) > MAX_BSCANS:
            check_size(len(pages), pages[0].imagelength, pages[0].imagewidth)
    file = Binary(tiff.filehandle)
    if not pages or any(file.read(tiff.pages.next_page_offset, tiff.tiff.offsetsize)):
        raise ReadError(CUT_OFF)
    for page in pages:
        file.require(max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))))
    return [page for page in pages if not page.is_reduced]


def _frames(path: Path, pages: list[Any]) -> Iterator[np.ndarray]:
    """Plain pages of any depth come from tifffile; Pillow has the codecs and palettes."""
    first = pages[0]
    if (
        first.compression in _UNCOMPRESSED_OR_ZIP
        and first.photometric in _GREY_OR_RGB
        and first.bitspersample in (8, 16, 24, 32, 64)
        and first.tags.valueof("Orientation", 1) == 1
    ):
        for page in pages:
            values = page.asarray(maxworkers=1)
            yield np.moveaxis(values, 0, -1) if page.axes.startswith("S") else values
        return
    # Given a path, Pillow maps the file into memory, and then garbles pages that are turned.
    with path.open("rb") as file, Image.open(file, formats=("TIFF",)) as image:
        for page in pages:
            image.seek(page.index)
            yield decode(image)
