"""Pictures, lines and text on a white sheet. Importing Matplotlib takes longer than an analysis."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edemap.plot.palettes import Colour

INK = (22, 32, 44)
GREY = (90, 103, 118)
WHITE = (255, 255, 255)

_SUBPIXEL_BITS = 4


class Sheet:
    """An RGB picture. Positions are (x, y) in pixels from the top left."""

    def __init__(self, width: int, height: int) -> None:
        self.pixels = np.full((height, width, 3), 255, np.uint8)

    def paste(self, picture: np.ndarray, x: int, y: int, width: int, height: int) -> None:
        # In speckle, no eye misses the two lowest bits, and they are a third of a PNG file.
        self.pixels[y : y + height, x : x + width] = resize(picture, width, height) & np.uint8(0xFC)

    def fill(self, x: int, y: int, width: int, height: int, colour: Colour) -> None:
        self.pixels[y : y + height, x : x + width] = colour

    def darken(self, x: int, y: int, width: int, height: int) -> None:
        self.pixels[y : y + height, x : x + width] //= 3

    def lines(self, paths: list[np.ndarray], colour: Colour) -> None:
        """Smooth thin lines through float (point, xy) paths."""
        points = [np.rint(path * 2**_SUBPIXEL_BITS).astype(np.int32) for path in paths]
        cv2.polylines(self.pixels, points, False, colour, 1, cv2.LINE_AA, _SUBPIXEL_BITS)

    def text(
        self, words: str, x: int, y: int, size: int, colour: Colour = INK, align: float = 0
    ) -> int:
        """Write a line of ASCII text that is centred on `y`, and return the x where it ends.

        `align` is 0 for text that starts at `x`, 0.5 for centred text, 1 for text that ends there.
        """
        cover = _lettering(words, size)
        height, width = cover.shape
        x, y = x - round(align * width), y - height // 2
        under = self.pixels[y : y + height, x : x + width]
        cover = cover[: under.shape[0], : under.shape[1], None]
        under[:] = under + cover * (np.array(colour, np.float32) - under) + 0.5
        return x + width

    def tag(self, words: str, x: int, y: int, size: int, align: float = 0) -> None:
        """Text on an amber ground, for what no reader may miss."""
        width = _lettering(words, size).shape[1] + size
        x -= round(align * width)
        self.fill(x, y - size * 4 // 5, width, size * 8 // 5, (255, 214, 110))
        self.text(words, x + size // 2, y, size)

    def save_png(self, path: Path) -> None:
        # Enlarged speckle repeats from row to row, so one fixed filter does as well as a search.
        options = (
            cv2.IMWRITE_PNG_COMPRESSION,
            2,
            cv2.IMWRITE_PNG_FILTER,
            cv2.IMWRITE_PNG_FILTER_UP,
        )
        _, encoded = cv2.imencode(".png", cv2.cvtColor(self.pixels, cv2.COLOR_RGB2BGR), options)
        path.write_bytes(encoded.data)


def resize(picture: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resample: by averaging where pixels would be skipped, and as blocks where they are few."""
    rows, columns = picture.shape[:2]
    method = cv2.INTER_LINEAR
    if columns > 2 * width or rows > 2 * height:
        method = cv2.INTER_AREA
    elif 3 * columns < width:
        method = cv2.INTER_NEAREST_EXACT
    return cv2.resize(picture, (width, height), interpolation=method)


@lru_cache(maxsize=128)
def _lettering(words: str, size: int) -> np.ndarray:
    font = _font(size)
    image = Image.new("L", (int(font.getlength(words)) + 2, size * 3 // 2))
    ImageDraw.Draw(image).text((0, image.height // 2), words, 255, font, anchor="lm")
    return np.asarray(image, np.float32) / 255


@lru_cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
