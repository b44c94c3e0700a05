"""B-scans and their maps, packed for the viewer. scripts/frames.js unpacks them."""

import base64
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from isal import isal_zlib

from edemap.files.pictures import encode_jpeg
from edemap.measurement.maps import thickness_rows
from edemap.plot.view import row_height
from edemap.redaction import redacted
from edemap.result import Result

_PICTURE_BYTES = 5_200_000
"""What the B-scans of a report may take in all, as text..."""
_MIN_BSCAN_BYTES = 70_000
"""...unless that leaves one less than this."""

_STEPS = ((1, 95), (1, 85), (1, 75), (1, 62), (0.7, 65), (0.5, 65), (0.35, 60), (0.25, 55))
"""The share of its pixels and the JPEG quality at which a B-scan is tried, until it fits."""

_DETECTED = 128
_NO_LINE = 0xFFFF


def pack_frames(result: Result) -> Iterator[dict[str, Any]]:
    """One frame per B-scan, within the size of a report, each made when it is asked for."""
    budget = max(_PICTURE_BYTES / len(result.labels), _MIN_BSCAN_BYTES)
    tall = row_height(result.scan.spacing)
    steps = list(_STEPS)
    for index, pixels in enumerate(redacted(result)):
        while len(picture := _jpeg(pixels, tall, *steps[0])) > budget and len(steps) > 1:
            del steps[0]
        yield {"picture": picture, **pack_maps(result, index, confidence=not result.corrected)}


def exact_picture(pixels: np.ndarray) -> str:
    """A frame's picture with no loss. Speckle has no repeats to look for, so none are sought."""
    options = cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_HUFFMAN_ONLY
    return _text(cv2.imencode(".png", pixels, options)[1].data)


def pack_maps(result: Result, index: int, *, confidence: bool) -> dict[str, Any]:
    """One zlib stream: the boundaries and the thickness, then the labels, then a plane per type.

    Lines are uint16 eighths of a row, each less the one before. A type's byte is its confidence in
    percent, plus 128 where it is detected. A plane is cut to the box (x, y, width, height) outside
    which it is 0, and each row is stored less the one above.
    """
    rows, columns = result.panel
    part = index, rows, columns
    planes = {"labels": result.labels[part]}
    for name in result.types if confidence else ():
        percent: np.ndarray = cv2.convertScaleAbs(result.confidence[name][part], alpha=100)
        planes[name] = percent | result.detections[name][part].view(np.uint8) * _DETECTED
    lines = [line[index, columns] - rows.start for line in result.boundaries.values()]
    lines.append(thickness_rows(result, index)[columns])
    eighths = np.rint(np.concatenate(lines) * 8).clip(0, _NO_LINE - 1)
    steps = np.diff(np.nan_to_num(eighths, nan=_NO_LINE).astype(np.uint16), prepend=np.uint16(0))
    parts = [steps.astype("<u2").tobytes()]
    boxes = {}
    for name, plane in planes.items():
        x, y, width, height = boxes[name] = cv2.boundingRect(plane)
        box = plane[y : y + height, x : x + width]
        parts.append(np.diff(box, axis=0, prepend=np.uint8(0)).tobytes())
    return {"maps": _text(isal_zlib.compress(b"".join(parts), 1)), "boxes": boxes}


def _jpeg(pixels: np.ndarray, tall: float, share: float, quality: int) -> str:
    if share < 1:
        # The axis whose pixels are drawn closer together loses them first.
        across = float(np.clip(np.sqrt(share / tall), share, 1))
        pixels = cv2.resize(pixels, None, fx=across, fy=share / across)
    return _text(encode_jpeg(pixels, quality))


def _text(content: bytes | memoryview) -> str:
    return base64.b64encode(content).decode()
