"""What an input holds, and which measurements it lacks the facts for, in words."""

from collections.abc import Iterator

import numpy as np

from edemap.measurement.reasons import Reason
from edemap.readers import Contents
from edemap.scan import Pattern, Scan

_UNKNOWN = "not recorded"
_ORIENTATIONS = {True: "superior first, left to right", False: "not horizontal", None: _UNKNOWN}


def describe(contents: Contents) -> Iterator[str]:
    """Lines for the terminal. They hold no patient identity."""
    yield f"{'format':<13}{contents.format}"
    for scan in contents.scans:
        indent = "  " if scan.series else ""
        if scan.series:
            yield f"series {scan.series}"
        yield from (f"{indent}{name:<13}{value}" for name, value in _facts(scan))
        yield from (f"{indent}{'missing':<13}{what}: {why}" for what, why in _missing(scan))
    for over in contents.passed_over:
        yield f"{'passed over':<13}{f'series {over.series}, ' if over.series else ''}{over.reason}"


def _facts(scan: Scan) -> Iterator[tuple[str, str]]:
    count, rows, columns = scan.pixels.shape
    bscans = "one B-scan" if count == 1 else f"{scan.pattern}, {count} B-scans"
    yield "scan", f"{bscans} of {columns} columns × {rows} rows"
    yield "eye", scan.eye or _UNKNOWN
    yield "date", str(scan.date or _UNKNOWN)
    if spacing := scan.spacing:
        steps = f"{spacing.axial:.4g} µm axial, {spacing.lateral:.4g} µm lateral"
        field = f"{columns * spacing.lateral / 1000:.2f}"
        if scan.positions is not None:
            gaps = np.diff(scan.positions)
            even = np.ptp(gaps) < 0.05 * gaps.mean()
            between = f"{gaps.mean():.4g}" if even else f"{gaps.min():.4g} to {gaps.max():.4g}"
            steps += f", {between} µm between B-scans"
            field += f" × {gaps.sum() / 1000:.2f}"
        yield "spacing", steps
        yield "field", f"{field} mm"
    else:
        yield "spacing", _UNKNOWN
    if scan.pattern == Pattern.RASTER:
        yield "orientation", _ORIENTATIONS[scan.oriented]


def _missing(scan: Scan) -> Iterator[tuple[str, Reason]]:
    if not scan.spacing:
        yield "thickness and areas", Reason.NO_SPACING
    if scan.pattern != Pattern.RASTER:
        yield "volumes, CST and sectors", Reason.NOT_A_VOLUME
        return
    if scan.positions is None:
        yield "volumes, CST and sectors", Reason.NO_BETWEEN
    if not scan.oriented:
        why = Reason.NOT_ORIENTED if scan.oriented is None else Reason.NOT_HORIZONTAL
        yield "named sectors", why
    if not scan.eye and scan.oriented is not False:
        yield "nasal and temporal sectors", Reason.NO_EYE
