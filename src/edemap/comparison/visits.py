"""From result folders to their comparison."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from edemap.comparison import checks
from edemap.comparison.alignment import aligned_maps
from edemap.comparison.files import write_comparison
from edemap.comparison.schema import Change, Comparison, Visit
from edemap.errors import UsageError
from edemap.measurement import NAMES
from edemap.measurement.schema import rounded
from edemap.storage.folder import open_result

_OTHER_PIXELS = "the visits differ in pixel size, so counts of pixels do not compare"


def compare(folders: Iterable[str | Path], output: str | Path | None = None) -> Comparison:
    """The change between visits of one eye, given as result folders.

    With `output`, also writes the tables and the page into that folder.
    """
    paths = [] if isinstance(folders, str | Path) else list(map(Path, folders))
    if len(paths) < 2:
        raise UsageError("comparing needs the result folders of two or more visits")
    visits = list(map(_visit, paths))
    checks.refuse_mismatch(visits)
    if all(visit.date for visit in visits):
        visits.sort(key=lambda visit: str(visit.date))
    eyes = [visit.record.scan.eye for visit in visits]
    changes = {name: _change(name, visits) for name in NAMES if not name.startswith("coverage")}
    comparison = Comparison(
        visits=tuple(visits),
        eye=eyes[0] if all(eyes) else None,
        model=visits[0].record.model,
        changes={name: row for name, row in changes.items() if set(row.values) != {None}},
        warnings=tuple(checks.warnings(visits)),
    )
    if output is not None:
        write_comparison(comparison, Path(output))
    return comparison


def _visit(path: Path) -> Visit:
    folder, record, result = open_result(path)
    return Visit(folder, record, aligned_maps(result, record.measurements.center))


def _change(name: str, visits: Sequence[Visit]) -> Change:
    reasons = [visit.measurements.reasons.get(name, "") for visit in visits]

    def gain(index: int, since: int) -> float | None:
        later, earlier = (visits[at].measurements[name] for at in (index, since))
        if index == 0 or later is None or isinstance(later, bool | str):
            return None
        if earlier is None or isinstance(earlier, str):
            reasons[index] = f"visit {since + 1} has no value"
            return None
        scans = visits[index].record.scan, visits[since].record.scan
        if name.endswith("_px") and not checks.same_pixels(*scans):
            reasons[index] = _OTHER_PIXELS
            return None
        return rounded(later - earlier)

    return Change(
        values=tuple(visit.measurements[name] for visit in visits),
        since_first=tuple(gain(index, 0) for index in range(len(visits))),
        since_previous=tuple(gain(index, index - 1) for index in range(len(visits))),
        reasons=tuple(reasons),
    )
