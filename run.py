"""Run edemap or its tests from this folder, on a machine that has only Python 3.14 or later.

    python run.py demo                    or any other edemap command
    python run.py test [PYTEST_OPTIONS]

The first call makes a virtual environment in .venv and installs what it needs there.
"""

import contextlib
import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

OLDEST_PYTHON = (3, 14)
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(target: str) -> None:
    """Install this folder, unless that was done for the same place and dependencies."""
    recipe = os.fsencode(ROOT / target) + (ROOT / "pyproject.toml").read_bytes()
    done = VENV / f"installed-{hashlib.sha256(recipe).hexdigest()[:12]}"
    if done.exists() and PYTHON.exists():
        return
    print(f"Installing edemap in {VENV}. This takes a minute or two, once.", file=sys.stderr)
    venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", target]
    if subprocess.call([str(PYTHON), *pip], cwd=ROOT):
        sys.exit("The installation failed. Fix the cause given above, then run this again.")
    done.touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"edemap needs Python 3.14 or later, and this is {sys.version.split()[0]}.")
    if arguments[:1] == ["test"]:
        install(".[test,cluster]")
        pytest = ["-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]
        process = subprocess.Popen([str(PYTHON), *pytest, *arguments[1:]], cwd=ROOT)
    else:
        install(".")
        process = subprocess.Popen([str(PYTHON), "-P", "-m", "edemap", *arguments])
    while True:
        # The command gets Ctrl-C too, and needs a moment to stop in good order.
        with contextlib.suppress(KeyboardInterrupt):
            return process.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
