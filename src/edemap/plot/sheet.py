"""Pictures, lines and text on a white sheet. Importing Matplotlib takes longer than an analysis."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edemap.plot.palettes import Colour

INK = (22, 32, 44)
GREY = (90, 103, 118)
WHITE = (255, 255, 255)

_SUBPIXEL_BITS = 4


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class Sheet:
    """An RGB picture. Positions are (x, y) from the top left, in units of `scale` pixels."""

    def __init__(self, width: float, height: float, scale: float = 1) -> None:
        self.scale = scale
        self.pixels = np.full((round(height * scale), round(width * scale), 3), 255, np.uint8)

    def area(self, x: float, y: float, width: float, height: float) -> np.ndarray:
        """The pixels of a box, to be written to. Boxes of one size have as many."""
        left, top = round(x * self.scale), round(y * self.scale)
        columns, rows = (max(round(side * self.scale), 1) for side in (width, height))
        return self.pixels[top : top + rows, left : left + columns]

    def fill(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        self.area(x, y, width, height)[:] = colour

    def darken(self, x: float, y: float, width: float, height: float) -> None:
        self.area(x, y, width, height)[:] //= 3

    def lines(self, paths: list[np.ndarray], colour: Colour) -> None:
        """Smooth thin lines through float (point, xy) paths."""
        points = [
            np.rint((path * self.scale - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
            for path in paths
        ]
        thickness = max(round(self.scale), 1)
        cv2.polylines(self.pixels, points, False, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)

    def text(
        self, words: str, x: float, y: float, size: int, colour: Colour = INK, align: float = 0
    ) -> float:
        """Write a line of ASCII text that is centred on `y`, and return the x where it ends.

        `align` is 0 for text that starts at `x`, 0.5 for centred text, 1 for text that ends there.
        White text needs a dark ground, and any other a light one.
        """
        letters = _lettering(words, round(size * self.scale), colour)
        height, width = (side / self.scale for side in letters.shape[:2])
        x -= align * width
        under = self.area(x, y - height / 2, width, height)
        blend = np.maximum if colour == WHITE else np.minimum
        blend(under, letters[: under.shape[0], : under.shape[1]], out=under)
        return x + width

    def tag(self, words: str, x: float, y: float, size: int, align: float = 0) -> None:
        """Text on an amber ground, for what no reader may miss."""
        width = _lettering(words, round(size * self.scale), INK).shape[1] / self.scale + size
        x -= align * width
        self.fill(x, y - size * 0.8, width, size * 1.6, (255, 214, 110))
        self.text(words, x + size / 2, y, size)


def resize(picture: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resample: by averaging where pixels would be skipped, and as blocks where they are few."""
    rows, columns = picture.shape[:2]
    if columns > 2 * width or rows > 2 * height:
        # OpenCV halves far faster than it averages by any other factor.
        return cv2.resize(resize(picture, 2 * width, 2 * height), (width, height))
    method = cv2.INTER_NEAREST_EXACT if 3 * columns < width else cv2.INTER_LINEAR
    return cv2.resize(picture, (width, height), interpolation=method)


@lru_cache(maxsize=128)
def _lettering(words: str, size: int, colour: Colour) -> np.ndarray:
    font = _font(size)
    ground = "black" if colour == WHITE else "white"
    image = Image.new("RGB", (int(font.getlength(words)) + 2, size * 3 // 2), ground)
    ImageDraw.Draw(image).text((0, image.height // 2), words, colour, font, anchor="lm")
    return np.asarray(image)


@lru_cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
