import datetime
from dataclasses import replace

import openpyxl
import pandas as pd
import pytest
import scan_files
from cohort_files import picture, small_scan, summary
from hypothesis import given, settings
from hypothesis import strategies as st

import edemap
from benchmarks._phantom import result_of
from edemap import Eye, analysis, simulate
from edemap.cli import main
from edemap.cohort.listing.dates import read_dates
from edemap.cohort.listing.involvement import by_thickness
from edemap.cohort.listing.reading import read_study_list
from edemap.cohort.rows import extra_columns, read_rows, shown_columns
from edemap.errors import UsageError
from edemap.measurement.etdrs import ZONES
from edemap.readers import Declared

CLEAN = """path,patient,eye,visit,date,axial_um,lateral_um,arm,name
scans/b.png,007,OD,week 12,2024-03-15,12.5,47,=B,Jane Doe
scans/a.png,007,OD,week 4,2024-01-02,12.5,47,=B,Jane Doe
"""
AS_SAVED = """Trial 7;;;;;;;;
;;;;;;;;
Path;Patient;EYE;Visit;Date;Axial (µm);Lateral µm;Arm;Name
scans\\b.png;007;right;week 12;15.03.2024;12,5;47 µm;'=B;Jane Doe

 .\\scans\\a.png ;007;R;week 4;2.1.24;12,5;47;=B;Jane Doe
"""


def listed(folder, text, encoding="utf-8"):
    (folder / "visits.csv").write_text(text, encoding=encoding)
    return folder / "visits.csv"


def meaning(path):
    return [(row.source, row.declared, row.cells) for row in read_study_list(path, Declared())]


def test_the_list_reaches_the_tables_and_only_what_is_named_reaches_pages(run, scans, out):
    folder = run(listed(scans.parent, CLEAN)).folders[0]
    first, second = summary(out)
    columns = "patient", "visit", "eye", "date", "axial_um", "arm", "name", "list_name"
    cells = "007", "week 12", "OD", "2024-03-15", "12.5", "'=B", "b", "Jane Doe"
    assert tuple(map(first.get, columns)) == cells and second["visit"] == "week 4"
    assert edemap.read_record(folder).scan.origins["eye"] == "user"
    assert extra_columns(out) == ["arm", "list_name"] and read_rows(out)[0]["arm"] == "=B"
    for page in (out / "index.html", folder / "report.html"):
        text = page.read_text(encoding="utf-8")
        assert "week 12" in text and "Jane" not in text and "arm =B" not in text
    run(scans.parent / "visits.csv", show="Arm")
    assert shown_columns(out) == ["arm"] and "arm =B" in (folder / "report.html").read_text()


def test_only_an_edit_of_a_scans_facts_analyses_it_again(run, analysed, scans, out):
    run(listed(scans.parent, CLEAN))
    run(listed(scans.parent, CLEAN.replace("=B", "sham").replace("week 4", "month 1")))
    assert not analysed
    assert [(row["arm"], row["visit"]) for row in summary(out)][1:] == [("sham", "month 1")]
    assert "month 1" in (out / "a/report.html").read_text()
    run(listed(scans.parent, CLEAN.replace("02,12.5", "02,11")))
    assert analysed == ["a.png"]
    run(listed(scans.parent, CLEAN.rsplit("\n", 2)[0]))
    assert [row["name"] for row in summary(out)] == ["b"]


def test_a_missing_file_fails_its_own_row_and_a_folder_is_a_volume(run, scans, out):
    for number, name in enumerate("ab"):
        (scans / f"{name}.png").rename(scans / f"{number}.png")
    text = "path,patient,eye,between_um,order\ngone.vol,1,L,,\nscans,2,,120,inferior first\n"
    assert run(listed(scans.parent, text), spacing=(12, 47), eye="OD").failed == 1
    gone, volume = summary(out)
    assert (gone["status"], gone["patient"], gone["eye"]) == ("failed", "1", "OS")
    assert [volume[name] for name in ("bscans", "between_um", "eye")] == ["2", "120.0", "OD"]
    assert edemap.read_record(out / "scans").scan.reversed


