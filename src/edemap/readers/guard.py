"""Keeps whatever goes wrong with a file to one line that names it.

The words of libraries are dropped from errors, warnings and logs alike: they quote header
fields, which may identify a patient.
"""

import logging
import struct
import threading
import traceback
import warnings
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
from cv2.utils import logging as cv2_log

from edemap.errors import EdemapError, InternalError, ReadError, describe_fault, show_traceback

CUT_OFF = "the file is cut off or damaged"
_LOGGERS = ("PIL", "highdicom", "nibabel.global", "pydicom", "tifffile")
_COMPILED_DECODERS = (struct.error, zlib.error, cv2.error, UnicodeError, EOFError, OSError)


class _Silence:
    """Warning filters and loggers belong to the process, so threads share one silence."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._undo.enter_context(warnings.catch_warnings(action="ignore"))
                self._undo.callback(cv2_log.setLogLevel, cv2_log.getLogLevel())
                cv2_log.setLogLevel(cv2_log.LOG_LEVEL_SILENT)
                for logger in map(logging.getLogger, _LOGGERS):
                    self._undo.callback(logger.setLevel, logger.level)
                    logger.setLevel(logging.CRITICAL + 1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()


silence = _Silence()


@contextmanager
def reading(name: Path | str = "") -> Iterator[None]:
    """Raise any failure as a `ReadError` that starts with `name`: an `InternalError` if ours."""
    start = f"{name}: " if name else ""
    try:
        with silence:
            yield
    except InternalError as error:
        raise InternalError(f"{start}{error}") from None
    except EdemapError as error:
        raise ReadError(f"{start}{error}") from None
    except FileNotFoundError, NotADirectoryError:
        raise ReadError(f"{start}no such file or folder") from None
    except PermissionError:
        raise ReadError(f"{start}permission to read it was denied") from None
    except MemoryError:
        raise ReadError(f"{start}there is not enough memory to read it") from None
    except Exception as error:
        show_traceback(error)
        if _is_our_mistake(error):
            raise InternalError(f"{start}{describe_fault(error)}") from None
        raise ReadError(f"{start}{CUT_OFF}") from None


@contextmanager
def parsing() -> Iterator[None]:
    """For the few lines that turn a file's own values into ours: there, a bad value is damage."""
    try:
        yield
    except (LookupError, OverflowError, TypeError, ValueError) as error:
        show_traceback(error)
        raise ReadError(CUT_OFF) from None


def _is_our_mistake(error: Exception) -> bool:
    """Decoders raise anything at all on damaged input, so what counts is who raised it."""
    *_, (frame, _line) = traceback.walk_tb(error.__traceback__)
    ours = frame.f_globals.get("__name__", "").startswith(("edemap.", "numpy._core."))
    return isinstance(error, ImportError) or (ours and not isinstance(error, _COMPILED_DECODERS))
