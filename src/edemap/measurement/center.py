"""Where the ETDRS grid is centred."""

from typing import Literal

import numpy as np

from edemap.errors import UsageError
from edemap.measurement.fovea import fovea_evidence, place_fovea
from edemap.measurement.schema import Center
from edemap.result import Result
from edemap.scan import Pattern, Scan

CenterChoice = Literal["fovea", "scan"] | tuple[float, float]


def parse_center(center: str | tuple[float, float]) -> CenterChoice:
    """Check "fovea", "scan", "BSCAN,COLUMN" or a (B-scan, column) pair."""
    word = str(center).strip().lower()
    if word == "fovea":
        return "fovea"
    if word == "scan":
        return "scan"
    try:
        bscan, column = map(float, center.split(",") if isinstance(center, str) else center)
        if bscan >= 0 and column >= 0:
            return bscan, column
    except TypeError, ValueError:
        pass
    raise UsageError(f"the centre must be fovea, scan or BSCAN,COLUMN counted from 0, not {center}")


def place_centers(result: Result, choice: CenterChoice) -> list[Center | None]:
    """One centre for a raster; otherwise one per B-scan. None where no fovea is found."""
    scan = result.scan
    count, _, width = scan.pixels.shape
    if isinstance(choice, tuple) and (choice[0] > count - 1 or choice[1] > width - 1):
        raise UsageError(
            f"the centre {choice[0]:g},{choice[1]:g} lies outside the scan, "
            f"which has B-scans 0 to {count - 1} and columns 0 to {width - 1}"
        )
    raster = scan.pattern == Pattern.RASTER
    if choice == "fovea":
        parts = [slice(0, count)] if raster else [slice(i, i + 1) for i in range(count)]
        return [place_fovea(fovea_evidence(result, part)) for part in parts]
    if choice == "scan":
        columns = result.panel[1]
        bscan, column = _middle_bscan(scan), (columns.start + columns.stop - 1) / 2
    else:
        bscan, column = choice
    return [
        Center(bscan=index, column=column, method="scan" if choice == "scan" else "given")
        for index in ([bscan] if raster else range(count))
    ]


def center_position(scan: Scan, center: Center) -> float:
    """µm from the first B-scan of a raster to the centre."""
    assert scan.positions is not None
    return float(np.interp(center.bscan, np.arange(len(scan.positions)), scan.positions))


def grid_angle(scan: Scan, center: Center) -> float:
    """Degrees by which the grid is turned clockwise in a map of (B-scan, column)."""
    return center.angle - scan.angle


def _middle_bscan(scan: Scan) -> float:
    indices = np.arange(len(scan.pixels))
    positions = indices if scan.positions is None else scan.positions
    return float(np.interp((positions[0] + positions[-1]) / 2, positions, indices))
