"""B-scans and their maps, packed for the report's viewer. templates/viewer.js unpacks them."""

import base64
import zlib
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from edemap.plot.view import View, row_height, view
from edemap.report.pages import picture_uri
from edemap.result import Result

_PICTURE_BYTES = 5_200_000
"""What the B-scans of a report may take in all, as text..."""
_MIN_BSCAN_BYTES = 70_000
"""...unless that leaves one less than this."""

_STEPS = ((1, 95), (1, 85), (1, 75), (1, 62), (0.7, 65), (0.5, 65), (0.35, 60), (0.25, 55))
"""The share of its pixels and the JPEG quality at which a B-scan is tried, until it fits."""

_DETECTED = 128


def pack_frames(result: Result) -> Iterator[dict[str, Any]]:
    """One frame per B-scan, each made when it is asked for."""
    count = len(result.labels)
    budget = max(_PICTURE_BYTES / count, _MIN_BSCAN_BYTES)
    tall = row_height(result.scan.spacing)
    steps = list(_STEPS)
    for index in range(count):
        shown = view(result, index)
        while len(picture := _picture(shown.pixels, tall, *steps[0])) > budget and len(steps) > 1:
            del steps[0]
        yield {"picture": picture, **_maps(shown)}


def _picture(pixels: np.ndarray, tall: float, share: float, quality: int) -> str:
    if share < 1:
        # The axis whose pixels are drawn closer together loses them first.
        across = float(np.clip(np.sqrt(share / tall), share, 1))
        pixels = cv2.resize(pixels, None, fx=across, fy=share / across)
    return picture_uri(pixels, quality)


def _maps(shown: View) -> dict[str, Any]:
    """One zlib stream: ILM and RPE as float32, then the labels, then a plane per type.

    A type's byte is its confidence in percent, plus 128 where it is detected. A plane is cut to
    the box (x, y, width, height) outside which it is 0, and each row is stored less the one above.
    """
    planes = {"labels": shown.labels}
    for name, confidence in shown.confidence.items():
        percent: np.ndarray = cv2.convertScaleAbs(confidence, alpha=100)
        planes[name] = percent | shown.detections[name].view(np.uint8) * _DETECTED
    parts = [(np.rint(np.stack([shown.ilm, shown.rpe]) * 8) / 8).astype("<f4").tobytes()]
    boxes = {}
    for name, plane in planes.items():
        x, y, width, height = boxes[name] = cv2.boundingRect(plane)
        box = plane[y : y + height, x : x + width]
        parts.append(np.diff(box, axis=0, prepend=np.uint8(0)).tobytes())
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
    packed = packer.compress(b"".join(parts)) + packer.flush()
    return {"maps": base64.b64encode(packed).decode(), "boxes": boxes}
