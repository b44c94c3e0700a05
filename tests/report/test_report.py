"""report.html, driven in Chromium."""

import datetime
import io
import re
from dataclasses import replace
from pathlib import Path

import made_up
import numpy as np
import pytest
from PIL import Image

from edemap.measurement import measure
from edemap.report import front
from edemap.result import Flag, ReviewState, ReviewStatus
from edemap.scan import DeviceGrid, Eye, Infrared, Pattern, Spacing

expect = pytest.importorskip("playwright.sync_api").expect

TABLET = {"width": 768, "height": 960}


@pytest.fixture
def opened(visit, report_of):
    def opened(result, **options):
        page = visit(report_of(result), **options)
        page.wait_for_selector("#stage[data-shown]")
        page.evaluate("import('edemap/report.js').then(module => { self.viewer = module.viewer })")
        return page

    return opened


def shows(page, index):
    expect(page.locator("#stage")).to_have_attribute("data-shown", str(index))


def on_screen(page, row, column):
    """Where the middle of a pixel of the panel is drawn."""
    place, stage = page.evaluate("viewer.placement()"), page.locator("#stage").bounding_box()
    x, y = place["x"] + (column + 0.5) * place["across"], place["y"] + (row + 0.5) * place["down"]
    return stage["x"] + x, stage["y"] + y


def colour_at(page, row, column):
    x, y = on_screen(page, row, column)
    script = """([x, y]) => {
      const { left, top } = viewer.canvas.getBoundingClientRect();
      return [...viewer.context.getImageData(x - left, y - top, 1, 1).data];
    }"""
    return np.array(page.evaluate(script, [x, y])[:3])


def hue(colour):
    return "grey" if np.ptp(colour) < 4 else ["red", "green", "blue"][colour.argmax()]


def test_the_first_screen_of_a_laptop_holds_findings_flags_bscan_and_maps(opened):
    page = opened(made_up.flagged(made_up.volume(), Flag.WEAK_SIGNAL, 2, 3))
    shows(page, 9)
    expect(page.locator("[data-finding=CME]")).to_contain_text("90 nl")
    expect(page.locator("[data-finding^=Central]")).to_contain_text("320 µm")
    expect(page.locator("#model")).to_contain_text("0123456789ab")
    expect(page.locator("#model")).to_contain_text("It draws boxes")
    for part in "#findings", "#stage", "#slider", ".maps":
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    page.get_by_text("Weak signal B-scans 3–4").click()
    shows(page, 2)
    expect(page.locator("#flags")).to_have_text("Weak signal")
    page.click("[data-finding=SRD]")
    shows(page, 12)
    expect(page.locator("#flags")).to_be_hidden()


def test_total_fluid_stands_beside_cst_and_centre_involvement(opened):
    tiles = opened(made_up.volume()).locator(".tile .amount")
    expect(tiles).to_contain_text(["320 µm", "98 nl", "Yes"])


def test_a_map_marks_its_place_by_mouse_touch_and_key(opened):
    page = opened(made_up.volume(), has_touch=True)
    box = page.locator("[data-map=CME] image.papers").bounding_box()

    def place(index, column):
        x = box["x"] + box["width"] * (column + 0.5) / made_up.COLUMNS
        return x, box["y"] + box["height"] * (index + 0.5) / made_up.COUNT

    page.mouse.click(*place(8, 130))
    expect(page.locator("#readout-index")).to_contain_text(re.compile(r"\[8, 100, 1(29|30|31)"))
    expect(page.locator("#height-CME")).to_have_text("120 µm")
    ring = page.locator("[data-map=CME] .position circle").bounding_box()
    assert ring["x"] + ring["width"] / 2 == pytest.approx(place(8, 130)[0], abs=2)
    page.touchscreen.tap(*place(12, 170))
    expect(page.locator("#height-DRT")).to_have_text("80 µm")
    page.focus("[data-map=DRT] svg")
    for key in ["ArrowUp", *["ArrowRight"] * 4]:
        page.keyboard.press(key)
    shows(page, 11)
    expect(page.locator("#height-DRT")).to_have_text("–")
    page.focus("#bscan")
    page.keyboard.press("Shift+ArrowUp")
    expect(page.locator("#readout-index")).to_contain_text("[11, 98, 182]")