def test_rows_pick_their_series_from_one_file(run, tmp_path, out):
    series = [scan_files.e2e_records(replace(small_scan(n), eye=eye)) for n, eye in enumerate(Eye)]
    scan_files.write_e2e_records(series, tmp_path / "both.e2e")
    picture(tmp_path / "a.png", 2)
    source = listed(tmp_path, "path,eye,arm\nboth.e2e,OS,sham\na.png,,x\nboth.e2e,OD,drug\n")
    for reused in (0, 3):
        assert run(source).reused == reused
        rows = [(row["eye"], row["arm"], row["status"]) for row in summary(out)]
        assert rows == [("OS", "sham", "ok"), ("", "x", "ok"), ("OD", "drug", "ok")]
    done = run(listed(tmp_path, "path,series\nboth.e2e,2\n"))
    assert (done.ok, done.passed_over) == (1, 1) and summary(out)[0]["eye"] == "OS"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_a_list_as_people_save_it(tmp_path, encoding):
    assert meaning(listed(tmp_path, CLEAN)) == meaning(listed(tmp_path, AS_SAVED, encoding))


def test_cells_that_look_alike_are_alike(tmp_path):
    text = CLEAN.replace("week 4", "week\xa04\u200b").replace("OD", "\uff2f\uff24")
    text = text.replace("47", "\uff14\uff17")
    assert meaning(listed(tmp_path, CLEAN)) == meaning(listed(tmp_path, text))
    source = picture(tmp_path / "9.30\u202fAM.png")
    assert meaning(listed(tmp_path, f"path\n{source.name}"))[0][0] == source


def test_the_layer_table_has_each_raster_and_follows_a_correction(run, scans, out, monkeypatch):
    eye = simulate.volume(3, shape=(25, 160, 128))
    traced = replace(result_of(eye.scan, eye.labels, eye.ilm, eye.rpe), boundaries=eye.boundaries)
    analyze = analysis.analyze
    monkeypatch.setattr(
        analysis, "analyze", lambda scan, model: traced if scan.spacing else analyze(scan, model)
    )
    volume = scan_files.write_vol(eye.scan, scans / "eye.vol")
    run(listed(scans, "path,patient,arm\na.png,1,x\neye.vol,007,sham\n"), center="scan")

    def zones(folder):
        table = pd.read_csv(folder / "layers.csv", dtype={"patient": str}, index_col="zone")
        assert list(table.index) == list(ZONES) and set(table.patient) == {"007"}
        return table

    before = zones(out)
    assert before.filter(like="_um").loc["1mm"].sum() == pytest.approx(
        float(summary(out)[1]["cst_um"]), abs=0.1
    )
    assert set(before.arm) == {"sham"} and not (out / "a/layers.csv").exists()
    edemap.correct(out / "eye", lines={"ILM": eye.ilm - 2})
    after = zones(out)
    assert (after.rnfl_um - before.rnfl_um)["1mm"] == pytest.approx(
        2 * eye.scan.spacing.axial, 0.01
    )
    assert after.drop(columns=["name", "arm"]).equals(zones(out / "eye"))
    assert set(after.review) == {"corrected"}
    volume.unlink()
    run(listed(scans, "path\na.png\n"))
    assert not (out / "layers.csv").exists()


