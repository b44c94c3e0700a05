"""Running a study's steps on all cores or on a cluster, and keeping each answer for a rerun."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import sklearn
from threadpoolctl import ThreadpoolController

from edemap import __version__
from edemap.cluster import connect
from edemap.files.drafts import draft_of
from edemap.learn.data.sampling import Windows
from edemap.learn.progress import track
from edemap.runtime import thread_count


@contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator[None]:
    """Meanwhile, joblib works on the cluster, or else on this machine's cores."""
    if scheduler:
        with connect(scheduler), joblib.parallel_config("dask", n_jobs=-1):
            yield
    else:
        with joblib.parallel_config(n_jobs=jobs or thread_count()):
            yield


@dataclass(frozen=True)
class Runner:
    """Answers are stored under a hash of all that they depend on, so a stale one is never used."""

    cache: Path
    progress: bool = False

    def map(
        self, title: str, step: Callable[..., np.ndarray], shared: Any, tasks: Sequence[tuple]
    ) -> list[np.ndarray]:
        """`step(shared, *task)` for each task, through joblib's current back end."""
        stem = self._key(step.__name__, shared)
        paths = [self.cache / f"{joblib.hash((stem, task))}.npy" for task in tasks]
        pending = {path: task for path, task in zip(paths, tasks, strict=True) if not path.exists()}
        if pending:
            calls = (
                joblib.delayed(_call)(path.name, step, shared, task)
                for path, task in pending.items()
            )
            answers = joblib.Parallel(return_as="generator_unordered")(calls)
            for name, answer in track(answers, title, len(pending), self.progress):
                _save(self.cache / name, answer)
        return [np.load(path) for path in paths]

    def features(self, windows: Windows, names: Sequence[str], sizes: Sequence[int]) -> np.ndarray:
        """float32 (size, window, name)."""
        batches = np.array_split(np.unique(windows.scan), len(set(windows.scan)) // 24 + 1)
        table = np.empty((len(sizes), len(windows), len(names)), np.float32)
        for batch in track(batches, "Features", len(batches), self.progress):
            rows = np.flatnonzero(np.isin(windows.scan, batch))
            some = windows.take(rows)
            scans = [(view.pixels, view.ilm, view.rpe) for view in (some.views[i] for i in batch)]
            path = self.cache / f"{self._key(scans, some.scan, some.centers, names, sizes)}.npy"
            if not path.exists():
                _save(path, some.features(names, sizes))
            table[:, rows] = np.load(path)
        return table

    def _key(self, *inputs: Any) -> str:
        return joblib.hash((__version__, sklearn.__version__, inputs))


def _call(
    name: str, step: Callable[..., np.ndarray], shared: Any, task: tuple
) -> tuple[str, np.ndarray]:
    # One thread gives the same rounding, and so the same answer, on any number of workers.
    with _thread_pools().limit(limits=1):
        return name, step(shared, *task)


_thread_pools = cache(ThreadpoolController)


def _save(path: Path, array: np.ndarray) -> None:
    with draft_of(path, sync=True) as draft, draft.open("wb") as file:
        np.save(file, array)
