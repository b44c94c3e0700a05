"""Maps of the retina seen from the front, as templates/front.html draws them."""

import cmath
import io
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from PIL import Image

from edemap.measurement.etdrs import CIRCLES, RINGS
from edemap.measurement.schema import Value, amount_name, thickness_name
from edemap.plot.palettes import PALETTES, Palette, dark_to_bright, diverging
from edemap.report.findings import format_amount
from edemap.report.pages import data_uri, format_number, picture_uri
from edemap.scan import Eye

SIDE = 200
"""The side of the square on which a map is drawn, in SVG units."""

THICKNESS = "thickness"
_THICKNESS_TICKS_UM = (150, 300, 600, 1200)
"""One scale for every scan. It is logarithmic, so that it shows both a pit and a dome's peak."""
_MAX_SPAN_WITH_VALUES_UM = 9600


@dataclass(frozen=True)
class MapPlacement:
    """Where a scan and the ETDRS grid lie on the square."""

    box: tuple[float, float, float, float]
    """x, y, width and height of the scanned area."""
    center: tuple[float, float] | None = None
    radii: tuple[float, ...] = ()
    sides: Mapping[str, tuple[float, float]] | None = None
    """The direction of each side of the fundus that can be named."""
    angle: float = 0
    """Degrees by which the grid is turned clockwise."""

    def sector_places(self) -> dict[str, tuple[float, float]]:
        """Where each sector's value goes. Empty if there is no grid, or it is too small."""
        if self.center is None or self.radii[-1] < SIDE * CIRCLES["6mm"] / _MAX_SPAN_WITH_VALUES_UM:
            return {}
        x, y = self.center
        radius = dict(zip(CIRCLES, self.radii, strict=True))
        places = {"1mm": self.center}
        for ring, (inner, outer) in RINGS.items():
            reach = (radius[inner] + radius[outer]) / 2
            for side, (right, down) in (self.sides or {}).items():
                places[f"{ring}_{side}"] = x + right * reach, y + down * reach
        return places


@dataclass(frozen=True)
class FrontMap:
    name: str
    pictures: dict[str, tuple[str, str]]
    """The `src` of the map and of its colour bar, per palette."""
    ends: tuple[str, str]
    """What the two ends of the colour bar stand for."""
    values: list[tuple[float, float, str]]
    """x, y and text of each sector's value."""
    unit: str
    """Of `values`."""
    ticks: tuple[int, ...] = ()
    """Values at even steps between the ends of the colour bar."""


def lay_out(
    left: float,
    top: float,
    width: float,
    height: float,
    eye: Eye | None,
    oriented: bool = True,
    angle: float = 0,
) -> MapPlacement:
    """Fit the grid and a scanned area, given in µm from the grid's centre, on the square."""
    reach = CIRCLES["6mm"] * 1.02
    low = np.minimum((left, top), -reach)
    high = np.maximum((left + width, top + height), reach)
    scale = float(SIDE / (high - low).max())
    x, y = (SIDE / 2 - scale * (low + high) / 2).tolist()
    sides = {"superior": -1j, "inferior": 1j} if oriented else {}
    if oriented and eye:
        nasal = 1 if eye == Eye.OD else -1
        sides |= {"nasal": nasal, "temporal": -nasal}
    turned = {side: way * cmath.rect(1, math.radians(angle)) for side, way in sides.items()}
    return MapPlacement(
        box=(x + left * scale, y + top * scale, width * scale, height * scale),
        center=(x, y),
        radii=tuple(radius * scale for radius in CIRCLES.values()),
        sides={side: (round(way.real, 3), round(way.imag, 3)) for side, way in turned.items()},
        angle=angle,
    )


def zone_name(name: str, zone: str) -> str:
    """The measurement that a map of thickness, or of a type, shows in a zone."""
    return thickness_name(zone) if name == THICKNESS else amount_name(name, "nl", zone)


def amount_map(
    name: str,
    heights: np.ndarray,
    frame: MapPlacement,
    measured: Mapping[str, Value | None],
    unit: str = "µm",
    top: float | None = None,
) -> FrontMap:
    """Thickness, or the height of a type. The scale of a type ends at `top`, or fits the map."""
    low, high = 0.0, top or scale_end(heights)
    ends = "0", format_number(high, unit=unit)
    ticks: list[int] = []
    if name == THICKNESS and unit == "µm":
        thinnest, *ticks, thickest = _THICKNESS_TICKS_UM
        ends = f"≤{thinnest}", f"≥{thickest} µm"
        heights, high = np.log2(np.maximum(heights / thinnest, 1)), len(ticks) + 1

    def scale(palette: Palette) -> np.ndarray:
        return palette.scale() if name == THICKNESS else dark_to_bright(palette.colours[name])

    pictures = {key: _paint(heights, low, high, scale(each)) for key, each in PALETTES.items()}
    return replace(_front_map(name, pictures, ends, frame, measured), ticks=tuple(ticks))


def change_map(
    name: str,
    gain: np.ndarray,
    frame: MapPlacement,
    changes: Mapping[str, Value | None],
    top: float,
) -> FrontMap:
    """µm gained between two visits, on a scale from `-top` to `top`."""
    pictures = dict.fromkeys(PALETTES, _paint(gain, -top, top, diverging()))
    ends = format_number(-top), format_number(top, unit="µm", sign="+")
    return _front_map(name, pictures, ends, frame, changes, sign="+")


def scale_end(*maps: np.ndarray) -> float:
    """A round number that no value exceeds in size, and that does not make specks look large."""
    largest = max(np.nanmax(np.abs(values), initial=1) for values in maps)
    return float(np.ceil(largest / 50) * 50)


def _front_map(
    name: str,
    pictures: dict[str, tuple[str, str]],
    ends: tuple[str, str],
    frame: MapPlacement,
    measured: Mapping[str, Value | None],
    sign: str = "",
) -> FrontMap:
    places = frame.sector_places()
    numbers = cast(list[float | None], [measured.get(zone_name(name, zone)) for zone in places])
    unit = "µm" if name == THICKNESS else "nl"
    values = [
        (x, y, format_amount(number, unit, sign))
        for (x, y), number in zip(places.values(), numbers, strict=True)
    ]
    if all(number is None for number in numbers):
        values = []
    return FrontMap(name, pictures, ends, values, unit)


def _paint(values: np.ndarray, low: float, high: float, scale: np.ndarray) -> tuple[str, str]:
    """The map, clear where it is NaN, and its colour bar."""
    clear = 255
    levels = np.rint(np.clip((values - low) / (high - low), 0, 1) * (clear - 1))
    # With a colour table, a map is a quarter as much to compress.
    picture = Image.fromarray(np.nan_to_num(levels, nan=clear).astype(np.uint8))
    picture.putpalette(
        scale[np.linspace(0, len(scale) - 1, clear).round().astype(int)].tobytes() + bytes(3)
    )
    buffer = io.BytesIO()
    picture.save(buffer, "png", transparency=clear, compress_level=1)
    return data_uri(buffer.getvalue(), "image/png"), picture_uri(scale[None])
