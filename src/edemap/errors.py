"""The errors that users see. Each message is one line that names the cause."""

import os
import sys
import traceback
from pathlib import Path


class EdemapError(Exception):
    """Base of every error that a user can cause."""


class UsageError(EdemapError, ValueError):
    """An argument or option is wrong."""


class ReadError(EdemapError):
    """A scan or a stored result cannot be read."""


class StaleEditError(EdemapError):
    """Someone changed a result after the editor last saw it."""


class ModelError(EdemapError):
    """A model file is missing, damaged or of a later format."""


class DatasetError(EdemapError):
    """A labelled dataset cannot be used as it is."""


class InternalError(ReadError):
    """A mistake in edemap itself stopped the reading. It says nothing against the file."""


class MissingExtraError(EdemapError, ImportError):
    """A feature needs optional packages."""

    def __init__(self, feature: str, extra: str, otherwise: str = "") -> None:
        super().__init__(
            f"{feature} needs the '{extra}' extra. In edemap's source folder, run: "
            f'pip install ".[{extra}]"{otherwise}'
        )


def show_traceback(error: BaseException) -> None:
    """Print where an error arose, if EDEMAP_TRACEBACK is set.

    Its message is left out, since a library's may quote the header of a patient's file.
    """
    if os.environ.get("EDEMAP_TRACEBACK"):
        calls = "".join(traceback.format_tb(error.__traceback__))
        print(f"Traceback (most recent call last):\n{calls}{type(error).__name__}", file=sys.stderr)


def describe_fault(error: BaseException) -> str:
    """One line on a mistake of ours, for a bug report."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"a fault in edemap: {type(error).__name__} in {Path(place.filename).name}, "
        f"line {place.lineno}; set EDEMAP_TRACEBACK=1 to get the traceback for a bug report"
    )
