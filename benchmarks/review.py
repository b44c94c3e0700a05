"""How quickly the review page answers, and how well its tools do what a grader means.

Each wait is also given in CPU time, which a busy machine does not inflate.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import psutil
from playwright.sync_api import Browser, Page

import edemap
from benchmarks._browser import LAPTOP, chromium
from benchmarks._phantom import result_of
from benchmarks._review import Server, list_results
from benchmarks._tools import data_folder, table
from edemap import simulate
from edemap.edema import FLUID_TYPES, LABELS
from edemap.errors import UsageError
from edemap.learn.dataset import load_dataset
from edemap.review.tools.gestures import Fill, Redraw

# From a key to the frame after an element's data has changed.
_WAIT = """async ([key, id, name]) => {
  const { dataset } = document.getElementById(id);
  const before = dataset[name];
  viewer.canvas.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  while (dataset[name] === before) await new Promise((wake) => setTimeout(wake, 4));
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
}"""

# One step, or one more point of a stroke, in each frame.
_FRAMES = """async (drawing) => {
  const { left, top, width, height } = viewer.canvas.getBoundingClientRect();
  const point = (type, at) => viewer.canvas.dispatchEvent(new PointerEvent(type, {
    pointerId: 1, pointerType: "mouse", clientX: left + width * (0.3 + at / 320), clientY: top + height * (0.5 + Math.sin(at / 5) / 9),
  }));
  if (drawing) point("pointerdown", 0);
  for (let index = 1; index < 128; index++) {
    if (drawing) point("pointermove", index);
    else viewer.show(index);
    do await new Promise(requestAnimationFrame); while (viewer.frame.index !== viewer.index);
  }
}"""  # noqa: E501


def truth(seed: int, shape: tuple[int, int, int], repeats: int = 1) -> edemap.Result:
    """A simulated volume's truth as its result. Repeating B-scans spares simulating them."""
    eye, each = simulate.volume(seed, shape=shape), partial(np.repeat, repeats=repeats, axis=0)
    spacing = replace(eye.scan.spacing, between=6000 / (shape[0] * repeats - 1))
    scan = replace(eye.scan, pixels=each(eye.scan.pixels), spacing=spacing, positions=None)
    lines = {name: each(rows) for name, rows in eye.boundaries.items()}
    result = result_of(scan, each(eye.labels), lines["ILM"], lines["BM"])
    return replace(result, boundaries=lines)


def copies(result: edemap.Result, count: int, output: Path) -> Path:
    edemap.save(result, first := output / "0")
    for number in range(1, count):
        (output / str(number)).mkdir()
        for name in "result.json", "arrays.npz":
            os.link(first / name, output / str(number) / name)
    return list_results(output, {str(n): {"patient": f"P{n}"} for n in range(count)})


def cost(server: Server, act: Callable[[], object]) -> tuple[float, float, float]:
    """Seconds, and CPU seconds of the server and of the browser."""

    def cpu() -> dict[int, float]:
        used = {}
        for each in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if each.pid == server.process.pid or "chrom" in each.name():
                    used[each.pid] = sum(each.cpu_times()[:2])
        return used

    before, start = cpu(), time.perf_counter()
    act()
    wall = time.perf_counter() - start
    spent = {pid: used - before.get(pid, 0) for pid, used in cpu().items()}
    return wall, spent.pop(server.process.pid), sum(spent.values())


def enter(page: Page, server: Server, until: str = "loaded") -> None:
    page.goto(server.address)
    page.wait_for_selector(f"#stage[data-{until}]")
    page.evaluate("import('edemap/review.js').then((module) => { self.viewer = module.viewer })")


def waits(browser: Browser, scratch: Path) -> Iterator[list[object]]:
    page = browser.new_page(viewport=LAPTOP)
    page.set_default_timeout(120_000)

    def median(key: str, watched: tuple[str, str], before: Callable[[int], object]) -> list[float]:
        costs = []
        for number in range(7):
            before(number)
            costs.append(cost(server, partial(page.evaluate, _WAIT, [key, *watched])))
        return list(map(statistics.median, zip(*costs, strict=True)))

    def aim(tool: str, number: int) -> None:
        page.keyboard.press(tool)
        page.evaluate("(n) => viewer.mark(20 + n, 240 + 5 * n)", number)
        if tool in "bd":
            page.keyboard.press("Space")
            for _ in range(3):
                page.keyboard.press("Shift+ArrowUp")
        page.wait_for_timeout(300)

    def look(_: int) -> None:
        shown = page.get_attribute("#stage", "data-scan")
        page.wait_for_selector(f"#stage[data-loaded='{shown}']")

    with Server(copies(truth(2, (49, 496, 512)), 8, scratch / "volumes")) as server:
        enter(page, server)
        for name, tool in ("a region", "r"), ("a stroke", "b"), ("a line", "d"), ("the fovea", "c"):
            edited = median(" ", ("desk", "revision"), partial(aim, tool))
            yield [f"numbers follow {name}, 49×512×496", *edited]
        yield ["the next scan appears, 49×512×496", *median("a", ("stage", "scan"), look)]

    with Server(copies(truth(2, (16, 1024, 512), 8), 1, scratch / "dense")) as server:
        enter(page, server)
        page.keyboard.press("b")
        for name, drawing, start in ("stepping", False, 0), ("drawing", True, 64):
            page.evaluate("(index) => viewer.show(index)", start)
            spent = cost(server, partial(page.evaluate, _FRAMES, drawing))
            yield [f"one frame of {name}, 128×512×1024", *(each / 127 for each in spent)]

    many = copies(edemap.analyze(simulate.bscan(2).scan), 10_000, scratch / "many")
    with Server(many) as server:
        yield ["a queue of 10,000 opens", *cost(server, partial(enter, page, server, "scan"))]
        yield ["and is filtered", *cost(server, lambda: page.fill("#search", "P77"))]


