"""Why a measurement is empty."""

from enum import StrEnum

from edemap.scan import Scan


class Reason(StrEnum):
    UNGRADABLE = "the scan is ungradable"
    NOT_ASSESSED = "the model does not assess this type"
    NO_OUTLINES = "the model marks regions with windows, not outlines, so they have no size"
    NO_LAYERS = "the model traces only the ILM and Bruch's membrane, and this needs the layers"
    NO_DOUBT = "the model does not estimate its error"
    CENTER_HIDDEN = "none was found, but the middle of the scan is hidden"
    NO_SPACING = "no pixel spacing is known (give --spacing)"
    NO_LATERAL = "only the axial spacing is known (give --spacing)"
    CONTRADICTED = "the picture contradicts the spacing (give the right one with --spacing)"
    NO_BETWEEN = "no spacing between B-scans is known (give --spacing AXIAL,LATERAL,BETWEEN)"
    NO_EYE = "the eye is not known, so nasal and temporal cannot be told apart (give --eye)"
    NOT_ORIENTED = "the file does not record which side is superior (give --order)"
    NOT_HORIZONTAL = "the B-scans are vertical, and the file does not record their direction"
    NO_FOVEA = "the fovea is not plain to see (give --center, or click it in edemap review)"
    NOT_A_VOLUME = "line and radial scans have no volume and no ETDRS grid"
    PER_BSCAN = "only given for each B-scan, in result.json"
    HAS_CST = "a raster has CST instead"
    ONE_CUT = "line scans cannot show that the 1 mm circle is dry"
    NOT_COVERED = "less than 90% of the zone was scanned and shows retina"
    GAPS = "gaps in the scan, or parts that show no retina, may hide over 10% of the volume"


OTHER_KIND_OF_SCAN = (Reason.PER_BSCAN, Reason.HAS_CST)
"""Reasons that hold for every volume, and so tell nothing about this one."""


def why_no_spacing(scan: Scan) -> Reason:
    """For a scan that lacks its axial or its lateral spacing."""
    if scan.spacing:
        return Reason.NO_LATERAL
    return Reason.CONTRADICTED if scan.provenance.contradicted else Reason.NO_SPACING


class UnmeasurableError(Exception):
    """Ends one measurement. The others go on."""

    def __init__(self, reason: Reason) -> None:
        self.reason = reason


def require(condition: object, reason: Reason) -> None:
    if not condition:
        raise UnmeasurableError(reason)


def known[T](value: T | None, reason: Reason) -> T:
    if value is None:
        raise UnmeasurableError(reason)
    return value
