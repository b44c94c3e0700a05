"""DICOM Ophthalmic Tomography: multi-frame files, and series with a file for each B-scan."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydicom import Dataset, uid

from edemap.readers.contents import (
    ANGIOGRAPHY,
    CIRCLE,
    PassedOver,
    Series,
    date_of,
    eye_of,
    why_not_macular,
)
from edemap.readers.dicom.files import class_of, header, indexed_files, instances_of, parts
from edemap.readers.dicom.frames import USE_CIRRUS_IMG, is_zeiss, pixels_of
from edemap.readers.dicom.geometry import Frame, frames_of, geometry, is_circle
from edemap.scan import Eye, Scan

__all__ = ["indexed_files", "parts", "read"]

_OTHER_CLASSES = {
    uid.OphthalmicPhotography8BitImageStorage: "a photograph",
    uid.OphthalmicPhotography16BitImageStorage: "a photograph",
    uid.OphthalmicOpticalCoherenceTomographyEnFaceImageStorage: "an en face image",
    uid.OphthalmicOpticalCoherenceTomographyBscanVolumeAnalysisStorage: ANGIOGRAPHY,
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
    pixels = [pixels_of(instance) for instance in instances]
    first = instances[0]
    day = str(first.get("AcquisitionDateTime") or first.get("StudyDate") or "")
    yield layout.apply(
        Scan(
            np.concatenate(pixels) if len(pixels) > 1 else pixels[0],
            spacing,
            _eye(frames),
            date=date_of(day[:4], day[4:6], day[6:8]),
        )
    )


def _why_passed_over(instance: Dataset) -> str | None:
    kind = class_of(instance)
    if kind == uid.OphthalmicTomographyImageStorage:
        regions = [code.get("CodeMeaning") for code in instance.get("AnatomicRegionSequence", [])]
        names = (instance.get("SeriesDescription"), instance.get("ProtocolName"), *regions)
        return why_not_macular(" ".join(str(name) for name in names))
    if kind == uid.RawDataStorage and is_zeiss(instance):
        return f"Zeiss's private data; {USE_CIRRUS_IMG}"
    name = kind.name.removesuffix(" Storage") if kind.keyword else "a private class"
    return _OTHER_CLASSES.get(kind, f"{name} in DICOM, not Ophthalmic Tomography")


def _eye(frames: list[Frame]) -> Eye | None:
    """The eye, unless the fields that can hold it disagree."""
    codes = [
        code
        for frame in frames
        for code in (
            frame.instance.get("ImageLaterality"),
            frame.instance.get("Laterality"),
            frame.get("FrameAnatomySequence", "FrameLaterality"),
        )
    ]
    eyes = {eye_of(str(code)) for code in codes} - {None}
    return eyes.pop() if len(eyes) == 1 else None
