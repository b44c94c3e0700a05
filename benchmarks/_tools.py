"""Timing, peak memory and tables, for all benchmarks."""

import contextlib
import multiprocessing
import os
import platform
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from edemap import __version__
from edemap.runtime import thread_count


@dataclass
class Cost:
    wall: float = 0.0
    """Seconds."""
    cpu: float = 0.0
    """Seconds, over all threads and, for a command, all of its processes."""
    peak_mb: float = 0.0
    """The most resident memory at one moment, in 10^6 bytes, where it is measured."""


def timed(function: Callable[[], object], repeat: int = 3, *, warm_up: bool = True) -> Cost:
    """The median time of a call, after one call that is not timed."""
    if warm_up:
        function()
    walls, cpus = [], []
    for _ in range(repeat):
        wall, cpu = time.perf_counter(), time.process_time()
        function()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return Cost(statistics.median(walls), statistics.median(cpus))


def peak_memory(function: Callable[..., object], *arguments: object) -> float:
    """Peak MB of a fresh process, imports included, that calls a module-level function."""
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with pool, _watched(pool.submit(os.getpid).result()) as cost:
        pool.submit(function, *arguments).result()
    return cost.peak_mb


def command(*arguments: object, env: Mapping[str, str] | None = None) -> Cost:
    """Time and peak memory of `edemap ARGUMENTS`, start-up and worker processes included."""
    return python("-m", "edemap", *arguments, env=env)


def python(*arguments: object, env: Mapping[str, str] | None = None) -> Cost:
    """Time and peak memory of `python ARGUMENTS`, with `env` added to its environment."""
    line = [sys.executable, *map(str, arguments)]
    wall, cpu = time.perf_counter(), _children_cpu()
    # An installed package has its bytecode, so a checkout must be allowed to keep its own.
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **(env or {})}
    process = subprocess.Popen(line, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    with _watched(process.pid) as cost:
        _, errors = process.communicate()
        cost.wall, cost.cpu = time.perf_counter() - wall, _children_cpu() - cpu
    if process.returncode:
        sys.exit(f"{' '.join(line)} failed:\n{errors.decode()}")
    return cost


def _children_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system


@contextlib.contextmanager
def _watched(pid: int) -> Iterator[Cost]:
    """Sample the memory of a process and its descendants every 10 ms."""
    cost, finished = Cost(), threading.Event()
    root = psutil.Process(pid)

    def sample() -> None:
        family, listed = [root], 0.0
        while True:
            with contextlib.suppress(psutil.Error):
                if time.monotonic() - listed > 0.5:  # Listing processes costs far more.
                    family, listed = [root, *root.children(recursive=True)], time.monotonic()
                resident = sum(process.memory_info().rss for process in family)
                cost.peak_mb = max(cost.peak_mb, resident / 1e6)
            if finished.wait(0.01):
                return

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield cost
    finally:
        finished.set()
        sampler.join()


def data_folder() -> Path:
    """The folder of real scans."""
    if not os.environ.get("EDEMAP_DATA"):
        sys.exit("this benchmark needs real scans: set EDEMAP_DATA to their folder")
    return Path(os.environ["EDEMAP_DATA"]).resolve()


def machine() -> str:
    """One line that says what the figures were measured on."""
    return (
        f"edemap {__version__}, Python {platform.python_version()}, {platform.system()} "
        f"{platform.machine()}, {thread_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB"
    )


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a Markdown table. Floats show three significant digits, or all of their whole part."""

    def text(cell: Any) -> str:
        if isinstance(cell, float):
            return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
        return "" if cell is None else str(cell)

    lines = [list(header), *([text(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n### {title}\n")
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths, strict=True)), "|", flush=True)
