"""What scripts/viewer.js knows of a scan, apart from its frames."""

from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np

from edemap.edema import LABELS
from edemap.layers import LAYERS
from edemap.measurement import Measurements
from edemap.measurement.schema import BScan, Center
from edemap.plot.palettes import FADE, PALETTES
from edemap.plot.view import retina_rows, row_height
from edemap.report.findings import FLAG_WORDS, format_amount
from edemap.report.overhead import place_maps
from edemap.result import Result


def describe_scan(result: Result, measurements: Measurements, start: int) -> dict[str, Any]:
    """Columns and rows are the panel's. `start` is the B-scan that is shown first."""
    rows, columns = result.panel
    band = retina_rows(result, slice(None))
    frame, lines = place_maps(result, measurements)
    spacing, center = result.scan.spacing, measurements.center

    def marker(index: int, own: Center | None) -> dict[str, Any] | None:
        shown = center if center and round(center.bscan) == index else own
        return {"column": shown.column - columns.start, "method": shown.method} if shown else None

    across = {np.sign(x): side for side, (x, y) in (frame.sides or {}).items() if abs(x) > abs(y)}
    return {
        "rows": rows.stop - rows.start,
        "columns": columns.stop - columns.start,
        "origin": (rows.start, columns.start),
        "band": (band.start, band.stop),
        "rowHeight": row_height(spacing),
        "spacing": spacing and asdict(spacing),
        "span": frame.box[::2],
        "sides": {"left": across.get(-1), "right": across.get(1)},
        "start": start,
        "types": result.types,
        "boundaries": list(result.boundaries),
        "layers": list(LAYERS) if result.has_layers else [],
        "labels": {value: name for name, value in LABELS.items()},
        "fade": FADE,
        "palettes": _palettes(),
        "bscans": [
            {
                "y": round(y, 2),
                "px": bscan.px,
                "amounts": _amounts(bscan),
                "flags": ", ".join(FLAG_WORDS[flag] for flag in bscan.flags),
                "center": marker(index, bscan.center),
            }
            for index, (bscan, y) in enumerate(
                zip(measurements.bscans, lines.tolist(), strict=True)
            )
        ],
    }


def _amounts(bscan: BScan) -> str:
    return " · ".join(
        f"{name} {format_amount(area, 'mm²')} mm²"
        if (area := bscan.mm2[name])
        else f"{name} {format_amount(count, 'px')} px"
        for name, count in bscan.px.items()
        if count
    )


@cache
def _palettes() -> dict[str, Any]:
    percents = np.rint(np.linspace(0, 255, 101)).astype(int)
    return {
        key: {
            "colours": each.colours,
            "lines": each.lines(),
            "scale": each.scale()[percents].tolist(),
        }
        for key, each in PALETTES.items()
    }
