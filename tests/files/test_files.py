import csv
import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edemap.errors import UsageError
from edemap.files.drafts import draft_of
from edemap.files.ownership import own_draft
from edemap.files.tables import read_table


def write(folder, text):
    with own_draft(folder, ".receipt") as draft:
        (draft / "tables").mkdir()
        (draft / "tables/a.csv").write_text(text)
        (draft / "page.html").write_text(text)


def test_a_failed_draft_leaves_the_file_and_nothing_else(tmp_path):
    path = tmp_path / "model"
    path.write_text("old")
    with pytest.raises(ZeroDivisionError), draft_of(path) as draft:
        draft.write_text("half")
        raise ZeroDivisionError
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_only_unedited_files_of_ours_are_replaced(tmp_path):
    write(tmp_path, "first")
    (tmp_path / "tables/mine.csv").write_text("mine")
    write(tmp_path, "second")
    (tmp_path / "tables/a.csv").write_text("edited")
    with pytest.raises(UsageError, match=r"a\.csv is in the way"):
        write(tmp_path, "third")
    names = "page.html", "tables/a.csv", "tables/mine.csv"
    assert [(tmp_path / name).read_text() for name in names] == ["second", "edited", "mine"]


def test_a_comparison_s_receipt_from_an_earlier_release_holds(tmp_path):
    (tmp_path / "page.html").write_bytes(b"old")
    (tmp_path / ".receipt").write_text(hashlib.sha256(b"old").hexdigest())
    write(tmp_path, "new")
    assert (tmp_path / "page.html").read_text() == "new"


@given(
    st.lists(st.text('aé0,;"|', min_size=1), min_size=1, max_size=4),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.integers(0, 3),
)
def test_a_table_comes_back_however_saved(tmp_path_factory, cells, separator, encoding, titles):
    path = tmp_path_factory.mktemp("table") / "list.csv"
    rows = [["Étude"]] * titles + [["Path", "Épaisseur µm"], []] + [["007", cell] for cell in cells]
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    table = read_table(path, lambda columns: "path" in columns)
    assert table.titles == ["Path", "Épaisseur µm"]
    assert table.rows == {
        line: {"path": "007", "épaisseur_um": cell} for line, cell in enumerate(cells, titles + 3)
    }
    assert read_table(path, lambda columns: "image" in columns) is None
