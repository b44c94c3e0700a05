"""The colours of the three types and of confidence, and maps painted over a B-scan in them."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from edemap.edema import LABELS
from edemap.layers import BOUNDARIES

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Palette:
    colours: dict[str, Colour]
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
    masks = {name: labels == value for name, value in LABELS.items()}
    picture = merged(pixels, masks, palette, opacity=0.4)
    for name, mask in masks.items():
        inner = cv2.erode(mask.view(np.uint8), None).view(bool)  # type: ignore[call-overload]
        picture[mask & ~inner] = palette.colours[name]
    return picture


def merged(
    pixels: np.ndarray,
    maps: Mapping[str, np.ndarray],
    palette: Palette = PAPERS,
    opacity: float = OPACITY,
) -> np.ndarray:
    """A B-scan as RGB, under maps in 0..1 whose colours add where the types overlap."""
    colour: np.ndarray = np.zeros((*pixels.shape, 3), np.uint8)
    cover: np.ndarray = np.zeros(pixels.shape, np.uint8)
    for name, values in maps.items():
        levels = to_levels(values)
        ramp = np.linspace((0, 0, 0), palette.colours[name], 256)
        colour = cv2.add(colour, _look_up(levels, ramp * opacity))
        cover = cv2.max(cover, levels)
    return _over(pixels, colour, cv2.convertScaleAbs(cover, alpha=opacity))


def on_scale(pixels: np.ndarray, values: np.ndarray, palette: Palette = PAPERS) -> np.ndarray:
    """A B-scan as RGB, under one map in 0..1 on the palette's scale."""
    levels = to_levels(values)
    cover = np.minimum(np.linspace(0, 1, 256) / FADE, 1) * OPACITY
    colour = _look_up(levels, palette.scale() * cover[:, None])
    return _over(pixels, colour, cv2.LUT(levels, np.rint(cover * 255).astype(np.uint8)))


def to_levels(values: np.ndarray) -> np.ndarray:
    """A 2-D map in 0..1, or a mask, as uint8 in 0..255."""
    return cv2.convertScaleAbs(values.view(np.uint8) if values.dtype == bool else values, alpha=255)


def _through(stops: Mapping[float, Colour | np.ndarray]) -> np.ndarray:
    channels = np.transpose(list(stops.values()))
    scale = [np.interp(np.arange(256), list(stops), channel) for channel in channels]
    return np.column_stack(scale).round().astype(np.uint8)


def _look_up(levels: np.ndarray, table: np.ndarray) -> np.ndarray:
    return cv2.applyColorMap(levels, np.rint(table).astype(np.uint8).reshape(256, 1, 3))


def _over(pixels: np.ndarray, premultiplied: np.ndarray, cover: np.ndarray) -> np.ndarray:
    showing = cv2.multiply(pixels, 255 - cover, scale=1 / 255)
    return cv2.add(cv2.cvtColor(showing, cv2.COLOR_GRAY2RGB), premultiplied)
