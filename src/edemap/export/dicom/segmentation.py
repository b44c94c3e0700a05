"""The labels as a DICOM Segmentation, each frame tied to the source frame that it covers."""

import copy
from typing import Any

import highdicom
import numpy as np
from highdicom.seg import Segmentation, SegmentDescription
from pydicom import Dataset
from pydicom.sr.codedict import codes

from edemap.edema import LABELS
from edemap.export.dicom.codes import SCHEMES, SIDES, type_code
from edemap.plot.palettes import PAPERS
from edemap.readers.dicom.geometry import Frame, has_planes
from edemap.result import Result
from edemap.scan import STEPS, Eye, Origin


def make_segmentation(
    result: Result, labels: np.ndarray, frames: list[Frame], **series: Any
) -> Segmentation:
    """One binary segment per assessed type. `labels` are in the order of `frames`."""
    scan = result.scan
    recorded = all(scan.origins[step] == Origin.HEADER for step in STEPS)
    placed = recorded and has_planes(frames)
    numbers = np.zeros(256, np.uint8)
    numbers[[LABELS[kind] for kind in result.types]] = range(1, len(result.types) + 1)
    segmentation = Segmentation(
        [_stand_in(result, frames, placed)],
        numbers[labels],
        "BINARY",
        [_describe(result, kind, number) for number, kind in enumerate(result.types, 1)],
        omit_empty_frames=False,
        content_label="EDEMA",
        series_description="edemap segmentation, for research use only",
        coding_schemes=SCHEMES,
        **series,
    )
    _refer_to_sources(segmentation, frames)
    if scan.eye:
        segmentation.ImageLaterality = "R" if scan.eye == Eye.OD else "L"
    return segmentation


def _describe(result: Result, kind: str, number: int) -> SegmentDescription:
    model = result.model
    description = SegmentDescription(
        number,
        kind,
        codes.SCT.MorphologicallyAbnormalStructure,
        type_code(kind),
        "SEMIAUTOMATIC" if result.corrected else "AUTOMATIC",
        highdicom.AlgorithmIdentificationSequence(
            f"edemap {model.engine}", codes.DCM.ArtificialIntelligence, model.sha256[:16]
        ),
        anatomic_regions=[codes.SCT.Retina],
        display_color=highdicom.color.CIELabColor.from_rgb(*PAPERS.colours[kind]),
    )
    if result.scan.eye:
        side = highdicom.sr.CodedConcept.from_code(SIDES[result.scan.eye])
        description.AnatomicRegionSequence[0].AnatomicRegionModifierSequence = [side]
    if not model.outlines:
        description.SegmentDescription = "A region marked by windows: no outline, and no volume"
    return description


def _stand_in(result: Result, frames: list[Frame], placed: bool) -> Dataset:
    """The source as the one multi-frame image with plane positions that highdicom needs.

    dcmqi needs them too. Unless the source's own are `placed`, the frames are stacked in a new
    frame of reference, as viewers stack those of the source, and an unknown step is 1 mm.
    """
    spacing = result.scan.spacing
    axial, lateral, between = (
        (spacing.axial, spacing.lateral, spacing.between) if spacing else [None] * 3
    )
    source = copy.deepcopy(frames[0].instance)
    source.NumberOfFrames = len(frames)
    shared = Dataset()
    shared.PixelMeasuresSequence = highdicom.PixelMeasuresSequence(
        [(axial or 1000) / 1000, (lateral or 1000) / 1000], (between or 1000) / 1000
    )
    cosines = frames[0].get("PlaneOrientationSequence", "ImageOrientationPatient")
    shared.PlaneOrientationSequence = highdicom.PlaneOrientationSequence(
        "PATIENT", cosines if placed else (1, 0, 0, 0, 1, 0)
    )
    source.SharedFunctionalGroupsSequence = [shared]
    source.PerFrameFunctionalGroupsSequence = [Dataset() for _ in frames]
    for index, groups in enumerate(source.PerFrameFunctionalGroupsSequence):
        corner = frames[index].get("PlanePositionSequence", "ImagePositionPatient")
        groups.PlanePositionSequence = highdicom.PlanePositionSequence(
            "PATIENT", corner if placed else (0, 0, round(index * (between or 1000) / 1000, 6))
        )
    if not placed:
        source.FrameOfReferenceUID = highdicom.UID()
    return source


def _refer_to_sources(segmentation: Segmentation, frames: list[Frame]) -> None:
    """Point the references at the true instances and frames, in place of the stand-in's."""
    for groups in segmentation.PerFrameFunctionalGroupsSequence:
        # highdicom shares one item between the segments of a frame.
        groups.DerivationImageSequence = copy.deepcopy(groups.DerivationImageSequence)
        reference = groups.DerivationImageSequence[0].SourceImageSequence[0]
        frame = frames[int(reference.get("ReferencedFrameNumber", 1)) - 1]
        reference.ReferencedSOPInstanceUID = frame.instance.SOPInstanceUID
        reference.ReferencedFrameNumber = frame.index + 1
    references = []
    for instance in (frame.instance for frame in frames if frame.index == 0):
        references.append(Dataset())
        references[-1].ReferencedSOPClassUID = instance.SOPClassUID
        references[-1].ReferencedSOPInstanceUID = instance.SOPInstanceUID
    segmentation.SourceImageSequence = references
    segmentation.ReferencedSeriesSequence[0].ReferencedInstanceSequence = copy.deepcopy(references)