def test_every_boundary_is_drawn_and_a_cut_off_retina_has_no_thickness(opened):
    result = made_up.layered(made_up.bscan())
    result.ilm[0, 200:] = 0
    page = opened(result)
    rows = [round(line[0, 60]) for line in result.boundaries.values()]
    assert [hue(colour_at(page, row, 60)) != "grey" for row in rows] == [True] * 8
    page.keyboard.press("l")
    assert sum(hue(colour_at(page, row, 60)) != "grey" for row in rows) == 2
    page.mouse.move(*on_screen(page, rows[2] + 3, 60))
    expect(page.locator("#readout")).to_contain_text("INL40 µm")
    page.mouse.move(*on_screen(page, 100, 220))
    expect(page.locator("#readout-thickness")).to_have_text("cut off")


def test_back_returns_to_the_same_bscan(opened, report_of):
    page = opened(made_up.volume())
    page.fill("#slider", "20")
    shows(page, 20)
    page.goto(report_of(made_up.bscan()).as_uri())
    page.go_back()
    shows(page, 20)
    expect(page.locator("#slider")).to_have_value("20")


def test_the_bars_of_a_few_bscans_fit_over_the_slider(opened):
    page = opened(made_up.cut(made_up.volume(), np.s_[8:10, :, :]))
    track, bars = (page.locator(name).last.bounding_box() for name in ("#track", "#profiles path"))
    assert track["x"] < bars["x"] < bars["x"] + bars["width"] < track["x"] + track["width"]


def test_the_thickness_scale_tells_a_dome_from_its_peak():
    frame = front.MapPlacement((0, 0, 1, 1))
    maps = [front.amount_map("thickness", np.full((1, 1), um), frame, {}) for um in (650, 800, 999)]
    assert len({each.pictures["papers"][0] for each in maps}) == 3
    assert len({each.ends for each in maps}) == 1


def test_wheel_keys_slider_and_maps_step_through_bscans(opened):
    page = opened(made_up.volume())
    page.hover("#bscan")
    page.mouse.wheel(0, 100)
    shows(page, 10)
    for key, index in [("ArrowLeft", 9), ("End", 24), ("ArrowDown", 24), ("Home", 0)]:
        page.keyboard.press(key)
        shows(page, index)
    page.fill("#slider", "17")
    shows(page, 17)
    page.keyboard.press("ArrowRight")
    shows(page, 18)
    expect(page.locator("#number")).to_have_text("19")
    picture = page.locator("[data-map=CME] image.papers").bounding_box()
    page.mouse.click(picture["x"] + 9, picture["y"] + picture["height"] * 3.5 / made_up.COUNT)
    shows(page, 3)


def test_layers_opacity_lines_and_palette(opened):
    page = opened(made_up.volume())
    page.click("[data-finding=SRD]")
    shows(page, 12)
    places = [(80, 40), (110, 170), (132, 128)]  # The rejected CME, the DRT and the SRD.

    def hues(layer):
        page.click(f"[data-layer={layer}]")
        return [hue(colour_at(page, *place)) for place in places]

    assert hues("scan") == ["grey", "grey", "grey"]
    assert hues("confidence") == hues("detections") == ["blue", "red", "green"]
    for own, name in enumerate(["CME", "DRT", "SRD"]):
        assert [seen != "grey" for seen in hues(name)] == [place == own for place in range(3)]
    assert hues("labels") == ["grey", "red", "green"]

    page.fill("#opacity", "100")
    assert colour_at(page, 110, 170).tolist() == [255, 35, 35]
    assert hue(colour_at(page, made_up.ILM, 90)) == "red"
    page.select_option("#lines", "none")
    assert hue(colour_at(page, made_up.ILM, 90)) == "grey"
    page.check("#palette")
    assert colour_at(page, 110, 170).tolist() == [213, 94, 0]
    expect(page.locator(".swatch.DRT").first).to_have_css("background-color", "rgb(213, 94, 0)")
    expect(page.locator("[data-map=DRT] image:visible")).to_have_class("safe")
    page.fill("#opacity", "0")
    assert hue(colour_at(page, 110, 170)) == "grey"


def test_the_pointer_reads_confidence_in_the_grid_of_the_input_at_any_zoom(opened):
    result = made_up.framed(made_up.bscan(), 255)
    noise = np.random.default_rng(0).random(result.labels.shape, np.float32)
    page = opened(replace(result, confidence=result.confidence | {"CME": noise}))
    for row, column in [(110, 170), (100, 160), (119, 179)]:
        page.mouse.move(*on_screen(page, row, column))
        index = 0, row + 10, column + 40
        expect(page.locator("#readout-index")).to_have_text(str(list(index)))
        expect(page.locator("#readout-center")).to_have_text(f"--center 0,{column + 40}")
        expect(page.locator("#readout-CME")).to_have_text(f"{noise[index]:.2f}")
        expect(page.locator("#readout-DRT")).to_have_text("0.61")
        expect(page.locator("#readout-thickness")).to_have_text("320 µm")
        page.keyboard.press("+")

    page.keyboard.press("f")
    fitted, held = page.evaluate("viewer.placement().across"), on_screen(page, 100, 128)
    page.mouse.dblclick(*held)
    assert page.evaluate("viewer.placement().across") == pytest.approx(3 * fitted)
    assert on_screen(page, 100, 128) == pytest.approx(held, abs=3)
    page.mouse.down()
    page.mouse.move(held[0] - 50, held[1] + 20)
    assert on_screen(page, 100, 128) == pytest.approx((held[0] - 50, held[1] + 20), abs=3)


