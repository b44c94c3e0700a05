"""The label image of a result folder, and the way back from one that was edited."""

from pathlib import Path

import numpy as np

from edemap.errors import DatasetError, ReadError
from edemap.export import nifti
from edemap.files.pictures import encode_png
from edemap.readers.masks import read_mask
from edemap.result import Result
from edemap.scan import Scan


def labels_name(bscans: int) -> str:
    return "labels.png" if bscans == 1 else "labels.nii.gz"


def write_labels(result: Result, folder: Path) -> None:
    path = folder / labels_name(len(result.labels))
    if path.suffix == ".png":
        path.write_bytes(encode_png(result.labels[0]))
    else:
        nifti.write_labels(result.labels, result.scan, path, result.review)


def is_nifti(path: Path) -> bool:
    return path.name.lower().endswith((".nii", ".nii.gz"))


def read_labels(path: Path, scan: Scan) -> np.ndarray:
    """The values of a label image, as (B-scan, row, column)."""
    if is_nifti(path):
        return nifti.read_labels(path, scan)
    if len(scan.pixels) > 1:
        raise ReadError(f"{path}: the labels of a volume must be saved as NIfTI (.nii.gz)")
    try:
        return read_mask(path)[None]
    except DatasetError as error:
        raise ReadError(error) from None
