"""Measuring labels that someone has edited."""

import shutil
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

import numpy as np

from edemap.cohort import refresh
from edemap.edema import LABELS
from edemap.errors import DatasetError, EdemapError, ReadError, UsageError
from edemap.export import nifti
from edemap.files.drafts import draft_in
from edemap.measurement import measure
from edemap.measurement.quantities import measure_around
from edemap.readers.masks import read_mask
from edemap.result import Result
from edemap.saving import write_files, write_labels
from edemap.scan import Pattern, Scan
from edemap.storage.arrays import maps_of_labels, open_result
from edemap.storage.record import RECORD, Correction, Record, make_record, path_text, read_record


def correct(
    folder: str | Path, labels: str | Path, *, center: str | tuple[float, float] | None = None
) -> Record:
    """Measure an edited label file, and make that the result in `folder`, marked as corrected.

    The earlier result is kept in the subfolder `original`. The boundaries stay as they were, and
    so does the grid's centre, unless `center` is given as in `measure`.
    """
    folder, record, before = open_result(Path(folder))
    _refuse_mix_up(folder.resolve(), record, Path(labels).resolve())
    edited = _read_edited(Path(labels), before.scan)
    # A type that the model did not assess is assessed once someone has drawn it.
    kinds = [kind for kind, value in LABELS.items() if kind in before.types or value in edited]
    confidence, detections = maps_of_labels(edited, kinds)
    after = replace(
        before, labels=edited, confidence=confidence, detections=detections, corrected=True
    )
    if center is not None:
        measurements = measure(after, center)
    elif after.scan.pattern == Pattern.RASTER:
        measurements = measure_around(after, [record.measurements.center])
    else:
        measurements = measure_around(after, [each.center for each in record.measurements.bscans])

    names = chain(["original"], (f"correction-{number}" for number in count(1)))
    kept = next(name for name in names if not (folder / name).exists())
    corrected = make_record(after, measurements)
    corrected.correction = Correction(
        labels=path_text(Path(labels).absolute()),
        previous=kept,
        changed_px=int(np.count_nonzero(edited != before.labels)),
        outside_retina_px=_outside_retina(after),
    )
    with draft_in(folder, last=RECORD) as draft:
        write_files(after, corrected, draft, record.exports)
        renewed = {file.name for file in draft.iterdir()}
        outdated = renewed.union(*record.exports.values())
        files = [file for file in folder.iterdir() if file.name in outdated]
        _keep(before, files, folder / kept)
    for file in files:
        if file.name not in renewed:
            file.unlink()
    try:
        refresh(folder.resolve().parent)
    except (UsageError, OSError) as error:
        raise EdemapError(
            f"the correction is saved, but summary.csv stays old until analyze runs again: {error}"
        ) from error
    return corrected


def _refuse_mix_up(folder: Path, record: Record, labels: Path) -> None:
    if (folder.parent / RECORD).exists():
        raise UsageError(f"{folder} is kept as it was; correct {folder.parent} instead")
    # Scans of one protocol share a grid, so one's labels would fit another unnoticed.
    if (labels.parent / RECORD).exists() and read_record(labels.parent).scan != record.scan:
        raise UsageError(f"{labels} lies in the result of another scan than {folder}")


def _outside_retina(result: Result) -> int:
    bscan, row, column = np.nonzero(result.labels)
    inside = (row >= result.ilm[bscan, column] - 2) & (row <= result.rpe[bscan, column] + 2)
    return int(np.count_nonzero(~inside))


def _keep(result: Result, files: list[Path], folder: Path) -> None:
    with draft_in(folder, last=RECORD) as draft:
        for file in files:
            shutil.copy2(file, draft)
        # The label file may have been edited in place.
        write_labels(result, draft)


def _read_edited(path: Path, scan: Scan) -> np.ndarray:
    if path.name.lower().endswith((".nii", ".nii.gz")):
        labels = nifti.read_labels(path, scan)
    elif len(scan.pixels) > 1:
        raise ReadError(f"{path}: the labels of a volume must be saved as NIfTI (.nii.gz)")
    else:
        try:
            labels = read_mask(path)[None]
        except DatasetError as error:
            raise ReadError(error) from None
    if labels.shape != scan.pixels.shape:
        given, wanted = (f"{array.shape[2]} × {array.shape[1]}" for array in (labels, scan.pixels))
        raise ReadError(f"{path}: it has {given} pixels, but the scan has {wanted}")
    unknown = np.setdiff1d(labels[labels != 0], list(LABELS.values()))
    if len(unknown):
        raise ReadError(
            f"{path}: unknown label {unknown[0]:.9g}; labels are 0 none, 1 CME, 2 DRT and 3 SRD"
        )
    return labels.astype(np.uint8)
