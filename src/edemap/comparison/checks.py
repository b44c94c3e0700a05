"""Whether visits can be compared: what is refused, and what is flagged."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from edemap.comparison.registration import VesselMatch
from edemap.comparison.schema import ComparedVisit, folded
from edemap.errors import UsageError
from edemap.measurement.etdrs import CIRCLES
from edemap.report.findings import FLAG_WORDS
from edemap.storage.record import Record, ScanInfo

# Heidelberg's µm per column follow the eye's focus, so one protocol varies by a few percent.
_SAME_PROTOCOL = 0.05
_ODD_ONE_OUT = "matches no later visit, while those match each other, so it is the likelier mistake"


def refuse_mismatch(records: Sequence[tuple[Path, Record]]) -> None:
    for (one, _), (other, _) in combinations(records, 2):
        if one.samefile(other):
            raise UsageError(f"{one} is given twice")
    eyes = {record.scan.eye: folder for folder, record in records if record.scan.eye}
    if len(eyes) > 1:
        sides = " and ".join(f"{folder} is {eye}" for eye, folder in eyes.items())
        raise UsageError(f"cannot compare a left eye with a right eye: {sides}")
    models = {
        record.model.sha256: f"{folder} used {record.model.name} ({record.model.sha256[:8]})"
        for folder, record in records
    }
    if len(models) > 1:
        used = " and ".join(models.values())
        raise UsageError(f"cannot compare results of different models: {used}; analyse again")


def warnings(visits: Sequence[ComparedVisit]) -> Iterator[str]:
    """What the reader of a comparison should know, the gravest first."""

    def which(test: Callable[[ComparedVisit], object]) -> str:
        labels = [visit.label for visit in visits if test(visit)]
        return f"visit{'s' * (len(labels) > 1)} {', '.join(labels)}" if labels else ""

    for visit in visits:
        if trouble := _registration_trouble(visit, visits):
            yield f"{visit.title} {trouble}."
        if _is_odd_one_out(visit, visits):
            yield f"{visit.title} {_ODD_ONE_OUT}."
    if len({folded(visit.record.caption.get("patient", "")) for visit in visits} - {""}) > 1:
        yield "The study list gives these visits to different patients."
    if found := which(lambda visit: _repeats(visit, visits)):
        yield f"The scan of {found} is the very same as that of an earlier visit."
    if not all(same_protocol(visits[0].record.scan, visit.record.scan) for visit in visits):
        listed = "; ".join(f"visit {each.label}: {_protocol(each.record.scan)}" for each in visits)
        yield f"The scan protocols differ, which by itself changes fluid amounts ({listed})."
    if found := which(lambda visit: not visit.record.scan.eye):
        yield f"The eye is not recorded for {found}, so left against right cannot be ruled out."
    if found := which(lambda visit: not visit.date):
        yield f"There is no exam date for {found}, so the visits are in the order given."
    if found := which(lambda visit: "thickness" not in visit.maps):
        yield f"There is no aligned volume for {found}, and so no change map."
    if found := which(_central_flags):
        yield f"B-scans at the centre of {found} have quality flags."
    if len({visit.record.corrected for visit in visits}) > 1:
        yield f"The labels were corrected for {which(lambda visit: visit.record.corrected)} only."
    if found := which(lambda visit: (at := visit.measurements.center) and at.method == "scan"):
        yield f"The grid of {found} is centred on the scan, not on the fovea."
    if found := which(lambda visit: visit.placement and visit.placement.overruled):
        yield f"The centre given for {found} lies elsewhere than an earlier one, which is used."
    if len({visit.record.edemap_version for visit in visits}) > 1:
        yield "The visits were analysed by different versions of edemap."


def doubts(visit: ComparedVisit, visits: Sequence[ComparedVisit]) -> list[str]:
    """Reasons to look at a visit before trusting its change, each reading on from "It"."""
    first, flags = visits[0], ", ".join(_central_flags(visit))
    found = {
        _registration_trouble(visit, visits): True,
        _ODD_ONE_OUT: _is_odd_one_out(visit, visits),
        "is dated before the first visit, which the list's order sets since a date is missing": (
            visit.date and first.date and visit.date < first.date
        ),
        "is the very same scan as an earlier visit": _repeats(visit, visits),
        "was analysed with another model than the first visit, so it has no change": (
            visit.record.model.sha256 != first.record.model.sha256
        ),
        "has another scan protocol than the first visit": (
            not same_protocol(first.record.scan, visit.record.scan)
        ),
        "was given another centre than an earlier visit, whose centre is used": (
            visit.placement and visit.placement.overruled
        ),
        f"is flagged at the centre: {flags}": flags,
    }
    return [doubt for doubt, holds in found.items() if doubt and holds]


def _registration_trouble(visit: ComparedVisit, visits: Sequence[ComparedVisit]) -> str:
    if not (visit.placement and visit.placement.reason):
        return ""
    first = next(each for each in visits if each.placement)
    if visit.shares_grid(first):
        outcome = "It is compared on the centres that were given"
    elif visit.match == VesselMatch.DIFFERENT_EYE:
        outcome = "No change is given"
    else:
        outcome = "No change by sector is given"
    return f"could not be registered to visit {first.label}: {visit.placement.reason}. {outcome}"


def _is_odd_one_out(visit: ComparedVisit, visits: Sequence[ComparedVisit]) -> bool:
    """Whether it is the first raster, and only the later ones are of one eye."""
    rasters = [each for each in visits if each.placement]
    return (
        len(rasters) > 2
        and visit is rasters[0]
        and all(
            e.match == VesselMatch.DIFFERENT_EYE and e.shares_grid(rasters[1]) for e in rasters[1:]
        )
    )


def _repeats(visit: ComparedVisit, visits: Sequence[ComparedVisit]) -> bool:
    return next(each for each in visits if each.checksum == visit.checksum) is not visit


def _central_flags(visit: ComparedVisit) -> list[str]:
    """The flags of the B-scans in the central subfield, unless a grader has passed the scan."""
    scan, center, bscans = visit.record.scan, visit.measurements.center, visit.measurements.bscans
    if center and scan.between_um:
        reach = CIRCLES["1mm"] / scan.between_um
        bscans = [each for index, each in enumerate(bscans) if abs(index - center.bscan) <= reach]
    flags = [] if visit.record.review.done else [flag for each in bscans for flag in each.flags]
    return [FLAG_WORDS[flag].lower() for flag in dict.fromkeys(flags)]


def same_device(one: ScanInfo, other: ScanInfo) -> bool:
    """As far as the files tell. The height of a row is a mark of the device."""
    named = {one.device, other.device} - {None}
    return len(named) < 2 and _close(_sizes(one)[:1], _sizes(other)[:1], _SAME_PROTOCOL)


def same_pixels(one: ScanInfo, other: ScanInfo) -> bool:
    """Whether counts of pixels can be compared, as far as the files tell."""
    return one.shape == other.shape and _close(_sizes(one), _sizes(other), 0.01)


def same_protocol(one: ScanInfo, other: ScanInfo) -> bool:
    alike = (one.pattern, one.shape) == (other.pattern, other.shape)
    return alike and _close(_sizes(one), _sizes(other), _SAME_PROTOCOL)


def _sizes(scan: ScanInfo) -> list[float]:
    spacing = scan.spacing_um
    sizes = [spacing.axial, spacing.lateral or 0] if spacing else []
    return sizes + np.diff(scan.positions_um or []).tolist()


def _close(one: list[float], other: list[float], tolerance: float) -> bool:
    return len(one) == len(other) and np.allclose(one, other, rtol=tolerance)


def _protocol(scan: ScanInfo) -> str:
    count, rows, columns = scan.shape
    text = f"{scan.pattern} of {count} × {rows} × {columns} pixels"
    if not scan.spacing_um:
        return f"{text}, spacing unknown"
    sizes = (scan.between_um, scan.spacing_um.axial, scan.spacing_um.lateral)
    return f"{text} at {' × '.join(f'{size:.3g}' for size in sizes if size)} µm"
