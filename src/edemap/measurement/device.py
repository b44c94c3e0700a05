"""The device's own ETDRS thickness, beside edemap's on the same grid."""

from contextlib import suppress

from pydantic import BaseModel

from edemap.measurement.reasons import UnmeasurableError
from edemap.measurement.schema import Center
from edemap.measurement.survey import Survey
from edemap.result import Result

DIFFERING = 0.1
"""The share of the device's thickness from which a difference is flagged."""


class DeviceComparison(BaseModel):
    """Mean thickness by zone, on the grid that the device placed."""

    device_um: dict[str, float]
    ours_um: dict[str, float]
    """A zone that edemap cannot measure has no key."""
    differing: list[str]
    """The zones in which the two are over 10% apart."""


def against_device(result: Result) -> DeviceComparison | None:
    """None unless the export holds the device's own figures."""
    if not (grid := result.scan.device_grid):
        return None
    bscan, column = grid.center
    survey = Survey(result, [Center(bscan=bscan, column=column, method="given")])
    theirs, ours = grid.thickness_um, {}
    for zone in theirs:
        with suppress(UnmeasurableError):
            ours[zone] = round(survey.thickness(zone), 1)
    differing = [zone for zone, um in ours.items() if abs(um / theirs[zone] - 1) > DIFFERING]
    return DeviceComparison(device_um=theirs, ours_um=ours, differing=differing)
