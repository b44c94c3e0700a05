"""report.html: one scan's findings, a viewer of its B-scans and, for a raster, maps of them all."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edemap.edema import LABELS
from edemap.measurement import Measurements, height_maps, thickness_map
from edemap.measurement.center import center_position
from edemap.measurement.etdrs import ZONES, strips
from edemap.measurement.maps import label_counts
from edemap.measurement.reasons import OTHER_KIND_OF_SCAN, Reason
from edemap.plot import labelled_picture
from edemap.plot.palettes import FADE, OPACITY, PALETTES
from edemap.plot.view import key_bscan, retina_rows, row_height
from edemap.report import front
from edemap.report.findings import FLAG_WORDS, describe, format_amount
from edemap.report.frames import pack_frames
from edemap.report.pages import picture_uri, write_page
from edemap.result import Result, Status
from edemap.scan import Pattern, Scan

_MAP_PIXELS = 256
_GO_WITHOUT_SAYING = {*OTHER_KIND_OF_SCAN, Reason.NOT_ASSESSED}


def write_report(result: Result, measurements: Measurements, path: Path) -> None:
    """Write the page. It holds every B-scan, and needs no other file and no network."""
    gradable = result.status == Status.OK
    counts = label_counts(result) if gradable else {}
    start = key_bscan(result, counts, measurements.center.bscan if measurements.center else None)
    frame, lines = _frame(result, measurements)
    is_raster = gradable and result.scan.pattern == Pattern.RASTER
    reasons = dict.fromkeys(measurements.reasons.values())
    write_page(
        "report.html",
        Path(path),
        result=result,
        gradable=gradable,
        measured=measurements,
        findings=describe(result, measurements, counts),
        types=list(counts),
        frame=frame,
        maps=_front_maps(result, measurements, counts, frame) if is_raster else [],
        zones=_zone_table(measurements, [front.THICKNESS, *counts]),
        reasons=[reason for reason in reasons if reason not in _GO_WITHOUT_SAYING],
        profiles={name: _profile(each) for name, each in counts.items() if each.any()},
        scales={key: picture_uri(palette.scale()[None]) for key, palette in PALETTES.items()},
        opacity=round(OPACITY * 100),
        amount=format_amount,
        poster=picture_uri(labelled_picture(result, start, 640, 320), quality=75),
        viewer=_viewer(result, measurements, list(counts), start, lines),
        frames=pack_frames(result),
    )


def _frame(result: Result, measurements: Measurements) -> tuple[front.MapPlacement, np.ndarray]:
    """Where the scan lies on the maps seen from the front, and the y of each B-scan there."""
    scan, center, columns = result.scan, measurements.center, result.panel[1]
    positions, starts, ends = _strips(scan)
    height = ends[-1] - starts[0]
    frame = front.MapPlacement((0, 0, front.SIDE, front.SIDE))
    if scan.spacing and scan.spacing.lateral and scan.positions is not None:
        width = (columns.stop - columns.start) * scan.spacing.lateral
        if center:
            left = (columns.start - 0.5 - center.column) * scan.spacing.lateral
            top = starts[0] - center_position(scan, center)
            frame = front.lay_out(left, top, width, height, scan.eye, bool(scan.oriented))
        else:
            across, down = np.array([width, height]) * front.SIDE / max(width, height)
            frame = front.MapPlacement(
                ((front.SIDE - across) / 2, (front.SIDE - down) / 2, across, down)
            )
    return frame, frame.box[1] + frame.box[3] * (positions - starts[0]) / height


def _strips(scan: Scan) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The positions of the B-scans, and of their strips' edges. Evenly spaced if not known."""
    if scan.positions is not None:
        return scan.positions, *strips(scan.positions)
    positions = np.arange(len(scan.pixels), dtype=float)
    return positions, positions - 0.5, positions + 0.5


def _front_maps(
    result: Result,
    measurements: Measurements,
    counts: dict[str, np.ndarray],
    frame: front.MapPlacement,
) -> list[front.FrontMap]:
    """In µm what is measured in µm, and the rest in pixels."""
    thickness = thickness_map(result)
    micrometres = {} if thickness is None else {front.THICKNESS: thickness, **height_maps(result)}
    pixels = {front.THICKNESS: result.rpe - result.ilm}
    pixels |= {name: np.where(np.isnan(result.ilm), np.nan, each) for name, each in counts.items()}

    positions, starts, ends = _strips(result.scan)
    y = starts[0] + (np.arange(_MAP_PIXELS) + 0.5) * (ends[-1] - starts[0]) / _MAP_PIXELS
    between = np.interp(y, positions, np.arange(len(positions)))
    nearest = np.rint(between).astype(int)
    above = between.astype(int)
    below = np.minimum(above + 1, len(positions) - 1)
    scanned = (y >= starts[nearest]) & (y <= ends[nearest])

    def evenly(values: np.ndarray) -> np.ndarray:
        shown = values[:, result.panel[1]].astype(np.float32)
        lines = cv2.resize(shown, (_MAP_PIXELS, len(shown)), interpolation=cv2.INTER_AREA)
        blend = lines[above] + (between - above)[:, None] * (lines[below] - lines[above])
        blend = np.where(np.isnan(blend), lines[nearest], blend)
        return np.where(scanned[:, None], blend, np.nan)

    return [
        front.amount_map(
            name,
            evenly(micrometres.get(name, values)),
            frame,
            measurements.values,
            unit="µm" if name in micrometres else "px",
        )
        for name, values in pixels.items()
    ]


def _zone_table(measurements: Measurements, names: list[str]) -> dict[str, dict[str, Any]]:
    """The value in each of ZONES, for the names that have any."""
    rows = {name: {z: measurements[front.zone_name(name, z)] for z in ZONES} for name in names}
    return {name: row for name, row in rows.items() if set(row.values()) != {None}}


def _profile(counts: np.ndarray) -> dict[int, float]:
    """A type's area in each B-scan that has any, as a share of its largest."""
    areas = counts.sum(axis=1)
    return {index: area / areas.max() for index, area in enumerate(areas) if area}


def _viewer(
    result: Result, measurements: Measurements, types: list[str], start: int, lines: np.ndarray
) -> dict[str, Any]:
    """What templates/viewer.js knows as `scan`."""
    rows, columns = result.panel
    band = retina_rows(result, slice(None))
    spacing, center = result.scan.spacing, measurements.center
    bscans = []
    for bscan, y in zip(measurements.bscans, lines.tolist(), strict=True):
        amounts = [
            f"{name} {format_amount(area, 'mm²')} mm²"
            if (area := bscan.mm2[name])
            else f"{name} {format_amount(bscan.px[name], 'px')} px"
            for name in types
            if bscan.px[name]
        ]
        flags = ", ".join(FLAG_WORDS[flag] for flag in bscan.flags)
        bscans.append({"y": round(y, 2), "amounts": " · ".join(amounts), "flags": flags})
    percents = np.rint(np.linspace(0, 255, 101)).astype(int)
    return {
        "rows": rows.stop - rows.start,
        "columns": columns.stop - columns.start,
        "origin": (rows.start, columns.start),
        "band": (band.start, band.stop),
        "rowHeight": row_height(spacing),
        "spacing": spacing and asdict(spacing),
        "center": center and center.model_dump(),
        "start": start,
        "types": types,
        "labels": {value: name for name, value in LABELS.items()},
        "fade": FADE,
        "palettes": {
            key: {"colours": palette.colours, "scale": palette.scale()[percents].tolist()}
            for key, palette in PALETTES.items()
        },
        "bscans": bscans,
    }
