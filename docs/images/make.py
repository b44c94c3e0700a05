"""Draw this folder's pictures from simulated scans: python -m docs.images.make [MODEL]."""

import sys
import tempfile
from pathlib import Path

from PIL import Image

import edemap
from benchmarks._browser import chromium
from edemap import cohort, simulate
from edemap.saving import save

HERE = Path(__file__).parent


def main(model: str = "neural") -> None:
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        demo = cohort.demo(Path(scratch, "demo"), model=model).folders[0]
        with Image.open(demo / "maps.png") as figure:
            figure.thumbnail((1100, 1100))
            figure.save(HERE / "demo.jpg", quality=80, subsampling=0)

        volume = Path(scratch, "volume")
        save(edemap.analyze(simulate.volume(2).scan, model), volume)
        page = browser.new_page(viewport={"width": 1366, "height": 700})
        page.goto((volume / "report.html").as_uri())
        page.wait_for_selector("#stage[data-shown]")
        page.screenshot(path=HERE / "report.jpg", quality=80)


if __name__ == "__main__":
    main(*sys.argv[1:])