def test_a_pinch_and_ctrl_with_the_wheel_zoom(opened):
    page = opened(made_up.volume(), viewport=TABLET, has_touch=True)
    x, y = on_screen(page, 100, 128)
    touches = page.context.new_cdp_session(page)
    for kind, reach in [("touchStart", 50), ("touchMove", 75), ("touchMove", 100)]:
        points = [{"id": side + 1, "x": x + side * reach, "y": y} for side in (-1, 1)]
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert page.evaluate("viewer.zoom") == pytest.approx(2, abs=0.05)
    page.mouse.move(x, y)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.wait_for_function("() => viewer.zoom > 2.5")
    shows(page, 9)


@pytest.mark.parametrize(("eye", "right"), [(Eye.OD, "nasal"), (Eye.OS, "temporal")])
def test_front_maps_put_edema_values_and_letters_on_the_same_side(opened, eye, right):
    page = opened(made_up.volume(eye=eye))
    value = page.locator(f"#etdrs tr:has(.DRT) [data-zone=inner_{right}]").inner_text()
    assert value == "50"
    middle = page.locator("[data-map=DRT] .etdrs circle").first.bounding_box()
    for words in value, right[0].upper():
        text = page.locator("[data-map=DRT] svg").get_by_text(words, exact=True)
        assert text.bounding_box()["x"] > middle["x"] + middle["width"]

    def centre_of(name, channel):
        picture = Image.open(io.BytesIO(page.locator(f"[data-map={name}] svg").screenshot()))
        colours = np.asarray(picture.convert("RGB")).astype(int)
        found = colours[..., channel] - np.median(colours, axis=2) > 50
        return (np.argwhere(found).mean(axis=0) / found.shape - 0.5) * 6400

    assert centre_of("DRT", 0) == pytest.approx((0, 1050), abs=120)
    assert centre_of("CME", 2) == pytest.approx((-1000, 0), abs=120)


def test_what_is_not_known_is_not_drawn(opened):
    page = opened(made_up.volume(eye=None, assessed=("CME", "SRD")))
    assert page.locator("[data-map=CME] .side").all_text_contents() == ["S", "I"]
    expect(page.locator("[data-finding=DRT]")).to_contain_text("Not assessed")
    expect(page.locator("[data-layer=DRT]")).to_be_disabled()
    expect(page.locator("[data-map=DRT]")).to_have_count(0)
    expect(page.locator("#details")).to_contain_text("The eye is not known")
    expect(opened(made_up.volume(oriented=False)).locator(".side")).to_have_count(0)
    expect(opened(made_up.volume(pattern=Pattern.RADIAL)).locator(".maps")).to_have_count(0)
    page = opened(made_up.volume(spacing=None))
    expect(page.locator(".etdrs, #etdrs")).to_have_count(0)
    expect(page.locator("[data-map=CME] .bar")).to_contain_text("px")
    page = opened(replace(made_up.bscan(), corrected=True))
    expect(page.locator("[data-layer]")).to_have_text(["Scan", "Labels"])


def test_layers_and_what_they_allow_are_reported(opened):
    result = made_up.layered(made_up.volume())
    result.boundaries["RPE_INNER"][:, :20] = result.boundaries["EZ"][:, :20]
    page, measured = opened(result), measure(result, "scan")
    expect(page.locator("#layers [data-zone=inner_nasal]")).to_have_text(["40"] * 6 + ["80"])
    lines = dict(row.split("\t") for row in page.locator("#details tr").all_inner_texts())
    assert lines["DME type"] == "CME + DRT + SRD"
    assert lines["Macular volume, in the 6 mm circle"] == "9.05 mm³"
    for name, key in ("PED and drusen", "ped_nl"), ("Cysts in the outer retina", "cme_outer_nl"):
        assert lines[name] == f"{measured[key]:,.0f} nl"


