"""result.json, and the row of summary.csv that comes from it.

Every later release must open these files. A new field needs a default. Any other change, a new
measurement included, needs a new FORMAT_VERSION and a step in `read_record` for older files.
"""

import datetime
import json
import re
from contextlib import nullcontext
from pathlib import Path, PureWindowsPath
from typing import Self

from pydantic import BaseModel, Field, model_validator

from edemap import __version__
from edemap.errors import ReadError
from edemap.files.drafts import draft_of
from edemap.measurement import NAMES, Measurements
from edemap.measurement.device import DeviceComparison, against_device
from edemap.measurement.etdrs import SECTORS
from edemap.measurement.reasons import OTHER_KIND_OF_SCAN
from edemap.measurement.schema import rounded, thickness_name
from edemap.model import ModelInfo
from edemap.result import Result, ReviewStatus, Status
from edemap.scan import DeviceGrid, Eye, Origin, Pattern, Provenance, Scanner, Spacing
from edemap.storage import format1

FORMAT_VERSION = 2
RECORD = "result.json"
SUMMARY = "summary.csv"

_DEVICE_ZONES = ("1mm", *SECTORS)
_ON_DEVICE_GRID = ("device", "same_grid")

COLUMNS = (
    *("source", "series", "name", "patient", "visit"),
    *("status", "reason", "flags", "notes", "eye", "date"),
    *NAMES,
    *("center_involved_cst", "cst_threshold_um", "device", "device_differs"),
    *(f"{whose}_{thickness_name(zone)}" for zone in _DEVICE_ZONES for whose in _ON_DEVICE_GRID),
    *("not_measured", "center_bscan", "center_column", "center_method"),
    *("pattern", "bscans", "axial_um", "lateral_um", "between_um", "simulated", "corrected"),
    *("review", "reviewed_by", "reviewed_at", "review_note", "review_done"),
    *("model", "model_sha256", "edemap_version"),
)
"""The columns of summary.csv."""


class GridInfo(BaseModel):
    """A `VoxelGrid`."""

    affine: list[tuple[float, float, float, float]] = Field(min_length=4, max_length=4)
    axes: tuple[int, ...]
    flipped: tuple[int, ...]


class ScanInfo(BaseModel):
    """All that a `Scan` knows, less its pixels."""

    source: str | None
    series: str | None
    date: datetime.date | None
    eye: Eye | None
    pattern: Pattern
    oriented: bool | None
    simulated: bool
    shape: tuple[int, int, int]
    spacing_um: Spacing | None
    positions_um: list[float] | None
    panel: tuple[int, int, int, int]
    """Top, bottom, left and right of the B-scan in the picture; bottom and right are exclusive."""
    voxel_grid: GridInfo | None
    angle: float = 0.0
    reversed: bool = False
    device: Scanner | None = None
    device_grid: DeviceGrid | None = None
    origins: dict[str, Origin] = {}
    """Where each fact came from. Format 1 did not record it."""
    provenance: Provenance = Provenance()

    @property
    def shown_source(self) -> str | None:
        """The source as pages may show it. The folders above it may bear a patient's name."""
        return self.source and PureWindowsPath(self.source).name

    @property
    def between_um(self) -> float | None:
        """The mean step between the B-scans of a raster."""
        at = self.positions_um
        return round((at[-1] - at[0]) / (len(at) - 1), 3) if at else None


class Correction(BaseModel):
    """What `correct` did, as long as that is the last step."""

    labels: str | None
    """The edited file."""
    previous: str
    """The subfolder that holds the result as it was before."""
    changed_px: int
    """Pixels whose label differs from that result's."""
    outside_retina_px: int
    """Labelled pixels beyond the ILM or RPE line: either the file or the lines are wrong."""


class _Versioned(BaseModel):
    format_version: int


class Record(BaseModel):
    """What result.json holds."""

    format_version: int = FORMAT_VERSION
    edemap_version: str = __version__
    status: Status
    reason: str
    corrected: bool
    correction: Correction | None = None
    review: ReviewStatus = ReviewStatus()
    files_step: int = 0
    """The step of the history that the folder's other files show."""
    scan: ScanInfo
    model: ModelInfo
    exports: dict[str, list[str]] = {}
    """The files that each export added to the folder."""
    skipped_exports: dict[str, str] = {}
    """Why each export that was asked for, but does not suit this scan, was not written."""
    caption: dict[str, str] = {}
    """The study list's patient and visit, and its columns that pages may show."""
    against_device: DeviceComparison | None = None
    measurements: Measurements

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        count, bscans = self.scan.shape[0], self.measurements.bscans
        if len(bscans) != count or self.measurements.values.keys() != set(NAMES):
            raise ValueError("measurements are missing")
        if self.scan.positions_um and not 1 < len(self.scan.positions_um) == count:
            raise ValueError("positions are missing")
        return self


