import os
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings

from benchmarks._browser import CHROMIUM, chromium
from benchmarks._loopback import loopback_cluster
from benchmarks._phantom import Phantom
from edemap.measurement import measure
from edemap.report.scan_page import write_report

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real scans."""
    if not os.environ.get("EDEMAP_DATA"):
        pytest.skip("EDEMAP_DATA is not set")
    return Path(os.environ["EDEMAP_DATA"]).resolve()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """A Dask scheduler and two workers on loopback. Give `cluster.address` to --scheduler."""
    pytest.importorskip("distributed")
    with loopback_cluster(tmp_path_factory.mktemp("dask")) as running:
        yield running


@pytest.fixture(scope="session")
def phantom():
    return Phantom.make()


@pytest.fixture(scope="session")
def small():
    """A coarse phantom, for tests that write folders."""
    return Phantom.make(shape=(14, 75, 64), spacing=(16.0, 100.0, 480.0))


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright")
    if CHROMIUM is None:
        pytest.skip("chromium is not on PATH")
    with chromium() as running:
        yield running


@pytest.fixture
def report_of(tmp_path):
    numbers = count()

    def report_of(result):
        path = tmp_path / f"report-{next(numbers)}.html"
        write_report(result, measure(result, center="scan"), path)
        return path

    return report_of
