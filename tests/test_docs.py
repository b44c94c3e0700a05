"""The Python examples of each page run from top to bottom, in a folder with these files:

scan.png, volume.vol, scans/ and dataset/.
"""

import re
import shutil
from pathlib import Path

import pytest
from PIL import Image
from scan_files import write_vol

from edemap import simulate

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page):
    """Each block, with as many blank lines before it as make its line numbers the page's."""
    text = page.read_text(encoding="utf-8")
    blocks = re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return ["\n" * text.count("\n", 0, block.start(1)) + block[1] for block in blocks]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    for kind in ("images", "masks"):
        (folder / "dataset" / kind).mkdir(parents=True)
    (folder / "scans").mkdir()
    for seed in range(8):
        truth = simulate.bscan(seed, shape=(496, 512))
        picture = Image.fromarray(truth.scan.pixels[0])
        picture.save(folder / "dataset" / "images" / f"{seed}.png")
        Image.fromarray(truth.labels[0]).save(folder / "dataset" / "masks" / f"{seed}.png")
        if seed < 3:
            picture.save(folder / "scans" / f"{seed}.png")
    shutil.copy(folder / "scans" / "0.png", folder / "scan.png")
    write_vol(simulate.volume(shape=(13, 248, 256)).scan, folder / "volume.vol")
    return folder


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_python_examples_run(page, files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    namespace = {"__name__": "__main__"}
    for example in examples(page):
        exec(compile(example, str(page), "exec"), namespace)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_within_the_project_lead_somewhere(page):
    links = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8"))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
