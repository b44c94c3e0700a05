"""How each quantity is measured. A method that lacks an ingredient raises the reason."""

from functools import cached_property

import numpy as np

from edemap.edema import FLUID_TYPES, TYPES
from edemap.measurement.center import center_position, grid_angle
from edemap.measurement.cysts import cyst_sections
from edemap.measurement.etdrs import CIRCLES, MIN_COVERAGE, SECTORS, Zone, lay_grid, strips
from edemap.measurement.maps import (
    inner_cyst_counts,
    label_counts,
    layer_maps,
    lifted_rpe,
    thickness_map,
)
from edemap.measurement.reasons import Reason, UnmeasurableError, known, require, why_no_spacing
from edemap.measurement.schema import Center
from edemap.result import Flag, Result, Status
from edemap.scan import Pattern, Spacing

_NL_PER_UM3 = 1e-6
_MM2_PER_UM2 = 1e-6
_MM3_PER_UM3 = 1e-9
_NEGLIGIBLE_NL = 1
"""Gaps that may hide no more than this leave a volume standing, however small it is."""
LAYERED = ("CME_INL", "CME_outer", "PED")
"""Amounts that are measured like a type's, and need the layers."""


class Survey:
    """The quantities of one result. `centers` are as `place_centers` gives them."""

    def __init__(self, result: Result, centers: list[Center | None]) -> None:
        self.result = result
        self.scan = result.scan
        self.centers = centers
        self.counts = label_counts(result)

    # Amounts in B-scans

    def pixels(self, kind: str, bscan: int | None = None) -> int:
        counts = self._counts(kind)
        if bscan is None:
            require(counts.any() or self._center_seen, Reason.CENTER_HIDDEN)
            return round(counts.sum())
        require(self._seen[bscan], Reason.UNGRADABLE)
        return round(counts[bscan].sum())

    def area(self, kind: str, bscan: int | None = None) -> float:
        self._outlined(kind)
        pixel = self._pixel_area
        self._only_bscan(bscan)
        return self.pixels(kind, bscan) * pixel * _MM2_PER_UM2

    def srd_height(self) -> float:
        return int(self._whole("SRD").max()) * self._spacing.axial

    def dme_type(self) -> str:
        found = [kind for kind in TYPES if self._counts(kind).any()]
        require(found or self._center_seen, Reason.CENTER_HIDDEN)
        return "+".join(found) or "none"

    def expected_error(self) -> int:
        self._gradable()
        return round(float(known(self.result.expected_error, Reason.NO_DOUBT).sum()))

    def central_thickness(self, bscan: int | None = None) -> float:
        thickness = self.thickness_map
        require(self.scan.pattern != Pattern.RASTER, Reason.HAS_CST)
        bscan = self._only_bscan(bscan)
        line, widths = thickness[bscan], self._central_widths(bscan)
        seen = np.isfinite(line)
        require(widths[seen].sum() >= MIN_COVERAGE * 2 * CIRCLES["1mm"], Reason.NOT_COVERED)
        return float(np.average(line[seen], weights=widths[seen]))

    # Cysts

    def cyst_count(self) -> int:
        _, _, cysts = self._cysts
        # Radial B-scans cut the same cyst again and again.
        require(self.scan.pattern == Pattern.RASTER or len(self._seen) == 1, Reason.NOT_A_VOLUME)
        return len(set(cysts))

    def largest_cyst_area(self) -> float:
        _, sizes, _ = self._cysts
        return int(sizes.max(initial=0)) * self._pixel_area * _MM2_PER_UM2

    def largest_cyst_volume(self) -> float:
        self.volume("CME")
        bscans, sizes, cysts = self._cysts
        largest = np.bincount(cysts, sizes * self._widths[bscans], minlength=1).max()
        return float(largest) * self._pixel_area * _NL_PER_UM3

    # Volumes and the grid

    def volume(self, kind: str) -> float:
        """nl in the whole scanned field."""
        counts = self._whole(kind)
        sections = counts.sum(axis=1)
        positions, widths, seen = self._positions, self._widths, self._seen
        starts, ends = strips(positions)
        found = float(sections @ widths)
        # What the B-scans on either side of each gap suggest that it holds.
        shown, blank = np.isfinite(self.result.ilm) | (counts > 0), 0.0
        for column in np.flatnonzero(counts.any(axis=0) & ~shown.all(axis=0)):
            on = shown[:, column]
            blank += np.interp(positions[~on], positions[on], counts[on, column]) @ widths[~on]
        between = (sections[1:] + sections[:-1]) / 2 @ (starts[1:] - ends[:-1])
        nl = self._pixel_area * _NL_PER_UM3
        hidden = blank + between
        require(
            hidden * nl < _NEGLIGIBLE_NL or found >= MIN_COVERAGE * (found + hidden), Reason.GAPS
        )
        require(widths[seen].sum() >= MIN_COVERAGE * (ends[-1] - starts[0]), Reason.GAPS)
        return found * nl

    def fluid_volume(self) -> float:
        return sum(self.volume(kind) for kind in FLUID_TYPES)

    def zone_volume(self, kind: str, zone: str) -> float:
        counts = self._outlined(kind)
        return float((counts * self._covered(zone)).sum()) * self._spacing.axial * _NL_PER_UM3

    def thickness(self, zone: str) -> float:
        weights = self._covered(zone)[self._measured]
        return float(np.average(self.thickness_map[self._measured], weights=weights))

    def layer_thickness(self, zone: str) -> dict[str, float]:
        layers, weights = self._layers, np.where(self._measured, self._covered(zone), 0)
        inside = weights > 0
        share = weights[inside] * self._spacing.axial / weights.sum()
        return {name: float(rows[inside] @ share) for name, rows in layers.items()}

    def macular_volume(self) -> float:
        return self.thickness("6mm") * self._zone("6mm").area * _MM3_PER_UM3

    def coverage(self, name: str) -> float:
        zone = self._zone(name)
        return min(round(float(zone.cells[self._measured].sum()) / zone.area, 3), 1.0)

    def center_involved(self) -> bool:
        """Fluid inside the 1 mm circle. Any part of the circle can show it, but not its absence."""
        assessed = [kind for kind in FLUID_TYPES if kind in self.counts] or FLUID_TYPES
        wet = np.any([self._outlined(kind) for kind in assessed], axis=0)
        if self.scan.pattern != Pattern.RASTER:
            self._offsets(next(filter(None, self.centers), None))
            cuts = [index for index, center in enumerate(self.centers) if center]
            if any(wet[index] @ self._central_widths(index) for index in cuts):
                return True
            raise UnmeasurableError(Reason.ONE_CUT)
        if self._zone("1mm").cells[wet].any():
            return True
        for kind in FLUID_TYPES:
            self.zone_volume(kind, "1mm")
        return False

    # Ingredients

    @cached_property
    def thickness_map(self) -> np.ndarray:
        self._gradable()
        return known(thickness_map(self.result), why_no_spacing(self.scan))

    def _gradable(self) -> None:
        require(self.result.status == Status.OK, Reason.UNGRADABLE)

    def _counts(self, kind: str) -> np.ndarray:
        self._gradable()
        if kind == "PED":
            return lifted_rpe(self._layers["RPE"], self._spacing.axial)
        if kind in LAYERED:
            return (
                self._inner_cysts if kind == "CME_INL" else self._counts("CME") - self._inner_cysts
            )
        return known(self.counts.get(kind), Reason.NOT_ASSESSED)

    def _outlined(self, kind: str) -> np.ndarray:
        counts = self._counts(kind)
        require(self.result.model.outlines, Reason.NO_OUTLINES)
        return counts

    def _whole(self, kind: str) -> np.ndarray:
        """For a number that speaks of the whole scan."""
        counts = self._outlined(kind)
        self.pixels(kind)
        return counts

    def _only_bscan(self, bscan: int | None) -> int:
        require(bscan is not None or len(self._seen) == 1, Reason.PER_BSCAN)
        return bscan or 0

    def _offsets(self, center: Center | None) -> np.ndarray:
        """µm from the centre to each column."""
        lateral = self._lateral
        return (
            np.arange(self.scan.pixels.shape[2]) - known(center, Reason.NO_FOVEA).column
        ) * lateral

    def _central_widths(self, bscan: int) -> np.ndarray:
        """µm of each column of a line scan that lie in its central millimetre."""
        lateral = self._lateral
        inside = CIRCLES["1mm"] + lateral / 2 - np.abs(self._offsets(self.centers[bscan]))
        return np.clip(inside, 0, lateral)

    def _zone(self, name: str) -> Zone:
        zones = self._zones
        if name in SECTORS:
            require(known(self.scan.oriented, Reason.NOT_ORIENTED), Reason.NOT_HORIZONTAL)
        return known(zones.get(name), Reason.NO_EYE)

    def _covered(self, zone: str) -> np.ndarray:
        require(self.coverage(zone) >= MIN_COVERAGE, Reason.NOT_COVERED)
        return self._zone(zone).cells

    @property
    def _spacing(self) -> Spacing:
        self._gradable()
        return known(self.scan.spacing, why_no_spacing(self.scan))

    @property
    def _lateral(self) -> float:
        return known(self._spacing.lateral, Reason.NO_LATERAL)

    @property
    def _pixel_area(self) -> float:
        return self._spacing.axial * self._lateral

    @property
    def _positions(self) -> np.ndarray:
        self._gradable()
        require(self.scan.pattern == Pattern.RASTER, Reason.NOT_A_VOLUME)
        require(self.scan.pixel_um, why_no_spacing(self.scan))
        return known(self.scan.positions, Reason.NO_BETWEEN)

    @cached_property
    def _widths(self) -> np.ndarray:
        starts, ends = strips(self._positions)
        return ends - starts

    @cached_property
    def _seen(self) -> np.ndarray:
        """Per B-scan: it shows retina, or was given labels in a correction."""
        return np.any([np.isfinite(self.result.ilm), *self.counts.values()], axis=(0, 2))

    @cached_property
    def _center_seen(self) -> bool:
        """In a volume, the 1 mm circle. With no grid, most of the middle third of its B-scans."""
        hidden = np.array(
            [bool({Flag.CENTER_HIDDEN, Flag.NO_RETINA} & {*f}) for f in self.result.flags]
        )
        if self.scan.pattern != Pattern.RASTER:
            return not hidden.all()
        if self.centers[0] and self.scan.positions is not None:
            zone = self._zone("1mm")
            return zone.cells[np.isfinite(self.result.ilm)].sum() >= MIN_COVERAGE * zone.cells.sum()
        third = len(hidden) // 3
        return bool(hidden[third : len(hidden) - third].mean() <= 1 - MIN_COVERAGE)

    @cached_property
    def _layers(self) -> dict[str, np.ndarray]:
        self._gradable()
        return known(layer_maps(self.result) or None, Reason.NO_LAYERS)

    @cached_property
    def _inner_cysts(self) -> np.ndarray:
        require(self.result.has_layers, Reason.NO_LAYERS)
        return inner_cyst_counts(self.result, self._outlined("CME"))

    @cached_property
    def _measured(self) -> np.ndarray:
        return np.isfinite(self.thickness_map)

    @cached_property
    def _zones(self) -> dict[str, Zone]:
        positions, center = self._positions, known(self.centers[0], Reason.NO_FOVEA)
        y = center_position(self.scan, center)
        x, angle = self._offsets(center), grid_angle(self.scan, center)
        return lay_grid(positions, x, y, self._lateral, self.scan.eye, angle)

    @cached_property
    def _cysts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        self._whole("CME")
        return cyst_sections(self.result.labels, self.result.rpe)
