"""The page of a study: means, responders, missing and doubtful visits, and each eye's course."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edemap.comparison.page import TITLES, written
from edemap.comparison.study.course import STUDY_PAGE, Course
from edemap.comparison.study.figures import NOT_GIVEN, Figures
from edemap.comparison.study.plots import COLOURS, write_plot
from edemap.comparison.study.response import RESPONSES, Threshold
from edemap.report.pages import data_uri, write_page

PLOTS = "plots"
_PLOTTED = (
    *("cst_um", "central_thickness_um", "fluid_nl", "cme_nl", "drt_nl", "srd_nl"),
    *("cme_mm2", "drt_mm2", "srd_mm2"),
)


class Remark(NamedTuple):
    course: Course
    visit: str
    words: str


def remarks(figures: Figures, by: str | None) -> tuple[list[Remark], list[Remark]]:
    """The visits that are missing, and those that are in doubt."""
    missing: list[Remark] = []
    doubtful: list[Remark] = []
    # In all but the smallest study, a visit that only one eye has is an extra one.
    eyes = [sum(map(bool, column)) for column in zip(*figures.table, strict=True)]
    due = [title for title, n in zip(figures.visits, eyes, strict=True) if n > 1 or max(eyes) < 3]
    for index, course in enumerate(figures.courses):
        titles = {
            stop: t
            for t, at in zip(figures.visits, figures.table[index], strict=True)
            for stop in at
        }
        for stop in course.stops:
            if stop.notes:
                words = " ".join(f"It {note}." for note in stop.notes)
                remark = Remark(course, titles.get(stop, stop.label), words)
                (missing if stop.absent else doubtful).append(remark)
        if not course.eye.patient:
            continue
        if absent := [title for title in due if title not in titles.values()]:
            missing.append(Remark(course, ", ".join(absent), "Not in the list."))
        if not figures.starts_first(index):
            words = f"Its changes do not run from {figures.visits[0]}, and are not in the figures."
            doubtful.append(Remark(course, "", words))
        if by and figures.groups[index] == NOT_GIVEN and course.eye.facts(by):
            doubtful.append(Remark(course, "", f"Its rows disagree on {by}, so it is in no group."))
    return missing, doubtful


def write_study_page(
    figures: Figures,
    folder: Path,
    by: str | None,
    shown: Sequence[str],
    threshold: Threshold,
    notices: Sequence[str],
) -> None:
    """Write the page, and beside it the plots that it embeds."""
    (folder / PLOTS).mkdir()
    plots = {}
    for name in _PLOTTED:
        if np.isfinite(figures.numbers(name)).any():
            write_plot(figures, name, path := folder / PLOTS / f"{name}.png")
            plots[name] = data_uri(path.read_bytes(), "image/png")
    missing, doubtful = remarks(figures, by)
    stops = [stop for course in figures.courses for stop in course.stops]
    main = next(iter(plots), "cst_um")
    write_page(
        "study.html",
        folder / STUDY_PAGE,
        figures=figures,
        patients=len({course.eye.patient for course in figures.courses} - {None}),
        counted=sum(stop.counts for stop in stops),
        reviews=Counter(stop.review for stop in stops if stop.review),
        notices=notices,
        by=by,
        shown=shown,
        colours=dict(zip(figures.group_names, COLOURS, strict=False)),
        plots=plots,
        titles=TITLES,
        means={name: figures.means(name, change=True) for name in plots},
        threshold=threshold,
        responses=RESPONSES,
        missing=missing,
        doubtful=doubtful,
        main=main,
        eyes=_eye_rows(figures, main),
        written=lambda value, unit, sign="": written(
            None if np.isnan(value) else value, unit, sign
        ),
    )


def _eye_rows(figures: Figures, name: str) -> Iterator[dict[str, object]]:
    values, changes = figures.numbers(name), figures.numbers(name, change=True)
    for index, course in enumerate(figures.courses):
        stops = [figures.stop(index, visit) for visit in range(len(figures.visits))]
        doubtful = [any(s.notes and not s.absent for s in at) for at in figures.table[index]]
        changed = np.flatnonzero(np.isfinite(changes[index]))
        yield {
            "course": course,
            "group": figures.groups[index],
            "cells": list(zip(values[index].tolist(), stops, doubtful, strict=True)),
            "change": float(changes[index, changed[-1]]) if len(changed) else np.nan,
            "last": stops[changed[-1]] if len(changed) else None,
            "reviews": Counter(stop.review for stop in course.stops if stop.review),
        }
