"""report.html: one scan's findings, a viewer of its B-scans and, for a raster, maps of them all."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edemap.measurement import Measurements
from edemap.measurement.etdrs import ZONES
from edemap.measurement.maps import label_counts
from edemap.measurement.reasons import OTHER_KIND_OF_SCAN, Reason
from edemap.plot import labelled_picture
from edemap.plot.palettes import PALETTES
from edemap.plot.view import key_bscan
from edemap.report import front
from edemap.report.findings import describe, format_amount
from edemap.report.frames import pack_frames
from edemap.report.overhead import front_maps, place_maps
from edemap.report.pages import picture_uri, write_page
from edemap.report.viewer import describe_scan
from edemap.result import Result, Status
from edemap.scan import Pattern

_GO_WITHOUT_SAYING = {*OTHER_KIND_OF_SCAN, Reason.NOT_ASSESSED}


def write_report(
    result: Result, measurements: Measurements, path: Path, caption: Mapping[str, str] = {}
) -> None:
    """Write the page. It holds every B-scan, and needs no other file and no network.

    `caption` is what it shows of the scan's row in the study list.
    """
    gradable = result.status == Status.OK
    counts = label_counts(result) if gradable else {}
    start = key_bscan(result, counts, measurements.center.bscan if measurements.center else None)
    frame, _ = place_maps(result, measurements)
    is_raster = gradable and result.scan.pattern == Pattern.RASTER
    reasons = dict.fromkeys(measurements.reasons.values())
    write_page(
        "report.html",
        Path(path),
        result=result,
        gradable=gradable,
        caption=[f"{name} {cell}" for name, cell in caption.items()],
        measured=measurements,
        findings=describe(result, measurements, counts),
        types=list(counts),
        frame=frame,
        maps=front_maps(result, measurements, counts, frame) if is_raster else [],
        zones=_zone_table(measurements, [front.THICKNESS, *counts]),
        reasons=[reason for reason in reasons if reason not in _GO_WITHOUT_SAYING],
        scales={key: picture_uri(palette.scale()[None]) for key, palette in PALETTES.items()},
        amount=format_amount,
        poster=picture_uri(labelled_picture(result, start, 640, 320), quality=75),
        viewer=describe_scan(result, measurements, start),
        frames=pack_frames(result),
    )


def _zone_table(measurements: Measurements, names: list[str]) -> dict[str, dict[str, Any]]:
    """The value in each of ZONES, for the names that have any."""
    rows = {name: {z: measurements[front.zone_name(name, z)] for z in ZONES} for name in names}
    return {name: row for name, row in rows.items() if set(row.values()) != {None}}
