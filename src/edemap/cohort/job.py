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
from edemap.runtime import Device, thread_count
from edemap.scan import Eye, Scan
from edemap.storage.receipts import Note, Receipt
from edemap.storage.record import path_text

# These would fail every later scan too, so they end the run.
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


@dataclass(frozen=True)
class RunOptions:
    """How to analyse. The fields in its `repr` are all that decides a result, beside the scan."""

    model: str | Path = field(repr=False)
    model_sha256: str
    overlap: int | None = None
    spacing: readers.SpacingLike = None
    eye: Eye | None = None
    stack: bool = False
    center: CenterChoice = "fovea"
    exports: tuple[str, ...] = ()
    simulated: bool = False
    device: Device = field(default=Device.AUTO, repr=False)

    def key(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Job:
    source: Path
    named: bool
    """The user gave this very path, so it is a failure if it holds no scan."""
    settings: RunOptions
    staging: Path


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
        contents, content = _read(job)
    except Exception as error:
        outcome.failures.append(Note(_reason(error, job.source)))
        return outcome
    outcome.passed_over = [Note(over.reason, over.series) for over in contents.passed_over]
    if job.named and not contents.scans:
        reasons = "; ".join(dict.fromkeys(over.reason for over in contents.passed_over))
        return Outcome(job.source, failures=[Note(f"it holds {reasons or 'no scan'}")])
    for place, scan in enumerate(contents.scans):
        try:
            folder = _analyze(scan, model, job)
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
                raise
            outcome.failures.append(Note(_reason(error, job.source), scan.series))
            continue
        receipt = Receipt(
            source=path_text(job.source),
            content=content,
            settings=job.settings.key(),
            series=scan.series,
            place=place,
            scans=len(contents.scans),
            passed_over=outcome.passed_over,
            files={file.name: Fingerprint.of([file]) for file in folder.iterdir()},
        )
        outcome.staged.append((folder, receipt))
    return outcome


@lru_cache(maxsize=1)
def _model(settings: RunOptions) -> Model:
    import cv2

    from edemap.analysis import load_model

    cv2.setNumThreads(thread_count())
    model = load_model(settings.model, settings.device)
    if model.info.sha256 != settings.model_sha256:
        raise ModelError(f"{settings.model}: a worker has another file than this run began with")
    if settings.overlap is not None:
        model = model.with_overlap(settings.overlap)  # type: ignore[attr-defined]
    return model


def _read(job: Job) -> tuple[readers.Contents, Fingerprint]:
    options = job.settings
    files = readers.files_of(job.source)
    before = stamp(list(filter(os.path.exists, files)))
    contents = readers.read_contents(
        job.source, spacing=options.spacing, eye=options.eye, stack=options.stack
    )
    # The digest comes after reading, which refuses oversized files from their header.
    content = Fingerprint(before, digest(files))
    if stamp(files) != before:
        raise ReadError("it changed while it was being read")
    return contents, content


def _analyze(scan: Scan, model: Model, job: Job) -> Path:
    from edemap.analysis import analyze
    from edemap.saving import write_result

    result = analyze(replace(scan, simulated=scan.simulated or job.settings.simulated), model)
    # Not mkdtemp, whose folders no other user may open.
    folder = job.staging / uuid.uuid4().hex
    folder.mkdir()
    write_result(result, folder, center=job.settings.center, exports=job.settings.exports)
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
