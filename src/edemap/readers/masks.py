"""Masks as users draw them: label values, one type in white, or the Types paper's colours."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from edemap.edema import DOUBTFUL, LABELS
from edemap.errors import DatasetError

# A mask is read as codes: grey levels as they are, and colours as _COLOUR + 0xRRGGBB.
_COLOUR = 1 << 24
_BLACK, _WHITE = 0, 255
_PAINT = {
    _COLOUR + 0x0000FF: LABELS["CME"],
    _COLOUR + 0xFF0000: LABELS["DRT"],
    _COLOUR + 0x00FF00: LABELS["SRD"],
}
_VALUES = {value: value for value in (0, *LABELS.values(), DOUBTFUL)}


@dataclass(frozen=True)
class Legend:
    """What the values or colours in one dataset's masks stand for."""

    labels: dict[int, int]
    expected: str

    def check(self, path: Path, codes: set[int]) -> None:
        unknown = [_spelled(code) for code in sorted(codes - self.labels.keys())]
        if unknown:
            shown = ", ".join(unknown[:4]) + (" and more" if len(unknown) > 4 else "")
            lossy = "; JPEG alters masks, so use PNG" if path.suffix.lower()[:3] == ".jp" else ""
            raise DatasetError(f"{path}: unknown mask value {shown} ({self.expected}{lossy})")

    def read(self, path: Path) -> np.ndarray:
        """Label values, as uint8 (row, column)."""
        codes = read_codes(path)
        present = codes_in(codes)
        self.check(path, present)
        labels = np.zeros(codes.shape, np.uint8)
        for code in present:
            labels[codes == code] = self.labels[code]
        return labels


def read_mask(path: Path) -> np.ndarray:
    """Label values, as uint8 (row, column), of a picture that belongs to no dataset."""
    return choose_legend([codes_in(read_codes(path))], None).read(path)


def choose_legend(masks: Iterable[set[int]], mask_type: str | None) -> Legend:
    """The legend of a dataset, from the codes in each of its masks.

    No single mask can tell: black and white is a healthy scan among coloured masks, a doubtful
    region among label values, and an outline when every mask is like it.
    """
    masks = list(masks)
    seen = set().union(*masks)
    if mask_type:
        marks = [code for code in (_WHITE, 1, LABELS[mask_type]) if code in seen] or [_WHITE]
        return Legend(
            {0: 0, marks[0]: LABELS[mask_type]},
            f"masks of {mask_type} alone hold 0 and {marks[0]}",
        )
    if seen & _PAINT.keys():
        # Black is doubtful only where white is there to say "none".
        rest = {_WHITE: 0, _BLACK: DOUBTFUL} if _WHITE in seen else {_BLACK: 0}
        return Legend(_PAINT | rest, "coloured masks hold pure blue, red, green, white and black")
    return Legend(_VALUES, "masks hold 0 none, 1 CME, 2 DRT, 3 SRD and 255 doubtful")


def is_black_and_white(masks: Iterable[set[int]]) -> bool:
    seen = set().union(*masks)
    return _WHITE in seen and seen <= {_BLACK, _WHITE}


def read_codes(path: Path) -> np.ndarray:
    try:
        with Image.open(path) as image:
            if getattr(image, "n_frames", 1) > 1:
                raise DatasetError(f"{path}: holds several pages, but a mask is one B-scan")
            return _codes(image)
    except FileNotFoundError:
        raise DatasetError(f"{path}: no such file") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise DatasetError(f"{path}: damaged, or not a picture") from error


def codes_in(codes: np.ndarray) -> set[int]:
    return set(np.unique(codes[codes != 0]).tolist()) | (set() if codes.all() else {0})


def _codes(image: Image.Image) -> np.ndarray:
    if image.mode == "L" or image.mode[0] in "IF":
        values = np.asarray(image)
        if not np.array_equal(values, np.round(values)):
            raise DatasetError(f"{getattr(image, 'filename', '')}: a mask holds whole numbers")
        return values.astype(np.int32)
    red, green, blue, alpha = np.moveaxis(np.asarray(image.convert("RGBA"), np.int32), -1, 0)
    grey = (red == green) & (green == blue)
    codes = np.where(grey, red, _COLOUR + (red << 16 | green << 8 | blue))
    codes[alpha == 0] = _BLACK
    if image.mode != "P":
        return codes
    # A palette only tints label values, unless it spells out greys or the paper's colours.
    indices = np.asarray(image, np.int32)
    shown = codes_in(codes)
    painted = shown <= {*_PAINT, _BLACK, _WHITE} and np.any(indices[codes == _WHITE] != DOUBTFUL)
    return codes if painted or shown <= _VALUES.keys() else indices


def _spelled(code: int) -> str:
    return f"#{code - _COLOUR:06x}" if code >= _COLOUR else str(code)
