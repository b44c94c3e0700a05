import pytest

from benchmarks._browser import LAPTOP


@pytest.fixture
def visit(browser):
    """Opens a page offline. The test fails if a page throws or asks for anything but a file."""
    pages, faults = [], []

    def visit(path, **options):
        page = browser.new_page(**{"viewport": LAPTOP, "offline": True, **options})
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda asked: asked.url.startswith("file:") or faults.append(asked.url))
        page.goto(path.as_uri())
        pages.append(page)
        return page

    yield visit
    for page in pages:
        page.close()
    assert not faults
