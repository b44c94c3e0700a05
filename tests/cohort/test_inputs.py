import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scan_files
from cohort_files import picture, results, small_scan, snapshot, summary
from PIL import Image

from edemap import Eye, saving
from edemap.errors import UsageError


def test_bad_files_get_a_row_and_a_line_and_the_rest_go_on(run, scans, out, capsys):
    whole = (scans / "a.png").read_bytes()
    (scans / "cut.png").write_bytes(whole[: len(whole) // 2])
    (scans / "empty.png").touch()
    (scans / "text.png").write_text("no picture")
    Image.fromarray(np.zeros((160, 128), np.uint8)).save(scans / "blank.png")
    before = snapshot(scans)
    done = run([scans, scans.parent / "missing.png"])
    rows = {Path(row["source"]).stem: row for row in summary(out)}
    assert (done.ok, done.ungradable, done.failed) == (2, 1, 4)
    assert results(out) == ["a", "b", "blank"]
    assert rows["blank"]["status"] == "ungradable" and rows["blank"]["cme_px"] == ""
    lines = capsys.readouterr().err.splitlines()
    causes = {"cut": "cut off", "empty": "empty", "text": "not a picture", "missing": "no such"}
    for name, cause in causes.items():
        assert rows[name]["status"] == "failed" and cause in rows[name]["reason"]
        assert sum(f"{name}.png" in line and cause in line for line in lines) == 1
    assert any("2 scans" in line and "--spacing" in line for line in lines)
    assert snapshot(scans) == before


def test_a_fault_of_ours_costs_one_scan_and_quotes_nothing(run, scans, out, monkeypatch):
    write = saving.write_result

    def faulty(result, *arguments, **options):
        write(result, *arguments, **options)
        if result.scan.source.stem == "a":
            raise KeyError("Doe^Jane")

    monkeypatch.setattr(saving, "write_result", faulty)
    run(scans)
    failed, fine = summary(out)
    assert "KeyError" in failed["reason"] and "Doe" not in failed["reason"]
    assert fine["status"] == "ok" and results(out) == ["b"]


def test_nested_folders_with_equal_names_and_litter(run, tmp_path, out):
    scans = tmp_path / "scans"
    for seed, name in enumerate(["ann/scan.png", "bob/scan.png", "bob/scan.bmp"]):
        picture(scans / name, seed)
    for name in [".DS_Store", "ann/._scan.png", "ann/Thumbs.db", "notes.txt"]:
        (scans / name).write_text("litter")
    run([scans, scans / "ann", scans / "bob" / ".." / "ann" / "scan.png"])
    assert [row["name"] for row in summary(out)] == ["ann_scan", "bob_scan_bmp", "bob_scan_png"]


def test_no_page_shows_a_folder_above_the_input(run, tmp_path):
    scans, out = tmp_path / "Jane Doe/scans", tmp_path / "Jane Doe/out"
    for number, name in enumerate(["a.png", "gap/1.png", "gap/2.png", "gap/5.png", "cut/1.png"]):
        picture(scans / name, number % 2)
    (scans / "cut/2.png").write_bytes((scans / "a.png").read_bytes()[:500])
    (scans / "notes.sdb").write_text("notes")
    (scans.parent / "list.csv").write_text("path\nscans/a.png\ngone.vol\nscans/gap\nscans/cut\n")
    for inputs, stack in [(scans, True), (scans, False), (scans.parent / "list.csv", False)]:
        assert run(inputs, out, stack=stack).failed
        assert not [p for p in out.rglob("*.html") if "Jane" in p.read_text(encoding="utf-8")]
    assert "notes.sdb" in (out / "passed-over.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("inside", ["results", "."])
def test_results_inside_the_input_are_not_read_as_scans(run, analysed, scans, inside):
    run(scans, scans / inside)
    assert run(scans, scans / inside).reused == 2 and not analysed
    assert run(scans, scans / "other").ok == 2


def test_pictures_from_a_wildcard_are_one_stack(run, scans, out):
    run(sorted(scans.iterdir()), stack=True)
    assert [(row["name"], row["bscans"]) for row in summary(out)] == [("scans", "2")]


def test_each_series_of_a_file_gets_a_folder_and_others_are_passed_over(run, tmp_path, out):
    right = replace(small_scan(), eye=Eye.OD)
    series = [
        scan_files.e2e_records(right),
        scan_files.e2e_records(replace(right, eye=Eye.OS)),
        scan_files.e2e_records(right, circle=True),
    ]
    source = scan_files.write_e2e_records(series, tmp_path / "visit.e2e")
    for reused in (0, 2):
        done = run(source)
        assert (done.reused, done.passed_over, done.failed) == (reused, 1, 0)
        assert [row["eye"] for row in summary(out)] == ["OD", "OS"]
        assert results(out) == [row["name"] for row in summary(out)]
        assert "circle" in (out / "passed-over.csv").read_text()


def test_a_file_with_no_macular_scan_fails_only_if_it_was_named(run, scans):
    circle = [scan_files.e2e_records(small_scan(), circle=True)]
    source = scan_files.write_e2e_records(circle, scans / "disc.e2e")
    assert (run(scans).failed, run(source).failed) == (0, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse these names")
def test_odd_file_names(run, analysed, tmp_path, out):
    names = [os.fsdecode(b"M\xfcller.png"), "two\nlines.png", "summary.csv.png", "x" * 250 + ".png"]
    for name in names:
        picture(tmp_path / "scans" / name)
    assert run(tmp_path / "scans").ok == len(results(out)) == len(summary(out)) == 4
    assert run(tmp_path / "scans").ok == 4 and not analysed


@pytest.mark.parametrize(
    "options",
    [
        {"spacing": (4,)},
        {"spacing": (4, -1)},
        {"eye": "left"},
        {"center": "middle"},
        {"exports": "pdf"},
        {"device": "tpu"},
        {"jobs": 0},
        {"jobs": 2, "scheduler": "tcp://127.0.0.1:1"},
        {"overlap": 30},
    ],
    ids=str,
)
def test_a_wrong_option_is_refused_before_anything_is_written(run, scans, out, options):
    with pytest.raises(UsageError):
        run(scans, **options)
    assert not out.exists()


def test_a_folder_without_scans_is_a_wrong_call(run, tmp_path, out):
    with pytest.raises(UsageError, match="no scans"):
        run(tmp_path)
    assert not out.exists()
