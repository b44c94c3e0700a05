"""Reports, exports and tables follow the edits, while the grader pauses and when the work ends."""

import contextlib
import math
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from edemap import cohort
from edemap.errors import EdemapError
from edemap.saving import refresh_result
from edemap.storage.record import RECORD

if TYPE_CHECKING:
    from edemap.review.server.desk import Desk

_PAUSE_SECONDS = 5
_REST = 5
"""Times as long as a refresh took, before the next one starts."""


@contextlib.contextmanager
def kept_up(desk: Desk) -> Iterator[None]:
    """Refresh the folder in the background, beginning with what an earlier run left undone."""
    leaving = threading.Event()

    def watch() -> None:
        refreshed, due = -math.inf, time.monotonic() + _PAUSE_SECONDS
        while not leaving.wait(1):
            edited, now = desk.last_edit, time.monotonic()
            if edited > refreshed and now > max(edited + _PAUSE_SECONDS, due):
                # In a process of its own, since a thread would hold up the grader's next edit.
                line = [sys.executable, "-P", "-m", __name__, str(desk.results)]
                if not subprocess.run(line, start_new_session=True).returncode:
                    refreshed = edited
                due = time.monotonic() + _REST * (time.monotonic() - now)
        if desk.last_edit > refreshed:
            refresh(desk.results)

    watcher = threading.Thread(target=watch, daemon=True)
    if not desk.second:
        watcher.start()
    try:
        yield
    finally:
        leaving.set()
        if watcher.is_alive():
            watcher.join()


def refresh(results: Path) -> bool:
    """Whether it could be done. If not, the terminal is told why."""
    try:
        if alone := (results / RECORD).exists():
            refresh_result(results)
        cohort.refresh(results.parent if alone else results)
    except (EdemapError, OSError) as error:
        words = f"edemap: the edits are saved, but reports and tables do not show them yet: {error}"
        print(words, file=sys.stderr)
        return False
    return True


if __name__ == "__main__":
    sys.exit(not refresh(Path(sys.argv[1])))
