"""The study's figures: its schedule of visits, and each group's means and responders."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from edemap.comparison.changes import FOLLOWED
from edemap.comparison.schema import folded, visit_title
from edemap.comparison.study.course import Course, Stop
from edemap.comparison.study.eyes import StudyEye, spellings
from edemap.measurement.schema import rounded

ALL, NOT_GIVEN = "all eyes", "not given"
_MAX_NAMES_PER_VISIT = 4


class Mean(NamedTuple):
    """With its 95% confidence interval. NaN where there are too few."""

    eyes: int
    patients: int
    mean: float
    low: float
    high: float


def mean_of(values: np.ndarray, patients: np.ndarray) -> Mean:
    """A patient's two eyes are not independent, so the variance is clustered by patient.

    With one eye each, this is Student's interval.
    """
    known = np.isfinite(values)
    values, clusters = values[known], np.unique(patients[known], return_inverse=True)[1]
    if not len(values):
        return Mean(0, 0, np.nan, np.nan, np.nan)
    mean = float(values.mean())
    sums = np.bincount(clusters, values - mean)
    count, half = len(sums), np.nan
    if count > 1:
        half = stdtrit(count - 1, 0.975) * np.sqrt(sums @ sums * count / (count - 1)) / len(values)
    return Mean(len(values), count, mean, mean - float(half), mean + float(half))


def groups_of(eyes: Sequence[StudyEye], by: str | None) -> list[str]:
    """Each eye's group. One whose rows disagree is in none."""
    if by is None:
        return [ALL] * len(eyes)
    facts = [eye.facts(by) for eye in eyes]
    names = spellings(fact for each in facts for fact in each)
    return [names[folded(each[0])] if len(each) == 1 else NOT_GIVEN for each in facts]


@dataclass(frozen=True, eq=False)
class Figures:
    courses: Sequence[Course]
    groups: Sequence[str]
    """Of each course."""
    visits: list[str]
    """The titles of the study's visits, in order."""
    table: list[list[list[Stop]]]
    """For each course and each of those visits, its scans."""

    @classmethod
    def of(cls, courses: Sequence[Course], groups: Sequence[str]) -> Figures:
        """Visits are matched across eyes by name, or by number if the eyes share few names."""
        firsts = Counter(folded(c.stops[0].label) for c in courses if c.eye.patient)
        first, count = firsts.most_common(1)[0]
        followed = [course for course in courses if course.eye.patient]
        names = spellings(stop.label for course in followed for stop in course.stops)
        longest = max(course.stops[-1].number for course in followed)
        named = 2 * count >= len(followed) and (count > 1 or len(followed) == 1)
        named = named and len(names) <= _MAX_NAMES_PER_VISIT * longest

        def key(stop: Stop) -> str:
            return folded(stop.label) if named else str(stop.number)

        order = _schedule(
            [[(key(s), s.days) for s in c.stops] for c in followed], first if named else "1"
        )
        return cls(
            courses,
            groups,
            [visit_title(names[each] if named else each) for each in order],
            [[[s for s in c.stops if key(s) == each] for each in order] for c in courses],
        )

    @property
    def group_names(self) -> list[str]:
        named = (g for g, c in zip(self.groups, self.courses, strict=True) if c.eye.patient)
        return sorted(set(named), key=lambda name: (name == NOT_GIVEN, name.casefold()))

    def starts_first(self, index: int) -> bool:
        """Whether a course's changes run from the study's first visit."""
        return self.courses[index].stops[0] in self.table[index][0]

    def stop(self, index: int, visit: int) -> Stop | None:
        """The scan that stands for a course at a visit."""
        return next((stop for stop in self.table[index][visit] if stop.counts), None)

    def numbers(self, name: str, change: bool = False) -> np.ndarray:
        """(course, visit): a measurement, or its change since the study's first visit."""
        found, at = np.full((len(self.courses), len(self.visits)), np.nan), FOLLOWED.index(name)
        for index, visit in np.ndindex(found.shape):
            if (stop := self.stop(index, visit)) and (not change or self.starts_first(index)):
                found[index, visit] = (stop.changes if change else stop.values)[at]
        return found

    def means(self, name: str, change: bool = False) -> dict[str, list[Mean]]:
        """By group, at each visit."""
        numbers, groups = self.numbers(name, change), np.array(self.groups)
        patients = np.array([course.eye.patient or "" for course in self.courses])
        return {
            group: [mean_of(at, patients[groups == group]) for at in numbers[groups == group].T]
            for group in self.group_names
        }

    def responses(self, group: str, visit: int) -> Counter[str]:
        members = (n for n, own in enumerate(self.groups) if own == group and self.starts_first(n))
        stops = filter(None, (self.stop(index, visit) for index in members))
        return Counter(stop.response for stop in stops if stop.response)

    def mean_rows(self) -> Iterator[dict[str, object]]:
        """The rows of means.csv."""
        for name in FOLLOWED:
            values, changes = self.means(name), self.means(name, change=True)
            for group in self.group_names:
                for visit, *means in zip(self.visits, values[group], changes[group], strict=True):
                    if means[0].eyes:
                        cells = (rounded(cell) for mean in means for cell in mean)
                        yield dict(zip(MEAN_COLUMNS, (name, group, visit, *cells), strict=True))


MEAN_COLUMNS = (
    *("measurement", "group", "visit"),
    *(f"{start}{field}" for start in ("", "change_") for field in Mean._fields),
)


def _schedule(eyes: Sequence[Sequence[tuple[str, int | None]]], first: str) -> list[str]:
    """One order for the (visit, days) of all eyes: by median days, or else as the eyes have it."""
    order = [first]
    days: dict[str, list[int]] = {}
    for visits in sorted(eyes, key=len, reverse=True):
        keys = [key for key, _ in visits]
        for position, (key, day) in enumerate(visits):
            if key not in order:
                # Just before the next visit that is known already, so that late ones come last.
                later = [order.index(k) for k in keys[position:] if k in order[1:]]
                order.insert(min(later, default=len(order)), key)
            if day is not None and keys[0] == first:
                days.setdefault(key, []).append(day)
    dated = iter(sorted(filter(days.get, order[1:]), key=lambda key: np.median(days[key])))
    return [first, *(next(dated) if key in days else key for key in order[1:])]
