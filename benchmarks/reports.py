"""How long figures and pages take to write, how large they are, and how they run in Chromium."""

import argparse
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser

import edemap
from benchmarks._browser import LAPTOP, chromium
from benchmarks._tools import table, timed
from edemap import simulate
from edemap.measurement import measure
from edemap.plot import write_figure
from edemap.report.index import write_index
from edemap.report.scan_page import write_report
from edemap.storage.record import make_record, summary_row

# One wheel step after another, each sent once the one before has been drawn and a frame has passed.
_SCROLL = """async (count) => {
  const stage = document.getElementById("stage");
  const frame = () => new Promise(requestAnimationFrame);
  const start = performance.now();
  for (let index = 1; index < count; index++) {
    stage.firstElementChild.dispatchEvent(new WheelEvent("wheel", { deltaY: 100 }));
    do await frame(); while (Number(stage.dataset.shown) !== index);
  }
  return (1000 * (count - 1)) / (performance.now() - start);
}"""

_CLICK = """async (selector) => {
  const start = performance.now();
  document.querySelector(selector).click();
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return (performance.now() - start) / 1000;
}"""


def results(model: str) -> Iterator[edemap.Result]:
    yield edemap.analyze(simulate.bscan(2).scan, model)
    yield edemap.analyze(simulate.volume(2).scan, model)
    # Each of 32 B-scans stands four times, which spares simulating and analysing 128.
    small = edemap.analyze(simulate.volume(2, shape=(32, 1024, 512)).scan, model)
    four = partial(np.repeat, repeats=4, axis=0)
    spacing = replace(small.scan.spacing, between=6000 / 127)
    yield replace(
        small,
        scan=replace(small.scan, pixels=four(small.scan.pixels), spacing=spacing, positions=None),
        labels=four(small.labels),
        confidence={name: four(maps) for name, maps in small.confidence.items()},
        detections={name: four(maps) for name, maps in small.detections.items()},
        boundaries={"ILM": four(small.ilm), "BM": four(small.rpe)},
        flags=tuple(flags for flags in small.flags for _ in range(4)),
    )


def allocated_mb(function: Callable[[], object]) -> float:
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def drive_report(browser: Browser, path: Path, count: int) -> tuple[float, float | None]:
    """Seconds until the first B-scan is drawn, and B-scans a second on the heaviest layer."""
    page = browser.new_page(viewport=LAPTOP, offline=True)
    start = time.perf_counter()
    page.goto(path.as_uri())
    page.wait_for_selector("#stage[data-shown]")
    usable, rate = time.perf_counter() - start, None
    if count > 1:
        page.click("[data-layer=confidence]")
        page.keyboard.press("Home")
        page.wait_for_selector("#stage[data-shown='0']")
        rate = float(page.evaluate(_SCROLL, count))
    page.close()
    return usable, rate


def time_index(browser: Browser, row: dict[str, object], count: int, path: Path) -> list[object]:
    def write() -> None:
        amounts = np.random.default_rng(0)
        rows = (
            row | {"source": f"scans/{n}.vol", "name": str(n), "cme_nl": amounts.lognormal(4)}
            for n in range(count)
        )
        write_index(rows, path)

    written, memory = timed(write), allocated_mb(write)
    page = browser.new_page(viewport=LAPTOP, offline=True)
    start = time.perf_counter()
    page.goto(path.as_uri())
    page.wait_for_selector("#rows tr")
    usable = time.perf_counter() - start
    sort = max(page.evaluate(_CLICK, f"[data-sort={key}]") for key in ("CME", "file"))
    page.close()
    return [f"{count:,}", written.wall, memory, path.stat().st_size / 1e6, usable, sort]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="neural")
    model = parser.parse_args().model
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        figure, page = Path(scratch, "maps.png"), Path(scratch, "page.html")
        rows = []
        for result in results(model):
            measurements = measure(result)
            report = partial(write_report, result, measurements, page)
            rows.append(
                [
                    " × ".join(map(str, result.labels.shape)),
                    timed(partial(write_figure, result, figure)).wall,
                    timed(report).wall,
                    allocated_mb(report),
                    page.stat().st_size / 1e6,
                    *drive_report(browser, page, len(result.labels)),
                ]
            )
        header = ["maps.png, s", "report.html, s", "allocated, MB", "file, MB", "usable after, s"]
        table(f"Figure and report, {model} model", ["scan", *header, "B-scans a second"], rows)

        row = summary_row(make_record(result, measurements))
        table(
            "index.html",
            ["rows", "written, s", "allocated, MB", "file, MB", "usable after, s", "sorted, s"],
            [time_index(browser, row, count, page) for count in (1_000, 10_000)],
        )


if __name__ == "__main__":
    main()