def test_a_workbook_reads_as_it_shows(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes, on a sheet of their own"])
    sheet = book.create_sheet()
    sheet.append(CLEAN.partition("\n")[0].split(","))
    day = datetime.datetime(2024, 3, 15, 9, 30)
    sheet.append(["scans/b.png", 7, "OD", "week 12", day, 12.5, 47.0, "'=B", "Jane Doe"])
    sheet.append(["scans/a.png", None, "OD", "week 4", 45293, "12,5", 47, "'=B", "Jane Doe"])
    sheet["B2"].number_format = "000"
    sheet.merge_cells("B2:B3")
    book.save(tmp_path / "visits.xlsx")
    assert meaning(tmp_path / "visits.xlsx") == meaning(listed(tmp_path, CLEAN))


def test_all_problems_are_named_by_line_before_any_work(run, scans, out):
    text = """path,patient,eye,date,axial_um,lateral_um,between_mm
scans/a.png,1,middle,01/02/2024,0.0039,11,
scans/b.png,,OD,03/04/2024,fine,11,
,3,OD,someday,,,
c.png,4,OD,,3,87,11,7
d.png,5,OD,,,,
./d.png,6,OD,,,,
"""
    with pytest.raises(UsageError) as refusal:
        run(listed(scans.parent, text))
    causes = [
        *("1: head the column between_mm as between_um", "2: the date 01/02/2024 could be"),
        *("2: the eye is", "2: axial spacing 0.0039 looks like mm", "3: the date 03/04/2024"),
        *("3: it names no patient", "3: axial_um: fine is not", "4: someday is no date"),
        *("4: it has no path", "5: it has more cells", "7: it names the same scan as line 6"),
    ]
    lines = str(refusal.value).splitlines()[1:]
    assert all(f"line {cause}" in line for cause, line in zip(causes, lines, strict=True))
    assert not out.exists()


SPELLINGS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%d%b%Y"),
    *("%Y-%m-%dT14:05:00", "%A, %d %B %Y", "%d.%m.%y 09:30"),
]
ONLY_WITH_PROOF = ["%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y 2:05 PM", "%d-%m-%Y", "%y-%m-%d", "%d-%m-%y"]


@settings(max_examples=300)
@given(
    st.lists(
        st.dates(datetime.date(1995, 1, 1), datetime.date(2060, 1, 1)), min_size=1, max_size=4
    ),
    st.sampled_from(SPELLINGS + ONLY_WITH_PROOF),
)
def test_a_date_is_read_right_or_called_ambiguous(days, spelling):
    dates, problems = read_dates({n: day.strftime(spelling) for n, day in enumerate(days)})
    assert all(days[line] == day for line, day in dates.items())
    assert all(str(days[line]) in problem for line, problem in problems.items())
    proven = "%Y" in spelling and any(day.day > 12 for day in days)
    assert not problems or (spelling in ONLY_WITH_PROOF and not proven)


@pytest.mark.parametrize("name", ["visits.csv", "visits.xlsx"])
def test_info_drafts_a_list_that_runs_as_it_is(run, small, scans, out, name):
    scan = scan_files.WRITERS["VOL"](small.result.scan, scans)
    picture(scans / "=odd.png", 2)
    for status in (0, 2):
        with pytest.raises(SystemExit) as stop:
            main(["info", str(scans), "--list", str(scans / name)])
        assert stop.value.code == status
    rows = {row.source: row for row in read_study_list(scans / name, Declared())}
    assert set(rows) == {scan, *scans.glob("*.png")} and rows[scan].declared.eye == "OD"
    assert run(scans / name).failed == 0 and "keeps its own" not in str(summary(out))


@pytest.mark.parametrize(
    ("sex", "device", "cst", "involved"),
    [
        ("F", "Spectralis", 305, True),
        ("male", "Spectralis", 319.9, False),
        ("M", "Spectralis", None, None),
        ("1", "Spectralis", 500, None),
        ("F", "Cirrus", 500, None),
        ("F", None, 500, None),
    ],
)
def test_the_cst_threshold_needs_the_sex_and_a_spectralis(sex, device, cst, involved):
    row = {"status": "ok", "sex": sex, "device": device, "cst_um": cst, "not_measured": ""}
    cells = by_thickness(row)
    assert cells.get("center_involved_cst") is involved
    assert ("not_measured" in cells) == (cst == 500)
