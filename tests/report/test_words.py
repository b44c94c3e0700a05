"""What pages say, and how they write numbers."""

import datetime
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import made_up
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edemap.comparison import trend
from edemap.errors import UsageError
from edemap.measurement import measure
from edemap.measurement.maps import label_counts
from edemap.measurement.schema import Center
from edemap.report.findings import describe, format_amount, name_bscans, other_measurements
from edemap.report.pages import format_number
from edemap.result import Flag
from edemap.storage.record import COLUMNS


def findings_of(result):
    return describe(result, measure(result, center="scan"), label_counts(result))


@pytest.mark.parametrize(
    ("options", "headline"),
    [
        ({}, "CME, DRT and SRD found, with fluid in the central 1 mm."),
        ({"found": ("CME",)}, "CME found, with no fluid in the central 1 mm."),
        ({"found": ("CME",), "spacing": None}, "CME found."),
        ({"found": ()}, "No edema found."),
        ({"found": (), "assessed": ("CME", "SRD")}, "No CME or SRD found. DRT not assessed."),
    ],
)
def test_headline(options, headline):
    assert findings_of(made_up.volume(**options)).headline == headline


def test_what_was_not_seen_is_never_called_healthy():
    healthy = made_up.volume(found=())
    partly = findings_of(made_up.flagged(healthy, Flag.NO_RETINA, 0, 1))
    assert partly.headline == "No edema found in the 23 of 25 B-scans that show retina."
    blank = findings_of(made_up.ungradable(healthy))
    assert blank.headline.startswith("Ungradable")
    assert {finding.value for finding in blank.types} == {"Not assessed"}


@pytest.mark.parametrize("flag", [Flag.CENTER_HIDDEN, Flag.NO_RETINA])
def test_no_edema_needs_a_centre_that_was_seen(flag):
    stack, line = made_up.volume(found=(), spacing=None), made_up.bscan(found=())
    for result in made_up.flagged(stack, flag, 12), made_up.flagged(line, flag, 0):
        findings = findings_of(result)
        assert findings.headline == "The centre was not seen, so edema cannot be ruled out."
        assert {finding.value for finding in findings.types} == {"Not ruled out"}
    assert findings_of(made_up.flagged(stack, flag, 0)).headline.startswith("No edema found")


@pytest.mark.parametrize("method", ["fovea", "registered"])
def test_a_centre_comes_with_its_uncertainty(method):
    center = Center(bscan=12, column=128, method=method, uncertainty_um=64)
    last = other_measurements(measure(made_up.volume(), center))[-1]
    assert last.value.startswith("the fovea")
    assert last.value.endswith("± 64 µm")


def test_a_hole_and_a_membrane_are_explained():
    for flag, words in (Flag.MACULAR_HOLE, "open to the vitreous"), (Flag.MEMBRANE, "Pockets"):
        assert words in findings_of(made_up.flagged(made_up.bscan(), flag, 0)).notes[0]


def test_amounts_take_the_best_unit_that_can_be_measured():
    assert findings_of(made_up.volume()).types[0].value == "90 nl"
    assert findings_of(made_up.bscan(8)).types[0].value == "0.120 mm²"
    assert findings_of(made_up.volume(spacing=None)).types[0].value == "3,600 px"
    assert findings_of(made_up.volume(outlines=False)).types[0].value == "3,600 px"


def test_a_sector_is_named_only_if_it_is_known_to_hold_most():
    drt = [
        findings_of(made_up.volume(**options)).types[1].detail
        for options in ({}, {"eye": made_up.Eye.OS}, {"eye": None}, {"oriented": False})
    ]
    assert drt == [
        "B-scans 11–15 · largest share inner nasal",
        "B-scans 11–15 · largest share inner temporal",
        "B-scans 11–15",
        "B-scans 11–15",
    ]


