"""Writing the folder of one scan's result: the one place that joins storage, pages and exports."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

import cv2

from edemap.errors import UsageError
from edemap.export import nifti
from edemap.files.drafts import draft_in
from edemap.measurement import measure
from edemap.plot import THUMBNAIL, write_figure, write_thumbnail
from edemap.report.scan_page import write_report
from edemap.result import Result, Status
from edemap.runtime import thread_count
from edemap.storage.arrays import write_arrays
from edemap.storage.record import RECORD, Record, make_record, write_record

# Each module has `export(result, measurements, folder)`, which raises UsageError, before it writes
# anything, if the export does not suit the scan.
EXPORTS = {
    "nifti": "edemap.export.nifti",
    "dicom": "edemap.export.dicom",
}


def save(
    result: Result,
    folder: str | Path,
    *,
    center: str | tuple[float, float] = "fovea",
    exports: str | Iterable[str] = (),
) -> Record:
    """Measure a result and write its files, as `edemap analyze` does, into a new or empty folder.

    `center` is as in `measure`, and `exports` may hold "nifti" and "dicom".
    """
    folder = Path(folder)
    if any(folder.glob("[!.]*")):
        raise UsageError(f"{folder} is not empty; give a new folder")
    with draft_in(folder, last=RECORD) as draft:
        return write_result(result, draft, center=center, exports=exports)


def write_result(
    result: Result,
    folder: Path,
    *,
    center: str | tuple[float, float] = "fovea",
    exports: str | Iterable[str] = (),
) -> Record:
    """As `save`, straight into a folder that exists and is empty."""
    return write_files(result, make_record(result, measure(result, center)), folder, exports)


def write_files(
    result: Result, record: Record, folder: Path, exports: str | Iterable[str] = ()
) -> Record:
    """Write a result that is already measured. result.json comes last."""
    names = parse_exports(exports)
    tasks: list[Callable[[], None]] = [
        lambda: write_report(result, record.measurements, folder / "report.html"),
        lambda: write_figure(result, folder / "maps.png"),
        lambda: write_thumbnail(result, folder / THUMBNAIL),
        lambda: write_labels(result, folder),
    ]
    if result.status == Status.OK:
        tasks.append(lambda: write_arrays(result, folder))
    with ThreadPoolExecutor(thread_count()) as pool:
        list(pool.map(lambda task: task(), tasks))
    for name in names:
        before = set(folder.iterdir())
        try:
            import_module(EXPORTS[name]).export(result, record.measurements, folder)
            record.exports[name] = sorted(file.name for file in set(folder.iterdir()) - before)
        except UsageError as error:
            record.skipped_exports[name] = str(error)
    write_record(record, folder)
    return record


def parse_exports(exports: str | Iterable[str]) -> tuple[str, ...]:
    """Check "nifti,dicom" or a list of names."""
    words = exports.split(",") if isinstance(exports, str) else exports
    names = {word.strip().lower() for word in words} - {""}
    if unknown := sorted(names - EXPORTS.keys()):
        raise UsageError(f"unknown export {', '.join(unknown)}; choose from {', '.join(EXPORTS)}")
    return tuple(name for name in EXPORTS if name in names)


def labels_name(bscans: int) -> str:
    return "labels.png" if bscans == 1 else "labels.nii.gz"


def write_labels(result: Result, folder: Path) -> None:
    path = folder / labels_name(len(result.labels))
    if path.suffix == ".png":
        path.write_bytes(cv2.imencode(".png", result.labels[0])[1].tobytes())
    else:
        nifti.write_labels(result.labels, result.scan, path)
