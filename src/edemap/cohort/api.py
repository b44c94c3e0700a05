"""What `edemap analyze` and `edemap demo` call."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from edemap import readers
from edemap.cluster import connect
from edemap.cohort.console import Console, shown
from edemap.cohort.job import Job, Outcome, RunOptions
from edemap.cohort.ledger import Ledger
from edemap.cohort.overview import write_overview
from edemap.cohort.plan import absolute, find_sources
from edemap.cohort.store import INDEX, OVERVIEWS, Store
from edemap.cohort.workers import in_processes, in_this_process, on_cluster
from edemap.errors import UsageError
from edemap.measurement import parse_center
from edemap.model import locate, read_model
from edemap.result import Status
from edemap.runtime import Device, thread_count
from edemap.saving import parse_exports
from edemap.scan import Eye
from edemap.storage.record import SUMMARY

_DEMO = "simulated.png"
_DEMO_SEED = 27  # It shows each of the three types clearly.


@dataclass(frozen=True)
class Run:
    """How a run went. The counts are of its own scans, those that were done already included."""

    ok: int
    ungradable: int
    failed: int
    passed_over: int
    """Files and series that are sound but are no macular scan, such as photographs."""
    reused: int
    """Scans that an earlier run had finished."""
    summary: Path
    index: Path
    folders: list[Path] = field(repr=False)
    """The result folder of each scan that did not fail."""


def analyze_cohort(
    inputs: str | Path | Iterable[str | Path],
    output: str | Path,
    *,
    model: str | Path = "neural",
    spacing: readers.SpacingLike = None,
    eye: Eye | str | None = None,
    stack: bool = False,
    center: str | tuple[float, float] = "fovea",
    exports: str | Iterable[str] = (),
    overlap: int | None = None,
    device: Device | str = Device.AUTO,
    jobs: int | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
) -> Run:
    """Analyse files and folders into `output`, as `edemap analyze` does with the same options.

    A scan that fails gets a row with the reason, and raises nothing. Scans that `output` already
    holds for the same content, model and options are not analysed again.
    """
    roots = [absolute(path) for path in ([inputs] if isinstance(inputs, str | Path) else inputs)]
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs must be 1 or more, not {jobs}")
    if jobs and scheduler:
        raise UsageError("give jobs or a scheduler, not both: a cluster's workers set its size")
    if device not in list(Device):
        raise UsageError(f"the device is {', '.join(Device)}, not {device}")
    settings = RunOptions(
        *_checked_model(model, overlap),
        overlap=overlap,
        spacing=readers.Declared.of(spacing).spacing,
        eye=readers.Declared.of(eye=eye).eye,
        stack=stack,
        center=parse_center(center),
        exports=parse_exports(exports),
        device=Device(device),
    )
    console = Console(quiet)
    store = Store(Path(output).expanduser().resolve(), console.tell)
    sources = find_sources(roots, store.root, stack)
    if not sources:
        where = ", ".join(str(shown(root)) for root in roots)
        raise UsageError(f"no scans were found in {where or 'an empty list of inputs'}")
    with connect(scheduler) if scheduler else nullcontext() as client, store.opened():
        if client:
            execute = partial(on_cluster, client=client)
        elif len(sources) > 1:
            execute = partial(in_processes, count=jobs or thread_count())
        else:  # A crash can cost no other scan, so it is not worth starting a worker.
            execute = partial(in_this_process)
        return _run(store, roots, sources, settings, execute, console)


def demo(output: str | Path = "edemap-demo", *, model: str | Path = "neural") -> Run:
    """Save a simulated B-scan with all three types in `output`, and analyse it like any other."""
    from PIL import Image

    from edemap import simulate

    scan = simulate.bscan(_DEMO_SEED).scan
    settings = RunOptions(
        *_checked_model(model), spacing=scan.spacing, eye=scan.eye, simulated=True
    )
    console = Console(quiet=False)
    store = Store(Path(output).expanduser().resolve(), console.tell)
    with store.opened([*OVERVIEWS, _DEMO]):
        Image.fromarray(scan.pixels[0]).save(store.staging / _DEMO)
        store.put(store.staging / _DEMO)
        source = store.root / _DEMO
        return _run(store, [source], {source: source}, settings, in_this_process, console)


def refresh(output: Path) -> None:
    """Write the summary and index of an output folder anew, after one of its results has changed.

    Any other folder, and that of an unfinished run, is left alone.
    """
    store = Store(output.resolve(), Console(quiet=False).tell)
    if SUMMARY in store.state.written and (output / SUMMARY).exists():
        with store.opened():
            write_overview(store, {})


def _checked_model(model: str | Path, overlap: int | None = None) -> tuple[str | Path, str]:
    """The model as a worker on another machine can find it, and its hash."""
    _, info = read_model(model)
    if overlap is not None and info.outlines:
        raise UsageError("overlap applies only to a model that classifies windows")
    return absolute(model) if locate(model) == Path(model) else model, info.sha256


def _run(
    store: Store,
    roots: list[Path],
    sources: dict[Path, Path],
    settings: RunOptions,
    execute: Callable[[list[Job]], Generator[Outcome]],
    console: Console,
) -> Run:
    ledger = Ledger(store, sources, settings)
    named = set(roots)
    jobs = [Job(source, source in named, settings, store.staging) for source in ledger.pending]
    with closing(execute(jobs)) as outcomes, console.progress(len(jobs)) as report:
        for outcome in outcomes:
            ledger.publish(outcome)
            report(outcome)
    latest = ledger.close(roots)
    tally = write_overview(store, latest)
    console.remark(tally)
    return Run(
        ok=tally.statuses[Status.OK],
        ungradable=tally.statuses[Status.UNGRADABLE],
        failed=tally.statuses[Status.FAILED],
        passed_over=sum(len(entry.passed_over) for entry in latest.values()),
        reused=ledger.reused,
        summary=store.root / SUMMARY,
        index=store.root / INDEX,
        folders=[store.root / name for entry in latest.values() for name in entry.names],
    )
