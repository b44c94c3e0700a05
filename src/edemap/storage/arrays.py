"""arrays.npz: the B-scans, boundaries and labels, from which a result can be measured again.

It makes a result folder enough for comparing and correcting, with no source file at hand, and it
keeps the original labels if someone edits the label image in place.
"""

import math
from itertools import islice
from pathlib import Path

import numpy as np

from edemap.edema import LABELS
from edemap.errors import ReadError, UsageError
from edemap.measurement.schema import amount_name
from edemap.readers.contents import check_size
from edemap.readers.guard import reading
from edemap.redaction import redacted
from edemap.result import Result, Status
from edemap.scan import Scan, VoxelGrid
from edemap.storage.record import RECORD, Record, read_record

ARRAYS = "arrays.npz"


def write_arrays(result: Result, folder: Path) -> None:
    labels = result.labels.ravel()
    starts = np.r_[0, np.flatnonzero(labels[1:] != labels[:-1]) + 1]
    np.savez(
        folder / ARRAYS,
        pixels=redacted(result),
        ilm=result.ilm,
        rpe=result.rpe,
        run_labels=labels[starts],
        run_lengths=np.diff(starts, append=labels.size).astype(np.uint32),
    )


def open_result(path: Path) -> tuple[Path, Record, Result]:
    """The folder, record and maps of a gradable result.

    `path` is its folder, its result.json, or the output folder of a run of that one scan.
    Confidence is not stored: in its place are the labels, as 0 and 1.
    """
    folder = _result_folder(path)
    record = read_record(folder)
    if record.status != Status.OK:
        raise UsageError(f"{folder}: the scan is ungradable ({record.reason})")
    return folder, record, _read_result(folder, record)


def _result_folder(path: Path) -> Path:
    if not path.exists():
        raise ReadError(f"{path}: no such folder")
    if path.name == RECORD or (path / RECORD).exists():
        return path.parent if path.is_file() else path
    inside = [file.parent for file in islice(path.glob(f"[!.]*/{RECORD}"), 2)]
    if len(inside) > 1:
        raise UsageError(f"{path} holds several results; name one, such as {inside[0]}")
    return inside[0] if inside else path


def _read_result(folder: Path, record: Record) -> Result:
    info, path = record.scan, folder / ARRAYS
    if not path.is_file():
        raise ReadError(f"{path}: no such file; copy the whole result folder, or analyse again")
    panel = slice(*info.panel[:2]), slice(*info.panel[2:])
    with reading(path), path.open("rb") as file, np.load(file) as stored:
        check_size(*info.shape)
        ilm, rpe, lengths = stored["ilm"], stored["rpe"], stored["run_lengths"]
        fits = ilm.shape == rpe.shape == info.shape[::2]
        if not fits or lengths.sum() != math.prod(info.shape):
            raise ReadError("it belongs to another result")
        labels = np.repeat(stored["run_labels"], lengths).reshape(info.shape)
        pixels = np.zeros(info.shape, np.uint8)
        pixels[:, *panel] = stored["pixels"]
    grid = info.voxel_grid
    scan = Scan(
        pixels,
        spacing=info.spacing_um,
        eye=info.eye,
        pattern=info.pattern,
        positions=None if info.positions_um is None else np.array(info.positions_um),
        oriented=info.oriented,
        grid=VoxelGrid(np.array(grid.affine), grid.axes, grid.flipped) if grid else None,
        date=info.date,
        source=Path(info.source) if info.source else None,
        series=info.series,
        simulated=info.simulated,
    )
    assessed = [kind for kind in LABELS if record.measurements[amount_name(kind, "px")] is not None]
    confidence, detections = maps_of_labels(labels, assessed)
    return Result(
        scan=scan,
        model=record.model,
        labels=labels,
        confidence=confidence,
        detections=detections,
        boundaries={"ILM": ilm, "BM": rpe},
        panel=panel,
        flags=tuple(bscan.flags for bscan in record.measurements.bscans),
        corrected=record.corrected,
    )


def maps_of_labels(
    labels: np.ndarray, kinds: list[str]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Confidence and detections that say just what the labels do."""
    detections = {kind: labels == LABELS[kind] for kind in kinds}
    confidence = {kind: np.zeros(labels.shape, np.float32) for kind in kinds}
    for kind, marked in detections.items():
        confidence[kind][marked] = 1
    return confidence, detections
