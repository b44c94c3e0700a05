"""From the voxels and affine of a NIfTI or MetaImage file to a scan.

Anatomically, a scan's columns run to the patient's left, its rows backwards into the eye and
its B-scans downwards.
"""

from dataclasses import replace

import numpy as np

from edemap.errors import ReadError
from edemap.readers.contents import PassedOver, Series, check_size, noted, stated_spacing
from edemap.readers.pixels import to_uint8
from edemap.readers.volumes.judgement import LABEL_MAP, depth_axis, is_label_map
from edemap.scan import Scan, VoxelGrid

ANATOMICAL = np.array([[0, 0, -1], [0, -1, 0], [-1, 0, 0]])
"""The directions of B-scan, row and column as (right, anterior, superior)."""
ITK_DEFAULT = np.diag([-1, -1, 1])
"""The directions that ITK writes when it was given none."""


def grid_of(shape: tuple[int, ...], affine: np.ndarray) -> tuple[VoxelGrid, bool]:
    """How the axes map onto a scan's, and whether that is the true orientation.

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
    cosines = (directions.T[list(grid.axes)] * ANATOMICAL).sum(axis=1)
    if (
        cosines[1] > 0
        and np.all(np.abs(cosines) > 0.98)
        and not np.allclose(directions, ITK_DEFAULT)
    ):
        return replace(grid, flipped=tuple(np.flatnonzero(cosines < 0).tolist())), True
    return grid, False


def scan_of(voxels: np.ndarray, grid: VoxelGrid, oriented: bool) -> Series:
    if is_label_map(grid.to_scan(voxels)):
        return PassedOver(LABEL_MAP)
    between, axial, lateral = np.linalg.norm(grid.affine[:3, grid.axes], axis=0) * 1000
    pixels = np.ascontiguousarray(to_uint8(grid.to_scan(voxels)))
    spacing = stated_spacing(axial, lateral, between if len(pixels) > 1 else None)
    if (depth := depth_axis(pixels)) != 1:
        # An array was saved with its axes in some other order, which the header knows nothing of.
        row, spacing, oriented = grid.axes[depth], None, False
        bscan, column = sorted({2, 1, 0} - {row}, key=lambda axis: (voxels.shape[axis], -axis))
        grid = VoxelGrid(grid.affine, (bscan, row, column))
        pixels = np.ascontiguousarray(to_uint8(grid.to_scan(voxels)))
        check_size(*pixels.shape)
    scan = Scan(pixels, spacing, oriented=oriented or None, grid=grid, reversed=0 in grid.flipped)
    if depth == 1:
        return scan
    names = [("B-scan", "row", "column")[axis] for axis in np.argsort(grid.axes)]
    return noted(scan, f"its axes are ({', '.join(names)}), whatever its header says of them")
