"""From the voxels and affine of a NIfTI or MetaImage file to a scan.

Anatomically, a scan's columns run to the patient's left, its rows backwards into the eye and
its B-scans downwards.
"""

import math
from dataclasses import replace

import numpy as np

from edemap.errors import ReadError
from edemap.readers.contents import PassedOver, Series, check_size, noted, stated_spacing
from edemap.readers.pattern import lay_out
from edemap.readers.pixels import to_uint8
from edemap.readers.volumes.judgement import LABEL_MAP, depth_axis, is_label_map
from edemap.scan import Scan, VoxelGrid

ANATOMICAL = np.array([[0, 0, -1], [0, -1, 0], [-1, 0, 0]])
"""The directions of B-scan, row and column as (right, anterior, superior)."""
ITK_DEFAULT = np.diag([-1, -1, 1])
"""The directions that ITK writes when it was given none."""


def grid_of(shape: tuple[int, ...], affine: np.ndarray) -> tuple[VoxelGrid, float | None]:
    """How the axes map onto a scan's, and its angle if the true orientation is known.

    Refuses a shape that is past the size limits, so call it before loading voxels.
    """
    if len(shape) != 3:
        raise ReadError(f"it has {len(shape)} dimensions, where a volume of B-scans has three")
    steps = np.linalg.norm(affine[:3, :3], axis=0)
    # OCT is sampled most finely in depth, and most coarsely from B-scan to B-scan.
    row = int(steps.argmin()) if steps.min() * 1.5 < steps[1] else 1
    column, bscan = (axis for axis in range(3) if axis != row)
    if shape[column] < shape[bscan] and steps[column] >= steps[bscan]:
        column, bscan = bscan, column
    grid = VoxelGrid(affine, (bscan, row, column))
    check_size(shape[bscan], shape[row], shape[column])
    directions = affine[:3, :3] / steps
    # Each of the scan's axes, as (down, into the eye, right) on the fundus.
    across, depth, along = directions.T[list(grid.axes)] @ ANATOMICAL.T
    if np.allclose(directions, ITK_DEFAULT) or not depth[1] > 0.98:
        return grid, None
    start, step = np.zeros(2), across[[2, 0]]
    layout = lay_out(np.array([[*at, *(at + along[[2, 0]])] for at in (start, step / 100)]))
    if not (layout and layout.oriented and abs(across @ along) < 0.05):
        return grid, None
    flipped = (0,) * layout.reversed + (2,) * bool(layout.mirrored[0])
    return replace(grid, flipped=flipped), layout.angle


def directions_at(angle: float) -> np.ndarray:
    """As `ANATOMICAL`, for a raster that is turned by `angle` degrees."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]]) @ ANATOMICAL


def scan_of(voxels: np.ndarray, grid: VoxelGrid, angle: float | None) -> Series:
    if is_label_map(grid.to_scan(voxels)):
        return PassedOver(LABEL_MAP)
    between, axial, lateral = np.linalg.norm(grid.affine[:3, grid.axes], axis=0) * 1000
    pixels = np.ascontiguousarray(to_uint8(grid.to_scan(voxels)))
    spacing = stated_spacing(axial, lateral, between if len(pixels) > 1 else None)
    if (depth := depth_axis(pixels)) != 1:
        # An array was saved with its axes in some other order, which the header knows nothing of.
        row, spacing, angle = grid.axes[depth], None, None
        bscan, column = sorted({2, 1, 0} - {row}, key=lambda axis: (voxels.shape[axis], -axis))
        grid = VoxelGrid(grid.affine, (bscan, row, column))
        pixels = np.ascontiguousarray(to_uint8(grid.to_scan(voxels)))
        check_size(*pixels.shape)
    scan = Scan(pixels, spacing, oriented=None, grid=grid, reversed=0 in grid.flipped)
    if angle is not None:
        scan = replace(scan, oriented=True, angle=angle)
    if depth == 1:
        return scan
    names = [("B-scan", "row", "column")[axis] for axis in np.argsort(grid.axes)]
    return noted(scan, f"its axes are ({', '.join(names)}), whatever its header says of them")