def make_record(result: Result, measurements: Measurements) -> Record:
    scan = result.scan
    rows, columns = result.panel
    grid = scan.grid
    return Record(
        status=result.status,
        reason=result.reason,
        corrected=result.corrected,
        review=result.review,
        scan=ScanInfo(
            source=path_text(scan.source) if scan.source else None,
            series=scan.series,
            date=scan.date,
            eye=scan.eye,
            pattern=scan.pattern,
            oriented=scan.oriented,
            simulated=scan.simulated,
            shape=scan.pixels.shape,
            spacing_um=scan.spacing,
            positions_um=None if scan.positions is None else scan.positions.tolist(),
            panel=(rows.start, rows.stop, columns.start, columns.stop),
            voxel_grid=GridInfo(**vars(grid) | {"affine": grid.affine.tolist()}) if grid else None,
            angle=scan.angle,
            reversed=scan.reversed,
            device=scan.device,
            device_grid=scan.device_grid,
            origins=scan.origins,
            provenance=scan.provenance,
        ),
        model=result.model,
        against_device=against_device(result),
        measurements=measurements,
    )


def path_text(path: Path | str) -> str:
    """A path as valid Unicode, which a name in an old encoding is not."""
    return str(path).encode(errors="backslashreplace").decode()


def write_record(record: Record, folder: Path, name: str = RECORD, *, sync: bool = False) -> None:
    record = record.model_copy(update={"format_version": FORMAT_VERSION})
    # Each list of numbers goes on one line, or the thickness map would fill thousands.
    text = re.sub(r"\n +(?=[-\dn])", "", record.model_dump_json(indent=1))
    with draft_of(folder / name, sync=True) if sync else nullcontext(folder / name) as path:
        path.write_text(text + "\n", encoding="utf-8")


def read_record(folder: str | Path, name: str = RECORD) -> Record:
    """The result.json of a result folder, from this release or any earlier one."""
    path = Path(folder, name)
    if not path.is_file():
        raise ReadError(f"{folder}: not a result folder, since it holds no {name}")
    text = path.read_bytes()
    try:
        version = _Versioned.model_validate_json(text).format_version
        if version > FORMAT_VERSION:
            raise ReadError(
                f"{path}: result format {version} is from a later edemap; upgrade to open it"
            )
        if version == 1:
            return Record.model_validate(format1.upgrade(json.loads(text), Path(folder)))
        return Record.model_validate_json(text)
    except (KeyError, TypeError, ValueError) as error:
        raise ReadError(f"{path}: damaged, or not an edemap result") from error


def summary_row(record: Record, name: str | None = None) -> dict[str, object]:
    """A scan's row, with every one of COLUMNS. `name` is its folder, relative to summary.csv."""
    scan, measurements, review = record.scan, record.measurements, record.review
    center, spacing = measurements.center, scan.spacing_um
    reasons = dict.fromkeys(measurements.reasons.values())
    row = {
        **measurements.values,
        "source": scan.source,
        "series": scan.series,
        "name": name,
        "status": str(record.status),
        "reason": record.reason,
        "flags": " ".join(measurements.flags),
        "notes": "; ".join(scan.provenance.notes),
        "eye": scan.eye and str(scan.eye),
        "date": scan.date and scan.date.isoformat(),
        "not_measured": "; ".join(text for text in reasons if text not in OTHER_KIND_OF_SCAN),
        "center_bscan": center and round(center.bscan, 2),
        "center_column": center and round(center.column, 2),
        "center_method": center and center.method,
        "pattern": str(scan.pattern),
        "bscans": scan.shape[0],
        "axial_um": spacing and rounded(spacing.axial),
        "lateral_um": spacing and spacing.lateral and rounded(spacing.lateral),
        "between_um": scan.between_um,
        "simulated": scan.simulated,
        "corrected": record.corrected,
        "review": str(review.state),
        "reviewed_by": review.by,
        "reviewed_at": review.at and f"{review.at:%Y-%m-%dT%H:%M:%SZ}",
        "review_note": review.note,
        "review_done": review.done,
        "model": record.model.name,
        "model_sha256": record.model.sha256,
        "edemap_version": record.edemap_version,
    }
    row["device"] = scan.device and str(scan.device)
    if both := record.against_device:
        row["device_differs"] = " ".join(both.differing)
        for whose, zones in zip(_ON_DEVICE_GRID, (both.device_um, both.ours_um), strict=True):
            row |= {f"{whose}_{thickness_name(zone)}": rounded(um) for zone, um in zones.items()}
    return {column: row.get(column) for column in COLUMNS}


def failed_row(source: Path, reason: str, series: str | None = None) -> dict[str, object]:
    """The row of a scan that has no result."""
    known = {"source": path_text(source), "series": series, "reason": reason}
    return dict.fromkeys(COLUMNS) | known | {"status": str(Status.FAILED)}
