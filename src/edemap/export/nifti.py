"""NIfTI files that overlay in ITK-SNAP and 3D Slicer, and the way back from edited labels."""

import gzip
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from edemap.errors import ReadError
from edemap.export.layer_map import layer_map
from edemap.readers.guard import reading
from edemap.readers.volumes.voxels import ITK_DEFAULT, directions_at
from edemap.redaction import redacted
from edemap.result import Result
from edemap.scan import Scan, VoxelGrid

if TYPE_CHECKING:
    from edemap.measurement import Measurements

_EVEN = 0.05
"""How far a B-scan may lie from an even grid, as a share of the distance between two."""


def write_labels(labels: np.ndarray, scan: Scan, path: Path, review: object = "") -> None:
    """`review` goes into the header's description."""
    _write(labels, scan, path, intent="label", remark=str(review))


def export(result: Result, _measurements: Measurements, folder: Path) -> None:
    """Write the image, the labels, the layers and each type's confidence, all in one grid."""
    image = np.zeros_like(result.scan.pixels)
    image[:, *result.panel] = redacted(result)
    # Speckle hardly compresses, and trying takes longer than all the rest.
    _write(image, result.scan, folder / "image.nii.gz", level=0)
    write_labels(result.labels, result.scan, folder / "labels.nii.gz", result.review)
    if result.has_layers:
        write_labels(layer_map(result), result.scan, folder / "layers.nii.gz", result.review)
    if result.corrected:  # The model's confidence does not describe edited labels.
        return
    for name, confidence in result.confidence.items():
        steps = np.stack([(bscan * 255 + 0.5).astype(np.uint8) for bscan in confidence])
        _write(steps, result.scan, folder / f"confidence_{name.lower()}.nii.gz", slope=1 / 255)


def read_labels(path: Path, scan: Scan) -> np.ndarray:
    """A label volume's values as (B-scan, row, column), whichever way its axes were saved."""
    from nibabel import orientations

    from edemap.readers.volumes.nifti import open_volume

    grid = _grid(scan)
    expected = grid.to_file(scan.pixels).shape
    with reading(path), open_volume(path) as (image, shape, affine):
        if sorted(shape) != sorted(expected):
            raise ReadError(f"it has {_size(shape)} voxels, but the scan has {_size(expected)}")
        turn = orientations.ornt_transform(
            orientations.io_orientation(affine), orientations.io_orientation(grid.affine)
        )
        turned = affine @ orientations.inv_ornt_aff(turn, shape)
        voxels = orientations.apply_orientation(np.asanyarray(image.dataobj).reshape(shape), turn)
        corners = np.vstack([np.diag(expected) @ np.eye(3, 4), np.ones(4)])
        moved = np.linalg.solve(grid.affine, turned @ corners) - corners
        if voxels.shape != expected or np.abs(moved).max() > 0.25:
            raise ReadError(
                "its spacing, origin or orientation is not the scan's; "
                "edit the labels.nii.gz of this result, and keep its header"
            )
    return np.ascontiguousarray(grid.to_scan(voxels))


def _size(shape: Iterable[int]) -> str:
    return " × ".join(map(str, shape))


def _grid(scan: Scan) -> VoxelGrid:
    """The source's own grid if it has one, else the scan's.

    An unknown step is 1 mm and an unknown orientation is ITK's default, as other tools write
    them, and both read back as unknown. NIfTI cannot hold uneven steps, so those are unknown too.
    """
    if scan.grid:
        return scan.grid
    steps = np.full(3, 1000.0)
    if scan.pixel_um:
        steps[1], steps[0] = scan.pixel_um
    if scan.positions is not None:
        first, last = scan.positions[[0, -1]].tolist()
        even, step = np.linspace(first, last, len(scan.positions), retstep=True)
        if np.abs(scan.positions - even).max() <= _EVEN * step:
            steps[2] = step
    affine = np.eye(4)
    directions = directions_at(scan.angle)[::-1].T if scan.oriented else ITK_DEFAULT
    affine[:3, :3] = directions * steps / 1000
    return VoxelGrid(affine)


def _write(
    array: np.ndarray,
    scan: Scan,
    path: Path,
    *,
    slope: float = 1,
    intent: str = "none",
    level: int = 1,
    remark: str = "",
) -> None:
    from nibabel import Nifti1Header

    grid = _grid(scan)
    voxels = grid.to_file(array)
    header = Nifti1Header()
    header.set_data_dtype(np.uint8)
    header.set_data_shape(voxels.shape)
    header.set_zooms(np.linalg.norm(grid.affine[:3, :3], axis=0))
    header.set_xyzt_units("mm")
    header.set_sform(grid.affine, "scanner")
    header.set_slope_inter(slope, 0)
    header.set_intent(intent)
    header["descrip"] = " ".join(filter(None, ["edemap", scan.eye, remark])).encode(
        "ascii", "replace"
    )[:79]
    with gzip.GzipFile(path, "wb", compresslevel=level, mtime=0) as file:
        header.write_to(file)
        for plane in voxels.T:
            file.write(plane.tobytes())
