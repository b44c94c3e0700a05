"""HEYEX XML exports: one XML file beside a picture for each B-scan."""

import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

import numpy as np

from edemap.errors import ReadError
from edemap.readers.contents import (
    CIRCLE,
    WRONG_COUNT,
    WRONG_SIZE,
    PassedOver,
    Series,
    check_size,
    date_of,
    eye_of,
    stated_spacing,
    why_not_macular,
)
from edemap.readers.guard import parsing
from edemap.readers.heidelberg import device_lines
from edemap.readers.pattern import as_stored, lay_out
from edemap.readers.pictures.stack import stack_pictures
from edemap.scan import Scan

_MAX_BYTES = 2**28
_CONTEXT = "OphthalmicAcquisitionContext"
_LINE = [f"{_CONTEXT}/{end}/Coord/{axis}" for end in ("Start", "End") for axis in "XY"]
_DESCRIPTIONS = ("Type", "ExaminedStructure", "Modality", "ModalityProcedure")


def parts(path: Path) -> list[Path]:
    text = _text(path)
    if not text:
        return []
    # A search, not a parse: the pictures of a damaged export are no scans of their own either.
    listed = [_beside(path, url) for url in re.findall("<ExamURL>([^<]+)<", text)]
    # Nor are B-scans that were left out of the list, which are TIFFs of the very same size.
    sizes = {picture.stat().st_size for picture in listed if picture.is_file()}
    alike = [file for file in sorted(path.parent.glob("*.tif")) if file.stat().st_size in sizes]
    return list(dict.fromkeys([path, *listed, *alike]))


def read(path: Path) -> Iterator[Series]:
    text = _text(path)
    if not text:
        yield PassedOver("XML that is not a HEYEX export")
        return
    for study in ElementTree.fromstring(text).iterfind("BODY/Patient/Study"):
        for series in study.iterfind("Series"):
            if images := series.findall("Image/ImageType[Type='OCT']/.."):
                yield _series(path, study, series, images)


def _series(
    path: Path,
    study: ElementTree.Element,
    series: ElementTree.Element,
    images: list[ElementTree.Element],
) -> Series:
    if reason := why_not_macular(" ".join(series.findtext(tag, "") for tag in _DESCRIPTIONS)):
        return PassedOver(reason)
    if all(image.find(f"{_CONTEXT}/Center") is not None for image in images):
        return PassedOver(CIRCLE)
    if len(series.findall("Image")) < _number(series, "NumImages"):
        raise ReadError(WRONG_COUNT)
    rows, columns = (int(_number(images[0], f"{_CONTEXT}/{tag}")) for tag in ("Height", "Width"))
    check_size(len(images), rows, columns)
    pixels = stack_pictures([_beside(path, i.findtext("ImageData/ExamURL", "")) for i in images])
    if pixels.shape[1:] != (rows, columns):
        raise ReadError(WRONG_SIZE)
    lines = np.array([[_number(image, tag) for tag in _LINE] for image in images])
    layout = lay_out(lines * 1000) or as_stored(len(images))
    axial, lateral = (_number(images[0], f"{_CONTEXT}/Scale{axis}") * 1000 for axis in "YX")
    layers = np.zeros((len(images), 2, columns))
    for pair, image in zip(layers, images, strict=True):
        for layer, name in zip(pair, ("ILM", "BM"), strict=True):
            values = image.findtext(f"Segmentation/SegLine[Name='{name}']/Array", "").split()
            if len(values) == columns:
                layer[:] = values
    day = (study.findtext(f"StudyDate/Date/{tag}", "") for tag in ("Year", "Month", "Day"))
    return layout.apply(
        Scan(
            pixels,
            stated_spacing(axial, lateral, layout.step),
            eye_of(series.findtext("Laterality", "")),
            date=date_of(*day),
            device_lines=device_lines(layers, rows),
        )
    )


def _text(path: Path) -> str:
    """The XML of an export, or nothing for other XML."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(1024)
        if "<HEDX" not in start:
            return ""
        if path.stat().st_size > _MAX_BYTES:
            raise ReadError(f"too large: past the limit of {_MAX_BYTES:,} bytes of XML")
        return start + file.read()


def _beside(path: Path, url: str) -> Path:
    """Exports name each picture by where it was first written."""
    return path.parent / PureWindowsPath(url.strip()).name


@parsing()
def _number(element: ElementTree.Element, tag: str) -> float:
    return float(element.findtext(tag) or "nan")
