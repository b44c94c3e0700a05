"""What `edemap compare RESULTS` calls."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from edemap.cohort.console import Console, counted
from edemap.cohort.listing.reading import column_names
from edemap.cohort.names import Names
from edemap.cohort.rows import extra_columns, read_rows, shown_columns
from edemap.comparison.files import FOLLOW_UP, RECEIPT
from edemap.comparison.noise import shipped_limits
from edemap.comparison.study.course import ADDED_COLUMNS, STUDY_PAGE, Course, carried, follow_eye
from edemap.comparison.study.eyes import Row, StudyEye, group_eyes
from edemap.comparison.study.figures import MEAN_COLUMNS, Figures, groups_of
from edemap.comparison.study.page import PLOTS, remarks, write_study_page
from edemap.comparison.study.plots import COLOURS
from edemap.comparison.study.response import Threshold
from edemap.errors import UsageError
from edemap.export.tables import write_csv
from edemap.files.ownership import claim, own_draft
from edemap.measurement import NAMES
from edemap.runtime import thread_count
from edemap.storage.record import COLUMNS, SUMMARY

MEANS = "means.csv"
_EYES = "eyes"
_FIRST_COLUMNS = "patient", "eye", "visit", "date"


@dataclass(frozen=True)
class Study:
    """How the comparison of a study went."""

    eyes: int
    visits: int
    """Those in the figures."""
    missing: tuple[str, ...]
    doubtful: tuple[str, ...]
    """Each names an eye and a visit, and gives the reason."""
    failed: tuple[str, ...]
    """Results that could not be read."""
    table: Path
    page: Path


def compare_study(
    results: str | Path,
    output: str | Path,
    *,
    by: str | None = None,
    show: str | Iterable[str] = (),
    responder: str = "10%",
    quiet: bool = False,
) -> Study:
    """Follow each eye in the output folder of a study list, and write tables, plots and pages.

    `by` names the column of the list that groups the eyes, and `show` others that pages may show.
    `responder` is the change in CST that counts as a response, such as "10%" or "50um".
    """
    results, output, console = Path(results).expanduser(), Path(output).expanduser(), Console(quiet)
    threshold = Threshold.parse(responder)
    rows = _rows(results)
    extras = extra_columns(results)
    by = by and next(iter(_columns([by], [*extras, "eye"])), None)
    named = [*shown_columns(results), *_columns(show, [*extras, *_FIRST_COLUMNS])]
    shown = [name for name in dict.fromkeys([by, *named]) if name and name in extras]
    eyes = group_eyes(rows)
    groups = groups_of(eyes, by)
    if (count := len(set(groups))) > len(COLOURS):
        raise UsageError(f"{by} makes {count} groups, and the plots tell {len(COLOURS)} apart")
    claim(output, RECEIPT, [FOLLOW_UP, MEANS, STUDY_PAGE])

    courses: list[Course] = []
    columns = dict.fromkeys(
        [*_FIRST_COLUMNS, *map(carried, extras), "path", *COLUMNS, *ADDED_COLUMNS]
    )
    del columns["source"]
    with own_draft(output, RECEIPT, whole=[_EYES, PLOTS]) as draft:
        (draft / _EYES).mkdir()
        followed = _followed(eyes, results, draft, shown, threshold)

        def table_rows() -> Iterator[dict[str, object]]:
            with console.bar("Comparing", len(eyes)) as advance:
                for course, own in followed:
                    courses.append(course)
                    advance()
                    yield from own

        write_csv(table_rows(), draft / FOLLOW_UP, list(columns))
        figures = Figures.of(courses, groups)
        write_csv(figures.mean_rows(), draft / MEANS, MEAN_COLUMNS)
        write_study_page(figures, draft, by, shown, threshold, list(_notices(rows, courses)))
    missing, doubtful = (
        tuple(", ".join(filter(None, [r.course.eye.title, r.visit])) + f": {r.words}" for r in each)
        for each in remarks(figures, by)
    )
    for notice in _notices(rows, courses):
        console.tell(notice)
    return Study(
        eyes=len(eyes),
        visits=sum(stop.counts for course in courses for stop in course.stops),
        missing=missing,
        doubtful=doubtful,
        failed=tuple(trouble for course in courses for trouble in course.troubles),
        table=output / FOLLOW_UP,
        page=output / STUDY_PAGE,
    )


def _rows(results: Path) -> list[Row]:
    if not (results / SUMMARY).is_file():
        raise UsageError(
            f"{results} holds no {SUMMARY}: give the output folder of a finished `edemap analyze`, "
            "or the result folders of two or more visits"
        )
    # The measurements are taken again, and would be most of a large study's memory.
    measured = set(NAMES)
    rows: list[Row] = [
        {k: v for k, v in row.items() if k not in measured} for row in read_rows(results)
    ]
    if not any(row["patient"] for row in rows):
        raise UsageError(
            f"the results in {results} name no patient: analyse a study list with a `patient` "
            "column into that folder, or give the result folders of two or more visits"
        )
    return rows


def _columns(titles: str | Iterable[str], known: Sequence[str]) -> list[str]:
    names = column_names(titles)
    if unknown := [name for name in names if name not in known]:
        raise UsageError(
            f"the study list has no column {unknown[0]}; choose from {', '.join(known)}"
        )
    return names


def _followed(
    eyes: Sequence[StudyEye], results: Path, draft: Path, shown: Sequence[str], threshold: Threshold
) -> Iterator[tuple[Course, list[dict[str, object]]]]:
    """In order, with an eye for each core in hand at a time."""
    names = Names([])
    pages = [f"{_EYES}/{names.claim([eye.title.replace(' ', '_') + '.html'])}" for eye in eyes]

    def one(eye: StudyEye, page: str) -> tuple[Course, list[dict[str, object]]]:
        return follow_eye(eye, results, draft, page, shown, threshold)

    with ThreadPoolExecutor(thread_count()) as pool:
        yield from pool.map(one, eyes, pages, buffersize=2 * thread_count())


def _notices(rows: Sequence[Row], courses: Sequence[Course]) -> Iterator[str]:
    """What holds for the study as a whole."""
    if any(row["simulated"] for row in rows):
        yield "This study has simulated scans, which come from no patient."
    models = {f"{row['model']} ({row['model_sha256'][:8]})" for row in rows if row["model"]}
    if len(models) > 1:
        yield f"The study mixes the results of {' and '.join(sorted(models))}: analyse it again."
    if {row["model_sha256"] for row in rows} - {None, shipped_limits().model_sha256}:
        yield "The noise limits were measured with another model than this study's."
    reasons = Counter(reason for course in courses for reason in course.unmeasured)
    for reason, count in reasons.most_common():
        yield f"Thickness or volumes are missing for {counted(count, 'scan')}: {reason}."
