"""The page of `edemap compare`, driven in Chromium."""

import datetime
import io
from pathlib import Path

import made_up
import numpy as np
import pytest
from PIL import Image

from edemap.comparison import compare
from edemap.comparison.page import write_comparison_page
from edemap.saving import save

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def compared(visit, tmp_path):
    def compared(*results, **options):
        folders = [tmp_path / f"visit-{number}" for number in range(len(results))]
        for result, folder in zip(results, folders, strict=True):
            save(result, folder, center=(len(result.flags) // 2, 127.5))
        write_comparison_page(compare(folders), tmp_path / "compare.html")
        return visit(tmp_path / "compare.html", **options)

    return compared


def test_trends_change_maps_and_tables(compared):
    found = [("CME",), ("CME", "SRD"), ("DRT",)]
    page = compared(
        *(
            made_up.volume(found=types, date=datetime.date(2026, n, 1), source=Path(f"<b>{n}.vol"))
            for n, types in enumerate(found, 1)
        ),
        viewport={"width": 768, "height": 960},
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 768
    expect(page.locator("#visits figure").last).to_contain_text("2026-03-01 <b>3.vol")
    expect(page.locator("#warnings")).to_contain_text("centres that were given")
    expect(page.locator(".gain")).to_have_text(["0 µm", "−90 nl", "+50 nl", "0 nl"])
    expect(page.locator("[data-trend=CME] .reading")).to_have_text(["90", "90", "0"])
    nasal = page.locator("[data-sectors=DRT] tr:has-text('Inner nasal') td")
    expect(nasal).to_have_text(["0", "0", "50", "+50"])

    def gain_in(name):
        """How many pixels of the change map are orange, less how many are blue."""
        picture = page.locator(f"#changes [data-map={name}]:visible svg").screenshot()
        red, _, blue = np.asarray(Image.open(io.BytesIO(picture)).convert("RGB")).astype(int).T
        return np.sum(red - blue > 50) - np.sum(blue - red > 50)

    assert gain_in("CME") < -100 < 100 < gain_in("DRT")
    assert gain_in("SRD") == 0
    page.click("[data-visit='1']")
    assert gain_in("CME") == 0
    assert gain_in("SRD") > 20


def test_a_trend_gives_its_reason_and_never_a_count_of_pixels(compared):
    options = {"spacing": None, "assessed": ("CME", "SRD")}
    page = compared(made_up.bscan(8, **options), made_up.bscan(12, **options))
    expect(page.locator(".gain")).to_contain_text(["spacing", "spacing", "", "spacing"])
    expect(page.locator("#trends svg")).to_have_count(0)
    expect(page.locator("#visits .cut")).to_have_count(2)
    expect(page.locator(".front")).to_have_count(0)
