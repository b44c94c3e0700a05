"""The review page, driven in Chromium against the real server, and checked by what is stored."""

import re

import made_up
import numpy as np
import pytest
from cohort_files import summary

from benchmarks._browser import LAPTOP
from edemap import Review

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

SHIFT = 8


class Grader:
    """Works the page with one device. Points are (column, row) of the B-scan."""

    def __init__(self, page, device):
        self.page, self.device = page, device
        self.devices = page.context.new_cdp_session(page)

    def open(self, server):
        self.page.goto(server.address)
        self.page.wait_for_selector("#stage[data-scan]")
        self.page.evaluate("import('edemap/review.js').then(m => { self.viewer = m.viewer })")
        return self

    def use(self, button):
        button = self.page.locator(button)
        if self.device == "key":
            self.page.keyboard.press(button.get_attribute("data-press"))
        else:
            box = button.bounding_box()
            self.touch([(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)], "click")
        return self.saved()

    def draw(self, *points, **buttons):
        if self.device != "key":
            self.touch([self.on_screen(point) for point in points], "pointerup", **buttons)
            return self.saved()
        self.page.focus("#bscan")
        for point in points:
            self._steer(point)
            self.page.keyboard.press("Space")
        return self.saved()

    def on_screen(self, point):
        script = """(point) => {
          const [{ x, y }, [left, top]] = [viewer.canvas.getBoundingClientRect(), viewer.placement().toStage(point)];
          return [x + left, y + top];
        }"""  # noqa: E501
        return self.page.evaluate(script, list(point))

    def touch(self, places, awaited, button="left", buttons=1):
        """Press at the first place, move through the others, and let go. A tap arrives late."""
        listen = "(type) => { self.arrived = false; addEventListener(type, () => arrived = true, { once: true }) }"  # noqa: E501
        self.page.evaluate(listen, awaited)
        steps = [(0, places[0]), *((1, place) for place in places[1:]), (2, places[-1])]
        for phase, (x, y) in steps:
            if self.device == "touch":
                if phase == 2 and awaited != "click":
                    # A finger that lifts at speed flings, and Chromium swallows the next tap.
                    self.page.wait_for_timeout(150)
                event = {"type": ("touchStart", "touchMove", "touchEnd")[phase]}
                event["touchPoints"] = [{"x": x, "y": y}] * (phase < 2)
                self.devices.send("Input.dispatchTouchEvent", event)
            else:
                event = {"type": ("mousePressed", "mouseMoved", "mouseReleased")[phase]}
                event |= {"x": x, "y": y, "button": button, "buttons": buttons * (phase < 2)}
                event |= {"pointerType": self.device, "clickCount": 1, "force": 0.5}
                self.devices.send("Input.dispatchMouseEvent", event)
        self.page.wait_for_function("() => self.arrived")

    def saved(self):
        self.page.evaluate("new Promise((done) => setTimeout(done))")
        expect(self.page.locator("#saved")).to_have_text("Saved")
        return self

    def _steer(self, point):
        for axis, keys in enumerate([("Left", "Right"), ("Up", "Down")]):
            where = "viewer.probe ?? viewer.placement().centre"
            while abs(away := point[axis] - self.page.evaluate(where)[axis]) > 2:
                # A key that is held down repeats, in longer strides.
                key = {"type": "keyDown", "key": f"Arrow{keys[away > 0]}", "modifiers": SHIFT}
                for _ in range(max(int(abs(away) / 7), 1)):
                    self.devices.send("Input.dispatchKeyEvent", key | {"autoRepeat": abs(away) > 7})


@pytest.fixture
def grader(browser):
    """The test fails if a page throws, or breaks its own security policy."""
    pages, faults = [], []

    def grader(server, device="mouse"):
        options = {"has_touch": device == "touch", "reduced_motion": "reduce"}
        pages.append(page := browser.new_page(viewport=LAPTOP, **options))
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        return Grader(page, device).open(server)

    yield grader
    for page in pages:
        page.close()
    assert not faults


