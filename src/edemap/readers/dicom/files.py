"""Which DICOM files make up one scan, and their headers."""

import io
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
from pydicom import Dataset, dcmread, uid
from pydicom.dataelem import RawDataElement
from pydicom.filereader import read_dataset, read_partial, read_preamble

from edemap.errors import ReadError
from edemap.readers.binary import Binary, BoundedFile
from edemap.readers.contents import MAX_PIXELS, check_size
from edemap.readers.dicom.geometry import frames_of, geometry
from edemap.readers.formats import DICOM, by_signature, is_index
from edemap.readers.guard import CUT_OFF, reading

_LAST_TAG_TO_GROUP_BY = 0x00280011
_DEFERRED_BYTES = 2**16
_UNDEFINED_LENGTH = 0xFFFFFFFF
_UNREADABLE = ("",)


def instances_of(path: Path) -> list[Dataset]:
    """The headers of the scan that a file belongs to, in order. Pixels load on demand."""
    files = parts(path)
    check_size(len(files), 1, 1)
    instances = []
    for file in files:
        with nullcontext() if file == path else reading(file.name):
            instances.append(header(file))
            if "PixelData" not in instances[-1]:
                raise ReadError(CUT_OFF)
    count = sum(int(instance.get("NumberOfFrames", 1)) for instance in instances)
    check_size(count, instances[0].Rows, instances[0].Columns)
    if len(files) > 1 and len(files) != instances[0].get("ImagesInAcquisition"):
        # A first or last file that is lost would leave no gap in the numbers.
        for name in _series_beside(path).get(_UNREADABLE, []):
            if len(name) == len(path.name) and Path(name).suffix == path.suffix:
                raise ReadError(f"{name}, which may be one of its B-scans, is cut off or damaged")
    return _in_order(instances)


def _in_order(instances: list[Dataset]) -> list[Dataset]:
    first, count = instances[0], len(instances)
    if "ConcatenationUID" in first:
        number, total = "InConcatenationNumber", first.get("InConcatenationTotalNumber")
    else:
        number, total = "InstanceNumber", count > 1 and first.get("ImagesInAcquisition")
    numbers = np.array([int(instance.get(number) or 0) for instance in instances])
    if len(set(numbers)) < count:
        raise ReadError("files of its series share an instance number; remove any copies")
    # Series that share their numbers with photographs count in steps. Without positions, that
    # cannot be told from the loss of every other file.
    step = math.gcd(*(numbers - numbers.min())) or 1
    if step > 1 and not geometry(frames_of(instances))[0].step:
        step = 1
    expected = max(np.ptp(numbers) // step + 1, total or 0)
    if count < expected:
        raise ReadError(f"its series has only {count} of its {expected} files")
    return [instances[index] for index in np.argsort(numbers)]


def parts(path: Path) -> list[Path]:
    """The file alone, or all files of its folder that hold B-scans of the same scan."""
    key = _series_key(path)
    names = _series_beside(path).get(key, []) if key else []
    return [path.parent / name for name in names] if path.name in names else [path]


def indexed_files(index: Path) -> list[Path]:
    """The files that a DICOMDIR lists. Discs are often mounted with their names in lower case."""
    present = {file.as_posix().lower(): file for file in index.parent.rglob("*")}
    files = []
    for record in header(index).DirectoryRecordSequence:
        if names := record.get("ReferencedFileID"):
            steps = [names] if isinstance(names, str) else names
            file = index.parent.joinpath(*(Path(step).name.strip(".") for step in steps))
            files.append(present.get(file.as_posix().lower(), file))
    return files


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """The file. Some writers leave out the preamble and keep the mark that follows it."""
    with BoundedFile(path) as file:
        if not file.peek().startswith(b"DICM\x02\0"):
            yield file
            return
        mended = io.BytesIO(bytes(128) + file.read())
        mended.name = file.name
        yield mended


def header(path: Path) -> Dataset:
    _check_start(path)
    with opened(path) as file:
        instance = dcmread(file, defer_size=_DEFERRED_BYTES, force=True)
        if not instance.file_meta:  # A bare dataset is not compressed.
            implicit = instance.original_encoding[0]
            syntax = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
            instance.file_meta.TransferSyntaxUID = syntax
        if instance.file_meta.get("TransferSyntaxUID") != uid.DeflatedExplicitVRLittleEndian:
            # pydicom does not notice fields that run past the end of the file.
            for field in instance.values():
                if isinstance(field, RawDataElement) and field.length != _UNDEFINED_LENGTH:
                    Binary(file).require(field.value_tell + field.length)
    return instance


def class_of(instance: Dataset) -> uid.UID:
    """The SOP class. Any but tomography is passed over, so that must not be due to damage."""
    kind = instance.get("SOPClassUID")
    stated_twice = kind and kind == instance.file_meta.get("MediaStorageSOPClassUID")
    stated_twice = stated_twice or (kind and not instance.preamble and uid.UID(kind).keyword)
    if not (stated_twice or kind == uid.OphthalmicTomographyImageStorage):
        raise ReadError(CUT_OFF)
    return uid.UID(kind)


def is_photograph(instance: Dataset) -> bool:
    """oct-converter stores photographs in the tomography class."""
    return instance.get("Modality") in ("OP", "OPTENF", "XC")


def _check_start(path: Path) -> None:
    """pydicom inflates a deflated file whole before it reads a field, so measure that first."""
    if by_signature(path) is not DICOM:
        raise ReadError("it is not a DICOM file, or its header is damaged")
    with opened(path) as file:
        read_preamble(file, force=True)
        meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
        if meta.get("TransferSyntaxUID") != uid.DeflatedExplicitVRLittleEndian:
            return
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while block := file.read(2**14):
            size += len(inflater.decompress(block))
            if size > MAX_PIXELS:
                raise ReadError(f"too large: it inflates past the limit of {MAX_PIXELS:,} bytes")


def _series_key(path: Path) -> tuple[str, ...] | None:
    """What the files of one scan have in common, or None for a file that is whole by itself."""
    _check_start(path)
    with opened(path) as file:
        start = read_partial(file, lambda tag, *_: tag > _LAST_TAG_TO_GROUP_BY, force=True)
    kind = class_of(start)
    if kind != uid.OphthalmicTomographyImageStorage or is_photograph(start):
        return None
    check_size(1, start.Rows, start.Columns)
    single = int(start.get("NumberOfFrames", 1)) == 1
    shared = start.get("ConcatenationUID") or (single and start.get("SeriesInstanceUID"))
    if not shared:
        return None
    same = ("ImageLaterality", "Laterality", "Rows", "Columns")
    return str(shared), *(str(start.get(keyword)) for keyword in same)


def _series_beside(path: Path) -> dict[tuple[str, ...], list[str]]:
    return _series_in(path.parent.resolve(), path.parent.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _series_in(folder: Path, _modified: int) -> dict[tuple[str, ...], list[str]]:
    """The names of a folder's files by their `_series_key`."""
    series: dict[tuple[str, ...], list[str]] = {}
    for file in sorted(folder.iterdir()):
        if not file.is_file() or file.name.startswith(".") or is_index(file):
            continue
        try:
            with reading(file):
                key = _series_key(file)
        except ReadError:
            key = _UNREADABLE
        if key:
            series.setdefault(key, []).append(file.name)
    return series
