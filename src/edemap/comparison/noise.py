"""How far each measurement moves when nothing has changed.

noise.json holds the limits, and `python -m benchmarks.noise --write` measures them.
"""

import re
from functools import cache
from importlib.resources import files

import numpy as np
from pydantic import BaseModel

from edemap.measurement.etdrs import SIDES

_SLACK = 1.05
"""A protocol may be this much sparser than the sparsest that was measured."""


class NoiseLimits(BaseModel):
    model_sha256: str
    """Of the model with which they were measured."""
    between_um: list[float]
    """The protocols, by the distance between their B-scans, densest first."""
    terms: dict[str, list[tuple[float, float, float]]]
    """For each `family` and protocol, the factors of 1, of √amount and of the amount."""

    def limit(self, name: str, amount: float, between_um: float) -> float | None:
        """The largest change by chance, or None for what was not measured."""
        terms = self.terms.get(family(name))
        if terms is None or between_um > self.between_um[-1] * _SLACK:
            return None
        return float(np.interp(between_um, self.between_um, np.dot(terms, powers(amount))))


@cache
def shipped_limits() -> NoiseLimits:
    return NoiseLimits.model_validate_json((files(__package__) / "noise.json").read_bytes())


def family(name: str) -> str:
    """The four sectors of a ring share their limits."""
    return re.sub(f"_({'|'.join(SIDES)})$", "", name)


def powers(amount: float | np.ndarray) -> np.ndarray:
    """A floor, errors along outlines that average out, and errors that grow with the whole."""
    return np.array([np.ones_like(amount), np.sqrt(np.abs(amount)), np.abs(amount)])
