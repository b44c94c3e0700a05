"""Writing the folder of one scan's result: the one place that joins storage, pages and exports."""

from collections.abc import Callable, Container, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from itertools import count
from operator import attrgetter
from pathlib import Path

import numpy as np

from edemap.errors import MissingExtraError, ReadError, UsageError
from edemap.export.labels import read_labels, write_labels
from edemap.export.layer_map import layer_map
from edemap.export.tables import write_csv
from edemap.files.drafts import draft_folder, draft_in
from edemap.files.ownership import Fingerprint
from edemap.measurement import measure
from edemap.plot import THUMBNAIL, write_figure, write_thumbnail
from edemap.readers import files_of
from edemap.report.scan_page import write_report
from edemap.result import Result, Status
from edemap.runtime import thread_count
from edemap.storage.arrays import ARRAYS, write_arrays
from edemap.storage.folder import ResultFolder, locked
from edemap.storage.layer_table import LAYER_TABLE, SCAN_COLUMNS, ZONE_COLUMNS, layer_rows, zones_of
from edemap.storage.receipts import Receipt, Title
from edemap.storage.record import (
    RECORD,
    Record,
    make_record,
    read_record,
    summary_row,
    write_record,
)

FILES = (RECORD, ARRAYS, "report.html", "maps.png", THUMBNAIL, LAYER_TABLE)
"""What a result folder holds, beside its labels and exports."""

_FIGURE_WIDTH = 1200
"""Pixels, which shows a B-scan at about its own size. Each one more costs time and disk."""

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
    caption: Mapping[str, str] = {},
) -> Record:
    """As `save`, straight into a folder that exists and is empty."""
    record = make_record(result, measure(result, center))
    record.caption = dict(caption)
    return write_files(result, record, folder, exports)


def write_files(
    result: Result, record: Record, folder: Path, exports: str | Iterable[str] = ()
) -> Record:
    """Write a result that is already measured. result.json comes last."""
    if result.status == Status.OK:
        write_arrays(result, folder)
    write_derived(result, record, folder, parse_exports(exports))
    write_record(record, folder)
    return record


def write_derived(result: Result, record: Record, folder: Path, names: Iterable[str] = ()) -> None:
    """Write the files that follow from a result, and note them in its record."""
    tasks: list[Callable[[], None]] = [
        lambda: write_report(result, record.measurements, folder / "report.html", record.caption),
        lambda: write_figure(result, folder / "maps.png", width=_FIGURE_WIDTH),
        lambda: write_thumbnail(result, folder / THUMBNAIL),
        lambda: write_labels(result, folder),
    ]
    with ThreadPoolExecutor(thread_count()) as pool:
        list(pool.map(lambda task: task(), tasks))
    if zones := zones_of(record):
        scan = summary_row(record) | record.caption
        write_csv(layer_rows(scan, zones), folder / LAYER_TABLE, (*SCAN_COLUMNS[1:], *ZONE_COLUMNS))
    record.exports, record.skipped_exports, record.files_step = {}, {}, record.review.step
    for name in names:
        before = set(folder.iterdir())
        try:
            _check_installed([name])
            import_module(EXPORTS[name]).export(result, record.measurements, folder)
            record.exports[name] = sorted(file.name for file in set(folder.iterdir()) - before)
        except (UsageError, MissingExtraError) as error:
            record.skipped_exports[name] = str(error)


def refresh_result(folder: str | Path) -> None:
    """Bring a result's report, pictures, labels and exports up to its last step, if they lag.

    Graders may go on editing meanwhile. The files then stay behind, for the next call.
    """
    stored = ResultFolder(Path(folder))
    if stored.record.files_step != stored.record.review.step:
        rewrite(stored, stored.record.model_copy())


def rewrite(stored: ResultFolder, record: Record, title: Title | None = None) -> bool:
    """Write all files of a stored result anew, under `record`, unless an edit comes between."""
    folder, result = stored.path, stored.result()
    receipt = Receipt.load(folder)
    source = receipt.source if receipt else record.scan.source
    if source:
        result = replace(result, scan=replace(result.scan, source=Path(source)))
    with draft_folder(folder) as draft:
        wanted = [*record.exports, *record.skipped_exports]
        # A DICOM export refers to its source, which may be gone or hold another scan by now.
        cut_off = "dicom" in record.exports and receipt and not _is_unchanged(receipt)
        write_derived(result, record, draft, [n for n in wanted if not (cut_off and n == "dicom")])
        changed = record.corrected or stored.has_own_arrays
        if "dicom" in stored.record.exports and "dicom" not in record.exports:
            if changed:
                record.skipped_exports.setdefault(
                    "dicom", "its source is no longer where it was analysed"
                )
            else:
                record.skipped_exports.pop("dicom", None)
                record.exports["dicom"] = stored.record.exports["dicom"]
        if changed and stored.model_result.status == Status.OK:
            write_arrays(result, draft)
        with locked(folder):
            if read_record(folder) != stored.record:
                return False
            if (draft / ARRAYS).exists():
                stored.keep_model_arrays()
            stored.keep_history()
            written = [file.name for file in draft.iterdir()]
            exported = set().union(*stored.record.exports.values())
            outdated = exported.difference(*record.exports.values())
            for path in edited_images(stored):
                _keep(path)
            for name in written:
                (draft / name).replace(folder / name)
            for name in outdated.difference(written):
                (folder / name).unlink(missing_ok=True)
            write_record(record, folder, sync=True)
            if receipt := Receipt.load(folder):
                for name in outdated:
                    receipt.files.pop(name, None)
                receipt.files |= {n: Fingerprint.of([folder / n]) for n in (*written, RECORD)}
                receipt.title = title or receipt.title
                receipt.save(folder)
    return True


def _is_unchanged(receipt: Receipt) -> bool:
    try:
        return receipt.content.matches(files_of(Path(receipt.source)))
    except OSError:
        return False


def edited_images(stored: ResultFolder) -> list[Path]:
    """The label images that someone has edited in place, and not yet handed to `correct`."""
    steps = range(stored.record.files_step, stored.history.length + 1)

    def is_edited(path: Path) -> bool:
        of = layer_map if path.name.startswith("layers") else attrgetter("labels")
        try:
            found = read_labels(path, stored.model_result.scan)
        except ReadError:
            return bool(path.stat().st_size)
        results = map(stored.result, dict.fromkeys([steps[0], *reversed(steps)]))
        return not any(np.array_equal(found, of(result)) for result in results)

    paths = (stored.path / name for name in ("labels.png", "labels.nii.gz", "layers.nii.gz"))
    return [path for path in paths if path.exists() and is_edited(path)]


def _keep(path: Path) -> None:
    stem, _, suffix = path.name.partition(".")
    names = (f"{stem}.kept{-number or ''}.{suffix}" for number in count())
    path.rename(next(kept for name in names if not (kept := path.with_name(name)).exists()))


def parse_exports(exports: str | Iterable[str]) -> tuple[str, ...]:
    """Check "nifti,dicom" or a list of names."""
    words = exports.split(",") if isinstance(exports, str) else exports
    names = {word.strip().lower() for word in words} - {""}
    if unknown := sorted(names - EXPORTS.keys()):
        raise UsageError(f"unknown export {', '.join(unknown)}; choose from {', '.join(EXPORTS)}")
    _check_installed(names)
    return tuple(name for name in EXPORTS if name in names)


def _check_installed(names: Container[str]) -> None:
    if "dicom" in names and not find_spec("highdicom"):
        otherwise = "; or, with no C++ compiler: pip install --no-deps highdicom"
        raise MissingExtraError("Exporting DICOM", "dicom", otherwise)
