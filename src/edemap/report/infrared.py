"""Where a scan and its maps lie on the device's infrared image, for templates/infrared.html."""

from dataclasses import dataclass

import cv2
import numpy as np

from edemap.report.front import MapPlacement
from edemap.report.pages import picture_uri
from edemap.result import Result
from edemap.scan import Pattern

_MAX_SIDE = 768


@dataclass(frozen=True)
class Fundus:
    picture: str
    size: tuple[int, int]
    """Its width and height, in the pixels that `lines` and `matrix` count in."""
    lines: list[list[float]]
    """x and y of each B-scan's start and end."""
    matrix: list[float] | None
    """For a raster, the SVG transform from the square of the maps."""


def fundus(result: Result, frame: MapPlacement, heights: np.ndarray) -> Fundus | None:
    """`frame` and each B-scan's height on it are as `place_maps` gives them."""
    scan, columns = result.scan, result.panel[1]
    if not scan.infrared:
        return None
    pixels = scan.infrared.pixels
    if (shrink := _MAX_SIDE / max(pixels.shape)) < 1:
        pixels = cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    matrix = None
    if scan.pattern == Pattern.RASTER:
        left, _, width, _ = frame.box
        square = [(x, y, 1) for x in (left, left + width) for y in heights[[0, -1]]]
        edges = np.repeat([columns.start, columns.stop], 2) - 0.5
        places = np.transpose(scan.to_infrared([0, len(heights) - 1] * 2, edges))
        matrix = np.linalg.lstsq(square, places)[0].round(4).ravel().tolist()
    rows, across = scan.infrared.pixels.shape
    lines = scan.infrared.lines.astype(float).round(1).tolist()
    return Fundus(picture_uri(pixels, 80), (across, rows), lines, matrix)
