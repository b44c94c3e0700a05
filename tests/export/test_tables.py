import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edemap.export.tables import write_csv


def cells(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_values_are_written_plainly(tmp_path):
    row = [None, np.nan, np.float32("nan"), 0, -1.5, np.float64(0.25), True, np.False_, 'é, "a"']
    write_csv([dict(zip("abcdefghi", row, strict=True))], tmp_path / "t.csv")
    assert cells(tmp_path / "t.csv")[1] == [
        "",
        "",
        "",
        "0",
        "-1.5",
        "0.25",
        "true",
        "false",
        row[8],
    ]


@pytest.mark.parametrize("text", ["=1+1", "+a.png", "-a.png", "@a", "\t=1", "\r=1", Path("=a.png")])
def test_text_never_becomes_a_formula(tmp_path, text):
    write_csv([{"source": text}], tmp_path / "t.csv")
    assert cells(tmp_path / "t.csv")[1] == [f"'{text}"]


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")))
def test_any_text_stays_in_its_cell(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "text.csv"
    write_csv([{"a": text}], path, ["a", "b"])
    assert cells(path) in ([["a", "b"], [text, ""]], [["a", "b"], [f"'{text}", ""]])


def test_a_failed_write_leaves_the_earlier_table(tmp_path):
    def rows():
        yield {"a": 2}
        raise OSError("disk full")

    write_csv([{"a": 1}], tmp_path / "t.csv")
    with pytest.raises(OSError, match="disk full"):
        write_csv(rows(), tmp_path / "t.csv")
    assert [cells(path) for path in tmp_path.iterdir()] == [[["a"], ["1"]]]
