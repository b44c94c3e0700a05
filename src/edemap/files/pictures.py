"""Encoding uint8 pictures: (row, column) grey, or (row, column, RGB)."""

import struct

import cv2
import numpy as np
from isal import isal_zlib

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {(): 0, (3,): 2, (4,): 6}
_LESS_THE_ROW_ABOVE = 2


def encode_jpeg(pixels: np.ndarray, quality: int) -> bytes:
    ordered = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", ordered, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


def encode_png(pixels: np.ndarray) -> bytes:
    """Also of RGBA. ISA-L deflates speckle five times as fast as Pillow and OpenCV do."""
    height, width = pixels.shape[:2]
    rows = pixels.reshape(height, -1)
    # Speckle and labels both repeat from row to row, so one filter does as well as a search.
    filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
    filtered[:, 0], filtered[0, 1:] = _LESS_THE_ROW_ABOVE, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    chunks = {
        b"IHDR": struct.pack(">IIBB3x", width, height, 8, _COLOUR_TYPES[pixels.shape[2:]]),
        b"IDAT": isal_zlib.compress(filtered.data, 1),
        b"IEND": b"",
    }
    parts = [_SIGNATURE]
    for kind, content in chunks.items():
        checksum = isal_zlib.crc32(content, isal_zlib.crc32(kind))
        parts += [len(content).to_bytes(4), kind, content, checksum.to_bytes(4)]
    return b"".join(parts)
