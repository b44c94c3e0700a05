import pytest
from hypothesis import given
from hypothesis import strategies as st

from edemap.comparison.changes import FOLLOWED
from edemap.comparison.noise import shipped_limits

LIMITED = [name for name in FOLLOWED if shipped_limits().limit(name, 1, 100) is not None]


@given(st.sampled_from(LIMITED), st.floats(0, 3000), st.floats(10, 250))
def test_a_limit_never_shrinks_with_more_edema_or_sparser_bscans(name, amount, between):
    limit = shipped_limits().limit(name, amount, between)
    assert 0 < limit <= shipped_limits().limit(name, 2 * amount, between) + 1e-9
    assert limit <= shipped_limits().limit(name, amount, 2 * between) + 1e-9


@pytest.mark.parametrize(("name", "between"), [("cme_px", 125), ("cst_um", 700)])
def test_what_was_not_measured_has_no_limit(name, between):
    assert shipped_limits().limit(name, 300, between) is None
