"""The frames of a DICOM instance as grey levels."""

import math
import struct
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import generate_frames
from pydicom.pixels import iter_pixels

from edemap.errors import ReadError
from edemap.readers.contents import WRONG_COUNT, WRONG_SIZE
from edemap.readers.dicom import jpeg_ls
from edemap.readers.dicom.files import header, opened
from edemap.readers.dicom.geometry import Frame
from edemap.readers.pictures.picture import decode_frames
from edemap.readers.pixels import through_window, to_grey

USE_CIRRUS_IMG = "use the Cirrus raw export (.img), or ask Zeiss for its standard DICOM export"
# `decode_frames` runs these on all cores, and lossless JPEG without pydicom's GPL plug-in.
_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
_JPEG_2000 = (uid.JPEG2000Lossless, uid.JPEG2000)
_STREAM_STARTS = (b"\xff\xd8", b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP  ")


def is_zeiss(instance: Dataset) -> bool:
    return "zeiss" in str(instance.get("Manufacturer")).lower()


def pixels_of(instance: Dataset) -> np.ndarray:
    """uint8 (frame, row, column), bright on dark."""
    values = _values(instance)
    centre, width = (
        np.array(Frame(instance, 0).get("FrameVOILUTSequence", keyword), float).flat[0]
        for keyword in ("WindowCenter", "WindowWidth")
    )
    # A window over the whole range is a default, and says nothing about the values.
    if values.itemsize > 1 and values.ndim == 3 and 1 < width < 2**instance.BitsStored - 1:
        grey = np.stack([through_window(v, centre - width / 2, centre + width / 2) for v in values])
    else:
        grey = to_grey(values)
    return 255 - grey if instance.get("PhotometricInterpretation") == "MONOCHROME1" else grey


def _values(instance: Dataset) -> np.ndarray:
    count, samples = int(instance.get("NumberOfFrames", 1)), instance.get("SamplesPerPixel", 1)
    if samples not in (1, 3) or instance.BitsAllocated not in (8, 16):
        raise ReadError("its pixels are not of 8 or 16 bits; export it as 8-bit grey")
    shape = (instance.Rows, instance.Columns) + (3,) * (samples == 3)
    sign = "i" if instance.get("PixelRepresentation") else "u"
    dtype = np.dtype(f"{sign}{instance.BitsAllocated // 8}")
    syntax = instance.file_meta.TransferSyntaxUID
    plugin = ""
    if not syntax.is_compressed:
        stored: Any = instance.get_item("PixelData", keep_deferred=True)
        if stored.length - count * math.prod(shape) * dtype.itemsize not in (0, 1):
            raise ReadError(WRONG_COUNT)
        if syntax.is_deflated:
            instance["PixelData"], instance.buffer = instance["PixelData"], None  # Frees a copy.
            return instance.pixel_array.reshape(count, *shape)
    elif syntax in _JPEG_2000 or (syntax in _JPEG and dtype.itemsize == 1):
        streams = _streams(instance, count)
        if is_zeiss(instance) and not streams[0].startswith(_STREAM_STARTS):
            raise ReadError(f"its pixels are scrambled, as Cirrus stores them; {USE_CIRRUS_IMG}")
        return decode_frames(streams, shape, np.uint8 if dtype.itemsize == 1 else np.uint16)
    elif syntax in uid.JPEGLSTransferSyntaxes:
        # This decoder allocates whatever size a stream states.
        sizes = {stream.partition(b"\xff\xf7")[2][3:7] for stream in _streams(instance, count)}
        if sizes != {struct.pack(">2H", *shape[:2])}:
            raise ReadError(WRONG_SIZE)
        plugin = jpeg_ls.NAME
    elif syntax == uid.RLELossless:
        _streams(instance, count)
    else:
        name = syntax.name if syntax.keyword else "a private method"
        raise ReadError(
            f"its {instance.BitsAllocated}-bit pixels are compressed by {name}; "
            "export it uncompressed or as JPEG 2000"
        )
    # From a file, pydicom holds one frame's bytes at a time, but it needs the preamble there.
    with opened(Path(str(instance.filename))) as file:
        source = file if instance.preamble else header(Path(str(instance.filename)))
        return np.fromiter(
            iter_pixels(source, decoding_plugin=plugin), np.dtype((dtype, shape)), count
        )


def _streams(instance: Dataset, count: int) -> list[bytes]:
    """The compressed frames, which must be as many as stated."""
    streams = list(generate_frames(instance.PixelData, number_of_frames=count))
    del instance.PixelData
    if len(streams) != count:
        raise ReadError(WRONG_COUNT)
    return streams
