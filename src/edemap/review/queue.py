"""The order in which a grader meets the scans, and the B-scans of each."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edemap.cohort.rows import Row, result_rows
from edemap.errors import UsageError
from edemap.files.drafts import draft_of
from edemap.measurement import Measurements
from edemap.plot.view import key_bscan
from edemap.report.findings import FLAG_WORDS, format_amount
from edemap.result import Flag, Result, ReviewState, Status
from edemap.storage.folder import HIDDEN, reading_home
from edemap.storage.record import RECORD, read_record

_SAMPLE = "review-sample.json"
_MAX_STOPS = 6
_MM2_PER_ERROR = 45e-6
"""See `Result.expected_error`."""
_DETAILS = "patient", "visit", "eye", "date"


@dataclass(slots=True)
class Queued:
    """A scan in the queue. In a masked one, only `folder` tells which it is."""

    id: str
    folder: str
    title: str
    detail: str = ""
    eye: str | None = None
    reason: str = ""
    flagged: bool = False
    sampled: bool = False
    state: str = ReviewState.UNREVIEWED
    done: bool = False
    by: str = ""


def line_up(
    results: Path, *, sample: int = 0, masked: bool = False, second: str | None = None
) -> list[Queued]:
    """Worst first, with a random `sample` of unflagged scans spread among the first.

    The blind reading of the grader `second` is in a random order instead, which is the same for
    all graders, and `sample` keeps only that many.
    """
    rows = result_rows(results)
    if not rows:
        raise UsageError(f"{results}: holds no result to review")
    if second:
        return _blind(results, rows, second, sample)
    rows.sort(key=lambda row: (-(row["expected_error"] or 0), -_doubts(row)))
    drawn = _sample(results, [row["name"] for row in rows if not _doubts(row)], sample)
    codes = {name: place for place, name in enumerate(_shuffled(rows), 1)} if masked else {}
    queue = [
        Queued(
            id=_code(row["name"]),
            folder=row["name"],
            title=f"Scan {codes[row['name']]}" if masked else _title(row),
            detail="" if masked else " · ".join(filter(None, map(row.get, _DETAILS))),
            eye=row["eye"],
            reason=_reason(row, row["name"] in drawn),
            flagged=bool(_doubts(row)),
            sampled=row["name"] in drawn,
            state=row["review"],
            done=row["review_done"],
            by=row["reviewed_by"] or "",
        )
        for row in rows
    ]
    return _mixed(queue)


def _reason(row: Row, sampled: bool) -> str:
    """Why a scan stands where it does."""
    words = [FLAG_WORDS[Flag(flag)] for flag in _flags(row)]
    words += ["Over 10% from the device"] * bool(row["device_differs"]) + [
        "Random sample"
    ] * sampled
    if error := row["expected_error"]:
        words.append(f"{format_amount(error * _MM2_PER_ERROR, 'mm²')} mm² likely wrong")
    return " · ".join(words) or "No flag"


def stops(
    result: Result, measurements: Measurements, counts: dict[str, np.ndarray]
) -> list[tuple[int, str]]:
    """The B-scans that matter, worst first, each with the reason. `counts` are `label_counts`."""
    errors = result.expected_error
    errors = np.zeros(len(result.flags)) if errors is None else errors
    found: dict[int, str] = {}
    for index in sorted(range(len(errors)), key=lambda at: (-errors[at], -len(result.flags[at]))):
        flags = [FLAG_WORDS[flag] for flag in result.flags[index]]
        doubtful = flags or errors[index] > max(errors.max() / 3, 1.5 * np.median(errors))
        # Beside a stop, the grader is only a step away.
        if doubtful and len(found) < _MAX_STOPS and not found.keys() & {index - 1, index + 1}:
            found[index] = ", ".join(flags) or "In doubt"
    center = measurements.center
    most = key_bscan(result, counts, center.bscan if center else None)
    if any(measurements.bscans[most].px.values()):
        found.setdefault(most, "Most edema")
    middle = round(center.bscan) if center else len(errors) // 2
    found[middle] = f"Centre, {found[middle].lower()}" if middle in found else "Centre"
    return list(found.items())


def sample_outcome(queue: Iterable[Queued]) -> str:
    """How many of the random sample needed a change, with Wilson's interval."""
    from scipy.stats import binomtest

    drawn = [scan for scan in queue if scan.sampled]
    graded = [scan.state for scan in drawn if scan.done]
    if not graded:
        return f"Random sample: none of {len(drawn):,} is reviewed yet." if drawn else ""
    changed = sum(state != ReviewState.ACCEPTED for state in graded)
    low, high = binomtest(changed, len(graded)).proportion_ci(method="wilson")
    return (
        f"Random sample: {changed:,} of the {len(graded):,} reviewed unflagged scans needed a "
        f"change ({changed / len(graded):.0%}; 95% interval {low:.0%} to {high:.0%})."
    )


def _flags(row: Row) -> list[str]:
    return (row["flags"] or "").split() or [Flag.NO_RETINA] * (row["status"] != Status.OK)


def _doubts(row: Row) -> int:
    return len(_flags(row)) + bool(row["device_differs"])


def _title(row: Row) -> str:
    return row["shown_source"] + (f", series {row['series']}" if row["series"] else "")


def _code(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]


def _shuffled(rows: list[Row]) -> list[str]:
    return sorted((row["name"] for row in rows), key=_code)


def _blind(results: Path, rows: list[Row], grader: str, sample: int) -> list[Queued]:
    queue = []
    for place, name in enumerate(_shuffled(rows)[: sample or None], 1):
        queue.append(scan := Queued(_code(name), name, f"Scan {place}"))
        if ((home := reading_home(results / name, grader)) / RECORD).exists():
            status = read_record(home).review
            scan.state, scan.done, scan.by = status.state, status.done, status.by
    return queue


def _sample(results: Path, unflagged: list[str], size: int) -> set[str]:
    """The scans drawn so far, and more if that is under `size`. It is kept, so it never shifts."""
    path = results / HIDDEN / _SAMPLE
    drawn = set(json.loads(path.read_bytes())) if path.exists() else set()
    if len(drawn) < size:
        drawn.update(sorted(set(unflagged) - drawn, key=_code)[: size - len(drawn)])
        with draft_of(path) as draft:
            draft.write_text(json.dumps(sorted(drawn)))
    return drawn


def _mixed(queue: list[Queued]) -> list[Queued]:
    """The sample, in its random order, moved up among as many scans as are flagged."""
    drawn = sorted(scan.id for scan in queue if scan.sampled)
    stride = max(sum(scan.flagged for scan in queue) // max(len(drawn), 1), 1)
    places: dict[str, float] = {scan.id: place for place, scan in enumerate(queue)}
    for count, scan in enumerate(drawn, 1):
        places[scan] = min(places[scan], count * stride - 0.5)
    return sorted(queue, key=lambda scan: places[scan.id])