def test_numbers():
    assert name_bscans([2]) == "B-scan 3"
    assert name_bscans([2, 6, 7, 8]) == "B-scans 3, 7–9"
    assert name_bscans([0, 2, 4, 6]) == "4 B-scans from 1 to 7"
    assert format_number(-1234.56, 1, "nl") == "−1,234.6\N{NO-BREAK SPACE}nl"
    assert format_number(-0.2, sign="+") == "0"
    assert format_number(None) == format_number(float("nan")) == "–"
    assert [format_amount(nl, "nl") for nl in (0, 0.01, 2.34, 9.97)] == ["0", "<0.1", "2.3", "10"]


@given(st.floats(1e-9, 1e6), st.sampled_from(["nl", "mm²"]))
def test_a_small_amount_is_never_written_as_zero(value, unit):
    assert float(format_amount(value, unit).lstrip("<").replace(",", "")) > 0


def plotted(values, dates, changes=None):
    change = SimpleNamespace(
        values=values,
        noise=[None] * len(values),
    )
    change.since_first = change.since_previous = changes or values
    visits = [SimpleNamespace(date=date, title=f"visit {n}") for n, date in enumerate(dates, 1)]
    return trend.plot(change, visits, from_zero=True)


@given(st.lists(st.tuples(st.none() | st.floats(0, 1e7), st.dates()), min_size=2, max_size=12))
def test_a_trend_stays_in_its_plot_and_keeps_the_order_of_values(visits):
    values = [value and round(value, 6) for value, _ in visits]
    plot = plotted(values, sorted(date for _, date in visits))
    points = [point for run in plot.runs for point in run]
    assert [point.visit for point in points] == [i for i, v in enumerate(values) if v is not None]
    assert all(
        trend.LEFT <= p.x <= trend.RIGHT and trend.TOP <= p.y <= trend.BOTTOM for p in points
    )
    heights = [point.y for point in sorted(points, key=lambda point: values[point.visit])]
    assert heights == sorted(heights, reverse=True)
    assert float(plot.y_ticks[-1][1].replace(",", "")) >= max(v or 0 for v in values) * 0.999999


def test_a_trend_is_against_time_and_breaks_before_a_visit_that_cannot_be_compared():
    dates = [datetime.date(2026, 1, day) for day in (1, 2, 3, 11)]
    assert len(plotted([1, 2, None, 4], dates).runs) == 1
    plot = plotted([1, 2, None, 4], dates, [None, 1, None, None])
    (first, second), (last,) = plot.runs
    assert (second.x - first.x) / (last.x - first.x) == pytest.approx(0.1, abs=0.01)
    assert [words for _, words in plotted([1, 2], [None, None]).x_ticks] == [
        "visit 1",
        "visit 2",
    ]


def test_a_result_shows_itself_in_a_notebook():
    result = made_up.bscan(source=Path("<b>eye&.png"), assessed=("CME", "SRD"))
    html = result._repr_html_()
    assert "&lt;b&gt;eye&amp;.png" in html
    assert "DRT not assessed" in html
    assert 'src="data:image/jpeg' in html
    assert "<script" not in html
    assert "Ungradable" in made_up.ungradable(result)._repr_html_()


def test_a_result_gives_a_dataframe():
    result = made_up.flagged(made_up.volume(assessed=("CME", "SRD")), Flag.WEAK_SIGNAL, 3)
    scan = result.to_dataframe(center="scan")
    assert tuple(scan.columns) == COLUMNS
    assert scan.cme_nl.item() == pytest.approx(90)
    assert np.isnan(scan.drt_px.item())
    bscans = result.to_dataframe("bscan")
    assert bscans.cme_px[bscans.cme_px > 0].to_dict() == {7: 1200, 8: 1200, 9: 1200}
    assert bscans.drt_px.isna().all()
    assert bscans["flags"][3] == "weak_signal"
    with pytest.raises(UsageError, match="per must be"):
        result.to_dataframe("pixel")


def test_the_report_names_the_file_but_not_its_folder(report_of):
    result = made_up.bscan(source=Path("clinic", "Doe_Jane", "macula.png"))
    text = report_of(replace(result, corrected=True)).read_text(encoding="utf-8")
    assert "macula.png" in text
    assert "Doe_Jane" not in text