def test_a_report_says_who_reviewed_it_and_when(opened):
    expect(opened(made_up.bscan()).locator("#review")).to_have_text("Unreviewed")
    at = datetime.datetime(2027, 1, 5, 14, 30, tzinfo=datetime.UTC)
    status = ReviewStatus(ReviewState.REJECTED, "<b>Ann", at, "<i>blink", done=True)
    page = opened(replace(made_up.bscan(), review=status))
    expect(page.locator("#review")).to_have_text("Rejected by <b>Ann, 2027-01-05 14:30 UTC")
    expect(page.locator("#findings .notice")).to_contain_text("Note: <i>blink")


def test_maps_and_grid_lie_on_the_infrared_image_beside_the_devices_figures(opened):
    # An upright raster: B-scans run down the image, and follow each other to the left.
    x = np.linspace(420, 180, made_up.COUNT)
    infrared = Infrared(np.full((500, 500), 90, np.uint8), np.c_[x, 0 * x + 100, x, 0 * x + 356])
    grid = DeviceGrid((12, 128), {"1mm": 400, "inner_nasal": 325})
    page = opened(made_up.volume(infrared=infrared, device_grid=grid, angle=90))
    expect(page.locator("#device .apart")).to_have_text(["400", "320"])
    expect(page.locator("#findings")).to_contain_text("Over 10% from the device’s thickness")
    expect(page.locator("[data-side=right]")).to_have_text("I")
    svg = page.locator("[data-infrared=CME] svg")
    colours = np.asarray(Image.open(io.BytesIO(svg.screenshot())).convert("RGB")).astype(int)
    blue = colours[..., 2] - colours[..., 0] > 40
    assert np.argwhere(blue).mean(axis=0) / blue.shape * 500 == pytest.approx((228, 340), abs=6)
    whole, ring = svg.bounding_box(), svg.locator("circle").first.bounding_box()
    middle = (ring["x"] + ring["width"] / 2 - whole["x"]) / whole["width"] * 500
    assert middle == pytest.approx(300, abs=2)


def test_an_ungradable_scan_gets_no_findings(opened):
    page = opened(made_up.ungradable(made_up.bscan()))
    page.hover("#bscan")
    expect(page.locator("#findings")).to_contain_text("Ungradable")
    expect(page.locator(".tile")).to_have_count(0)


def test_names_stay_text(opened):
    name = "<img src=x onerror=alert(1)><script>{{7*7}}&amp;\"' 左.png"
    result = made_up.bscan(source=Path(name), series="</title><i>")
    page = opened(replace(result, model=result.model.model_copy(update={"name": "</script><u>"})))
    expect(page.locator("h1")).to_have_text(f"{name}, series </title><i>")
    assert page.title().startswith(name)
    expect(page.locator("#model b")).to_have_text("</script><u>")


@pytest.mark.parametrize("make", [made_up.volume, made_up.bscan])
def test_it_fits_a_tablet_and_prints_to_one_page(opened, make):
    result = made_up.flagged(make(simulated=True, eye=None), Flag.MODEL_UNSURE, 0)
    page = opened(result, viewport=TABLET, has_touch=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= TABLET["width"]
    assert page.locator(".scroll").evaluate_all(
        "all => all.every(e => e.scrollWidth <= e.clientWidth)"
    )
    page.touchscreen.tap(*on_screen(page, 80, 40))
    expect(page.locator("#readout-CME")).to_have_text("0.35")
    for paper in "A4", "Letter":
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper, landscape=True))) == 2


def test_without_scripts_it_still_shows_findings_and_a_bscan(visit, report_of):
    page = visit(report_of(made_up.volume()), java_script_enabled=False)
    assert "90 nl" in page.inner_text("#findings")
    assert page.locator("#stage noscript img").is_visible()


def test_a_volume_of_pure_noise_stays_under_8_mb(report_of):
    result = made_up.volume(spacing=Spacing(4, 6, 120))

    def grown(maps):
        return np.resize(maps, (49, *maps.shape[1:])).repeat(3, 1).repeat(4, 2)

    pixels = np.random.default_rng(0).integers(0, 256, (49, 600, 1024), np.uint8)
    lines = np.ones((49, 1024), np.float32)
    labels = grown(result.labels)
    large = replace(
        result,
        scan=replace(result.scan, pixels=pixels, positions=None),
        labels=labels,
        confidence={"CME": (labels == 1).astype(np.float32)},
        detections={"CME": labels == 1},
        boundaries={"ILM": lines * 180, "BM": lines * 420},
        panel=(slice(0, 600), slice(0, 1024)),
        flags=((),) * 49,
    )
    assert report_of(large).stat().st_size < 8e6