@pytest.mark.parametrize("device", ["mouse", "pen", "touch", "key"])
def test_every_tool(grader, serve, results, device):
    ann, model = grader(serve(), device), made_up.mistaken()
    page = ann.page

    def stored():
        return Review(results / "wet")

    def labels():
        return stored().result.labels[8]

    expect(page.locator("#stage")).to_have_attribute("data-shown", "8")
    ann.use("[data-tool=type]").use("[data-kind=SRD]").draw((128, 90))
    assert np.array_equal(labels(), model.labels[8] * 3)
    expect(page.locator("#numbers > :has(.CME) dd")).to_have_text("60 nl")
    ann.use("[data-tool=region]").draw((128, 90))
    assert not labels().any()
    ann.use("#undo")
    assert labels()[90, 128] == 3
    ann.use("#redo")
    assert not labels().any()

    ann.use("[data-kind=CME]").draw((56, 92))
    assert labels()[made_up.POCKET[1:]].mean() > 0.9
    assert labels().sum() < 1.3 * 20 * 24
    ann.use("#undo").use("[data-tool=fill]").draw((52, 95), (63, 104))
    assert labels()[made_up.POCKET[1:]].mean() > 0.9

    ann.use("[data-tool=brush]").use("[data-kind=DRT]").draw((52, 100), (100, 100))
    assert labels()[100, [52, 75, 98, 112]].tolist() == [1, 2, 2, 0]
    ann.use("[data-tool=eraser]").draw((100, 100), (86, 100))
    assert labels()[100, [75, 90, 98]].tolist() == [2, 0, 0]

    ann.use("[data-tool=line]").draw((210, 73), (210, made_up.ILM))
    assert np.abs(stored().result.ilm[8] - made_up.ILM).max() < 3
    assert np.array_equal(stored().result.ilm[7], model.ilm[7])
    ann.use("[data-tool=fovea]").draw((180, 80))
    center = stored().record.measurements.center
    assert (center.bscan, center.column) == pytest.approx((8, 180), abs=2)

    ann.use("#bscan-ungradable")
    assert stored().ungradable == [8]
    ann.use("#bscan-ungradable").use("#scan-ungradable")
    assert stored().record.status == "ungradable"
    ann.use("#scan-ungradable").use("#accept")
    status = stored().record.review
    assert (status.state, status.by, status.done) == ("corrected", "Ann", True)
    assert labels()[100, 75] == 2
    assert np.array_equal(np.delete(stored().result.labels, 8, 0), np.delete(model.labels, 8, 0))

    expect(page.locator("#stage")).to_have_attribute("data-shown", "0")
    ann.use("#reject")
    page.keyboard.type("a blink\n")
    ann.saved()
    status = Review(results / "weak").record.review
    assert (status.state, status.note) == ("rejected", "a blink")


def test_changes_carry_to_neighbours_which_then_need_another_look(grader, serve, results):
    ann = grader(serve())
    page = ann.page
    page.keyboard.press("ArrowRight")
    expect(page.locator("#seen-words")).to_have_text(re.compile("^[12] of 25"))
    page.wait_for_timeout(400)
    ann.use("[data-stop='8']")
    page.select_option("#neighbours", "1000")
    ann.draw((128, 90)).use("[data-tool=line]").draw((210, 73), (210, made_up.ILM))
    expect(page.locator("#remark")).to_have_text("Carried to 4 other B-scans.")
    stored = Review(results / "wet")
    assert set(np.unique(stored.result.labels)) == {0, 2, 3}
    assert np.abs(stored.result.ilm - made_up.ILM).max() < 2
    assert stored.seen == [8]
    page.get_by_label("Restore step 0").click()
    ann.saved()
    assert np.array_equal(Review(results / "wet").result.labels, made_up.mistaken().labels)
    assert len(Review(results / "wet").steps) == 3


def test_the_fovea_moves_in_one_gesture(grader, serve, results):
    ann = grader(serve())

    def center():
        found = Review(results / "wet").record.measurements.center
        return found.bscan, found.column

    box = ann.page.locator("[data-map=thickness] image.papers").bounding_box()
    ann.page.mouse.click(box["x"] + box["width"] / 4, box["y"] + box["height"] / 2, button="right")
    ann.saved()
    assert center() == pytest.approx((12, 64), abs=2)
    ann.draw((150, 100), button="right", buttons=2)
    assert center() == pytest.approx((12, 150), abs=1)
    ann.draw((150, 54), (140, 54), (120, 54))
    assert center() == pytest.approx((12, 120), abs=1)


