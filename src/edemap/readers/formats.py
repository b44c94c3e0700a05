"""The formats that edemap reads. A new one is a module in this package and an entry here.

A module has `read(path)`, which yields a `Scan` or a `PassedOver` for each series, and raises
`ReadError` with the cause. It is imported on first use, and its libraries with it.
"""

import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from edemap.errors import ReadError


@dataclass(frozen=True)
class Format:
    name: str
    module_name: str
    suffixes: str
    signature: bytes | None = None
    """A regular expression for its first bytes."""
    is_picture: bool = False
    has_parts: bool = False
    """A scan may span several files. The module's `parts(path)` lists them."""

    @property
    def module(self) -> ModuleType:
        return import_module(f"edemap.readers.{self.module_name}")


# After the preamble, or else at once a field of the file's meta group or of the dataset's first.
_DICOM_START = rb"(.{128})?DICM|\x02\0[\0-\x02]\0(UL|OB|UI)|\x08\0[\0-\x18]\0(UL|CS|UI|DA|..\0\0)"
DICOM = Format("DICOM", "dicom.series", ".dcm .dicom .ima", _DICOM_START, has_parts=True)
TIFF = Format("TIFF", "pictures.tiff", ".tif .tiff", rb"II[*+]\0|MM\0[*+]", is_picture=True)
XML = Format("HEYEX XML", "heidelberg.heyex_xml", ".xml", has_parts=True)
FORMATS = (
    DICOM,  # Before TIFF, whose header a DICOM file may carry too.
    TIFF,
    Format(
        "picture",
        "pictures.picture",
        ".png .jpg .jpeg .bmp",
        rb"\x89PNG|\xff\xd8",
        is_picture=True,
    ),
    Format("Heidelberg VOL", "heidelberg.vol", ".vol", b"HSF-OCT"),
    Format("Heidelberg E2E", "heidelberg.e2e", ".e2e", b"CMDb"),
    XML,
    Format("Topcon", "topcon", ".fda .fds", b"FOCT"),
    Format("Cirrus IMG", "zeiss_img", ".img"),
    Format("NIfTI", "volumes.nifti", ".nii .nii.gz"),
    Format("MetaImage", "volumes.metaimage", ".mhd .mha", has_parts=True),
)
_BY_SUFFIX = {suffix: form for form in FORMATS for suffix in form.suffixes.split()}


def suffix_of(name: str) -> str:
    """The lower-case suffix of a file's name, with the one before a closing ".gz"."""
    stem, dot, suffix = name.lower().rpartition(".")
    if suffix == "gz":
        return suffix_of(stem) + ".gz"
    return dot + suffix if dot else ""


def by_name(name: str) -> Format | None:
    return _BY_SUFFIX.get(suffix_of(name))


def by_signature(path: Path) -> Format | None:
    with path.open("rb") as file:
        start = file.read(132)
    return next((f for f in FORMATS if f.signature and re.match(f.signature, start, re.S)), None)


def is_index(path: Path) -> bool:
    return path.name.upper() == "DICOMDIR"


def identify(path: Path) -> Format:
    """A file's format. Its first bytes count for more than its name, where they can tell."""
    if not path.stat().st_size:
        raise ReadError("the file is empty")
    form = by_name(path.name)
    if not form or form.signature:
        form = by_signature(path) or form
    if not form:
        raise ReadError(
            "it is not a picture or a scan in a format that edemap reads; "
            "export the scan as DICOM, or its B-scans as PNG or TIFF"
        )
    return form
