"""Spacing and layout from DICOM's functional groups."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydicom import Dataset

from edemap.errors import ReadError
from edemap.readers.contents import WRONG_COUNT, stated_spacing
from edemap.readers.guard import parsing
from edemap.readers.pattern import Layout, as_stored, lay_out
from edemap.scan import Pattern, Spacing

# Codes of DICOM's context group 4272, OPT Scan Pattern Type.
_CIRCLES = {"128284", "128285", "128286", "128287"}
_NO_RASTER = {
    "128281": Pattern.LINE,
    "128282": Pattern.RADIAL,
    "128283": Pattern.LINE,
    "128288": Pattern.LINE,
}
_FUNDUS = np.array([[1, 0, 0], [0, 0, -1]])
"""Right and down on a fundus photograph, in DICOM's (left, posterior, superior)."""


@dataclass(frozen=True)
class Frame:
    instance: Dataset
    index: int

    def get(self, group: str, keyword: str) -> Any:
        """A value from the frame's own functional group, the shared one, or the top level."""
        own = self.instance.get("PerFrameFunctionalGroupsSequence") or []
        shared = self.instance.get("SharedFunctionalGroupsSequence") or []
        groups = (own[self.index] if own else {}, shared[0] if shared else {})
        places = [items[0] for groups_item in groups if (items := groups_item.get(group))]
        values = (place.get(keyword) for place in (*places, self.instance))
        return next((value for value in values if value is not None), None)


def frames_of(instances: list[Dataset]) -> list[Frame]:
    frames = []
    for instance in instances:
        count = int(instance.get("NumberOfFrames", 1))
        if len(instance.get("PerFrameFunctionalGroupsSequence") or []) not in (0, count):
            raise ReadError(WRONG_COUNT)
        frames += [Frame(instance, index) for index in range(count)]
    return frames


def is_circle(frames: list[Frame]) -> bool:
    shapes = {
        f.get("OphthalmicFrameLocationSequence", "OphthalmicImageOrientation") for f in frames
    }
    return "NONLINEAR" in shapes or _pattern_code(frames) in _CIRCLES


def is_converted(frames: list[Frame]) -> bool:
    """Whether a converter made up the geometry, as oct-converter does for several vendors."""
    kind = str(frames[0].instance.get("ImageType"))
    return "ORIGINAL" not in kind and _has_default_planes(frames) and not _drawn(frames)[1]


def _has_default_planes(frames: list[Frame]) -> bool:
    """Whether the planes have the directions that writers default to, and belong to no frame."""
    cosines = _numbers(frames, "PlaneOrientationSequence", "ImageOrientationPatient", 6)
    default = bool((cosines == (1, 0, 0, 0, 1, 0)).all())
    return default and not frames[0].instance.get("FrameOfReferenceUID")


def _drawn(frames: list[Frame]) -> tuple[np.ndarray, Layout | None]:
    """The frames' lines on a photograph, and their layout."""
    lines = _numbers(frames, "OphthalmicFrameLocationSequence", "ReferenceCoordinates", 4)
    return lines, lay_out(lines[:, [1, 0, 3, 2]])


def has_planes(frames: list[Frame]) -> bool:
    """Whether the frames lie in parallel planes of a frame of reference."""
    cosines = _numbers(frames, "PlaneOrientationSequence", "ImageOrientationPatient", 6)
    planes = _planes(frames, 6000)
    parallel = np.allclose(cosines, cosines[0], atol=1e-3)
    return bool(
        frames[0].instance.get("FrameOfReferenceUID") and planes and planes.step and parallel
    )


def geometry(frames: list[Frame]) -> tuple[Layout, Spacing | None]:
    """The layout of the frames, and their spacing.

    The order comes from their lines on the photograph, as viewers show it, else from their planes.
    """
    if is_converted(frames):
        return as_stored(len(frames), _NO_RASTER.get(_pattern_code(frames), Pattern.RASTER)), None
    sizes = _numbers(frames, "PixelMeasuresSequence", "PixelSpacing", 2) * 1000
    if np.ptp(sizes, axis=0).max() > 0.01 * sizes.min():
        raise ReadError("its B-scans differ in spacing, so they are not one scan")
    axial, lateral = sizes[0]
    width = lateral * frames[0].instance.Columns
    (lines, drawn), planes = _drawn(frames), _planes(frames, width if width > 0 else 6000)
    layout = drawn or planes or as_stored(len(frames))
    if pattern := _NO_RASTER.get(_pattern_code(frames)):
        layout = as_stored(len(frames), pattern)

    between, thickness = (
        abs(_numbers(frames[:1], "PixelMeasuresSequence", keyword, 1).item()) * 1000
        for keyword in ("SpacingBetweenSlices", "SliceThickness")
    )
    if planes and planes.step:
        between = planes.step
    elif drawn and drawn.step:
        # Slice Thickness may be the beam's width, so it counts only where the lines bear it out.
        measured = drawn.step * width / np.linalg.norm(lines[0, 2:] - lines[0, :2])
        stated = (step for step in (between, thickness) if abs(step / measured - 1) < 0.1)
        between = next(stated, measured)
    return layout, stated_spacing(axial, lateral, between)


def _planes(frames: list[Frame], width: float) -> Layout | None:
    """The layout in µm from plane positions, unless they are missing or placeholders."""
    corners = _numbers(frames, "PlanePositionSequence", "ImagePositionPatient", 3) * 1000
    cosines = _numbers(frames, "PlaneOrientationSequence", "ImageOrientationPatient", 6)
    if not (np.ptp(corners, axis=0).max() > 0 or np.ptp(cosines, axis=0).max() > 0):
        return None
    if np.isnan(cosines).any():
        # Only the distances are known.
        cosines = np.tile([1, 0, 0, 0, 0, 1], (len(frames), 1))
        far = corners[np.linalg.norm(corners - corners[0], axis=1).argmax()] - corners[0]
        corners = np.outer((corners - corners[0]) @ far / np.linalg.norm(far), [0, 1, 0])
    along, depth = cosines[:, :3], cosines[0, 3:]
    into_the_eye = depth[1] > 0.98 and not _has_default_planes(frames)
    normal = np.cross(along[0], depth)
    axes = (
        _FUNDUS
        if into_the_eye
        else np.array([along[0], normal * np.sign((corners[-1] - corners[0]) @ normal or 1)])
    )
    layout = lay_out(np.hstack([corners @ axes.T, (corners + along * width) @ axes.T]))
    return layout if into_the_eye or not layout else replace(layout, oriented=None)


@parsing()
def _numbers(frames: list[Frame], group: str, keyword: str, count: int) -> np.ndarray:
    """(frame, count), with NaN where a frame does not have that many."""
    numbers = np.full((len(frames), count), np.nan)
    for row, frame in zip(numbers, frames, strict=True):
        value = np.array(frame.get(group, keyword), float)
        if value.size == count:
            row[:] = value
    return numbers


def _pattern_code(frames: list[Frame]) -> str:
    codes = frames[0].instance.get("ScanPatternTypeCodeSequence") or [Dataset()]
    return str(codes[0].get("CodeValue"))
