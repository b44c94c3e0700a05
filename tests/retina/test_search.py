import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edemap.retina.search import shortest_path


@given(st.integers(0, 10**6), st.integers(1, 4), st.floats(0, 2))
def test_path_is_as_cheap_as_the_best_of_all_paths(seed, columns, step_cost):
    rng = np.random.default_rng(seed)
    cost = rng.normal(size=(6, columns))
    top, bottom = np.sort(rng.integers(0, 6, (2, columns)), axis=0)

    def total(path):
        return cost[path, range(columns)].sum() + step_cost * np.abs(np.diff(path)).sum()

    path = shortest_path(cost, top, bottom, step_cost=step_cost)
    every = itertools.product(*map(range, top, bottom + 1, strict=True))
    assert np.all((top <= path) & (path <= bottom))
    assert total(path) == pytest.approx(min(total(list(other)) for other in every), abs=1e-4)


def test_path_climbs_a_cliff():
    line = np.repeat([90, 10, 90], 40)
    cost = (np.arange(100)[:, None] != line).astype(np.float32)
    before = cost.copy()
    assert np.array_equal(shortest_path(cost), line)
    assert np.array_equal(cost, before)


def test_odd_limits():
    cost = -np.arange(5.0)[:, None] * np.ones(4)
    top, bottom = np.array([np.nan, -7, 3, 99]), np.array([np.nan, 2, 1, 99])
    assert shortest_path(cost, top, bottom, step_cost=0).tolist() == [4, 2, 3, 4]
