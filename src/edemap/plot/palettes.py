"""The colours of the three types and of confidence, and maps painted over a B-scan in them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, reduce

import cv2
import numpy as np

from edemap.edema import LABELS
from edemap.layers import BOUNDARIES

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Palette:
    colours: dict[str, Colour] = field(hash=False)
    """RGB per type."""
    colormap: int
    """OpenCV's number for the scale on which one type's confidence is shown."""
    span: tuple[int, int] = (0, 255)
    """The part of that scale that is used."""
    outer_lines: str = "#fff"
    """The CSS colour of the ILM and Bruch's membrane."""

    def lines(self) -> dict[str, str]:
        """The CSS colour of each boundary. Neighbours differ in lightness as well as in hue."""
        inner = "#7fe7ff", "#e08bff", "#d9ffb0", "#ff9d80", "#8ffff0", "#f59bd0"
        return dict(zip(BOUNDARIES, (self.outer_lines, *inner, self.outer_lines), strict=True))

    def hex(self, name: str) -> str:
        """A type's colour as CSS and Matplotlib take it."""
        return "#" + bytes(self.colours[name]).hex()

    def scale(self) -> np.ndarray:
        """uint8 (256, RGB): the colours of confidence 0 to 1."""
        ramp = np.linspace(*self.span, 256).round().astype(np.uint8)
        return cv2.applyColorMap(ramp, self.colormap).reshape(256, 3)[:, ::-1].copy()


PAPERS = Palette(
    {"CME": (20, 100, 255), "DRT": (255, 35, 35), "SRD": (0, 215, 60)},
    cv2.COLORMAP_TURBO,
    (12, 228),
    "#ffc85a",
)
"""The Types paper's blue, red and green, with a scale that moves through hue."""

COLOUR_BLIND_SAFE = Palette(
    {"CME": (86, 180, 233), "DRT": (213, 94, 0), "SRD": (240, 228, 66)}, cv2.COLORMAP_VIRIDIS
)
"""Okabe and Ito's sky blue, vermilion and yellow, with a scale that rises in lightness."""

PALETTES = {"papers": PAPERS, "safe": COLOUR_BLIND_SAFE}

OPACITY = 0.65

FADE = 0.2
"""Below this confidence a map fades out, so that the scan shows where nothing is suspected."""


def dark_to_bright(colour: Colour) -> np.ndarray:
    """A scale for the amount of one type, on which even a little stands out from none."""
    dim, light = np.multiply(colour, 0.45) + 15, np.multiply(colour, 0.3) + 175
    return _through({0: (26, 33, 44), 5: dim, 130: colour, 255: light})


def diverging() -> np.ndarray:
    """A scale from blue for loss to orange for gain, which suits every kind of colour vision."""
    loss, gain = (60, 160, 255), (255, 140, 40)
    return _through(
        {0: (200, 230, 255), 60: loss, 127.5: (26, 33, 44), 195: gain, 255: (255, 230, 190)}
    )


def overlay(pixels: np.ndarray, labels: np.ndarray, palette: Palette = PAPERS) -> np.ndarray:
    """A uint8 (row, column) B-scan as RGB, with each type's label tinted and outlined.

    Other values, such as doubtful, are not shown.
    """
    masks = {name: mask for name, value in LABELS.items() if (mask := labels == value).any()}
    picture = merged(pixels, masks, palette, opacity=0.4)
    for name, mask in masks.items():
        inner = cv2.erode(mask.view(np.uint8), None).view(bool)  # type: ignore[call-overload]
        picture.reshape(-1, 3)[np.flatnonzero(mask & ~inner)] = palette.colours[name]
    return picture


def merged(
    pixels: np.ndarray,
    maps: Mapping[str, np.ndarray],
    palette: Palette = PAPERS,
    opacity: float = OPACITY,
) -> np.ndarray:
    """A B-scan as RGB, under maps whose colours add where the types overlap. See `to_levels`."""
    picture = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    levels = {name: to_levels(values) for name, values in maps.items()}
    if levels and (box := _extent(cover := reduce(cv2.max, levels.values()))):
        cv2.cvtColor(_dimmed(pixels[box], cover[box], opacity), cv2.COLOR_GRAY2RGB, picture[box])
        for name, each in levels.items():
            _add(picture, each, _ramp(palette.colours[name], opacity))
    return picture


def on_scale(pixels: np.ndarray, values: np.ndarray, palette: Palette = PAPERS) -> np.ndarray:
    """A B-scan as RGB, under one map on the palette's scale. See `to_levels`."""
    picture = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    levels = to_levels(values)
    if box := _extent(levels):
        cover = cv2.convertScaleAbs(levels[box], alpha=1 / FADE)
        cv2.cvtColor(_dimmed(pixels[box], cover, OPACITY), cv2.COLOR_GRAY2RGB, picture[box])
        _add(picture, levels, _faded_scale(palette))
    return picture


def to_levels(values: np.ndarray) -> np.ndarray:
    """A 2-D map in 0..1, or a mask, as uint8 in 0..255. A uint8 map is that already."""
    if values.dtype == np.uint8:
        return values
    return cv2.convertScaleAbs(values.view(np.uint8) if values.dtype == bool else values, alpha=255)


def _through(stops: Mapping[float, Colour | np.ndarray]) -> np.ndarray:
    channels = np.transpose(list(stops.values()))
    scale = [np.interp(np.arange(256), list(stops), channel) for channel in channels]
    return np.column_stack(scale).round().astype(np.uint8)


def _extent(levels: np.ndarray) -> tuple[slice, slice] | None:
    """The rows and columns outside which a map is 0, and so needs no painting."""
    x, y, width, height = cv2.boundingRect(levels)
    return (slice(y, y + height), slice(x, x + width)) if width else None


def _dimmed(pixels: np.ndarray, cover: np.ndarray, opacity: float) -> np.ndarray:
    showing = cv2.convertScaleAbs(cover, alpha=-opacity, beta=255)
    return cv2.multiply(pixels, showing, scale=1 / 255)


def _add(picture: np.ndarray, levels: np.ndarray, colours: np.ndarray) -> None:
    if box := _extent(levels):
        tint = cv2.LUT(cv2.cvtColor(levels[box], cv2.COLOR_GRAY2RGB), colours[np.newaxis])
        cv2.add(picture[box], tint, picture[box])


@cache
def _ramp(colour: Colour, opacity: float) -> np.ndarray:
    return np.rint(np.linspace((0, 0, 0), colour, 256) * opacity).astype(np.uint8)


@cache
def _faded_scale(palette: Palette) -> np.ndarray:
    cover = np.minimum(np.linspace(0, 1, 256) / FADE, 1) * OPACITY
    return np.rint(palette.scale() * cover[:, None]).astype(np.uint8)
