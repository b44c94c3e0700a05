"""The work on one source. It is the same in this process, in a worker and on a cluster."""

import errno
import hashlib
import os
import uuid
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from edemap import readers
from edemap.errors import (
    EdemapError,
    ModelError,
    ReadError,
    UsageError,
    describe_fault,
    show_traceback,
)
from edemap.files.ownership import Fingerprint, digest, stamp
from edemap.measurement import CenterChoice
from edemap.model import Model
from edemap.runtime import Device, import_numba_alone, thread_count
from edemap.scan import Eye, Scan
from edemap.storage.receipts import Note, Receipt, fingerprints, pixel_digest
from edemap.storage.record import path_text

# These would fail every later scan too, so they end the run.
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


@dataclass(frozen=True)
class Request:
    """What the user says of a source: in the options, or in one row of a study list."""

    declared: readers.Declared
    series: str | None = None
    caption: dict[str, str] = field(default_factory=dict, repr=False)
    """For the report. It decides nothing."""


@dataclass(frozen=True)
class RunOptions:
    """How to analyse. The fields in its `repr` are all that decides a result, beside the scan."""

    model: str | Path = field(repr=False)
    model_sha256: str
    overlap: int | None = None
    center: CenterChoice = "fovea"
    exports: tuple[str, ...] = ()
    simulated: bool = False
    device: Device = field(default=Device.AUTO, repr=False)

    def key(self, requests: tuple[Request, ...]) -> str:
        return hashlib.sha256(repr((self, requests)).encode()).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Job:
    source: Path
    named: bool
    """The user gave this very path, so it is a failure if it holds no scan."""
    settings: RunOptions
    staging: Path
    requests: tuple[Request, ...]
    listed: bool = False
    """The requests are rows of a study list, each of which picks its series from the source."""

    def failed(self, reason: str) -> Outcome:
        rows = range(len(self.requests))
        return Outcome(self.source, failures=[Note(reason, row=row) for row in rows])


@dataclass
class Outcome:
    source: Path
    staged: list[tuple[Path, Receipt]] = field(default_factory=list)
    """A finished folder per scan, still in the staging folder."""
    failures: list[Note] = field(default_factory=list)
    passed_over: list[Note] = field(default_factory=list)


def run_job(job: Job) -> Outcome:
    """Analyse each scan of a source. Raises only for faults that would stop any other source."""
    if not job.staging.is_dir():
        raise UsageError("a worker cannot see the output folder; put it on a shared file system")
    model = _model(job.settings)
    outcome = Outcome(job.source)
    try:
        scans, content = _read(job, outcome)
    except Exception as error:
        return job.failed(_reason(error, job.source))
    count = len(scans) + len(outcome.failures)
    for place, (row, scan) in enumerate(scans):
        caption = job.requests[row].caption
        try:
            folder = _analyze(scan, model, job, caption)
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
                raise
            outcome.failures.append(Note(_reason(error, job.source), scan.series, row))
            continue
        receipt = Receipt(
            source=path_text(job.source),
            content=content,
            settings=job.settings.key(job.requests),
            pixels=pixel_digest(scan),
            title=[path_text(job.source.name), *caption.items()],
            row=row,
            series=scan.series,
            place=place,
            scans=count,
            passed_over=outcome.passed_over,
            files=fingerprints(folder),
        )
        outcome.staged.append((folder, receipt))
    return outcome


@lru_cache(maxsize=1)
def _model(settings: RunOptions) -> Model:
    import cv2

    from edemap.analysis import load_model

    cv2.setNumThreads(thread_count())
    import_numba_alone()
    model = load_model(settings.model, settings.device)
    if model.info.sha256 != settings.model_sha256:
        raise ModelError(f"{settings.model}: a worker has another file than this run began with")
    if settings.overlap is not None:
        model = model.with_overlap(settings.overlap)  # type: ignore[attr-defined]
    return model


