"""Graders' work as a labelled dataset: the B-scans that they saw, in scans that they accepted."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from edemap.cohort.console import counted
from edemap.cohort.rows import result_rows
from edemap.errors import DatasetError, UsageError
from edemap.export.tables import write_csv
from edemap.files.drafts import draft_in
from edemap.redaction import redacted
from edemap.result import Result, ReviewState
from edemap.storage.folder import ResultFolder
from edemap.storage.record import RECORD, SUMMARY

_TABLE = "dataset.csv"


@contextmanager
def as_dataset(path: Path, tell: Callable[[str], object]) -> Iterator[Path]:
    """A dataset's path as it is; for reviewed results, a dataset that lasts through the block."""
    if (path / _TABLE).exists() or not any((path / name).exists() for name in (SUMMARY, RECORD)):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        tell(write_dataset(path, Path(folder)))
        yield Path(folder)


def write_dataset(results: str | Path, output: str | Path) -> str:
    """Write images, masks, lines and dataset.csv into a new folder, and say what they hold.

    Patients and scans are numbered, so that nothing in it names anyone. A scan with no patient in
    the study list counts as a patient of its own.
    """
    results, output = Path(results), Path(output)
    if any(output.glob("[!.]*")):
        raise UsageError(f"{output} is not empty; give a new folder")
    patients: dict[tuple[str, str], int] = {}
    left_out: Counter[str] = Counter()
    rows: list[dict[str, object]] = []
    scans = 0
    with draft_in(output, last=_TABLE) as draft:
        for row in result_rows(results):
            if row["review"] not in (ReviewState.ACCEPTED, ReviewState.CORRECTED):
                continue
            stored = ResultFolder(results / row["name"])
            result = stored.result()
            seen = [index for index in stored.state.seen if np.isfinite(result.ilm[index]).any()]
            if why := _unfit(result, seen):
                left_out[why] += 1
                continue
            who = ("patient", row["patient"]) if row.get("patient") else ("scan", row["name"])
            patient, scans = f"p{patients.setdefault(who, len(patients) + 1):04}", scans + 1
            for index in seen:
                name = f"{patient}-s{scans:04}-b{index + 1:03}"
                rows.append({"patient": patient} | _write_bscan(result, index, draft, name))
        notes = "".join(f"\nScans left out, as {why}: {count:,}" for why, count in left_out.items())
        if not rows:
            raise DatasetError(
                f"{results}: no grader has seen and accepted a B-scan; use edemap review{notes}"
            )
        write_csv(rows, draft / _TABLE)
    unnamed = sum(kind == "scan" for kind, _ in patients)
    notes += f"\nScans with no patient, which each count as one: {unnamed:,}" * bool(unnamed)
    whose = f"{counted(scans, 'scan')} and {counted(len(patients), 'patient')}"
    return f"{counted(len(rows), 'reviewed B-scan')} of {whose}{notes}"


def _unfit(result: Result, seen: list[int]) -> str:
    if not result.review.done:
        return "they are edited but not yet accepted"
    if not seen:
        return "no gradable B-scan was seen"
    return "" if result.model.outlines else "they are labelled with windows and not outlines"


def _write_bscan(result: Result, index: int, folder: Path, name: str) -> dict[str, object]:
    files = {
        "image": f"images/{name}.png",
        "mask": f"masks/{name}.png",
        "lines": f"lines/{name}.npz",
    }
    for file in files.values():
        (folder / file).parent.mkdir(exist_ok=True)
    rows, columns = result.panel
    Image.fromarray(redacted(result)[index]).save(folder / files["image"], compress_level=1)
    Image.fromarray(result.labels[index, rows, columns]).save(folder / files["mask"])
    lines = {key: line[index, columns] - rows.start for key, line in result.boundaries.items()}
    np.savez(folder / files["lines"], allow_pickle=False, **lines)
    axial, lateral = result.scan.pixel_um or (None, None)
    return {**files, "labelled": " ".join(result.types), "axial_um": axial, "lateral_um": lateral}
