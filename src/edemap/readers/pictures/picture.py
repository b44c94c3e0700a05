"""PNG, JPEG and BMP pictures, and the compressed frames inside other formats."""

import io
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from PIL import (  # noqa: F401 (without these plugins, Pillow would load all of its fifty)
    BmpImagePlugin,
    Image,
    ImageOps,
    JpegImagePlugin,
    PngImagePlugin,
    UnidentifiedImageError,
)

from edemap.errors import ReadError
from edemap.readers.contents import MAX_BSCAN_PIXELS, WRONG_SIZE, Series, check_size
from edemap.readers.guard import parsing
from edemap.readers.pixels import to_grey
from edemap.runtime import thread_count
from edemap.scan import Scan

_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16B", "I;16L")
_END_OF_STREAM = b"\xff\xd9"


def read(path: Path) -> Iterator[Series]:
    """The one B-scan of a picture. Its dots per inch describe a print, and are no spacing."""
    try:
        image = Image.open(path, formats=("PNG", "JPEG", "BMP"))
    except UnidentifiedImageError:
        raise ReadError("it is not a picture, or its header is damaged") from None
    except Image.DecompressionBombError:
        raise ReadError(f"too large: past the limit of {MAX_BSCAN_PIXELS:,} pixels") from None
    with image:
        check_size(1, image.height, image.width)
        deep_colour = any(tile.args == "RGB;16B" for tile in image.tile)
        values = decode(image)
    if image.format == "PNG":
        with Image.open(path) as again:  # Decoding skips the checksums.
            again.verify()
    if deep_colour:  # Pillow keeps only the upper byte, which leaves 16 levels of 12-bit values.
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
        values = np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), flags))[..., ::-1]
    yield Scan(to_grey(values[np.newaxis]))


def decode(image: Image.Image) -> np.ndarray:
    """The values of an open picture, upright, with its channels last if it has any."""
    ImageOps.exif_transpose(image, in_place=True)
    return np.array(image if image.mode in _PLAIN_MODES else image.convert("RGBA"))


def decode_frames(streams: Sequence[bytes], shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """JPEG or JPEG 2000 frames that a header says are of one shape, decoded on all cores."""
    frames: np.ndarray = np.empty((len(streams), *shape), dtype)

    def decode_one(index: int) -> None:
        if _END_OF_STREAM not in streams[index][-8:]:
            raise ReadError("one of its B-scans is cut off")
        with Image.open(io.BytesIO(streams[index]), formats=("JPEG", "JPEG2000")) as image:
            if (image.height, image.width) != shape[:2]:
                raise ReadError(WRONG_SIZE)
            if image.format == "JPEG" or len(shape) > 2:
                frames[index] = np.asarray(image)
            else:  # Pillow holds the GIL for JPEG 2000, and rescales 12-bit values.
                stream = np.frombuffer(streams[index], np.uint8)
                with parsing():
                    frames[index] = cv2.imdecode(stream, cv2.IMREAD_UNCHANGED)

    with ThreadPoolExecutor(thread_count()) as pool:
        list(pool.map(decode_one, range(len(streams))))
    return frames