def pockets(split: str) -> Iterator[list[object]]:
    """A click near the middle of each outlined pocket, and a drag from there to its far end."""
    chance, model = np.random.default_rng(0), edemap.load_model()
    scores: dict[tuple[str, str], list[float]] = {}
    for sample in load_dataset(data_folder() / "labelled", split=split):
        scan, (mask,) = sample.read()
        if not mask.any():
            continue
        result = edemap.analyze(scan, model)
        result, mask = replace(result, labels=0 * result.labels), mask[result.panel]
        for kind in FLUID_TYPES:
            _, numbers = cv2.connectedComponents((mask == LABELS[kind]).view(np.uint8))
            for number in [
                n for n, size in enumerate(np.bincount(numbers.ravel())) if n and size >= 40
            ][:4]:
                pocket = numbers == number
                depths = cv2.distanceTransform(pocket.view(np.uint8), cv2.DIST_L2, 3)
                at = chance.choice(np.argwhere(0.6 * depths.max() <= depths.T))
                places = np.argwhere(pocket.T)
                far = tuple(places[np.hypot(*(places - at).T).argmax()].tolist())
                for name, wall in ("click", None), ("drag", far):
                    fill = Fill(tool="fill", bscan=0, at=tuple(at.tolist()), wall=wall, kind=kind)
                    try:
                        filled = fill.edit(result).labels[0][result.panel] > 0
                    except UsageError:
                        filled = np.zeros_like(pocket)
                    dice = 2 * (filled & pocket).sum() / (filled.sum() + pocket.sum())
                    scores.setdefault((kind, name), []).append(dice)
    for key, values in sorted(scores.items()):
        yield [*key, len(values), np.median(values), np.mean(np.array(values) > 0.7)]


def lines() -> Iterator[list[object]]:
    """A line strays by 6 to 25 rows over 40 to 200 columns of five B-scans, and is pulled once."""
    chance, result = np.random.default_rng(0), truth(3, (49, 496, 512))
    for name in "ILM", "OPL_ONL", "BM":
        true, errors = result.boundaries[name], []
        for _ in range(30):
            bscan, column = int(chance.integers(5, 44)), int(chance.integers(100, 412))
            half, height = chance.integers(20, 100), chance.uniform(6, 25) * chance.choice([-1, 1])
            wrong = true.copy()
            strays = np.s_[bscan - 2 : bscan + 3, column - half : column + half]
            wrong[strays] += height * np.minimum(2 * np.hanning(2 * half), 1)
            point = column, float(true[bscan, column])
            pull = Redraw(tool="line", bscan=bscan, name=name, points=[point], neighbours=4)
            edit = pull.edit(replace(result, boundaries=result.boundaries | {name: wrong}))
            pulled = wrong.copy()
            for index, given in edit.lines.items():
                pulled[index] = given[name]
            # All that is wrong in a B-scan counts, also where the line was right before.
            before, after = (
                np.nansum(np.abs(each - true), 1) / (2 * half) for each in (wrong, pulled)
            )
            errors.append([before[bscan], after[bscan], (after.sum() - after[bscan]) / 4])
        yield [name, *np.median(errors, axis=0)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["page", "pockets", "lines"])
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    if options.only in (None, "page"):
        with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
            table(
                "The page, in Chromium",
                ["", "s", "server, CPU s", "browser, CPU s"],
                waits(browser, Path(scratch)),
            )
    if options.only in (None, "lines"):
        header = ["line", "before, px", "after one pull, px", "carried to neighbours, px"]
        table("Median error of a line that strays, in a simulated volume", header, lines())
    if options.only in (None, "pockets"):
        header = ["type", "gesture", "pockets", "median Dice", "share over 0.7"]
        table(f"Filling pockets, in labelled/ {options.split}", header, pockets(options.split))


if __name__ == "__main__":
    main()
