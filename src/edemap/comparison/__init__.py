"""Change between visits of one eye."""

from edemap.comparison.schema import Change, ComparedVisit, Comparison
from edemap.comparison.visits import compare

__all__ = ["Change", "ComparedVisit", "Comparison", "compare"]
