"""The page of a comparison: trends, the same cut at each visit, change maps and the tables."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from edemap.comparison import trend
from edemap.comparison.noise import shipped_limits
from edemap.comparison.schema import (
    CUTS_UM,
    MAP_PIXELS,
    MAP_UM_PER_PIXEL,
    Change,
    ComparedVisit,
    Comparison,
)
from edemap.edema import TYPES
from edemap.measurement.etdrs import ZONES
from edemap.measurement.schema import Value, amount_name
from edemap.plot.palettes import PAPERS
from edemap.report import front
from edemap.report.findings import EYES, format_amount
from edemap.report.pages import data_uri, format_number, picture_uri, write_page
from edemap.scan import Pattern

_OTHER_ROWS = {
    "fluid_nl": ("Fluid, CME and SRD", "nl"),
    "macular_volume_mm3": ("Macular volume", "mm³"),
    "center_involved": ("Fluid in the central 1 mm", ""),
    "dme_type": ("Type of DME", ""),
    "cme_inl_nl": ("CME in the inner nuclear layer", "nl"),
    "cme_outer_nl": ("CME in the outer retina", "nl"),
    "ped_nl": ("Pigment epithelial detachment", "nl"),
    "cyst_count": ("Cysts", ""),
    "largest_cyst_nl": ("Largest cyst", "nl"),
    "largest_cyst_mm2": ("Largest cyst in section", "mm²"),
    "srd_height_um": ("SRD height", "µm"),
}
TITLES = {
    "cst_um": ("Central subfield thickness", "µm"),
    "central_thickness_um": ("Central thickness", "µm"),
    **{amount_name(kind, "nl"): (kind, "nl") for kind in TYPES},
    **{amount_name(kind, "mm2"): (kind, "mm²") for kind in TYPES},
    **_OTHER_ROWS,
}
"""The words and the unit of each measurement that pages name."""


@dataclass(frozen=True)
class Heading:
    """What a study knows of an eye, for its page."""

    title: str
    facts: Sequence[str] = ()
    """The columns that the user chose to show."""
    study_page: str | None = None


@dataclass(frozen=True)
class _Row:
    title: str
    unit: str
    change: Change

    def value(self, visit: int) -> str:
        return written(self.change.values[visit], self.unit)

    def gain(self, visit: int) -> str:
        return written(self.change.since_first[visit], self.unit, sign="+")

    def verdict(self, visit: int) -> str:
        beyond, limit = self.change.beyond_noise[visit], self.change.noise[visit]
        if beyond is None:
            return ""
        return f"{'beyond' if beyond else 'within'} noise of ±{written(limit, self.unit)}"

    @property
    def why_none(self) -> str:
        """Why there is no change at the last visit."""
        return self.change.reasons[-1] or "there is one visit so far"


def written(value: Value | None, unit: str, sign: str = "") -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return value
    if unit == "mm³":
        return format_number(value, 2, sign=sign)
    return format_amount(value, unit, sign)


def write_comparison_page(
    comparison: Comparison, path: Path, heading: Heading | None = None
) -> None:
    """Write the page. It needs no other file and no network."""
    visits, changes = comparison.visits, comparison.changes
    headline = _headline_rows(comparison)
    frames = [_frame(visit, comparison) for visit in visits]
    sections = {
        name: [
            _Row(_zone_title(zone), "µm" if name == front.THICKNESS else "nl", changes[key])
            for zone in ZONES
            if (key := front.zone_name(name, zone)) in changes
        ]
        for name in (front.THICKNESS, *TYPES)
    }
    rows = [row for row in headline.values() if isinstance(row, _Row)]
    totals = rows + [_Row(*TITLES[key], changes[key]) for key in _OTHER_ROWS if key in changes]
    shown = [*totals, *(row for rows in sections.values() for row in rows)]
    patients = {
        f"patient {name}" for each in visits if (name := each.record.caption.get("patient"))
    }
    write_page(
        "change.html",
        Path(path),
        comparison=comparison,
        heading=heading or Heading(f"Change over {len(visits)} visits", sorted(patients)),
        eye=EYES[comparison.eye],
        cuts=_cuts(visits),
        cuts_um=CUTS_UM,
        headline=headline,
        trends={
            name: trend.plot(row.change, visits, from_zero=name != front.THICKNESS)
            for name, row in headline.items()
            if isinstance(row, _Row)
        },
        frames=frames,
        change_maps=_change_maps(comparison, frames[0]),
        visit_maps=_visit_maps(comparison, frames),
        totals=totals,
        sections={name: rows for name, rows in sections.items() if rows},
        reasons=dict.fromkeys(why for row in shown for why in row.change.reasons if why),
        other_model=comparison.model.sha256 != shipped_limits().model_sha256,
    )


def _frame(visit: ComparedVisit, comparison: Comparison) -> front.MapPlacement:
    if not (visit.placement and visit.measurements.center):
        return front.MapPlacement((0, 0, front.SIDE, front.SIDE))
    side = MAP_PIXELS * MAP_UM_PER_PIXEL
    first = next(each for each in comparison.visits if each.shares_grid(visit))
    oriented = bool(first.record.scan.oriented)
    return front.lay_out(-side / 2, -side / 2, side, side, comparison.eye, oriented)


def _cuts(visits: Sequence[ComparedVisit]) -> list[list[tuple[str, str]]]:
    """For each visit and cut, the `src` of its picture and of its labels. Cuts are equally tall."""
    tallest = max((len(visit.cuts[0][0]) for visit in visits if visit.placement), default=0)

    def pictures(visit: ComparedVisit, cut: tuple[np.ndarray, np.ndarray]) -> tuple[str, str]:
        above = tallest - len(cut[0]) if visit.placement else 0
        pixels, labels = (np.pad(part, ((above, 0), (0, 0))) for part in cut)
        marks = Image.fromarray(labels)
        marks.putpalette([0, 0, 0, *(level for kind in TYPES for level in PAPERS.colours[kind])])
        file = io.BytesIO()
        marks.save(file, "png", transparency=0, compress_level=2)
        return picture_uri(pixels, quality=70), data_uri(file.getvalue(), "image/png")

    return [[pictures(visit, cut) for cut in visit.cuts] for visit in visits]


def headline_names(visit: ComparedVisit) -> dict[str, str]:
    """The measurement that stands for thickness, and for each type."""
    # A raster's amounts are volumes, and those of a single B-scan are areas.
    lines = visit.record.scan.pattern != Pattern.RASTER
    return {
        front.THICKNESS: "central_thickness_um" if lines else "cst_um",
        **{kind: amount_name(kind, "mm2" if lines else "nl") for kind in TYPES},
    }


def _headline_rows(comparison: Comparison) -> dict[str, _Row | str]:
    """Central thickness and each type, or why it cannot be measured. Never a count of pixels."""
    first = comparison.visits[0]
    return {
        name: _Row(*TITLES[key], comparison.changes[key])
        if key in comparison.changes
        else first.measurements.reasons[key]
        for name, key in headline_names(first).items()
    }


def _zone_title(zone: str) -> str:
    return zone.replace("mm", " mm circle").replace("_", " ").capitalize()


def _change_maps(
    comparison: Comparison, frame: front.MapPlacement
) -> dict[int, list[front.FrontMap]]:
    """The maps of each later visit against the first. A type keeps one scale throughout."""
    maps: dict[int, list[front.FrontMap]] = {}
    rows = comparison.changes.values()
    compared = {n for row in rows for n, gain in enumerate(row.since_first) if gain is not None}
    for name in (front.THICKNESS, *TYPES):
        gains = {
            visit: gain
            for visit in range(1, len(comparison.visits))
            if (gain := comparison.change_map(name, visit)) is not None and visit in compared
        }
        for visit, gain in gains.items():
            values = {key: row.since_first[visit] for key, row in comparison.changes.items()}
            top = front.scale_end(*gains.values())
            maps.setdefault(visit, []).append(front.change_map(name, gain, frame, values, top))
    return maps


def _visit_maps(
    comparison: Comparison, frames: Sequence[front.MapPlacement]
) -> list[list[front.FrontMap]]:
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
        for visit, frame in zip(visits, frames, strict=True)
    ]
