"""`edemap compare RESULTS`, from a study list to its tables and pages."""

import csv
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import edemap
from benchmarks._browser import CHROMIUM, chromium
from edemap.cli import main
from edemap.cohort.workers import in_this_process
from edemap.comparison.study import course
from edemap.comparison.study.eyes import group_eyes
from edemap.comparison.study.figures import mean_of
from edemap.comparison.study.response import Threshold
from edemap.errors import UsageError
from edemap.review.editing import Edit, Review

DRIER = {"take": 1, "shift": (500, -400), "angle": 4, "severity": 0.4}
AGAIN = {"take": 2, "shift": (-150, 200), "angle": -2}
LIST = [
    ("a12", "007", "week 12", "2024-03-25", "", (3, DRIER)),
    ("a0", "007", "baseline", "2024-01-01", "<b>drug", (3, {})),
    ("a4", "007", "week 4", "2024-01-29", "", (3, AGAIN)),
    ("b0", "p8", "Baseline", "", "sham", (5, {})),
    ("b4", "P8", "week4", "", "Sham", (5, AGAIN)),
    ("b12", "p8", "week 12", "", "sham", None),
]


@pytest.fixture(scope="module")
def analysed(exact, tmp_path_factory):
    """A study whose model gives each scan's truth."""
    folder, truths = tmp_path_factory.mktemp("Jane-Doe"), {}
    lines = ["path,patient,eye,visit,date,arm,born,axial_um,lateral_um,between_um,order"]
    for name, patient, visit, date, arm, take in LIST:
        if take:
            truths[name] = exact(take[0], **take[1])[0]
            tifffile.imwrite(folder / f"{name}.tif", truths[name].scan.pixels)
        facts = "1951-06-07,15.488,23.4375,250,superior-first"
        lines.append(f"{name}.tif,{patient},OD,{visit},{date},{arm},{facts}")
    (folder / "visits.csv").write_text("\n".join(lines))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "edemap.analysis.analyze", lambda s, _: replace(truths[s.source.stem], scan=s)
        )
        patch.setattr("edemap.cohort.api.in_processes", lambda jobs, count: in_this_process(jobs))
        edemap.analyze_cohort(folder / "visits.csv", folder / "results", quiet=True)
    return folder / "results"


@pytest.fixture(scope="module")
def study(analysed):
    return edemap.compare_study(analysed, analysed.parent / "change", by="Arm", quiet=True)


@pytest.fixture
def results(analysed, tmp_path):
    return shutil.copytree(analysed, tmp_path / "results")


def rows_of(table):
    with table.open(encoding="utf-8") as file:
        return {row["path"].rpartition("/")[2][:-4]: row for row in csv.DictReader(file)}


def test_follow_up_has_a_row_per_visit_in_order_and_pandas_takes_it(study):
    table = pd.read_csv(study.table, dtype={"patient": str})
    assert list(table.patient) == ["007"] * 3 + ["p8"] * 3
    assert list(table.visit) == ["baseline", "week 4", "week 12", "Baseline", "week4", "week 12"]
    assert list(table.days_since_first[:3]) == [0, 28, 84] and set(table.born) == {"1951-06-07"}
    assert table.cst_um_change[2] == pytest.approx(table.cst_um[2] - table.cst_um[0], abs=0.02)
    assert list(table.cst_um_beyond_noise.fillna("")) == ["", False, True, "", False, ""]
    assert list(table.cst_response.dropna()) == ["stable", "improved", "stable"]
    assert list(table.in_figures) == [True] * 5 + [False]
    assert (study.eyes, study.visits, study.doubtful, study.failed) == (2, 5, (), ())
    assert study.missing == ("p8 OD, week 12: It could not be analysed; summary.csv says why.",)
    means = pd.read_csv(study.table.with_name("means.csv")).query("measurement == 'cst_um'")
    assert list(means.group) == ["<b>drug"] * 3 + ["sham"] * 2
    assert list(means.change_mean.dropna()) == list(table.cst_um_change.dropna())


def test_pages_show_no_folder_and_no_column_that_was_not_named(study):
    pages = list(study.page.parent.rglob("*.html"))
    assert len(pages) == 3
    for page in pages:
        text = page.read_text(encoding="utf-8")
        assert not [word for word in ("Jane", "1951-06", "<b>drug") if word in text]


@pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")
def test_the_pages_in_a_browser(study):
    expect = pytest.importorskip("playwright.sync_api").expect
    with chromium() as browser:
        page, faults = browser.new_page(viewport={"width": 768, "height": 960}, offline=True), []
        page.on("pageerror", faults.append)
        page.goto(study.page.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 768
        expect(page.locator("#responders tbody tr").nth(2)).to_contain_text("<b>drug 1 1 (100%)")
        expect(page.locator("#missing tbody tr")).to_have_count(1)
        page.click("[data-choose=drt_nl]")
        expect(page.locator("#means figure:visible")).to_have_attribute("data-measure", "drt_nl")
        page.click("#eyes >> text=007 OD")
        expect(page.locator("[data-trend=thickness]")).to_contain_text("beyond noise")
        expect(page.locator("[data-trend=thickness] .noise")).to_have_count(1)
        expect(page.locator("[data-trend=thickness] circle.real")).to_have_count(1)
        page.locator("#cut").fill("2")
        expect(page.locator(".cut[data-cut='2']:visible")).to_have_count(3)
        expect(page.locator(".cut:visible")).to_have_count(3)
    assert not faults


def test_corrections_are_used_and_a_rejected_scan_is_listed(study, results, tmp_path):
    review = Review(results / "a4")
    dry = dict.fromkeys(range(25), np.zeros_like(review.result.labels[0]))
    review.apply(Edit(labels=dry, verdict="accept"), by="Ann")
    Review(results / "b0").apply(Edit(verdict="reject", note="blinked"), by="Bo")
    found = edemap.compare_study(results, tmp_path / "change", quiet=True)
    rows = rows_of(found.table)
    assert (rows["a4"]["review"], rows["a4"]["reviewed_by"]) == ("corrected", "Ann")
    assert float(rows["a4"]["drt_nl_change"]) == -float(rows["a0"]["drt_nl"]) < 0
    assert (rows["b0"]["cst_um"], rows["b0"]["in_figures"]) == ("", "false")
    assert rows["b4"]["cst_um"] and not rows["b4"]["cst_um_change"]
    assert "It was rejected by Bo: blinked." in found.page.read_text(encoding="utf-8")
    assert "Corrected by Ann" in (tmp_path / "change/eyes/007_OD.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("trouble", ["arrays.npz", "result.json", "fault"])
def test_one_eyes_trouble_does_not_stop_the_others(results, tmp_path, monkeypatch, capsys, trouble):
    if trouble == "fault":
        write = course.write_comparison_page
        monkeypatch.setattr(
            course, "write_comparison_page", lambda c, *a: write(c, *a) or 1 / (len(c.visits) - 3)
        )
    else:
        for name in ("a0", "a4", "a12"):
            (results / name / trouble).write_text("damaged")
    with pytest.raises(SystemExit) as stop:
        main(["compare", str(results), "-o", str(tmp_path / "change")])
    assert stop.value.code == 1 and "Failed: 007 OD" in capsys.readouterr().err
    rows = rows_of(tmp_path / "change/follow-up.csv")
    assert rows["b4"]["cst_um_change"] and rows["a4"]["follow_up_note"] and not rows["a4"]["cst_um"]
    assert [page.name for page in (tmp_path / "change/eyes").iterdir()] == ["p8_OD.html"]


def test_wrong_calls_are_refused_before_any_work(analysed, tmp_path):
    (tmp_path / "follow-up.csv").write_text("my notes")
    for folder, options, message in [
        (analysed, {"by": "site"}, "no column site; choose from arm"),
        (analysed, {"responder": "10"}, "10% or as 50um"),
        (analysed / "a0", {}, "two or more visits"),
        (analysed, {}, "in the way"),
    ]:
        with pytest.raises(UsageError, match=message):
            edemap.compare_study(folder, tmp_path, **options)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["my notes"]


def test_named_folders_of_a_study_keep_their_visits_and_patients(analysed, tmp_path):
    found = edemap.compare([analysed / "a0", analysed / "b4"], tmp_path)
    assert "different patients" in found.warnings[1]
    assert list(pd.read_csv(tmp_path / "follow-up.csv").visit) == ["baseline", "week4"]
    assert list(pd.read_csv(tmp_path / "visits.csv").visit) == [1, 2]


def row(visit=None, date=None, **cells):
    usual = {"patient": "1", "eye": "OD", "status": "ok", "review": "unreviewed", "bscans": 25}
    return usual | {"visit": visit, "date": date} | cells


def visits(*rows):
    (eye,) = group_eyes(rows)
    return [(scan.number, scan.label, rows.index(scan.row)) for scan in eye.scans]


@given(st.permutations(range(1, 13)), st.booleans())
def test_visits_go_by_date_or_else_by_the_list(months, dated):
    rows = [row(f"month {n}", f"2024-{n:02}-01" if dated else None) for n in months]
    expected = [f"month {n}" for n in (sorted(months) if dated else months)]
    assert [label for _, label, _ in visits(*rows)] == expected


def test_a_retake_belongs_to_its_visit_and_a_later_namesake_does_not():
    rows = (
        row("extra", "2024-01-01"),
        row("Extra", "2024-01-03", bscans=49),
        row("extra", "2024-05-01"),
    )
    assert visits(*rows) == [(1, "extra", 1), (1, "extra", 0), (2, "extra (2)", 2)]


def test_eyes_are_kept_apart_and_a_lost_file_is_missing_for_both():
    rows = row("1"), row("1", eye="OS"), row("2", eye=None, status="failed"), row("1", patient="01")
    found = [(eye.title, len(eye.scans)) for eye in group_eyes(rows)]
    assert found == [("1 OD", 2), ("1 OS", 2), ("01 OD", 1)]


@given(st.lists(st.integers(-400, 400), min_size=2, max_size=30, unique=True))
def test_the_interval_is_students_and_a_twin_eye_does_not_narrow_it(values):
    values, patients = np.array(values, float), np.arange(len(values))
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_of(values, patients)[3:] == pytest.approx(expected)
    assert mean_of(np.tile(values, 2), np.tile(patients, 2))[3:] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "change", "response"),
    [
        ("10%", -50, "improved"),
        ("10 %", -49, "stable"),
        ("12,5%", 63, "worse"),
        ("60 µm", 59, "stable"),
    ],
)
def test_a_response_is_a_share_of_the_first_visit(text, change, response):
    assert Threshold.parse(text).response(500 + change, change) == response
