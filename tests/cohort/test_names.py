import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edemap.cohort.names import Names, name_choices

ROOT = Path("nowhere", "scans")
pieces = st.sampled_from(["a", "A", "b", "a_b", "con", "é", "e\u0301", ":", "?", " ", "x" * 120])
suffixes = st.sampled_from(["", ".png", ".PNG", ".nii.gz", ".", ".2"])
paths = st.builds(
    lambda parts, suffix: ROOT / ("/".join(parts) + suffix),
    st.lists(pieces, min_size=1, max_size=3),
    suffixes,
)


def claimed(roots, order):
    choices, names = name_choices(roots), Names(["summary.csv"])
    return {source: names.claim(choices[source]) for source in order}


@settings(max_examples=200)
@given(st.lists(paths, unique=True, max_size=12), st.randoms())
def test_names_are_distinct_valid_on_windows_and_free_of_order(sources, random):
    roots = dict.fromkeys(sources, ROOT)
    names = claimed(roots, sources)
    assert names == claimed(roots, random.sample(sources, len(sources)))
    assert len({name.lower() for name in names.values()}) == len(sources)
    for name in names.values():
        assert re.fullmatch(r'[^<>:"/\\|?*]{1,100}', name) and name == name.strip(". ")
        assert name.split(".")[0].lower() != "con"


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        (["x/cube.nii.gz", "x/1.2.840.5", "x/v1.2.png"], ["cube", "1.2.840.5", "v1.2"]),
        (["x/eye.png", "x/eye.jpg"], ["eye_png", "eye_jpg"]),
    ],
)
def test_names_of_files_that_the_user_gave(inputs, expected):
    roots = {Path(path): Path(path) for path in inputs}
    assert list(claimed(roots, roots).values()) == expected


def test_no_name_shows_a_folder_above_the_input():
    roots = {path: path for path in map(Path, ["Doe/eye.vol", "Roe/eye.vol"])}
    assert all(re.fullmatch("eye-[0-9a-f]{6}", name) for name in claimed(roots, roots).values())
