"""Whether visits can be compared: what is refused, and what is flagged."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np

from edemap.comparison.schema import Visit
from edemap.errors import UsageError
from edemap.storage.record import ScanInfo

# Heidelberg's µm per column follow the eye's focus, so one protocol varies by a few percent.
_SAME_PROTOCOL = 0.05


def refuse_mismatch(visits: Sequence[Visit]) -> None:
    for one, other in combinations(visits, 2):
        if one.folder.samefile(other.folder):
            raise UsageError(f"{one.folder} is given twice")
    eyes = {visit.record.scan.eye: visit.folder for visit in visits if visit.record.scan.eye}
    if len(eyes) > 1:
        sides = " and ".join(f"{folder} is {eye}" for eye, folder in eyes.items())
        raise UsageError(f"cannot compare a left eye with a right eye: {sides}")
    models = {visit.record.model.sha256: visit for visit in visits}
    if len(models) > 1:
        used = " and ".join(
            f"{visit.folder} used {visit.record.model.name} ({sha256[:8]})"
            for sha256, visit in models.items()
        )
        raise UsageError(f"cannot compare results of different models: {used}; analyse again")


def warnings(visits: Sequence[Visit]) -> Iterator[str]:
    """Visits are numbered from 1, in the order of the comparison."""
    scans = [visit.record.scan for visit in visits]
    if not all(same_protocol(scans[0], scan) for scan in scans):
        listed = "; ".join(f"visit {n}: {_protocol(scan)}" for n, scan in enumerate(scans, 1))
        yield f"The scan protocols differ, which by itself changes fluid amounts ({listed})."

    def which(test: Callable[[Visit], object]) -> str:
        numbers = [str(number) for number, visit in enumerate(visits, 1) if test(visit)]
        return f"visit{'s' * (len(numbers) > 1)} {', '.join(numbers)}" if numbers else ""

    if found := which(lambda visit: not visit.record.scan.eye):
        yield f"The eye is not recorded for {found}, so left against right cannot be ruled out."
    if found := which(lambda visit: not visit.date):
        yield f"There is no exam date for {found}, so the visits are in the order given."
    if found := which(lambda visit: "thickness" not in visit.maps):
        yield f"There is no aligned volume for {found}, and so no change map."
    if found := which(lambda visit: visit.measurements.flags):
        yield f"Some B-scans of {found} have quality flags."
    if len({visit.record.corrected for visit in visits}) > 1:
        yield f"The labels were corrected for {which(lambda visit: visit.record.corrected)} only."
    if found := which(lambda visit: (at := visit.measurements.center) and at.method == "scan"):
        yield f"The grid of {found} is centred on the scan, not on the fovea."
    if len({visit.record.edemap_version for visit in visits}) > 1:
        yield "The visits were measured by different versions of edemap."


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
