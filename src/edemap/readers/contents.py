"""What every reader returns, and how all of them judge what a header states."""

import datetime
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from edemap.errors import InternalError, ReadError
from edemap.readers.guard import parsing, reading
from edemap.scan import Eye, Scan, Spacing

MAX_BSCANS = 2048
MAX_SIDE = 16384
MAX_BSCAN_PIXELS = 2**25
MAX_PIXELS = 2**29

AXIAL_UM, LATERAL_UM, BETWEEN_UM = (0.2, 50), (0.5, 200), (1, 3000)
"""The spacings that an OCT scan can have."""

WRONG_COUNT = "it is inconsistent: it does not hold as many B-scans as it states"
WRONG_SIZE = "it is inconsistent: its B-scans do not have the size it states"
FLOW = "angiography flow data"
DISC = "a scan of the optic disc"
CIRCLE = "a circle scan, which is not a macular scan"
_NOT_MACULAR = {
    r"^(?!.*struct).*((?<!work)flow|angiogram|decorrelation|motion contrast)": FLOW,
    r"circle|circular": CIRCLE,
    r"anterior|cornea|sclera|pachymetry": "a scan of the front of the eye",
    r"^(?!.*(macula|wide)).*(\bdis[ck]\b|\bonh\b|optic nerve)": DISC,
}
_EYES = {"OD": Eye.OD, "R": Eye.OD, "OS": Eye.OS, "L": Eye.OS}


class NoScanError(ReadError):
    """A sound file holds no macular OCT scan: a photograph, a report, a circle scan."""


@dataclass(frozen=True)
class PassedOver:
    """A series that is not analysed. The reason reads on from "it holds"."""

    reason: str
    series: str | None = None


@dataclass(frozen=True)
class Failed:
    """A series that cannot be read, in a file whose others may be."""

    reason: str
    series: str | None = None


Series = Scan | PassedOver | Failed


@dataclass(frozen=True)
class Contents:
    """All that one input holds."""

    format: str
    scans: list[Scan]
    passed_over: list[PassedOver]
    failed: list[Failed]


def alone(read: Callable[[], Series]) -> Series:
    """One series of a file, whose damage then costs no other."""
    try:
        with reading():
            return read()
    except InternalError:
        raise
    except ReadError as error:
        return Failed(str(error))


def noted(scan: Scan, note: str) -> Scan:
    """A scan with one more thing that its user should know."""
    known = scan.provenance
    return replace(scan, provenance=replace(known, notes=(*known.notes, note)))


def check_size(count: int, rows: int, columns: int) -> None:
    """Refuse a size that a header states, before anything of that size is allocated."""
    size = f"{count} B-scan{'s' * (count != 1)} of {columns} × {rows} pixels"
    if min(count, rows, columns) < 1:
        raise ReadError(f"it states an impossible size, {size}")
    for value, limit, unit in (
        (count, MAX_BSCANS, "B-scans"),
        (max(rows, columns), MAX_SIDE, "pixels a side"),
        (rows * columns, MAX_BSCAN_PIXELS, "pixels a B-scan"),
        (count * rows * columns, MAX_PIXELS, "pixels a scan"),
    ):
        if value > limit:
            raise ReadError(f"too large: {size} is past the limit of {limit:,} {unit}")


@parsing()
def stated_spacing(
    axial: float, lateral: float | None, between: float | None = None
) -> Spacing | None:
    """A header's spacing in µm, or None if no OCT device could have it.

    Writers that know no spacing store 0, or 1 of whatever the unit is.
    """
    if not _within(axial, AXIAL_UM):
        return None
    if lateral is None:
        return Spacing(float(axial), None)
    placeholder = np.allclose((axial, lateral), 1)
    if placeholder or not _within(lateral, LATERAL_UM) or is_swapped(axial, lateral):
        return None
    known = between and _within(between, BETWEEN_UM) and abs(between - 1000) > 1e-3
    return Spacing(float(axial), float(lateral), float(between) if between and known else None)


def _within(step: float, limits: tuple[float, float]) -> bool:
    return limits[0] < step <= limits[1]


def is_swapped(axial: float, lateral: float) -> bool:
    """Every device samples at least as finely in depth as across."""
    return axial > 1.02 * lateral


def eye_of(code: str) -> Eye | None:
    return _EYES.get(code.strip().upper())


def one_eye(codes: Iterable[str]) -> Eye | None:
    """The eye, unless the fields that can hold it disagree."""
    eyes = set(map(eye_of, codes)) - {None}
    return eyes.pop() if len(eyes) == 1 else None


def date_of(year: str | int, month: str | int, day: str | int) -> datetime.date | None:
    """The day of an exam, or None for the blanks and placeholders that anonymisers leave."""
    try:
        date = datetime.date(int(year), int(month), int(day))
    except ValueError, OverflowError:
        return None
    return date if date.year >= 1990 else None


def why_not_macular(description: str) -> str | None:
    """The reason to pass over a series, if the device's name for it gives one."""
    words = description.lower().replace("_", " ")
    return next((why for pattern, why in _NOT_MACULAR.items() if re.search(pattern, words)), None)
