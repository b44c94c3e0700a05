"""report.html: one scan's findings, a viewer of its B-scans and, for a raster, maps of them all."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from edemap.layers import LAYERS
from edemap.measurement import Measurements
from edemap.measurement.device import against_device
from edemap.measurement.etdrs import ZONES
from edemap.measurement.maps import label_counts
from edemap.measurement.reasons import OTHER_KIND_OF_SCAN, Reason
from edemap.plot import labelled_picture
from edemap.plot.palettes import PALETTES
from edemap.plot.view import key_bscan
from edemap.report import front
from edemap.report.findings import describe, format_amount, other_measurements
from edemap.report.frames import pack_frames
from edemap.report.infrared import fundus
from edemap.report.overhead import front_maps, place_maps
from edemap.report.pages import picture_uri, write_page
from edemap.report.viewer import describe_scan
from edemap.result import Result, Status
from edemap.scan import Pattern

_GO_WITHOUT_SAYING = {*OTHER_KIND_OF_SCAN, Reason.NOT_ASSESSED, Reason.NO_DOUBT}


@dataclass(frozen=True)
class ZoneRow:
    name: str
    unit: str
    values: Mapping[str, float | None]
    marked: Sequence[str] = ()
    """The zones that the reader should look at."""
    about: str = ""

    def cell(self, zone: str) -> str:
        return format_amount(self.values.get(zone), self.unit)


def write_report(
    result: Result, measurements: Measurements, path: Path, caption: Mapping[str, str] = {}
) -> None:
    """Write the page. It holds every B-scan, and needs no other file and no network.

    `caption` is what it shows of the scan's row in the study list.
    """
    gradable = result.status == Status.OK
    counts = label_counts(result) if gradable else {}
    start = key_bscan(result, counts, measurements.center.bscan if measurements.center else None)
    frame, heights = place_maps(result, measurements)
    is_raster = gradable and result.scan.pattern == Pattern.RASTER
    reasons = dict.fromkeys(measurements.reasons.values())
    write_page(
        "report.html",
        Path(path),
        result=result,
        gradable=gradable,
        caption=[f"{name} {cell}" for name, cell in caption.items()],
        findings=describe(result, measurements, counts),
        types=list(counts),
        frame=frame,
        maps=front_maps(result, measurements, counts, frame) if is_raster else [],
        fundus=fundus(result, frame, heights) if gradable else None,
        zones=_zone_rows(measurements, list(counts)),
        layers=_layer_rows(measurements),
        others=other_measurements(measurements),
        device=_device_rows(result) if gradable else [],
        reasons=[reason for reason in reasons if reason not in _GO_WITHOUT_SAYING],
        scales=_scales(),
        poster=picture_uri(labelled_picture(result, start, 480, 240), quality=75),
        viewer=describe_scan(result, measurements, start),
        frames=pack_frames(result),
    )


@cache
def _scales() -> dict[str, str]:
    return {key: picture_uri(palette.scale()[None]) for key, palette in PALETTES.items()}


def _zone_rows(measurements: Measurements, types: list[str]) -> list[ZoneRow]:
    """Thickness and each type, if they have any value, and then how much of each zone was seen."""

    def row(name: str, title: str, unit: str) -> ZoneRow:
        return ZoneRow(
            title, unit, {z: measurements.number(front.zone_name(name, z)) for z in ZONES}
        )

    rows = [row(front.THICKNESS, "Thickness", "µm"), *(row(name, name, "nl") for name in types)]
    rows = [each for each in rows if set(each.values.values()) != {None}]
    shares = {zone: measurements.number(f"coverage_{zone}") for zone in ZONES}
    covered = {zone: share and math.floor(share * 100) for zone, share in shares.items()}
    return [*rows, ZoneRow("Covered", "%", covered)] if rows else []


def _layer_rows(measurements: Measurements) -> list[ZoneRow]:
    return [
        ZoneRow(name.replace("_", "+"), "µm", zones, about=LAYERS[name])
        for name, zones in measurements.layers.items()
        if set(zones.values()) != {None}
    ]


def _device_rows(result: Result) -> list[ZoneRow]:
    if not (both := against_device(result)):
        return []
    return [
        ZoneRow("Device", "µm", both.device_um, marked=both.differing),
        ZoneRow("edemap", "µm", both.ours_um, marked=both.differing),
    ]
