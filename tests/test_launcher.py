"""run.py finds the Python that edemap needs, whichever one starts it."""

import os
import sys

import pytest

import run

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-ins are shell scripts")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Starts run.py on a later Python, and puts stand-ins for other programs on its PATH."""

    def install(name, prints):
        (tmp_path / name).write_text(f"#!/bin/sh\necho {prints}\n")
        (tmp_path / name).chmod(0o755)
        return str(tmp_path / name)

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "executable", install("python3", "Python 3.99.1"))
    return install


def test_the_right_python_is_found_beside_a_later_one(install):
    install(f"python{run.VERSION}", f"Python {run.VERSION}.2")
    assert run.find_python() == [f"python{run.VERSION}"]


def test_without_it_the_message_says_what_to_install_and_nothing_is_touched(
    install, tmp_path, monkeypatch
):
    install(f"python{run.VERSION}", "pyenv: command not found")
    monkeypatch.setattr(run, "VENV", tmp_path / ".venv")
    monkeypatch.setattr(run, "PYTHON", tmp_path / ".venv/bin/python")
    with pytest.raises(SystemExit, match=f"Install {run.VERSION} beside it"):
        run.main(["demo"])
    assert not run.VENV.exists()
