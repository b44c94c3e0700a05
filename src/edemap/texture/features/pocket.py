"""The dark pocket that a window's centre lies in, and what walls it. In neither paper.

A cyst and a detachment are equally dark. They differ in shape, and in what lies above and below.
"""

import cv2
import numpy as np

from edemap.runtime import jit
from edemap.texture.features.centre import RetinaStrip
from edemap.texture.features.family import Family, Part, Patch

CLOSINGS = ((1, 15), (1, 41), (1, 121), (15, 1), (41, 1), (15, 15), (41, 41))
"""Rows and columns of the closings that fill dark pockets."""
_WALL = 0.12
"""How much brighter than the centre a wall is."""
_FARTHEST = 100
_WALL_ROWS = 10
_BELOW_RPE = 4


def _compute(frame: Patch) -> np.ndarray:
    band = RetinaStrip.of(frame)
    depths = [
        cv2.morphologyEx(band.smooth, cv2.MORPH_BLACKHAT, np.ones(shape, np.uint8))[*band.centers.T]
        for shape in CLOSINGS
    ]
    grey = (band.smooth.astype(np.float32) - band.dark) / band.span
    walls = _walls(grey, band.centers, band.ilm, band.rpe)
    return np.column_stack([np.transpose(depths) / band.span, walls])


@jit()
def _to_wall(grey: np.ndarray, row: int, column: int, down: int, across: int) -> int:
    for steps in range(_FARTHEST):
        y, x = row + steps * down, column + steps * across
        if not (0 <= y < grey.shape[0] and 0 <= x < grey.shape[1]):
            return steps
        if grey[y, x] >= grey[row, column] + _WALL:
            return steps
    return _FARTHEST


@jit()
def _profile(line: np.ndarray, wall: int, out: np.ndarray) -> None:
    """Describe a column of pixels that runs from the centre, through a wall, to a boundary."""
    wall = min(wall, len(line) - 1)
    brightest, wall_level, tissue, rise = 0, line[wall], 0.0, 0.0
    for step in range(len(line)):
        if line[step] > line[brightest]:
            brightest = step
        if wall <= step < wall + _WALL_ROWS:
            wall_level = max(wall_level, line[step])
        tissue += max(line[step], 0)
        rise += max(line[step] - line[max(step - 1, 0)], 0)
    out[0], out[1], out[2] = np.log1p(len(line) - 1 - wall), wall_level, line[brightest]
    out[3], out[4], out[5] = np.log1p(abs(brightest - wall)), np.log1p(tissue), rise


@jit()
def _walls(grey: np.ndarray, centers: np.ndarray, ilm: np.ndarray, rpe: np.ndarray) -> np.ndarray:
    result = np.empty((len(centers), 17))
    for index in range(len(centers)):
        row, column = centers[index]
        up, down, left, right = [
            _to_wall(grey, row, column, y, x) for y, x in ((-1, 0), (1, 0), (0, -1), (0, 1))
        ]
        out = result[index]
        out[0], out[1] = np.log1p(up), np.log1p(down)
        out[2], out[3] = np.log1p(min(left, right)), np.log1p(max(left, right))
        out[4] = np.log((left + right) / (up + down))
        top = min(max(int(ilm[column]), 0), row)
        bottom = max(int(rpe[column]) + _BELOW_RPE, row)
        _profile(grey[top : row + 1, column][::-1], up, out[5:11])
        _profile(grey[row : bottom + 1, column], down, out[11:])
    return result


_NAMES = (
    *(f"depth_{rows}x{columns}" for rows, columns in CLOSINGS),
    *(f"to_{wall}" for wall in ("roof", "floor", "near_side", "far_side")),
    "flatness",
    *(
        name
        for wall, line, way in (("roof", "ilm", "above"), ("floor", "rpe", "below"))
        for name in (
            f"{wall}_to_{line}",
            f"{wall}_brightness",
            f"brightest_{way}",
            f"{wall}_to_brightest",
            f"tissue_{way}",
            f"layering_{way}",
        )
    ),
)
POCKET = Family.of_parts(
    "Pocket", Part([f"pocket_{name}" for name in _NAMES], _compute), needs_retina=True
)
