import shutil
from contextlib import ExitStack

import made_up
import numpy as np
import pytest

import edemap
from benchmarks._review import Server, list_results
from edemap.result import Flag


@pytest.fixture(scope="session")
def analysed(tmp_path_factory):
    """An output folder whose queue is: wet, weak, dry, clean, blank."""
    output = tmp_path_factory.mktemp("analysed")
    scans = {
        "clean": made_up.expecting(made_up.bscan(found=()), 1),
        "dry": made_up.expecting(made_up.bscan(found=()), 10),
        "weak": made_up.expecting(made_up.flagged(made_up.bscan(8), Flag.WEAK_SIGNAL, 0), 200),
        "wet": made_up.expecting(made_up.mistaken(), 900 * (np.arange(made_up.COUNT) == 8)),
        "blank": made_up.ungradable(made_up.bscan()),
    }
    for name, result in scans.items():
        edemap.save(result, output / name, center="scan")
    patients = dict.fromkeys(scans, "Doe") | {"wet": "<i>Roe"}
    return list_results(
        output,
        {name: {"patient": patients[name], "visit": "Week 4", "arm": "Sham"} for name in scans},
    )


@pytest.fixture
def results(analysed, tmp_path):
    return shutil.copytree(analysed, tmp_path / "results")


@pytest.fixture
def serve(results):
    with ExitStack() as servers:
        yield lambda *options, **named: servers.enter_context(Server(results, *options, **named))
