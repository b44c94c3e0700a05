"""Run edemap or its tests from this folder, on a machine that has only Python.

    python3 run.py demo                    or any other edemap command
    python3 run.py test [PYTEST_OPTIONS]

The first call makes a virtual environment in .venv, with the Python of .python-version, and
installs what it needs there. This file itself runs on Python 3.9 and later.
"""

import contextlib
import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VERSION = (ROOT / ".python-version").read_text().strip()
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def output_of(*command: str) -> str:
    """What a command prints, or nothing if it is not there."""
    with contextlib.suppress(OSError):
        return subprocess.run(command, capture_output=True, text=True, cwd=ROOT).stdout.strip()
    return ""


def fits(*python: str) -> bool:
    return output_of(*python, "--version").startswith(f"Python {VERSION}.")


def find_python() -> list[str]:
    """The command that starts the Python which edemap needs."""
    for command in ([sys.executable], [f"python{VERSION}"], ["py", f"-{VERSION}"]):
        if fits(*command):
            return command
    if found := output_of("uv", "python", "find", VERSION):
        return [found]
    sys.exit(
        f"edemap needs Python {VERSION}, the latest that ONNX Runtime is built for, and this is "
        f"{sys.version.split()[0]}.\nInstall {VERSION} beside it, from python.org, from your "
        f"package manager or with `uv python install {VERSION}`. Then run this again."
    )


def install(target: str) -> None:
    """Install this folder, unless that was done for the same place, Python and dependencies."""
    recipe = os.fsencode(ROOT / target / VERSION) + (ROOT / "pyproject.toml").read_bytes()
    done = VENV / f"installed-{hashlib.sha256(recipe).hexdigest()[:12]}"
    if done.exists() and PYTHON.exists():
        return
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    steps = [
        [*pip, "--no-warn-conflicts", "--editable", target],
        # For DICOM exports. It asks for pyjpegls, which they never use, and which needs a compiler.
        [*pip, "--no-deps", "--upgrade", "highdicom"],
    ]
    if not fits(str(PYTHON)):
        steps.insert(0, [*find_python(), "-m", "venv", "--clear", str(VENV)])
    elif not output_of(*pip[:3], "--version"):
        steps.insert(0, [str(PYTHON), "-m", "ensurepip"])
    print(f"Installing edemap in {VENV}. This takes a minute or two, once.", file=sys.stderr)
    if any(subprocess.call(step, cwd=ROOT) for step in steps):
        sys.exit("The installation failed. Fix the cause given above, then run this again.")
    done.touch()


def main(arguments: list[str]) -> int:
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
