"""The page of a comparison: trends, change maps, each visit's maps and the table."""

from dataclasses import dataclass
from pathlib import Path

from edemap.comparison import trend
from edemap.comparison.schema import MAP_PIXELS, MAP_UM_PER_PIXEL, Change, Comparison
from edemap.edema import TYPES
from edemap.measurement.etdrs import ZONES
from edemap.measurement.schema import Value, amount_name
from edemap.plot import THUMBNAIL
from edemap.report import front
from edemap.report.findings import EYES, UNITS, format_amount
from edemap.report.pages import data_uri, write_page

_OTHER_ROWS = {
    "fluid_nl": ("Fluid, CME and SRD", "nl"),
    "center_involved": ("Fluid in the central 1 mm", ""),
    "cyst_count": ("Cysts", ""),
    "largest_cyst_nl": ("Largest cyst", "nl"),
    "largest_cyst_mm2": ("Largest cyst in section", "mm²"),
    "srd_height_um": ("SRD height", "µm"),
}


@dataclass(frozen=True)
class _Row:
    title: str
    unit: str
    change: Change

    def value(self, visit: int) -> str:
        return self._written(self.change.values[visit])

    def gain(self, visit: int) -> str:
        return self._written(self.change.since_first[visit], sign="+")

    def _written(self, value: Value | None, sign: str = "") -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return format_amount(value, self.unit, sign)


def write_comparison_page(comparison: Comparison, path: Path) -> None:
    """Write the page. It needs no other file and no network."""
    visits, changes = comparison.visits, comparison.changes
    dates = [visit.date for visit in visits]
    headline = _headline_rows(comparison)
    side = MAP_PIXELS * MAP_UM_PER_PIXEL
    frame = front.lay_out(-side / 2, -side / 2, side, side, comparison.eye)
    sections = {
        name: [
            _Row(_zone_title(zone), "µm" if name == front.THICKNESS else "nl", changes[key])
            for zone in ZONES
            if (key := front.zone_name(name, zone)) in changes
        ]
        for name in (front.THICKNESS, *TYPES)
    }
    others = [_Row(*_OTHER_ROWS[key], changes[key]) for key in _OTHER_ROWS if key in changes]
    write_page(
        "change.html",
        Path(path),
        comparison=comparison,
        eye=EYES[comparison.eye],
        thumbnails=[_thumbnail(visit.folder / THUMBNAIL) for visit in visits],
        headline=headline,
        trends={name: trend.plot(row.change.values, dates) for name, row in headline.items()},
        frame=frame,
        change_maps=_change_maps(comparison, frame),
        visit_maps=_visit_maps(comparison, frame),
        totals=[*headline.values(), *others],
        sections={name: rows for name, rows in sections.items() if rows},
        reasons=dict.fromkeys(why for row in changes.values() for why in row.reasons if why),
    )


def _thumbnail(path: Path) -> str | None:
    return data_uri(path.read_bytes(), "image/jpeg") if path.is_file() else None


def _headline_rows(comparison: Comparison) -> dict[str, _Row]:
    """Central thickness and each type, in the best measure that the most visits have."""
    choices = {
        front.THICKNESS: [
            ("cst_um", "Central subfield thickness", "µm"),
            ("central_thickness_um", "Central thickness", "µm"),
        ],
        **{
            name: [(amount_name(name, key), name, unit) for key, unit in UNITS.items()]
            for name in TYPES
        },
    }
    rows = {}
    for name, measures in choices.items():
        known = [
            _Row(title, unit, comparison.changes[key])
            for key, title, unit in measures
            if key in comparison.changes
        ]
        comparable = [row for row in known if set(row.change.since_first) != {None}]
        if known:
            rows[name] = (comparable or known)[0]
    return rows


def _zone_title(zone: str) -> str:
    return zone.replace("mm", " mm circle").replace("_", " ").capitalize()


def _change_maps(
    comparison: Comparison, frame: front.MapPlacement
) -> dict[int, list[front.FrontMap]]:
    """The maps of each later visit against the first. A type keeps one scale throughout."""
    maps: dict[int, list[front.FrontMap]] = {}
    for name in (front.THICKNESS, *TYPES):
        gains = {
            visit: gain
            for visit in range(1, len(comparison.visits))
            if (gain := comparison.change_map(name, visit)) is not None
        }
        for visit, gain in gains.items():
            values = {key: row.since_first[visit] for key, row in comparison.changes.items()}
            top = front.scale_end(*gains.values())
            maps.setdefault(visit, []).append(front.change_map(name, gain, frame, values, top))
    return maps


def _visit_maps(comparison: Comparison, frame: front.MapPlacement) -> list[list[front.FrontMap]]:
    """Each visit's own maps. A type keeps one scale throughout."""
    visits = comparison.visits
    return [
        [
            front.amount_map(
                name,
                heights,
                frame,
                visit.measurements.values,
                top=front.scale_end(*(each.maps[name] for each in visits if name in each.maps)),
            )
            for name, heights in visit.maps.items()
        ]
        for visit in visits
    ]