def test_zoom_pan_and_contrast_change_the_view_alone(grader, serve, results):
    ann = grader(serve(), "pen")
    page, before = ann.page, ann.on_screen((128, 90))
    grey = "viewer.draw(), viewer.context.getImageData(500, 220, 1, 1).data[0]"
    for key in "+++":
        page.keyboard.press(key)
    ann.draw((128, 90), (118, 90))
    assert ann.on_screen((128, 90))[0] < before[0] - 40
    page.keyboard.press("h")
    dim = page.evaluate(grey)
    page.keyboard.type("....")
    assert page.evaluate(grey) > 1.3 * dim
    assert not Review(results / "wet").steps
    # A pen whose back is down.
    x, y = ann.on_screen((135, 90))
    for name, buttons in ("pointerdown", 32), ("pointerup", 0):
        event = {"pointerType": "pen", "pointerId": 1, "button": 5, "buttons": buttons}
        page.dispatch_event("#bscan", name, event | {"clientX": x, "clientY": y})
    ann.saved()
    assert Review(results / "wet").result.labels[8, 90, [125, 135, 145]].tolist() == [1, 0, 1]


def test_one_key_a_scan_and_then_tables_and_reports_follow(grader, serve, results):
    server = serve("--sample", 2)
    page = grader(server).page
    expect(page.locator("#detail")).to_contain_text("<i>Roe · Week 4")
    for scan in server.queue():
        expect(page.locator("#stage")).to_have_attribute("data-scan", scan["id"])
        page.keyboard.press("a")
    expect(page.locator("#outcome")).to_contain_text("5 of 5 reviewed: 5 accepted")
    expect(page.locator("#outcome")).to_contain_text("0 of the 2 reviewed unflagged scans")
    assert "5 of 5 scans are reviewed" in server.stop()
    assert {(row["review"], row["reviewed_by"]) for row in summary(results)} == {
        ("accepted", "Ann")
    }
    assert "Accepted by Ann" in (results / "wet" / "report.html").read_text()


def test_an_edit_outlives_a_full_disk_the_server_and_the_page(grader, serve, results):
    resource = pytest.importorskip("resource")
    server = serve()
    ann = grader(server)
    page, unlimited = ann.page, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (10, unlimited[1]))
    page.mouse.click(*ann.on_screen((128, 90)))
    expect(page.locator("#trouble")).to_contain_text("1 edit is not saved: File too large")
    assert not Review(results / "wet").steps
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, unlimited)
    ann.saved()
    assert not Review(results / "wet").result.labels[8].any()

    server.kill()
    page.mouse.click(*ann.on_screen((56, 92)))
    page.keyboard.press("a")
    expect(page.locator("#trouble")).to_contain_text("2 edits are not saved: the server does not")
    page.on("dialog", lambda leaving: leaving.accept())
    ann.open(serve()).saved()
    stored = Review(results / "wet")
    assert (stored.result.labels[8, 92, 56], stored.record.review.done) == (1, True)


def test_two_graders_never_overwrite_each_other(grader, serve, results):
    ann, bo = grader(serve()), grader(serve(grader="<b>Bo"))
    expect(bo.page.locator("#title")).to_have_text("weak.vol")
    ann.page.route("**/visit", lambda request: request.abort())
    bo.page.get_by_text("wet.vol").click()
    expect(bo.page.locator("#company")).to_have_text("Ann has this scan open too")
    bo.draw((128, 90))
    ann.draw((56, 92))
    expect(ann.page.locator("#warning")).to_contain_text("<b>Bo changed this scan")
    expect(ann.page.locator("#steps")).to_contain_text("removed CME")
    expect(ann.page.locator("#undo")).to_be_disabled()
    assert not Review(results / "wet").result.labels[8].any()


def test_a_damaged_result_does_not_stop_the_queue(grader, serve, results):
    (results / "weak" / "arrays.npz").write_bytes(b"PK")
    ann = grader(serve()).use("#accept")
    expect(ann.page.locator("#warning")).to_contain_text(
        "weak.vol cannot be opened", ignore_case=True
    )
    ann.use("#warning-act")
    expect(ann.page.locator("#title")).to_have_text("dry.vol")
    ann.page.get_by_text("blank.vol").click()
    expect(ann.page.locator("#unkept")).to_be_visible()
