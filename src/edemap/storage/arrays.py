"""arrays.npz: the B-scans, boundaries and maps, from which a result can be measured again.

It makes a result folder enough for comparing and correcting, with no source file at hand.
"""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from edemap.edema import LABELS
from edemap.errors import ReadError
from edemap.layers import BOUNDARIES
from edemap.measurement.reasons import Reason
from edemap.measurement.schema import amount_name
from edemap.readers.contents import check_size
from edemap.readers.guard import reading
from edemap.redaction import redacted
from edemap.result import Result, Status
from edemap.scan import Infrared, Scan, VoxelGrid
from edemap.storage.packing import (
    Arrays,
    LazyMaps,
    pack,
    pack_confidence,
    unpack,
    unpack_confidence,
)
from edemap.storage.record import Record, ScanInfo

ARRAYS = "arrays.npz"
LINE_KEYS = {name: name.lower() for name in BOUNDARIES} | {"BM": "rpe"}


def write_arrays(result: Result, folder: Path) -> None:
    arrays = {"pixels": redacted(result), **pack("run", result.labels)}
    arrays |= {LINE_KEYS[name]: rows for name, rows in result.boundaries.items()}
    if not result.corrected:
        for kind in result.types:
            arrays |= pack_confidence(f"confidence_{kind.lower()}", result.confidence[kind])
            arrays |= pack(f"detections_{kind.lower()}", result.detections[kind])
    optional = {"expected_error": result.expected_error, "disc": result.disc}
    arrays |= {name: array for name, array in optional.items() if array is not None}
    if infrared := result.scan.infrared:
        arrays |= {"infrared": infrared.pixels, "infrared_lines": infrared.lines}
    np.savez(folder / ARRAYS, allow_pickle=False, **arrays)


def read_arrays(path: Path, record: Record) -> Result:
    """The result that `record` describes. An ungradable one has no file, and comes back blank."""
    info = record.scan
    panel = slice(*info.panel[:2]), slice(*info.panel[2:])
    with reading(path):
        check_size(*info.shape)
        stored = load(path) if record.status == Status.OK else _blank(info.shape)
        lines = {name: stored[key] for name, key in LINE_KEYS.items() if key in stored}
        fits = stored["ilm"].shape == stored["rpe"].shape == info.shape[::2]
        if not fits or stored["run_lengths"].sum() != math.prod(info.shape):
            raise ReadError("it belongs to another result")
        labels = unpack("run", stored, info.shape)
        pixels = np.zeros(info.shape, np.uint8)
        pixels[:, *panel] = stored.pop("pixels")
    # An amount has no reason if it was measured, and this one if it is only not known to be 0.
    assessed, reasons = (None, Reason.CENTER_HIDDEN), record.measurements.reasons
    kinds = [kind for kind in LABELS if reasons.get(amount_name(kind, "px")) in assessed]
    confidence, detections = maps_of_labels(labels, kinds or record.model.types)
    if any(key.startswith("confidence") for key in stored):
        confidence = LazyMaps(
            kinds, lambda kind: unpack_confidence(f"confidence_{kind.lower()}", stored, info.shape)
        )
        detections = LazyMaps(
            kinds, lambda kind: unpack(f"detections_{kind.lower()}", stored, info.shape)
        )
    return Result(
        scan=_scan(info, pixels, stored),
        model=record.model,
        labels=labels,
        confidence=confidence,
        detections=detections,
        boundaries=lines,
        panel=panel,
        flags=tuple(bscan.flags for bscan in record.measurements.bscans),
        status=record.status,
        reason=record.reason,
        corrected=record.corrected,
        review=record.review,
        expected_error=stored.get("expected_error"),
        disc=stored.get("disc"),
    )


def load(path: Path) -> dict[str, np.ndarray]:
    if not path.is_file():
        raise ReadError("no such file; copy the whole result folder, or analyse again")
    with path.open("rb") as file, np.load(file) as stored:
        return dict(stored)


def maps_of_labels(labels: np.ndarray, kinds: Iterable[str]) -> tuple[LazyMaps, LazyMaps]:
    """Confidence and detections that say just what the labels do."""
    detections = LazyMaps(kinds, lambda kind: labels == LABELS[kind])
    return LazyMaps(detections, lambda kind: detections[kind].astype(np.float32)), detections


def _blank(shape: tuple[int, int, int]) -> dict[str, np.ndarray]:
    lines = np.full(shape[::2], np.nan, np.float32)
    labels = pack("run", np.zeros(shape, np.uint8))
    return {"pixels": np.array(0), "ilm": lines, "rpe": lines, **labels}


def _scan(info: ScanInfo, pixels: np.ndarray, stored: Arrays) -> Scan:
    grid = info.voxel_grid
    return Scan(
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
        angle=info.angle,
        reversed=info.reversed,
        device=info.device,
        infrared=Infrared(stored["infrared"], stored["infrared_lines"])
        if "infrared" in stored
        else None,
        device_grid=info.device_grid,
        provenance=info.provenance,
    )
