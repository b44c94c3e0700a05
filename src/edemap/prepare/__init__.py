"""From pixels as they were saved to B-scans as the models expect them."""

from dataclasses import dataclass

import numpy as np

from edemap.prepare.blanks import blank_wedges, paint_out_marks
from edemap.prepare.likeness import is_inverted
from edemap.prepare.panel import Panel, find_panel
from edemap.scan import Scan, Spacing


@dataclass(frozen=True, eq=False)
class Prepared:
    """The B-scans of a scan, bright on dark, cut out of whatever surrounds them."""

    pixels: np.ndarray
    """uint8 (B-scan, row, column). Wedges and other blanks are 0."""
    valid: np.ndarray
    """bool, same shape: False in wedges and other blanks."""
    panel: Panel
    """Where `pixels` lie in the scan, with explicit starts and stops."""
    spacing: Spacing | None
    positions: np.ndarray | None


def prepare(scan: Scan) -> Prepared:
    """Cut out the B-scans, turn them bright on dark, and blank whatever is not signal.

    The arrays may be the scan's own, or read-only.
    """
    panel = _shared_panel(scan.pixels)
    source = scan.pixels[:, *panel]
    samples = source[len(source) // 6 :: max(len(source) // 3, 1)]
    if np.mean([is_inverted(image) for image in samples]) > 0.5:
        source = 255 - source
    pixels = np.ascontiguousarray(source)
    valid = np.broadcast_to(np.ones(pixels.shape[1:], bool), pixels.shape)
    for index, image in enumerate(source):
        cleaned, blank = _clean(image)
        if cleaned is not image:
            pixels = pixels.copy() if np.may_share_memory(pixels, scan.pixels) else pixels
            pixels[index] = cleaned
        if blank is not None:
            valid = valid if valid.flags.writeable else valid.copy()
            valid[index] = ~blank
    return Prepared(pixels, valid, panel, scan.spacing if scan.pixel_um else None, scan.positions)


def _shared_panel(pixels: np.ndarray) -> Panel:
    """The smallest panel that holds that of every B-scan. Blank frames have no say."""
    _, rows, columns = pixels.shape
    top, bottom, left, right = rows, 0, columns, 0
    for image in pixels:
        if image.min() == image.max():
            continue
        down, across = find_panel(image)
        top, bottom = min(top, down.start), max(bottom, down.stop)
        left, right = min(left, across.start), max(right, across.stop)
        if (bottom - top, right - left) == (rows, columns):
            break
    if not bottom:
        return slice(0, rows), slice(0, columns)
    return slice(int(top), int(bottom)), slice(int(left), int(right))


def _clean(image: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """One B-scan without wedges and marks, and the mask of its blanks if it has any."""
    image, blank = blank_wedges(image)
    painted = paint_out_marks(image)
    return painted if painted is image or blank is None else painted * ~blank, blank
