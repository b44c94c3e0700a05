"""What an input holds, and which measurements it lacks the facts for, in words."""

from collections.abc import Iterator

import numpy as np

from edemap.measurement.reasons import Reason, why_no_spacing
from edemap.readers import Contents
from edemap.scan import STEPS, Order, Origin, Pattern, Scan

_UNKNOWN = "not known"


def describe(contents: Contents) -> Iterator[str]:
    """Lines for the terminal. They hold no patient identity."""
    yield line("format", contents.format)
    for scan in contents.scans:
        indent = "  " if scan.series else ""
        if scan.series:
            yield f"series {scan.series}"
        yield from (indent + line(name, value) for name, value in _facts(scan))
        yield from (indent + line("note", note) for note in scan.provenance.notes)
        yield from (indent + line("missing", f"{what}: {why}") for what, why in _missing(scan))
    for name, others in ("passed over", contents.passed_over), ("failed", contents.failed):
        for each in others:
            yield line(name, f"series {each.series}, {each.reason}" if each.series else each.reason)


def line(name: str, value: str) -> str:
    return f"{name:<13}{value}"


def _facts(scan: Scan) -> Iterator[tuple[str, str]]:
    count, rows, columns = scan.pixels.shape
    origins = scan.origins

    def with_origin(value: object, *names: str) -> str:
        known = [origins[name] for name in names if origins[name] != Origin.NONE]
        whence = known if len(set(known)) > 1 else known[:1] or [Origin.NONE]
        return f"{value if known else _UNKNOWN} (origin: {', '.join(whence)})"

    bscans = "one B-scan" if count == 1 else f"{scan.pattern}, {count} B-scans"
    yield "scan", f"{bscans} of {columns} columns × {rows} rows"
    if scan.device:
        yield "device", scan.device
    yield "eye", with_origin(scan.eye, "eye")
    yield "date", with_origin(scan.date, "date")
    yield "spacing", with_origin(", ".join(_steps(scan)), *STEPS)
    if scan.pixel_um:
        sides = [
            columns * scan.pixel_um[1],
            *([] if scan.positions is None else scan.positions[-1:]),
        ]
        yield "field", f"{' × '.join(f'{side / 1000:.2f}' for side in sides)} mm"
    if scan.pattern == Pattern.RASTER:
        yield "order", with_origin(_order(scan), "order")
    held = {"the infrared image": scan.infrared, "the device's ETDRS thickness": scan.device_grid}
    if any(held.values()):
        yield "also", " and ".join(name for name, value in held.items() if value)


def _steps(scan: Scan) -> Iterator[str]:
    if scan.spacing:
        yield f"{scan.spacing.axial:.4g} µm axial"
    if scan.pixel_um:
        yield f"{scan.pixel_um[1]:.4g} µm lateral"
    if scan.positions is not None:
        gaps = np.diff(scan.positions)
        even = np.ptp(gaps) < 0.05 * gaps.mean()
        between = f"{gaps.mean():.4g}" if even else f"{gaps.min():.4g} to {gaps.max():.4g}"
        yield f"{between} µm between B-scans"


def _order(scan: Scan) -> str:
    if abs(scan.angle) > 45:
        return f"by position, at {scan.angle:.3g}° to the horizontal"
    order = Order.INFERIOR_FIRST if scan.reversed else Order.SUPERIOR_FIRST
    return f"{order}, tilted by {scan.angle:.3g}°" if scan.angle else order


def _missing(scan: Scan) -> Iterator[tuple[str, Reason]]:
    if not scan.pixel_um:
        yield "areas" if scan.spacing else "thickness and areas", why_no_spacing(scan)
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
