"""DICOM Ophthalmic Tomography: multi-frame files, and series with a file for each B-scan."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydicom import Dataset, uid

from edemap.readers.contents import (
    CIRCLE,
    FLOW,
    PassedOver,
    Series,
    date_of,
    noted,
    one_eye,
    why_not_macular,
)
from edemap.readers.dicom.files import (
    class_of,
    header,
    indexed_files,
    instances_of,
    is_photograph,
    parts,
)
from edemap.readers.dicom.frames import USE_CIRRUS_IMG, is_zeiss, pixels_of
from edemap.readers.dicom.geometry import Frame, frames_of, geometry, is_circle, is_converted
from edemap.readers.pixels import through_window
from edemap.scan import Eye, Scan, Scanner

__all__ = ["indexed_files", "parts", "read"]

_PHOTOGRAPH = "a photograph"
_DERIVED_FROM_ANGIOGRAPHY = re.compile(r"(?i)(?!.*struct).*(angio|\boct-?a\b).*SECONDARY")
"""The structural volume is what was acquired, and flow is worked out from it."""
_CONVERTED_WHITE = 100
"""oct-converter scales grey from 0 to this."""
_OTHER_CLASSES = {
    uid.OphthalmicPhotography8BitImageStorage: _PHOTOGRAPH,
    uid.OphthalmicPhotography16BitImageStorage: _PHOTOGRAPH,
    uid.OphthalmicOpticalCoherenceTomographyEnFaceImageStorage: "an en face image",
    uid.OphthalmicOpticalCoherenceTomographyBscanVolumeAnalysisStorage: FLOW,
    uid.EncapsulatedPDFStorage: "a report",
}


def read(path: Path) -> Iterator[Series]:
    if reason := _why_passed_over(header(path)):
        yield PassedOver(reason)
        return
    instances = instances_of(path)
    frames = frames_of(instances)
    if is_circle(frames):
        yield PassedOver(CIRCLE)
        return
    layout, spacing = geometry(frames)
    blocks = [pixels_of(instance) for instance in instances]
    pixels, first = np.concatenate(blocks) if len(blocks) > 1 else blocks[0], instances[0]
    day = str(first.get("AcquisitionDateTime") or first.get("StudyDate") or "")
    date = date_of(day[:4], day[4:6], day[6:8])
    scan = Scan(pixels, spacing, _eye(frames), date=date, device=_device(first))
    if is_converted(frames):
        scan = noted(scan, "a converter wrote it, so its spacing and orientation are not used")
        if pixels.max() <= _CONVERTED_WHITE:
            grey = through_window(np.arange(256), 0, _CONVERTED_WHITE)
            scan = replace(scan, pixels=grey[pixels])
    yield layout.apply(scan)


def _why_passed_over(instance: Dataset) -> str | None:
    kind = class_of(instance)
    if kind == uid.OphthalmicTomographyImageStorage:
        regions = [code.get("CodeMeaning") for code in instance.get("AnatomicRegionSequence", [])]
        names = (instance.get(key) for key in ("SeriesDescription", "ProtocolName", "ImageType"))
        words = " ".join(map(str, (*names, *regions)))
        if is_photograph(instance):
            return _PHOTOGRAPH
        return FLOW if _DERIVED_FROM_ANGIOGRAPHY.match(words) else why_not_macular(words)
    if kind == uid.RawDataStorage and is_zeiss(instance):
        return f"Zeiss's private data; {USE_CIRRUS_IMG}"
    name = kind.name.removesuffix(" Storage") if kind.keyword else "a private class"
    return _OTHER_CLASSES.get(kind, f"{name} in DICOM, not Ophthalmic Tomography")


def _eye(frames: list[Frame]) -> Eye | None:
    return one_eye(
        str(code)
        for frame in frames
        for code in (
            frame.instance.get("ImageLaterality"),
            frame.instance.get("Laterality"),
            frame.get("FrameAnatomySequence", "FrameLaterality"),
        )
    )


def _device(instance: Dataset) -> Scanner | None:
    made = f"{instance.get('Manufacturer')} {instance.get('ManufacturerModelName')}".lower()
    if "heidelberg" in made:  # Its only OCT of the retina.
        return Scanner.SPECTRALIS
    return next((device for device in Scanner if device.lower() in made), None)
