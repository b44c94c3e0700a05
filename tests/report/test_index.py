"""index.html, driven in Chromium."""

from pathlib import Path

import made_up
import pytest

from edemap.measurement import measure
from edemap.report.index import write_index
from edemap.result import Flag
from edemap.saving import save
from edemap.storage.record import failed_row, make_record, summary_row

expect = pytest.importorskip("playwright.sync_api").expect


def row_of(result, name):
    return summary_row(make_record(result, measure(result, "scan")), name) | {"source": name}


@pytest.fixture
def opened(visit, tmp_path):
    def opened(rows, passed_over=(), **options):
        write_index(iter(rows), tmp_path / "index.html", passed_over)
        return visit(tmp_path / "index.html", **options)

    return opened


@pytest.fixture(scope="module")
def rows():
    return [
        row_of(made_up.volume(), "scan10"),
        row_of(made_up.volume(found=()), "scan9"),
        row_of(made_up.flagged(made_up.volume(found=("SRD",)), Flag.WEAK_SIGNAL, 1), "weak"),
        row_of(made_up.ungradable(made_up.bscan()), "blank"),
        row_of(made_up.bscan(8, spacing=None, assessed=("CME", "SRD")), "picture"),
        failed_row(Path("broken"), "broken: the file is cut off"),
    ]


def lists(page, names):
    expect(page.locator("#rows .file > :first-child")).to_have_text(names.split())


def test_failed_ungradable_and_doubtful_scans_are_one_click_away(opened, rows):
    page = opened(rows, viewport={"width": 768, "height": 960})
    assert page.evaluate("document.documentElement.scrollWidth") <= 768
    expect(page.locator("#groups b:visible")).to_have_text(["6", "3", "1", "1", "1", "1"])
    groups = {"edema": "scan10 weak picture", "none": "scan9", "doubtful": "weak"}
    for group, names in (groups | {"ungradable": "blank", "failed": "broken"}).items():
        page.click(f"[data-group={group}]")
        lists(page, names)
    expect(page.locator("#rows .status")).to_contain_text("the file is cut off")
    expect(page.locator("#rows a")).to_have_count(0)


def test_sorting_filtering_and_units(opened, rows):
    page = opened(rows)
    amounts = page.locator("#rows tr:has(a:text-is('picture')) .number")
    expect(amounts).to_have_text(["1,200 px", "1,200 px", "not assessed", "none", ""])
    expect(page.locator("#rows tr:has-text('blank') .number")).to_have_text([""] * 5)
    page.click("[data-sort=file]")
    lists(page, "blank broken picture scan9 scan10 weak")
    page.click("[data-sort=CME]")
    lists(page, "scan10 scan9 weak blank picture broken")
    page.click("[data-sort=CME]")
    lists(page, "scan9 weak scan10 blank picture broken")
    page.select_option("#unit", "px")
    lists(page, "scan9 weak picture scan10 blank broken")
    page.click("[data-histogram=SRD] button:enabled")
    lists(page, "weak scan10")
    page.click("#range")
    page.fill("#search", "OD signal")
    lists(page, "weak")


def test_total_fluid_sorts_and_od_means_right_eyes(opened, rows):
    left = row_of(made_up.flagged(made_up.volume(eye=made_up.Eye.OS), Flag.MODEL_UNSURE, 0), "good")
    page = opened([*rows[1:3], left])
    page.click("[data-sort=fluid]")
    lists(page, "good weak scan9")
    page.fill("#search", "OD")
    lists(page, "weak scan9")


def test_a_corrected_scan_is_not_doubtful_and_a_hidden_centre_is_not_healthy(opened, rows):
    hidden = row_of(made_up.flagged(made_up.bscan(found=()), Flag.CENTER_HIDDEN, 0), "hidden")
    review = {"review": "corrected", "reviewed_by": "Ann", "reviewed_at": "2027-01-02T10:00:00Z"}
    page = opened([rows[2] | review | {"review_done": True}, rows[0] | review, hidden])
    expect(page.locator("#rows .status").first).to_contain_text("by Ann, 2027-01-02")
    expect(page.locator("[data-group=none] b")).to_have_text("0")
    expect(page.locator("#rows .status").nth(1)).to_contain_text("corrected, not yet accepted")
    page.click("[data-group=reviewed]")
    lists(page, "weak")
    page.click("[data-group=doubtful]")
    lists(page, "hidden")
    expect(page.locator("#rows .number").nth(1)).to_have_text("not ruled out")


def test_files_that_were_not_analysed_are_listed_and_no_folder_is_named(opened, rows):
    folder = "/clinic/Doe Jane/"
    failed = failed_row(Path(f"{folder}a.mhd"), f"{folder}a.mhd: {folder}a.raw is missing")
    skipped = {"source": f"{folder}disc.vol", "series": None, "reason": "it holds a disc scan"}
    page = opened([rows[0] | {"source": f"{folder}b.vol"}, failed], [skipped])
    page.get_by_text("1 file was not analysed").click()
    expect(page.locator("#skipped tr")).to_have_text("disc.volit holds a disc scan")
    expect(page.locator("#rows .status").last).to_contain_text("a.raw is missing")
    assert "Doe" not in page.content()


def test_odd_names_stay_text_and_their_links_work(opened, tmp_path):
    name = "a#b %20 &amp; 左"
    source = "x</script><!--<img src=x onerror=alert(1)>"
    row = summary_row(save(made_up.bscan(), tmp_path / "site" / name), f"site/{name}")
    page = opened([row | {"source": source}, failed_row(Path("<u>"), "<u>why</u>")])
    expect(page.locator("#rows .status").last).to_contain_text("<u>why</u>")
    page.fill("#search", "onerror")
    expect(page.locator("#rows .file a")).to_have_text("script><!--<img src=x onerror=alert(1)>")
    expect(page.locator("#rows img")).to_have_js_property("naturalWidth", 240)
    page.click("#rows img")
    expect(page.locator("#findings")).to_be_visible()
    page.go_back()
    expect(page.locator("#rows tr")).to_have_count(1)


def test_ten_thousand_rows_are_drawn_a_page_at_a_time(opened, rows):
    page = opened(rows[0] | {"source": f"s{n}", "cme_nl": n / 7} for n in range(10_000))
    expect(page.locator("#rows tr")).to_have_count(100)
    page.click("[data-sort=CME]")
    page.get_by_label("Next page").click()
    expect(page.locator("#shown")).to_have_text("101–200 of 10,000")
    expect(page.locator("#rows .file a").first).to_have_text("s9899")
    titles = page.locator("[data-histogram=CME] button").evaluate_all(
        "all => all.map(b => b.title)"
    )
    assert sum(int(title.split(": ")[1].replace(",", "")) for title in titles) == 9_999


def test_an_empty_run(opened):
    expect(opened([]).locator("#shown")).to_have_text("No scan matches")
