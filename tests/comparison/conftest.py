import datetime
from dataclasses import replace
from functools import cache

import pytest

from benchmarks._phantom import result_of
from edemap import simulate

SHAPE = 25, 124, 256


@cache
def _simulated(seed, visit):
    return simulate.volume(seed, shape=SHAPE, visit=visit)


@pytest.fixture(scope="session")
def exact():
    """A visit of a simulated eye as a result that holds its truth, and its fovea."""

    def exact(seed, take=0, shift=(0, 0), angle=0, severity=1, **scan):
        made = _simulated(seed, simulate.Visit(take, shift, angle, severity))
        scan = replace(made.scan, **{"date": datetime.date(2024, 1 + take, 1), **scan})
        result = result_of(scan, made.labels, made.ilm, made.rpe)
        return replace(result, boundaries=made.boundaries), made.fovea

    return exact
