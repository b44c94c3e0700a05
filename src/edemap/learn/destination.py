"""Checks, before any long work, that output will replace nothing but edemap's own."""

from pathlib import Path

from edemap.errors import ModelError, UsageError
from edemap.model import read_model


def check_model_path(path: Path) -> None:
    try:
        if path.exists():
            read_model(path.absolute())
    except ModelError as error:
        raise UsageError(f"{path} exists and is no model; choose another file name") from error
    path.parent.mkdir(parents=True, exist_ok=True)


def check_table_path(path: Path, start: bytes) -> None:
    """`start` is how an earlier table of the same kind begins."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder; give a file name")
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(start)) not in (start, b""):
                raise UsageError(f"{path} exists and holds something else; choose another name")
    path.parent.mkdir(parents=True, exist_ok=True)
