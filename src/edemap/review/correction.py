"""`edemap correct`: one step of a review, from files or arrays, after which all files follow."""

import getpass
import shutil
from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path

import numpy as np

from edemap.cohort import refresh
from edemap.errors import EdemapError, UsageError
from edemap.export.labels import labels_name, write_labels
from edemap.files.drafts import draft_in
from edemap.result import Result
from edemap.review.edited_files import Labels, Lines, changed_labels, changed_lines
from edemap.review.editing import Edit, Review
from edemap.saving import FILES, refresh_result
from edemap.storage.folder import HISTORY
from edemap.storage.format1 import ORIGINAL
from edemap.storage.record import RECORD, Correction, Record, path_text, read_record


def correct(
    folder: str | Path,
    labels: Labels | None = None,
    *,
    lines: Lines | None = None,
    center: str | tuple[float, float] | None = None,
    ungradable: Iterable[int] | bool | None = None,
    reject: bool = False,
    note: str = "",
    restore: int | None = None,
    grader: str | None = None,
) -> Record:
    """Change the result in `folder`, accept it as it then is, and measure it again.

    `labels` is an edited label file, or an array. `lines` is an edited layer map, a table, an .npz
    or a dict like `Result.boundaries`. `center` is as in `measure`; without it the grid stays.
    `ungradable` is the B-scans that cannot be graded, or True for the whole scan. With no change
    the result is only accepted, or with `reject` rejected. `restore` goes back to a step of the
    history instead, and 0 is the model's result. `grader` defaults to the user's login name.
    """
    review = Review(folder)
    folder = review.folder.resolve()
    if (folder.parent / RECORD).exists():
        raise UsageError(f"{folder} is kept as it was; correct {folder.parent} instead")
    by = grader or getpass.getuser()
    if restore is None:
        edit = Edit(
            labels={} if labels is None else _labels(labels, review),
            lines={} if lines is None else _lines(lines, review),
            center=center,
            ungradable=_marks(ungradable, review),
            scan_ungradable=ungradable if isinstance(ungradable, bool) else None,
            # Of a volume, nobody can say which B-scans were looked at in another program.
            seen=[0] if len(review.result.labels) == 1 else [],
            verdict="reject" if reject else "accept",
            note=note,
        )
        _apply(review, edit, by, labels)
    elif reject or note or any(each is not None for each in (labels, lines, center, ungradable)):
        raise UsageError("restore a step or make a change, not both at once")
    else:
        review.restore(restore, by=by)
    try:
        refresh_result(folder)
        refresh(folder.parent)
    except (UsageError, OSError) as error:
        raise EdemapError(
            f"the correction is saved, but tables and pages stay old until analyze runs: {error}"
        ) from error
    return read_record(folder)


def _labels(given: Labels, review: Review) -> dict[int, np.ndarray]:
    _refuse_mix_up(given, review)
    return changed_labels(given, review.result)


def _lines(given: Lines, review: Review) -> dict[int, dict[str, np.ndarray]]:
    _refuse_mix_up(given, review)
    return changed_lines(given, review.result)


def _marks(ungradable: Iterable[int] | bool | None, review: Review) -> dict[int, bool]:
    if ungradable is None or ungradable is True:
        return {}
    return dict.fromkeys(review.ungradable, False) | dict.fromkeys(ungradable or (), True)


def _refuse_mix_up(given: Labels | Lines, review: Review) -> None:
    """Scans of one protocol share a grid, so one's labels would fit another unnoticed."""
    if not isinstance(given, str | Path):
        return
    beside, folder = Path(given).resolve().parent, review.folder.resolve()
    if beside == folder or not (beside / RECORD).exists():
        return
    theirs, ours = read_record(beside).scan, review.record.scan
    if beside.parent != folder and theirs != ours:
        raise UsageError(f"{given} lies in the result of another scan than {folder}")


def _apply(review: Review, edit: Edit, by: str, labels: Labels | None) -> None:
    before, revision = review.result, review.revision
    if labels is None:
        review.apply(edit, by=by, revision=revision)
        return
    after = before.labels.copy()
    for bscan, edited in edit.labels.items():
        after[bscan] = edited
    names = chain([ORIGINAL], (f"correction-{number}" for number in count(1)))
    correction = Correction(
        labels=None if isinstance(labels, np.ndarray) else path_text(Path(labels).absolute()),
        previous=next(name for name in names if not (review.folder / name).exists()),
        changed_px=int(np.count_nonzero(after != before.labels)),
        outside_retina_px=_outside_retina(after, before),
    )
    refresh_result(review.folder)
    with draft_in(review.folder) as draft:
        _copy(review, draft / correction.previous)
        review.apply(edit, by=by, revision=revision, correction=correction)


def _outside_retina(labels: np.ndarray, result: Result) -> int:
    bscan, row, column = np.nonzero(labels)
    inside = (row >= result.ilm[bscan, column] - 2) & (row <= result.rpe[bscan, column] + 2)
    return int(np.count_nonzero(~inside))


def _copy(review: Review, target: Path) -> None:
    """Copy the result as it is, for those who have no edemap to restore it with."""
    target.mkdir()
    review.reload()
    names = {*FILES, labels_name(len(review.result.labels))}.union(*review.record.exports.values())
    for file in review.folder.iterdir():
        if file.name in names:
            shutil.copy2(file, target)
    if review.record.review.step and (review.folder / HISTORY).is_dir():
        shutil.copytree(
            review.folder / HISTORY, target / HISTORY, ignore=shutil.ignore_patterns(".*")
        )
    # The label file may have been edited in place.
    write_labels(review.result, target)
