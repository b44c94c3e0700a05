"""Every measurement of a scan by name, each either a value or the reason that it has none."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from edemap.edema import TYPES
from edemap.layers import LAYERS
from edemap.measurement.center import parse_center, place_centers
from edemap.measurement.etdrs import ZONES
from edemap.measurement.reasons import UnmeasurableError
from edemap.measurement.schema import (
    BScan,
    Center,
    Measurements,
    Value,
    amount_name,
    rounded,
    thickness_name,
)
from edemap.measurement.survey import LAYERED, Survey
from edemap.result import Result, Status
from edemap.scan import Pattern

_QUANTITIES: dict[str, Callable[[Survey], Value]] = {
    **{amount_name(kind, "px"): partial(Survey.pixels, kind=kind) for kind in TYPES},
    **{amount_name(kind, "nl"): partial(Survey.volume, kind=kind) for kind in TYPES},
    "fluid_nl": Survey.fluid_volume,
    "center_involved": Survey.center_involved,
    **{thickness_name(zone): partial(Survey.thickness, zone=zone) for zone in ZONES},
    "cyst_count": Survey.cyst_count,
    "largest_cyst_nl": Survey.largest_cyst_volume,
    "largest_cyst_mm2": Survey.largest_cyst_area,
    "srd_height_um": Survey.srd_height,
    **{amount_name(kind, "mm2"): partial(Survey.area, kind=kind) for kind in TYPES},
    "central_thickness_um": Survey.central_thickness,
    **{
        amount_name(kind, "nl", zone): partial(Survey.zone_volume, kind=kind, zone=zone)
        for kind in TYPES
        for zone in ZONES
    },
    **{f"coverage_{zone}": partial(Survey.coverage, name=zone) for zone in ZONES},
    "dme_type": Survey.dme_type,
    "macular_volume_mm3": Survey.macular_volume,
    **{amount_name(kind, "nl"): partial(Survey.volume, kind=kind) for kind in LAYERED},
    **{amount_name(kind, "mm2"): partial(Survey.area, kind=kind) for kind in LAYERED},
    "expected_error": Survey.expected_error,
}

NAMES = tuple(_QUANTITIES)
"""The measurements of a whole scan, in the order of summary.csv."""


def measure(result: Result, center: str | tuple[float, float] | Center = "fovea") -> Measurements:
    """Thickness and edema, in total and on the ETDRS grid.

    `center` places the grid: "fovea", "scan" (its middle), or a (B-scan, column) counted from 0.
    A `Center` also turns the grid of a raster.
    """
    if isinstance(center, Center):
        count = 1 if result.scan.pattern == Pattern.RASTER else len(result.flags)
        return measure_around(result, [center] * count)
    choice = parse_center(center)
    gradable = result.status == Status.OK
    return measure_around(result, place_centers(result, choice) if gradable else [None])


def measure_around(result: Result, centers: list[Center | None]) -> Measurements:
    """As `measure`, with one centre for a raster, or else one per B-scan."""
    survey = Survey(result, centers)
    values: dict[str, Value | None] = dict.fromkeys(NAMES)
    reasons = {}
    for name, quantity in _QUANTITIES.items():
        try:
            values[name] = rounded(quantity(survey))
        except UnmeasurableError as error:
            reasons[name] = str(error.reason)
    layers: dict[str, dict[str, float | None]] = {name: dict.fromkeys(ZONES) for name in LAYERS}
    layer_reasons = {}
    for zone in ZONES:
        try:
            for name, thickness in survey.layer_thickness(zone).items():
                layers[name][zone] = round(thickness, 2)
        except UnmeasurableError as error:
            layer_reasons[zone] = str(error.reason)
    return Measurements(
        center=centers[0] if len(centers) == 1 else None,
        values=values,
        reasons=reasons,
        bscans=[
            BScan(
                flags=flags,
                px={kind: _or_none(survey.pixels, kind, index) for kind in TYPES},
                mm2={kind: _or_none(survey.area, kind, index) for kind in TYPES},
                center=centers[index] if len(centers) == len(result.flags) else None,
                central_thickness_um=_or_none(survey.central_thickness, index),
            )
            for index, flags in enumerate(result.flags)
        ],
        thickness_map_um=_or_none(lambda: _as_lists(survey.thickness_map)),
        layers=layers,
        layer_reasons=layer_reasons,
    )


def _or_none(quantity: Callable[..., Any], *arguments: object) -> Any:
    try:
        return rounded(quantity(*arguments))
    except UnmeasurableError:
        return None


def _as_lists(thickness: np.ndarray) -> list[list[float | None]]:
    cells = thickness.astype(np.float64).round(1).astype(object)
    cells[np.isnan(thickness)] = None
    return cells.tolist()
