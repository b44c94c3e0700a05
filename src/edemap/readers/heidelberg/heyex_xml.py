"""HEYEX XML exports: one XML file beside a picture for each B-scan.

The root is `HEDX`, with patients, studies and series, or one `Series` alone.
"""

import codecs
import datetime
import html
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from edemap.errors import ReadError
from edemap.readers.contents import (
    CIRCLE,
    WRONG_COUNT,
    WRONG_SIZE,
    PassedOver,
    Series,
    alone,
    check_size,
    date_of,
    one_eye,
    stated_spacing,
    why_not_macular,
)
from edemap.readers.formats import by_name
from edemap.readers.guard import parsing
from edemap.readers.heidelberg import (
    ETDRS_MM,
    ROW_UM,
    ZONES,
    device_lines,
    infrared_of,
    with_grid,
)
from edemap.readers.pattern import as_stored, lay_out
from edemap.readers.pictures.stack import stack_pictures
from edemap.scan import Infrared, Scan, Scanner

_MAX_BYTES = 2**28
_CONTEXT = "OphthalmicAcquisitionContext"
_LINE = [f"{_CONTEXT}/{end}/Coord/{axis}" for end in ("Start", "End") for axis in "XY"]
_DESCRIPTIONS = ("Type", "ExaminedStructure", "Modality", "ModalityProcedure")
_ROUNDING_UM = 0.06
"""Scales are given to a tenth of a µm, and the ends of a line to one."""
_MIN_VALID_PERCENT = 90


def parts(path: Path) -> list[Path]:
    """The XML with the pictures that it lists, or nothing for other XML."""
    text = _text(path)
    # A search, not a parse: the pictures of a damaged export are no scans of their own either.
    urls = map(html.unescape, re.findall("<ExamURL>([^<]+)<", text))
    return list(dict.fromkeys([path, *map(_Folder(path.parent).find, urls)])) if text else []


def read(path: Path) -> Iterator[Series]:
    text = _text(path)
    if not text:
        yield PassedOver("XML that is not a HEYEX export")
        return
    root, folder = ElementTree.fromstring(text), _Folder(path.parent)
    for study in root.findall(".//Study") or [root]:
        day = (study.findtext(f"StudyDate/Date/{tag}", "") for tag in ("Year", "Month", "Day"))
        date = date_of(*day)
        for series in study.iter("Series"):
            if _images(series, "OCT"):
                yield alone(partial(_series, folder, series, date))


