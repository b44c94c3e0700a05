import csv
import datetime
from dataclasses import replace

import numpy as np
import pytest

import edemap
from benchmarks._phantom import MODEL, Phantom, result_of
from edemap.cli import main
from edemap.errors import EdemapError, UsageError
from edemap.scan import Eye


@pytest.fixture
def visit(small, tmp_path):
    def save(name, result=small.result, center=small.center, month=1, **scan):
        date = month and datetime.date(2024, month, 1)
        scan = replace(result.scan, date=date, source=tmp_path / f"{name}.vol", **scan)
        edemap.save(replace(result, scan=scan), tmp_path / name, center=center)
        return tmp_path / name

    return save


def without_srd(result):
    return result_of(result.scan, result.labels % 3, result.ilm + 2, result.rpe)


def test_change_runs_from_the_earliest_visit(small, visit):
    dry = without_srd(small.result)
    found = edemap.compare([visit("c", dry, month=9), visit("a"), visit("b", dry, month=5)])
    assert [each.folder.name for each in found.visits] == ["a", "b", "c"]
    srd = found.changes["srd_nl"]
    assert srd.values[0] > 200
    assert srd.since_first == (None, -srd.values[0], -srd.values[0])
    assert srd.since_previous == (None, -srd.values[0], 0)
    assert found.changes["cst_um"].since_first[1] == pytest.approx(-32, abs=0.02)
    assert found.changes["center_involved"].since_first == (None, None, None)
    assert np.nanmin(found.change_map("SRD")) < -70
    assert found.eye == Eye.OD
    # The phantom has no vessels, so nothing says how far its numbers move by chance.
    assert "compared on the centres that were given" in found.warnings[0]
    assert srd.beyond_noise == (None, None, None)


def test_visits_are_aligned_on_the_centre(small, visit):
    result, (bscan, column) = small.result, small.center
    parts = (np.roll(a, (-1, 3), (0, -1)) for a in (result.labels, result.ilm, result.rpe))
    moved = visit("b", result_of(result.scan, *parts), (bscan - 1, column + 3))
    found = edemap.compare([visit("a"), moved])
    middle = np.s_[50:-50, 50:-50]
    for name in ("thickness", "CME", "DRT", "SRD"):
        assert np.abs(found.change_map(name)[middle]).max() < 0.01
    row, column = np.unravel_index(np.nanargmax(found.visits[0].maps["thickness"]), (257, 257))
    assert (row, column) == (pytest.approx(128 - 4, abs=10), pytest.approx(128 + 8, abs=3))


def test_left_against_right_and_different_models_are_refused(small, visit, tmp_path):
    first = visit("a")
    with pytest.raises(UsageError, match="left eye with a right eye"):
        edemap.compare([first, visit("unknown", eye=None), visit("b", eye=Eye.OS)], tmp_path / "o")
    other = replace(small.result, model=MODEL.model_copy(update={"sha256": "1" * 64}))
    with pytest.raises(UsageError, match="different models"):
        edemap.compare([first, visit("c", other)], tmp_path / "o")
    assert not (tmp_path / "o").exists()


def test_another_protocol_is_flagged_and_its_pixels_are_not_subtracted(visit):
    denser = Phantom.make(shape=(27, 75, 64), spacing=(16.0, 100.0, 240.0))
    found = edemap.compare([visit("a"), visit("b", denser.result, denser.center)])
    assert "protocols differ" in found.warnings[-1]
    assert found.changes["cme_px"].since_first[1] is None
    assert "pixel" in found.changes["cme_px"].reasons[1]
    assert abs(found.changes["cme_nl"].since_first[1]) < 30


def test_unknown_eye_and_date_are_flagged_and_the_given_order_stands(visit):
    found = edemap.compare([visit("b", month=5), visit("a", month=None, eye=None)])
    assert [each.folder.name for each in found.visits] == ["b", "a"]
    assert found.eye is None
    said = " ".join(found.warnings)
    assert "eye is not recorded for visit 2" in said and "no exam date for visit 2" in said
    nasal = found.changes["cme_nl_inner_nasal"]
    assert nasal.since_first[1] is None
    assert "--eye" in nasal.reasons[1]


def test_wrong_folders_are_named(visit, tmp_path):
    first, _ = visit("a"), visit("b")
    for folders, message in [
        ([first], "two or more"),
        ([first, first / "result.json"], "given twice"),
        ([first, tmp_path / "absent"], "no such folder"),
        ([first, tmp_path], "holds several results"),
    ]:
        with pytest.raises(EdemapError, match=message):
            edemap.compare(folders)


def test_the_command_writes_tables_and_replaces_only_its_own_files(small, visit, tmp_path, capsys):
    output = tmp_path / "change"
    visits = visit("a"), visit("b", without_srd(small.result), month=5)

    def run():
        with pytest.raises(SystemExit) as stop:
            main(["compare", *map(str, visits), "-o", str(output)])
        return stop.value.code

    assert (run(), run()) == (0, 0)
    assert f"Visit 2: 2024-05-01, {tmp_path / 'b.vol'}" in capsys.readouterr().out
    with (output / "changes.csv").open(encoding="utf-8") as file:
        first, second = (row for row in csv.DictReader(file) if row["measurement"] == "srd_nl_1mm")
    assert float(second["change_since_first"]) == -float(first["value"]) < 0
    assert "2024-05-01" in (output / "visits.csv").read_text(encoding="utf-8")
    (output / "changes.csv").write_text("my notes")
    assert run() == 2
    assert (output / "changes.csv").read_text() == "my notes"
