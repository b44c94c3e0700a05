"""What `edemap analyze` and `edemap demo` call."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from edemap import readers
from edemap.cluster import connect
from edemap.cohort.console import Console, shown
from edemap.cohort.job import Job, Outcome, Request, RunOptions
from edemap.cohort.ledger import Ledger
from edemap.cohort.listing.reading import is_study_list, read_study_list, shown_names
from edemap.cohort.names import absolute
from edemap.cohort.overview import write_overview
from edemap.cohort.plan import Source, find_sources, listed_sources
from edemap.cohort.store import INDEX, OVERVIEWS, Store
from edemap.cohort.workers import in_processes, in_this_process, on_cluster
from edemap.errors import UsageError
from edemap.measurement import parse_center
from edemap.model import locate, read_model
from edemap.result import Status
from edemap.runtime import Device, thread_count
from edemap.saving import parse_exports
from edemap.scan import Eye, Order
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
    """Files and series that are no macular scan, such as photographs and documents."""
    reused: int
    """Scans that an earlier run had finished."""
    summary: Path
    index: Path
    folders: list[Path] = field(repr=False)
    """The result folder of each scan that has one."""


@dataclass(frozen=True)
class _Plan:
    roots: list[Path]
    sources: dict[Path, Source]
    skipped: dict[str, str]
    study_list: Path | None = None
    shown: list[str] = field(default_factory=list)


def analyze_cohort(
    inputs: str | Path | Iterable[str | Path],
    output: str | Path,
    *,
    model: str | Path = "neural",
    spacing: readers.SpacingLike = None,
    eye: Eye | str | None = None,
    order: Order | str | None = None,
    overrule: str | Iterable[str] = (),
    stack: bool = False,
    show: str | Iterable[str] = (),
    center: str | tuple[float, float] = "fovea",
    exports: str | Iterable[str] = (),
    overlap: int | None = None,
    device: Device | str = Device.AUTO,
    jobs: int | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
    simulated: bool = False,
) -> Run:
    """Analyse files and folders, or one study list, into `output`, as `edemap analyze` does.

    A scan that fails gets a row with the reason, and raises nothing. Scans that `output` already
    holds for the same content, model and options are not analysed again. `spacing`, `eye`, `order`
    and `overrule` are as in `read_all`. `show` names the list's columns that pages may show.
    `simulated` marks the scans as coming from no patient.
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
        center=parse_center(center),
        exports=parse_exports(exports),
        device=Device(device),
        simulated=simulated,
    )
    console = Console(quiet)
    store = Store(Path(output).expanduser().resolve(), console.tell)
    declared = readers.Declared.of(spacing, eye, order, overrule=overrule)
    study_list = next(filter(is_study_list, roots), None)
    if study_list and len(roots) > 1:
        raise UsageError(f"{shown(study_list)} is a study list, so it must be the only input")
    rows = read_study_list(study_list, declared) if study_list else []
    columns = shown_names(show, rows)
    if study_list:
        plan = _Plan([], listed_sources(rows, columns), {}, study_list, columns)
    else:
        plan = _Plan(roots, *find_sources(roots, store.root, stack, declared))
    if not (sources := plan.sources):
        where = ", ".join(str(shown(root)) for root in roots) or "an empty list of inputs"
        held = "; ".join(islice(dict.fromkeys(plan.skipped.values()), 3))
        raise UsageError(f"no scans were found in {where}{f', which holds {held}' * bool(held)}")
    with connect(scheduler) if scheduler else nullcontext() as client, store.opened():
        if client:
            execute = partial(on_cluster, client=client)
        elif len(sources) > 1:
            execute = partial(in_processes, count=jobs or thread_count())
        else:  # A crash can cost no other scan, so it is not worth starting a worker.
            execute = partial(in_this_process)
        return _run(store, plan, settings, execute, console)


def demo(output: str | Path = "edemap-demo", *, model: str | Path = "neural") -> Run:
    """Save a simulated B-scan with all three types in `output`, and analyse it like any other."""
    from PIL import Image

    from edemap import simulate

    scan = simulate.bscan(_DEMO_SEED).scan
    settings = RunOptions(*_checked_model(model), simulated=True)
    console = Console(quiet=False)
    store = Store(Path(output).expanduser().resolve(), console.tell)
    with store.opened([*OVERVIEWS, _DEMO]):
        Image.fromarray(scan.pixels[0]).save(store.staging / _DEMO)
        store.put(store.staging / _DEMO)
        source = store.root / _DEMO
        found = Source(source, (Request(readers.Declared.of(scan.spacing, scan.eye)),))
        return _run(store, _Plan([source], {source: found}, {}), settings, in_this_process, console)


def refresh(output: str | Path) -> None:
    """Bring all files of an output folder up to date, after some of its results were edited.

    Any other folder, and that of an unfinished run, is left alone.
    """
    store = Store(Path(output).resolve(), Console(quiet=False).tell)
    if store.books.listed and not store.books.unfinished:
        with store.opened(patience=10):
            if not store.books.unfinished:
                write_overview(store)


def _checked_model(model: str | Path, overlap: int | None = None) -> tuple[str | Path, str]:
    """The model as a worker on another machine can find it, and its hash."""
    _, info = read_model(model)
    if overlap is not None and info.outlines:
        raise UsageError("overlap applies only to a model that classifies windows")
    return absolute(model) if locate(model) == Path(model) else model, info.sha256


def _run(
    store: Store,
    plan: _Plan,
    settings: RunOptions,
    execute: Callable[[list[Job]], Generator[Outcome]],
    console: Console,
) -> Run:
    sources, named, listed = plan.sources, set(plan.roots), plan.study_list is not None
    ledger = Ledger(store, sources, settings)
    jobs = [
        Job(each, listed or each in named, settings, store.staging, sources[each].requests, listed)
        for each in ledger.pending
    ]
    with closing(execute(jobs)) as outcomes, console.progress(len(jobs)) as report:
        for outcome in outcomes:
            ledger.publish(outcome)
            report(outcome)
    latest = ledger.close(plan.roots, plan.study_list)
    store.books.skipped = plan.skipped | {
        path: reason
        for path, reason in store.books.skipped.items()
        if named.isdisjoint(Path(path).parents) and Path(path).exists()
    }
    store.books.shown = plan.shown if listed else store.books.shown
    tally = write_overview(store, latest)
    console.remark(tally)
    return Run(
        ok=tally.statuses[Status.OK],
        ungradable=tally.statuses[Status.UNGRADABLE],
        failed=tally.statuses[Status.FAILED],
        passed_over=len(plan.skipped) + sum(len(entry.passed_over) for entry in latest.values()),
        reused=ledger.reused,
        summary=store.root / SUMMARY,
        index=store.root / INDEX,
        folders=[store.root / name for entry in latest.values() for name in entry.names],
    )
