"""From files, folders and arrays to scans."""

import datetime
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypedDict, Unpack

import numpy as np

from edemap.errors import ReadError, UsageError
from edemap.readers.contents import Contents, Failed, NoScanError, PassedOver, Series, check_size
from edemap.readers.discovery import discover, files_of
from edemap.readers.facts import Declared, SpacingLike, settle
from edemap.readers.formats import identify, is_index
from edemap.readers.guard import reading
from edemap.readers.pictures.stack import stack_folder
from edemap.readers.pixels import to_grey
from edemap.readers.volumes.judgement import check_axes, check_channels
from edemap.scan import Eye, Order, Scan

__all__ = [
    "Contents",
    "Declared",
    "NoScanError",
    "SpacingLike",
    "discover",
    "files_of",
    "from_array",
    "read",
    "read_all",
    "read_contents",
]


class Facts(TypedDict, total=False):
    """What a user can declare of a scan. `read_all` says what each means."""

    spacing: SpacingLike
    eye: Eye | str | None
    order: Order | str | None
    date: datetime.date | None
    overrule: str | Iterable[str]


def read(path: str | Path, *, stack: bool = False, **facts: Unpack[Facts]) -> Scan:
    """The one scan in a file or folder. See `read_all` for the options."""
    scans, failures = _read_units(Path(path), stack, facts)
    if failures:
        raise ReadError(f"{failures[0]}; edemap.read_all gives the other series")
    if len(scans) > 1:
        hint = ", or stack=True for pictures of one volume" if Path(path).is_dir() else ""
        raise ReadError(f"{path}: it holds {len(scans)} scans; use edemap.read_all{hint}")
    return scans[0]


def read_all(path: str | Path, *, stack: bool = False, **facts: Unpack[Facts]) -> list[Scan]:
    """Every macular scan in a file or folder. Raises `NoScanError` if there is none.

    These fill in what a file does not record:

    - `spacing`: axial, lateral and, for a volume, between B-scans, in µm.
    - `eye`: "OD" or "OS". To contradict the file is an error.
    - `order`: "superior-first" or "inferior-first", with each B-scan running left to right as on
      a fundus photograph. The scan is held superior first either way.
    - `date`: the day of the exam.

    `overrule` names those of them that replace the file's own. `stack` says that the pictures of
    a folder are one volume. A damaged series in a file that has others gives a warning.
    """
    scans, failures = _read_units(Path(path), stack, facts)
    for failure in failures:
        warnings.warn(failure, stacklevel=2)
    return scans


def _read_units(path: Path, stack: bool, facts: Facts) -> tuple[list[Scan], list[str]]:
    Declared.of(**facts)
    reasons: list[str] = []
    units: Iterable[Path] = [path]
    if path.is_dir() or is_index(path):
        units = discover([path], stack=stack, on_skip=lambda _, reason: reasons.append(reason))
    found = {unit: read_contents(unit, **facts) for unit in units}
    if scans := [scan for contents in found.values() for scan in contents.scans]:
        failed = ((unit, each) for unit, contents in found.items() for each in contents.failed)
        return scans, [f"{unit}: series {each.series}: {each.reason}" for unit, each in failed]
    reasons += [over.reason for contents in found.values() for over in contents.passed_over]
    held = "; ".join(dict.fromkeys(reasons)) or "no scan that edemap reads"
    raise NoScanError(f"{path}: it holds {held}")


def read_contents(path: Path, *, stack: bool = False, **facts: Unpack[Facts]) -> Contents:
    """The format and all series of one path from `discover`. A folder is a stack."""
    declared = Declared.of(**facts)
    with reading(path):
        if path.is_dir():
            scan, left_out = stack_folder(files_of(path))
            contents = Contents("stack of pictures", [], left_out, [])
            found: list[Series] = [scan]
        else:
            form = identify(path)
            contents = Contents(form.name, [], [], [])
            found = list(form.module.read(path)) or [PassedOver("no OCT series")]
        for number, series in enumerate(found, 1):
            label = str(number) if len(found) > 1 else None
            if isinstance(series, PassedOver):
                contents.passed_over.append(replace(series, series=label))
            elif isinstance(series, Failed):
                contents.failed.append(replace(series, series=label))
            else:
                label = f"{label}-{series.eye}" if label and series.eye else label
                try:
                    scan = settle(replace(series, source=path, series=label), declared)
                except ReadError as error:
                    contents.failed.append(Failed(str(error), label))
                else:
                    contents.scans.append(scan)
        if contents.failed and not contents.scans:
            raise ReadError("; ".join(dict.fromkeys(each.reason for each in contents.failed)))
    return contents


def from_array(array: np.ndarray, **facts: Unpack[Facts]) -> Scan:
    """A scan from a B-scan (row, column) or a volume (B-scan, row, column).

    Either may have a last axis of up to four colour channels, and be of any numeric type. See
    `read_all` for the options.
    """
    declared, array = Declared.of(**facts), np.asarray(array)
    has_channels = array.ndim > 2 and array.shape[-1] <= 4
    if array.ndim - has_channels not in (2, 3) or not array.size:
        raise UsageError(f"an array of shape {array.shape} is neither a B-scan nor a volume")
    frames = array[np.newaxis] if array.ndim - has_channels == 2 else array
    try:
        check_size(*frames.shape[:3])
        if array.ndim == 3 and has_channels:
            check_channels(array)
        pixels = np.ascontiguousarray(to_grey(frames))
        check_axes(pixels)
    except ReadError as error:
        raise UsageError(f"the array cannot be analysed: {error}") from None
    return settle(Scan(pixels, oriented=None), declared)
