"""From result folders to their comparison."""

import datetime
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from edemap.comparison import checks
from edemap.comparison.alignment import aligned_cuts, aligned_maps
from edemap.comparison.changes import changes_of
from edemap.comparison.files import write_comparison
from edemap.comparison.registration import Placement, Sighting, place
from edemap.comparison.schema import Appointment, ComparedVisit, Comparison
from edemap.errors import UsageError
from edemap.measurement.quantities import measure_around
from edemap.result import ReviewState
from edemap.storage.folder import open_result, result_folder
from edemap.storage.record import read_record


def compare(folders: Iterable[str | Path], output: str | Path | None = None) -> Comparison:
    """The change between visits of one eye, given as result folders.

    With `output`, also writes the tables and the page into that folder.
    """
    paths = [] if isinstance(folders, str | Path) else list(map(Path, folders))
    if len(paths) < 2:
        raise UsageError(
            "comparing needs the result folders of two or more visits; "
            "for a whole output folder there is compare_study"
        )
    records = [(folder, read_record(folder)) for folder in map(result_folder, paths)]
    rejected = {f: r for f, r in records if r.review.state == ReviewState.REJECTED}
    kept = [(folder, record) for folder, record in records if folder not in rejected]
    if len(kept) < 2:
        raise UsageError(f"{next(iter(rejected))} was rejected, which leaves nothing to compare")
    checks.refuse_mismatch(kept)
    labels = {folder: record.caption.get("visit") for folder, record in kept}
    named = len(set(labels.values()) - {None}) == len(kept)
    appointments = [Appointment(f, labels[f] if named else None, r.scan.date) for f, r in kept]
    left_out = [
        f"{record.scan.shown_source or folder.name} was rejected, and is left out."
        for folder, record in rejected.items()
    ]
    comparison = follow(in_order(appointments, lambda each: each.date), warnings=left_out)
    if output is not None:
        write_comparison(comparison, Path(output))
    return comparison


def in_order[T](
    visits: Sequence[T],
    date: Callable[[T], datetime.date | None],
    counts: Callable[[T], bool] = lambda _: True,
) -> list[T]:
    """By date if each visit that `counts` has one; the others keep their places. Else as given."""
    if not all(date(visit) for visit in visits if counts(visit)):
        return list(visits)
    dated = iter(sorted(filter(date, visits), key=lambda visit: str(date(visit))))
    return [next(dated) if date(visit) else visit for visit in visits]


def follow(
    appointments: Sequence[Appointment],
    sightings: Sequence[Sighting | None] | None = None,
    *,
    no_first: str = "",
    warnings: Iterable[str] = (),
) -> Comparison:
    """Register visits that are in order, and measure them on one grid.

    Each result is read twice, to find the grid and to measure, so that memory holds one at a time.
    """
    placements = place(sightings or [sight(each.folder) for each in appointments])
    several = len({each.grid for each in placements if each}) > 1
    visits = [
        _visit(appointment, str(number), placement, several)
        for number, (appointment, placement) in enumerate(
            zip(appointments, placements, strict=True), 1
        )
    ]
    eyes = [visit.record.scan.eye for visit in visits]
    return Comparison(
        visits=tuple(visits),
        eye=eyes[0] if all(eyes) else None,
        model=visits[0].record.model,
        changes=changes_of(visits, no_first),
        warnings=(*warnings, *checks.warnings(visits)),
    )


def sight(folder: Path) -> Sighting | None:
    _, record, result = open_result(folder)
    return Sighting.of(result, record.measurements.center)


def _visit(
    appointment: Appointment, number: str, placement: Placement | None, several_grids: bool
) -> ComparedVisit:
    folder, record, result = open_result(appointment.folder)
    on_grid: frozenset[str] = frozenset()
    if placement:
        record.measurements = measure_around(result, [placement.center])
        if several_grids:
            on_grid = frozenset(measure_around(result, [None]).reasons)
    return ComparedVisit(
        folder=folder,
        label=appointment.label or number,
        date=appointment.date,
        record=record,
        placement=placement,
        maps=aligned_maps(result, placement),
        cuts=aligned_cuts(result, placement),
        on_grid=on_grid,
        checksum=zlib.crc32(result.scan.pixels.tobytes()),
    )
