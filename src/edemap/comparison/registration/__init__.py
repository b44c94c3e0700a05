"""Visits of one eye on one ETDRS grid: their landmarks, their alignment, and their shared fovea."""

from edemap.comparison.registration.grid import Placement, Sighting, place
from edemap.comparison.registration.matching import VesselMatch

__all__ = ["Placement", "Sighting", "VesselMatch", "place"]
