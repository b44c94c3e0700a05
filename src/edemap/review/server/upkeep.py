"""Reports, exports and tables follow the edits, while the grader pauses and when the work ends."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from edemap import cohort
from edemap.errors import EdemapError
from edemap.review.server.desk import Desk
from edemap.saving import refresh_result
from edemap.storage.record import RECORD

_PAUSE_SECONDS = 4


@contextlib.contextmanager
def kept_up(desk: Desk, warn: Callable[[str], object]) -> Iterator[None]:
    """Refresh the folder in the background, beginning with what an earlier run left undone."""
    leaving = threading.Event()

    def refresh() -> None:
        try:
            if alone := (desk.results / RECORD).exists():
                refresh_result(desk.results)
            cohort.refresh(desk.results.parent if alone else desk.results)
        except (EdemapError, OSError) as error:
            warn(f"the edits are saved, but reports and tables do not show them yet: {error}")

    def watch() -> None:
        refreshed, started = -1.0, time.monotonic()
        while not leaving.wait(1):
            edited = desk.last_edit
            if edited > refreshed and time.monotonic() - max(edited, started) > _PAUSE_SECONDS:
                refresh()
                refreshed = edited
        if desk.last_edit > refreshed:
            refresh()

    watcher = threading.Thread(target=watch, daemon=True)
    if not desk.second:
        watcher.start()
    try:
        yield
    finally:
        leaving.set()
        if watcher.is_alive():
            watcher.join()
