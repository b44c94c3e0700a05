"""Draw the manual's pictures from simulated scans.

    python -m docs.images.make [FOLDER]

FOLDER is the output of `edemap demo`, which is otherwise made anew.
It needs `chromium` on the PATH.
"""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page

import edemap
from benchmarks._browser import chromium
from benchmarks._review import Server
from edemap import simulate
from edemap.comparison.study.demo import demo_study

HERE = Path(__file__).parent
WIDTH = 1280
VIEWER = "#stage[data-shown]"


def keep(picture: Image.Image, name: str) -> None:
    picture.save(HERE / f"{name}.webp", quality=65, method=6)


def shoot(page: Page, name: str, at: Path | str, height: int, ready: str = "body") -> None:
    page.set_viewport_size({"width": WIDTH, "height": height})
    page.goto(at.as_uri() if isinstance(at, Path) else at)
    page.wait_for_selector(ready)
    page.wait_for_timeout(1500)  # For pictures that load after the page.
    keep(Image.open(io.BytesIO(page.screenshot())), name)


def main(demo: str = "") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        study, volume = Path(demo or scratch).resolve() / "study", Path(scratch, "volume")
        if not demo:
            demo_study(study)
        edemap.save(edemap.analyze(simulate.volume(27).scan), volume)
        keep(Image.open(volume / "maps.png"), "maps")
        with Server(study / "results", grader="Ann Lee") as server, chromium() as browser:
            page = browser.new_page()
            shoot(page, "report", volume / "report.html", 720, VIEWER)
            shoot(page, "index", study / "results" / "index.html", 610)
            shoot(page, "review", server.address, 720, VIEWER)
            shoot(page, "study", study / "change" / "study.html", 700)
            shoot(page, "eye", min((study / "change" / "eyes").glob("*.html")), 980)


if __name__ == "__main__":
    main(*sys.argv[1:])
