"""What ImageJ and OME say of a TIFF's pages: their axes and their calibration."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from edemap.errors import ReadError
from edemap.readers.contents import stated_spacing
from edemap.readers.guard import parsing
from edemap.scan import Spacing

_MICROMETRES = dict.fromkeys(["um", "µm", "μm", "\\u00B5m", "micron", "microns"], 1.0)
_MICROMETRES |= {"nm": 1e-3, "mm": 1e3, "cm": 1e4}
_MAX_CHANNELS = 4


@dataclass(frozen=True)
class Volume:
    """One time point of one image."""

    pages: np.ndarray
    """The index of each page, as (channel, B-scan)."""
    spacing: Spacing | None


@parsing()
def volumes_in(tiff: tifffile.TiffFile, pages: list[Any]) -> list[Volume]:
    """Plain pages are one volume. Their dots per inch describe a print, and are no spacing."""
    images = list(_ome(tiff.ome_metadata, pages[0])) if tiff.ome_metadata else []
    if tiff.imagej_metadata:
        images = images or [_imagej(tiff.imagej_metadata, pages[0])]
    elif tiff.shaped_metadata and not images:
        images = [(_shaped(each, pages[0]), None) for each in tiff.shaped_metadata]
    if len(pages) == 1:  # Also one file of a set, whose metadata describes them all.
        return [Volume(np.zeros((1, 1), int), images[0][1] if images else None)]
    if all(math.prod(sizes.values()) == 1 for sizes, _ in images):  # Written a page at a time.
        images = [({"Z": len(pages)}, images[0][1] if images else None)]
    if sum(math.prod(sizes.values()) for sizes, _ in images) != len(pages):
        raise ReadError("it is cut off, or one of a set: it does not hold the pages that it lists")
    volumes, start = [], 0
    for stated, spacing in images:
        sizes = stated | {axis: 1 for axis in "TCZ" if axis not in stated}
        indices = start + np.arange(math.prod(sizes.values())).reshape(*sizes.values())
        start += indices.size
        for point in indices.transpose([list(sizes).index(axis) for axis in "TCZ"]):
            # Given no axes, tifffile calls the B-scans of a stack channels.
            misnamed = point.shape[1] == 1 and len(point) > _MAX_CHANNELS
            volumes.append(Volume(point.T if misnamed else point, spacing))
    return volumes


def _ome(xml: str, page: Any) -> Iterator[tuple[dict[str, int], Spacing | None]]:
    for pixels in ElementTree.fromstring(xml).iterfind("{*}Image/{*}Pixels"):
        fields = pixels.attrib
        sizes = {axis: int(fields[f"Size{axis}"]) for axis in fields["DimensionOrder"][:1:-1]}
        sizes["C"] = max(sizes["C"] // page.samplesperpixel, 1)
        axial, lateral, between = (
            float(fields.get(f"PhysicalSize{axis}", 0))
            * _MICROMETRES.get(fields.get(f"PhysicalSize{axis}Unit", "um"), 0)
            for axis in "YXZ"
        )
        yield sizes, stated_spacing(axial, lateral, between)


def _imagej(fields: dict[str, Any], page: Any) -> tuple[dict[str, int], Spacing | None]:
    names = {"T": "frames", "Z": "slices", "C": "channels"}
    sizes = {axis: int(fields.get(name, 1)) for axis, name in names.items()}
    if not fields.keys() & names.values():
        sizes["Z"] = int(fields.get("images", 1))
    across, down = page.resolution
    x, y, z = (_MICROMETRES.get(fields.get(f"{a}unit", fields.get("unit", "")), 0) for a in "xyz")
    if not (across and down):
        return sizes, None
    return sizes, stated_spacing(y / down, x / across, z * fields.get("spacing", 0))


def _shaped(fields: dict[str, Any], page: Any) -> dict[str, int]:
    """The axes before the page's own, in an array that tifffile saved."""
    shape = [size for size in fields["shape"] if size > 1]
    leading = shape[: len(shape) - sum(size > 1 for size in page.shape)]
    named = zip(fields.get("axes", ""), fields["shape"], strict=False)
    axes = [axis for axis, size in named if size > 1][: len(leading)]
    if axes and set(axes) <= set("TCZ"):
        return dict(zip(axes, leading, strict=True))
    if len(leading) > 1:
        raise ReadError("it has more than three axes, and does not name them; save one volume")
    return {"Z": math.prod(leading)}
