"""The measurements as a DICOM measurement report (TID 1500). What is empty is left out."""

from typing import Any

import highdicom
from highdicom import sr
from highdicom.seg import Segmentation
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from edemap.export.dicom.codes import SCHEMES, SIDES, own_code, type_code
from edemap.measurement import Measurements
from edemap.measurement.etdrs import ZONES
from edemap.measurement.schema import amount_name, thickness_name
from edemap.result import Result

_NANOLITRE = Code("nl", "UCUM", "nanoliter")
_MICROMETRE = Code("um", "UCUM", "micrometer")
_SQUARE_MILLIMETRE = Code("mm2", "UCUM", "square millimeter")
_PIXELS = Code("{pixels}", "UCUM", "pixels")
_CST = Code("57109-1", "LN", "Macular grid.center subfield thickness by OCT")
_DEVICE_UID = "2.25.108459217703264518931642275508315960227"


def make_report(
    result: Result,
    measurements: Measurements,
    instances: list[Dataset],
    segmentation: Segmentation,
    **series: Any,
) -> sr.Comprehensive3DSR:
    """A group for each segment and one for thickness. Tracking identifiers are column names."""
    eye = result.scan.eye
    retina = [sr.FindingSite(codes.SCT.Retina, laterality=SIDES[eye] if eye else None)]
    groups: list[Any] = [
        sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
            _tracked(kind),
            referenced_segment=sr.ReferencedSegment(
                segmentation.SOPClassUID,
                segmentation.SOPInstanceUID,
                number,
                source_series=sr.SourceSeriesForSegmentation(instances[0].SeriesInstanceUID),
            ),
            finding_type=type_code(kind),
            finding_sites=retina,
            measurements=_amounts(measurements, kind),
        )
        for number, kind in enumerate(result.confidence, 1)
    ]
    if thickness := _thickness(measurements):
        groups.append(
            sr.MeasurementsAndQualitativeEvaluations(
                _tracked("thickness"), finding_sites=retina, measurements=thickness
            )
        )
    device = sr.DeviceObserverIdentifyingAttributes(_DEVICE_UID, name="edemap")
    content = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=sr.ObserverContext(codes.DCM.Device, device)),
        procedure_reported=codes.DCM.OphthalmicTomography,
        imaging_measurements=groups,
    )
    return sr.Comprehensive3DSR(
        [*instances, segmentation],
        content,
        is_complete=True,
        series_description="edemap measurements, for research use only",
        coding_schemes=SCHEMES,
        **series,
    )


def _amounts(measurements: Measurements, kind: str) -> list[sr.Measurement]:
    return _known(
        measurements,
        (amount_name(kind, "px"), own_code("PIXELS", "Labelled pixels"), _PIXELS, None),
        (amount_name(kind, "mm2"), codes.SCT.Area, _SQUARE_MILLIMETRE, None),
        *((amount_name(kind, "nl", z), codes.SCT.Volume, _NANOLITRE, z) for z in (None, *ZONES)),
    )


def _thickness(measurements: Measurements) -> list[sr.Measurement]:
    concept = codes.DCM.TotalRetinalThicknessILMToBM
    return _known(
        measurements,
        ("central_thickness_um", concept, _MICROMETRE, None),
        *(
            (thickness_name(zone), _CST if zone == "1mm" else concept, _MICROMETRE, zone)
            for zone in ZONES
        ),
    )


def _known(
    measurements: Measurements, *wanted: tuple[str, Code, Code, str | None]
) -> list[sr.Measurement]:
    """From (column name, concept, unit, ETDRS zone)."""
    return [
        sr.Measurement(
            concept,
            value,
            unit,
            tracking_identifier=_tracked(name),
            finding_sites=[sr.FindingSite(_zone_code(zone))] if zone else None,
        )
        for name, concept, unit, zone in wanted
        if isinstance(value := measurements[name], int | float)
    ]


def _zone_code(zone: str) -> Code:
    return own_code(zone, f"ETDRS {zone.replace('_', ' ').replace('mm', ' mm circle')}")


def _tracked(name: str) -> sr.TrackingIdentifier:
    return sr.TrackingIdentifier(highdicom.UID(), name)