def _read(job: Job, outcome: Outcome) -> tuple[list[tuple[int, Scan]], Fingerprint]:
    """Each scan to analyse, with its request. The other series are noted in `outcome`."""
    files = readers.files_of(job.source)
    before = stamp(list(filter(os.path.exists, files)))
    scans: dict[str | None, tuple[int, Scan]] = {}
    unused: dict[str | None, str] = {}
    others: dict[Note, None] = {}
    for row, request in enumerate(job.requests):
        try:
            contents = readers.read_contents(job.source, **vars(request.declared))
            if job.named and not contents.scans:
                reasons = "; ".join(dict.fromkeys(over.reason for over in contents.passed_over))
                raise ReadError(f"it holds {reasons or 'no scan'}")
            picked = _picked(contents, request) if job.listed else contents
            if any(scan.series in scans for scan in picked.scans):
                raise ReadError("an earlier row of the list names the same scan")
        except ReadError as error:
            outcome.failures.append(Note(_reason(error, job.source), request.series, row))
            continue
        scans |= {scan.series: (row, scan) for scan in picked.scans}
        outcome.failures += [Note(each.reason, each.series, row) for each in picked.failed]
        every = _series_of(contents)
        unused |= dict.fromkeys(every, "a series that the study list does not name")
        others |= {Note(over.reason, over.series): None for over in contents.passed_over}
    used = {*scans, *(note.series for note in outcome.failures)}
    unnamed = (Note(why, series) for series, why in unused.items() if series not in used)
    outcome.passed_over = [*unnamed, *others]
    if not scans:
        return [], Fingerprint(before, "")
    # The digest comes after reading, which refuses oversized files from their header.
    content = Fingerprint(before, digest(files))
    if stamp(files) != before:
        raise ReadError("it changed while it was being read")
    return list(scans.values()), content


def _series_of(contents: readers.Contents) -> list[str | None]:
    return [scan.series for scan in contents.scans] + [each.series for each in contents.failed]


def _picked(contents: readers.Contents, request: Request) -> readers.Contents:
    """The series that a row of a study list stands for. One file can hold a whole study."""
    scans, failed, declared = contents.scans, contents.failed, request.declared
    if request.series:
        names = [series or "" for series in _series_of(contents)]
        scans = [scan for scan in scans if is_series(scan.series, request.series)]
        failed = [each for each in failed if is_series(each.series, request.series)]
        if not (scans or failed):
            raise ReadError(f"it has no series {request.series}, only {', '.join(names) or 'one'}")
    elif declared.eye:
        other = f"-{Eye.OS if declared.eye == Eye.OD else Eye.OD}"
        failed = [each for each in failed if not (each.series or "").endswith(other)]
    if len(dates := {scan.date for scan in scans}) > 1:
        scans = [scan for scan in scans if declared.date and scan.date == declared.date]
        if not scans:
            days = ", ".join(sorted(str(date or "no date") for date in dates))
            raise ReadError(f"it holds scans of {days}; give each a row with its date or series")
    return replace(contents, scans=scans, failed=failed)


def is_series(label: str | None, wanted: str | None) -> bool:
    """Whether a series is the one named in full, as 2-OS, or by its number. None names all."""
    return wanted is None or wanted.upper() in (label or "1", (label or "1").partition("-")[0])


def _analyze(scan: Scan, model: Model, job: Job, caption: dict[str, str]) -> Path:
    from edemap.analysis import analyze
    from edemap.saving import write_result

    result = analyze(replace(scan, simulated=scan.simulated or job.settings.simulated), model)
    # Not mkdtemp, whose folders no other user may open.
    folder = job.staging / uuid.uuid4().hex
    folder.mkdir()
    write_result(
        result, folder, center=job.settings.center, exports=job.settings.exports, caption=caption
    )
    return folder


def _reason(error: Exception, source: Path) -> str:
    if isinstance(error, EdemapError):
        return path_text(str(error).removeprefix(f"{source}: "))
    if isinstance(error, MemoryError):
        return "there is not enough memory to analyse it; try fewer --jobs"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    show_traceback(error)
    return describe_fault(error)
