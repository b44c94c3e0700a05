"""Running jobs in this process, in worker processes or on a Dask cluster.

Outcomes come as they finish. A dead worker is the failure of its one source at most.
"""

import contextlib
import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TYPE_CHECKING

from edemap.cohort.job import Job, Outcome, run_job
from edemap.errors import EdemapError
from edemap.runtime import thread_count

if TYPE_CHECKING:
    from distributed import Client

_DIED = "the worker process died on it; if memory ran out, try fewer --jobs"
_KEEP_FREED_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(8 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}
"""Or else glibc hands each scan's arrays back to the system, and faults them in again."""


class _Worker:
    """A process that runs one job at a time, and ends when its parent does.

    Process pools do not serve here: one death fails all of a pool's jobs, its workers outlive
    a killed parent, and they run the caller's script again unless it guards its main code.
    """

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._process = self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=_KEEP_FREED_MEMORY
            | os.environ
            | {"OMP_NUM_THREADS": str(self._threads), "PYTHONPATH": os.pathsep.join(sys.path)},
        )

    def submit(self, job: Job, waiters: ThreadPoolExecutor) -> Future[Outcome]:
        if self._process.poll() is not None:
            self._process = self._start()
        return waiters.submit(self._run, job)

    def _run(self, job: Job) -> Outcome:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(job, self._process.stdin)
            self._process.stdin.flush()
            answer = pickle.load(self._process.stdout)
        except EOFError, OSError, pickle.UnpicklingError:
            self.kill()
            self.close()
            return job.failed(_DIED)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        with contextlib.suppress(OSError), self._process:
            pass


def serve() -> None:
    """The main loop of a worker process."""
    gc.set_threshold(100_000)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not mix with the answers.
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        answer: Outcome | Exception
        try:
            answer = run_job(pickle.load(sys.stdin.buffer))
        except (EdemapError, OSError) as error:
            answer = error
        pickle.dump(answer, answers)
        answers.flush()


def in_this_process(jobs: Sequence[Job]) -> Generator[Outcome]:
    yield from map(run_job, jobs)


def in_processes(jobs: Sequence[Job], count: int) -> Generator[Outcome]:
    """Run `count` jobs at a time, with this process's threads shared out among them."""
    count = min(count, len(jobs))
    workers = [_Worker(max(1, thread_count() // count)) for _ in range(count)]
    waiting = iter(jobs)
    waiters = ThreadPoolExecutor(max(1, count))
    try:
        running = {worker.submit(next(waiting), waiters): worker for worker in workers}
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                worker, outcome = running.pop(future), future.result()
                running |= {worker.submit(job, waiters): worker for job in islice(waiting, 1)}
                yield outcome
    finally:
        for worker in workers:
            worker.kill()
        waiters.shutdown()
        for worker in workers:
            worker.close()


def on_cluster(jobs: Sequence[Job], client: Client) -> Generator[Outcome]:
    """Run jobs on Dask workers. Dask gives the jobs of a dead worker to the others."""
    from distributed import KilledWorker, as_completed

    futures = client.map(run_job, jobs, pure=False)
    job_of = {future.key: job for future, job in zip(futures, jobs, strict=True)}
    suspects = []
    for future in as_completed(futures):
        try:
            yield future.result()
        except KilledWorker:
            suspects.append(job_of[future.key])
        future.release()
    # Dask blames every job that a dead worker held, so each of those gets a trial alone.
    for job in suspects:
        try:
            yield client.submit(run_job, job, pure=False).result()
        except KilledWorker:
            yield job.failed(_DIED)
