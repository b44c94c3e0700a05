"""The simulated study of `edemap demo`."""

import datetime
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile

from edemap import simulate
from edemap.cohort import analyze_cohort
from edemap.comparison.study.api import Study, compare_study
from edemap.export.tables import write_csv
from edemap.files.ownership import own_draft
from edemap.runtime import thread_count
from edemap.scan import Eye, Order

_SHAPE = 25, 248, 256
_WEEKS = {"baseline": 0, "week 4": 4, "week 12": 12}
_START = datetime.date(2026, 1, 12)
_LIST, _RECEIPT = "visits.csv", ".demo.sha256"


class _Patient(NamedTuple):
    seed: int
    eye: Eye
    arm: str
    severities: tuple[float, ...]


_PATIENTS = (
    _Patient(27, Eye.OD, "treated", (1.0, 0.7, 0.55)),
    _Patient(3, Eye.OD, "sham", (0.8, 0.8, 0.87)),
    _Patient(12, Eye.OS, "treated", (1.0, 0.4, 0.05)),
    _Patient(5, Eye.OS, "sham", (1.0, 1.0, 1.08)),
)


def demo_study(output: str | Path, *, model: str | Path = "neural") -> Study:
    """Write simulated scans and their list into `output`, analyse them, and compare the visits."""
    folder = Path(output).expanduser()
    with own_draft(folder, _RECEIPT) as draft, ThreadPoolExecutor(thread_count()) as pool:
        (draft / "scans").mkdir()
        rows = pool.map(lambda number: list(_visits(number, draft)), range(len(_PATIENTS)))
        write_csv((row for own in rows for row in own), draft / _LIST)
    analyze_cohort(folder / _LIST, folder / "results", model=model, simulated=True)
    return compare_study(folder / "results", folder / "change", by="arm")


def _visits(number: int, folder: Path) -> Iterator[dict[str, object]]:
    """Save one patient's scans, each with the eye a little moved, and give their rows."""
    patient, name, rng = _PATIENTS[number], f"{number + 1:03}", np.random.default_rng(number)
    for (label, weeks), severity in zip(_WEEKS.items(), patient.severities, strict=True):
        right, down, angle = rng.uniform(-1, 1, 3) * (150, 150, 2)
        visit = simulate.Visit(weeks, (right, down), angle, severity)
        scan = simulate.volume(patient.seed, shape=_SHAPE, eye=patient.eye, visit=visit).scan
        path = f"scans/{name}-week-{weeks}.tif"
        tifffile.imwrite(folder / path, scan.pixels, photometric="minisblack")
        yield {
            "path": path,
            "patient": name,
            "eye": patient.eye,
            "visit": label,
            "date": _START + datetime.timedelta(days=number, weeks=weeks),
            "arm": patient.arm,
            **{f"{axis}_um": step for axis, step in vars(scan.spacing).items()},
            "order": Order.SUPERIOR_FIRST,
        }
