"""From pixels as they were saved to B-scans as the models expect them."""

from dataclasses import dataclass

import numpy as np

from edemap.errors import ReadError
from edemap.prepare.blanks import blank_wedges, paint_out_marks
from edemap.prepare.likeness import is_inverted, is_paper, is_surely_bscan
from edemap.prepare.margins import Panel, enclosing, whole
from edemap.prepare.panel import find_panels, holds_another_picture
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
    panel_in_doubt: bool = False
    """An infrared image may be left in the panel."""
    spacing_typed: bool = False
    """As in `Provenance`."""


def prepare(scan: Scan) -> Prepared:
    """Cut out the B-scans, turn them bright on dark, and blank whatever is not signal.

    The arrays may be the scan's own, or read-only. A page of several B-scans is refused.
    """
    panel, crowded = _shared_panel(scan.pixels)
    source = scan.pixels[:, *panel]
    samples = source[len(source) // 6 :: max(len(source) // 3, 1)]
    if np.mean([is_inverted(image) for image in samples]) > 0.5:
        source = 255 - source
    pixels = np.ascontiguousarray(source)
    valid = np.broadcast_to(np.ones(pixels.shape[1:], bool), pixels.shape)
    for index, image in enumerate(source):
        cleaned, blank = (
            (np.zeros_like(image), None) if index in crowded or is_paper(image) else _clean(image)
        )
        if cleaned is not image:
            pixels = pixels.copy() if np.may_share_memory(pixels, scan.pixels) else pixels
            pixels[index] = cleaned
        if blank is not None:
            valid = valid if valid.flags.writeable else valid.copy()
            valid[index] = ~blank
    in_doubt = holds_another_picture(scan.pixels[len(pixels) // 2, *panel])
    spacing, typed = scan.spacing if scan.pixel_um else None, scan.provenance.spacing_typed
    return Prepared(pixels, valid, panel, spacing, scan.positions, in_doubt, typed)


def _shared_panel(pixels: np.ndarray) -> tuple[Panel, set[int]]:
    """The smallest panel that holds that of every B-scan, and the frames that hold several.

    Other frames have no say: one report page would bring every footer of a stack back in.
    """
    everything = whole(pixels[0])
    bscans, others, crowded = [], [], set()
    for index, image in enumerate(pixels):
        if image.min() == image.max():
            continue
        panel, *more = find_panels(image)
        if more:
            crowded.add(index)
        elif len(pixels) == 1 or is_surely_bscan(image[panel]):
            bscans.append(panel)
            if panel == everything:
                break
        else:
            others.append(panel)
    if len(crowded) > len(bscans):
        raise ReadError(
            "the picture holds more than one B-scan, such as both eyes; "
            "crop it, and save each B-scan as a picture of its own"
        )
    return enclosing(bscans or others or [everything]), crowded


def _clean(image: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """One B-scan without wedges and marks, and the mask of its blanks if it has any."""
    image, blank = blank_wedges(image)
    painted = paint_out_marks(image)
    return painted if painted is image or blank is None else painted * ~blank, blank
