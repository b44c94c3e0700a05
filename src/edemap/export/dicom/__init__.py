"""DICOM exports. They keep the patient and study of their source, which links them to it."""

import re
from pathlib import Path

import highdicom
from pydicom import Dataset

from edemap import __version__
from edemap.errors import UsageError
from edemap.export.dicom.report import make_report
from edemap.export.dicom.segmentation import make_segmentation
from edemap.measurement import Measurements
from edemap.readers.dicom.files import instances_of
from edemap.readers.dicom.geometry import frames_of, geometry
from edemap.readers.formats import DICOM, by_signature
from edemap.readers.guard import reading, silence
from edemap.result import Result, Status

_MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime"),
)
_NEEDED = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")


def export(result: Result, measurements: Measurements, folder: Path) -> None:
    """Write segmentation.dcm and measurements.dcm for a scan that was read from DICOM."""
    source = result.scan.source
    if not (source and source.is_file() and by_signature(source) is DICOM):
        raise UsageError("only a scan read from DICOM has a study for DICOM exports to join")
    if result.status != Status.OK:
        raise UsageError("the scan is ungradable, and an empty segmentation would say no edema")
    with reading(source):
        instances = instances_of(source)
        frames = frames_of(instances)
        layout, _ = geometry(frames)
    if (len(frames), instances[0].Rows, instances[0].Columns) != result.labels.shape:
        raise UsageError("the DICOM file no longer holds the scan that was analysed")
    if missing := [key for key in _NEEDED if not all(i.get(key) for i in instances)]:
        raise UsageError(f"the DICOM file has no {missing[0]} for exports to refer to")
    for instance in instances:
        del instance.PixelData
        for keyword in _MAY_BE_EMPTY:
            instance.setdefault(keyword, "")
    with silence:
        try:
            turned = result.scan.reversed != layout.reversed
            labels = layout.restore(result.labels[::-1] if turned else result.labels)
            segmentation = make_segmentation(result, labels, frames, **_new_series(1001))
            report = make_report(result, measurements, instances, segmentation, **_new_series(1002))
        except AttributeError, TypeError, ValueError:
            # highdicom's own words would quote the field, which may name the patient.
            raise UsageError(
                "the DICOM file's header is not valid enough to derive from; dciodvfy shows why"
            ) from None
        review = re.sub(r"[^ -\[\]-~]", "?", str(result.review))[:64]
        segmentation.ContentDescription = report.CompletionFlagDescription = review
        for name, derived in {"segmentation": segmentation, "measurements": report}.items():
            _keep_character_set(derived, instances[0])
            derived.save_as(folder / f"{name}.dcm")


def _new_series(number: int) -> dict[str, object]:
    return {
        "series_instance_uid": highdicom.UID(),
        "series_number": number,
        "sop_instance_uid": highdicom.UID(),
        "instance_number": 1,
        "manufacturer": "edemap",
        "manufacturer_model_name": "edemap",
        "software_versions": __version__,
        "device_serial_number": "none",
    }


def _keep_character_set(derived: Dataset, source: Dataset) -> None:
    if "SpecificCharacterSet" in source:
        derived.SpecificCharacterSet = source.SpecificCharacterSet
