"""layers.csv: each layer's mean thickness in each zone of a raster's grid."""

from collections.abc import Iterator, Mapping
from typing import Any

from edemap.layers import LAYERS
from edemap.measurement.etdrs import ZONES
from edemap.scan import Pattern
from edemap.storage.format1 import NOT_MEASURED
from edemap.storage.record import Record

LAYER_TABLE = "layers.csv"
SCAN_COLUMNS = (
    "name",
    "series",
    "patient",
    "visit",
    "eye",
    "date",
    "review",
    "reviewed_by",
    "reviewed_at",
)
"""Those of summary.csv by which a row says whose it is."""
ZONE_COLUMNS = ("zone", *(f"{layer.lower()}_um" for layer in LAYERS), "not_measured")

Zones = list[list[Any]]
"""The cells of ZONE_COLUMNS, for each zone."""


def zones_of(record: Record) -> Zones:
    """Line and radial scans have no grid, and so no zones."""
    if record.scan.pattern != Pattern.RASTER:
        return []
    layers, reasons = record.measurements.layers, record.measurements.layer_reasons
    if not layers:
        return [[zone, *(None for _ in LAYERS), NOT_MEASURED] for zone in ZONES]
    return [[zone, *(layers[name][zone] for name in LAYERS), reasons.get(zone)] for zone in ZONES]


def layer_rows(scan: Mapping[str, object], zones: Zones) -> Iterator[dict[str, object]]:
    """The table's rows for one scan, which is given as its row of summary.csv."""
    for cells in zones:
        yield {**scan, **dict(zip(ZONE_COLUMNS, cells, strict=True))}