class _Folder:
    """The pictures beside an export, whatever case or format they have been given since."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.names = {file.name for file in path.iterdir()}
        pictures = (n for n in sorted(self.names) if (form := by_name(n)) and form.is_picture)
        self.by_stem = {Path(name).stem.lower(): name for name in pictures}

    def find(self, url: str) -> Path:
        """Exports name each picture by where it was first written."""
        listed = PureWindowsPath(url.strip())
        if listed.name in self.names:
            return self.path / listed.name
        return self.path / self.by_stem.get(listed.stem.lower(), listed.name)

    def pixels(self, images: list[Element]) -> np.ndarray:
        files = [self.find(image.findtext("ImageData/ExamURL", "")) for image in images]
        lost = [file.name for file in files if file.name not in self.names]
        others = len(self.by_stem) - len(files) + len(lost)
        if len(lost) == len(files) and others >= len(lost):
            raise ReadError(
                f"the pictures that it lists, such as {lost[0]}, seem to have been renamed; "
                "only their names tie them to the XML, so restore those or export it again"
            )
        if lost:
            raise ReadError(
                f"{len(lost)} of the {len(files)} pictures that it lists, such as {lost[0]}, "
                "are missing or were renamed; they belong beside the XML"
            )
        return stack_pictures(files)


def _series(folder: _Folder, series: Element, date: datetime.date | None) -> Series:
    images = _images(series, "OCT")
    if reason := why_not_macular(" ".join(series.findtext(tag, "") for tag in _DESCRIPTIONS)):
        return PassedOver(reason)
    # Circles come alone, or with radial lines, and always lie round the disc.
    if any(image.find(f"{_CONTEXT}/Center") is not None for image in images):
        return PassedOver(CIRCLE)
    if len(series.findall("Image")) < _number(series, "NumImages"):
        raise ReadError(WRONG_COUNT)
    with parsing():
        rows, columns = (int(_number(images[0], f"{_CONTEXT}/{t}")) for t in ("Height", "Width"))
    check_size(len(images), rows, columns)
    pixels = folder.pixels(images)
    if pixels.shape[1:] != (rows, columns):
        raise ReadError(WRONG_SIZE)
    lines = np.array([[_number(image, tag) for tag in _LINE] for image in images]) * 1000
    layout = lay_out(lines) or as_stored(len(images))
    lateral, axial = _scales(images[0])
    exact = np.linalg.norm(lines[:, 2:] - lines[:, :2], axis=1).mean() / columns
    scan = Scan(
        pixels,
        stated_spacing(
            ROW_UM if abs(axial - ROW_UM) < _ROUNDING_UM and _is_rounded(axial) else axial,
            exact if abs(lateral - exact) < _ROUNDING_UM and _is_rounded(lateral) else lateral,
            layout.step,
        ),
        one_eye(each.findtext("Laterality", "") for each in (series, *images)),
        date=date,
        device=Scanner.SPECTRALIS,
        device_lines=device_lines(_layers(images, columns), rows),
        infrared=_infrared(folder, series, lines),
    )
    return _with_grid(layout.apply(scan), series)


def _is_rounded(um: float) -> bool:
    return abs(um - round(um, 1)) < 1e-9


@parsing()
def _layers(images: list[Element], columns: int) -> np.ndarray:
    layers = np.zeros((len(images), 2, columns))
    for pair, image in zip(layers, images, strict=True):
        for layer, name in zip(pair, ("ILM", "BM"), strict=True):
            values = image.findtext(f"Segmentation/SegLine[Name='{name}']/Array", "").split()
            if len(values) == columns:
                layer[:] = values
    return layers


def _infrared(folder: _Folder, series: Element, lines_um: np.ndarray) -> Infrared | None:
    """The B-scans are whole without it, so its loss is no failure."""
    for image in _images(series, "LOCALIZER")[:1]:
        with suppress(ReadError):
            pixels, scales = folder.pixels([image])[0], _scales(image)
            if min(scales) > 0 and pixels.shape[1] == _number(image, f"{_CONTEXT}/Width"):
                return infrared_of(pixels, lines_um / np.tile(scales, 2))
    return None


def _with_grid(scan: Scan, series: Element) -> Scan:
    for grid in series.iterfind("ThicknessGrid"):
        with suppress(ReadError):
            if all(_number(grid, f"Diameter{n}", mm) == mm for n, mm in enumerate(ETDRS_MM, 1)):
                thickness = {
                    name: _number(zone, "AvgThickness")
                    for zone in grid.iterfind("Zone")
                    if (name := zone.findtext("Name", "")) in ZONES
                    and _number(zone, "ValidPixelPercentage", 100) >= _MIN_VALID_PERCENT
                }
                center = np.array([_number(grid, f"CenterPos/Coord/{axis}") for axis in "XY"])
                return with_grid(scan, center, thickness, _number(grid, "TotalVolume"))
    return scan


def _images(series: Element, kind: str) -> list[Element]:
    return series.findall(f"Image/ImageType[Type='{kind}']/..")


def _scales(image: Element) -> list[float]:
    """µm across and down."""
    return [_number(image, f"{_CONTEXT}/Scale{axis}") * 1000 for axis in "XY"]


def _text(path: Path) -> str:
    """The XML of an export, or nothing for other XML."""
    with path.open("rb") as raw:
        wide = raw.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    with path.open(encoding="utf-16" if wide else "utf-8-sig", errors="replace") as file:
        start = file.read(1024)
        root = re.search(r"<(\w+)", re.sub(r"(?s)<!--.*?-->", "", start))
        if not root or root[1] not in ("HEDX", "Series"):
            return ""
        if path.stat().st_size > _MAX_BYTES:
            raise ReadError(f"too large: past the limit of {_MAX_BYTES:,} bytes of XML")
        text = start + file.read()
    return text if root[1] == "HEDX" or f"<{_CONTEXT}" in text else ""


@parsing()
def _number(element: Element, tag: str, default: float = np.nan) -> float:
    return float(element.findtext(tag) or default)
