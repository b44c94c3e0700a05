"""One grader at work on one folder: the queue, the open scans, and who else is there."""

import contextlib
import hashlib
import json
import math
import re
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from edemap.errors import StaleEditError, UsageError
from edemap.files.drafts import draft_of
from edemap.review.editing import Review
from edemap.review.queue import Queued, line_up
from edemap.review.tools.gestures import Gesture, Restore, Undo
from edemap.storage.folder import HIDDEN
from edemap.storage.history import Step

_MAX_NAME = 100
_OPEN_SCANS = 4
_PRESENT_SECONDS = 30


class Desk:
    """`blind` makes a reading of the grader's own. It is always `masked`: no scan is named."""

    def __init__(
        self, results: Path, grader: str, *, blind: bool, masked: bool, sample: int
    ) -> None:
        self.results, self.sample = results.resolve(), sample
        self.grader = " ".join(grader.split())
        if not 0 < len(self.grader) <= _MAX_NAME or not self.grader.isprintable():
            raise UsageError(f"a grader's name has 1 to {_MAX_NAME} printable characters")
        self.second = self.grader if blind else None
        self.masked = masked or blind
        who = repr((str(self.results), self.grader.casefold(), blind))
        self.identity = hashlib.sha256(who.encode()).hexdigest()[:16]
        self._presence = self.results / HIDDEN / "graders" / f"{self.identity}.json"
        fresh = (self.results / HIDDEN).is_dir() and not self._presence.parent.exists()
        self.last_edit = -math.inf if fresh else 0.0
        """`time.monotonic` at the last saved edit, or 0 if that may have been an earlier run's."""
        self._states: dict[str, tuple[str, bool, int]] = {}
        self._open = lru_cache(_OPEN_SCANS)(self._load)
        self._locks: dict[str, threading.Lock] = {}
        self._queue: dict[str, Queued] = {}
        self._lined_up = -math.inf
        self.line_up()

    def line_up(self, max_age: float = 0) -> list[Queued]:
        """The queue as it is on disk, or was `max_age` seconds ago with no edit here since."""
        if self._lined_up <= max(self.last_edit, time.monotonic() - max_age):
            queue = line_up(
                self.results, sample=self.sample, masked=self.masked, second=self.second
            )
            self._queue, self._lined_up = {scan.id: scan for scan in queue}, time.monotonic()
        return list(self._queue.values())

    @contextlib.contextmanager
    def opened(self, scan: str) -> Iterator[Review]:
        """A scan by its id, up to date, for one thread at a time."""
        if scan not in self._queue:
            raise UsageError("the queue has no such scan; reload the page")
        with self._locks.setdefault(scan, threading.Lock()):
            review = self._open(scan)
            review.reload()
            before = review.revision
            yield review
            if review.revision != before:
                status = review.record.review
                self._states[scan] = status.state, status.done, status.step

    def _load(self, scan: str) -> Review:
        return Review(self.results / self._queue[scan].folder, self.second)

    def save(
        self, review: Review, gesture: Gesture, seen: list[int], revision: str, token: str
    ) -> tuple[list[int], str]:
        """Apply a gesture. Returns the B-scans to draw anew, and the revision to build on."""
        steps = review.steps
        if earlier := next((step for step in steps if step.token == token), None):
            # It was saved, but the answer was lost. What others did since is not built on unseen.
            since = steps[earlier.number - 1 :]
            alone = all(step.by == self.grader for step in since)
            changed = sorted({bscan for step in since for bscan in step.bscans})
            return changed, review.revision if alone else revision
        if revision != review.revision:
            raise StaleEditError(review.what_happened())
        signed: dict[str, Any] = {"by": self.grader, "revision": revision, "token": token}
        match gesture:
            case Restore():
                review.restore(gesture.step, **signed)
            case Undo():
                if (step := self.way_back(steps)[gesture.tool]) is None:
                    raise UsageError(f"you have nothing to {gesture.tool} in this scan")
                review.restore(step, action=gesture.tool, **signed)
            case _:
                review.apply(replace(gesture.edit(review.result), seen=seen), **signed)
        self.last_edit = time.monotonic()
        return review.steps[-1].bscans, review.revision

    def way_back(self, steps: Sequence[Step]) -> dict[str, int | None]:
        """The steps that undo and redo would restore. Neither touches another grader's work."""
        done, undone = [0], []
        for step in steps:
            if step.action == "undo" and len(done) > 1:
                undone.append(done.pop())
            elif step.action == "redo" and undone:
                done.append(undone.pop())
            else:
                done, undone = [*done, step.number], []

        def own(stack: list[int]) -> bool:
            return bool(stack) and steps[stack[-1] - 1].by.casefold() == self.grader.casefold()

        return {
            "undo": done[-2] if own(done[1:]) else None,
            "redo": undone[-1] if own(undone) else None,
        }

    def visit(self, scan: str) -> dict[str, Any]:
        """Tell other graders where this one is. Returns the scan's revision, and where they are."""
        with self.opened(scan) as review:
            revision = review.revision
        if not self.second and (self.results / HIDDEN).is_dir():
            # A full disk is for an edit to report.
            with contextlib.suppress(OSError), draft_of(self._presence) as draft:
                news = {"name": self.grader, "at": scan, "states": self._states}
                draft.write_text(json.dumps(news))
        return {"revision": revision, "others": self.others()}

    def others(self) -> list[dict[str, Any]]:
        """The graders who are at work on this folder. A blind reading is told of none."""
        found = []
        for file in () if self.second else self._presence.parent.glob("[!.]*.json"):
            with contextlib.suppress(OSError, ValueError):
                if file != self._presence and time.time() - file.stat().st_mtime < _PRESENT_SECONDS:
                    found.append(json.loads(file.read_bytes()))
        return found

    def without_names(self, message: str) -> str:
        """A message for the page, which is told of no folder."""
        inside = r"[/\\].*?(?=: |$)" if self.masked else r"[/\\]"
        message = re.sub(re.escape(str(self.results)) + inside, "this scan" * self.masked, message)
        return message.replace(str(self.results), "this scan")
