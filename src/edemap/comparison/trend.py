"""One measurement over the visits, laid out as the plot that templates/change.html draws."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edemap.comparison.schema import Change, ComparedVisit

LEFT, RIGHT, TOP, BOTTOM = 62, 268, 22, 122
"""The edges of the plotted area, in SVG units."""

_DATE_WIDTH = 66
_VALUE_WIDTH = 32


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    visit: int
    has_room: bool
    """Whether its value can be written without covering another."""


@dataclass(frozen=True)
class Trend:
    runs: list[list[Point]]
    """The line breaks between visits that cannot be compared."""
    band: list[tuple[float, float]]
    """The outline of what is within noise of the first visit."""
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def plot(change: Change, visits: Sequence[ComparedVisit], from_zero: bool) -> Trend:
    """Against time if all dates are known, or else against the order of the visits."""
    known = [visit.date for visit in visits if visit.date]
    if len(known) == len(visits) and len(set(known)) > 1:
        times, names = [date.toordinal() for date in known], [date.isoformat() for date in known]
    else:
        times, names = list(range(len(visits))), [visit.title[:12] for visit in visits]
    x = np.interp(times, (min(times), max(times)), (LEFT, RIGHT)).round(1).tolist()

    values = {n: float(value) for n, value in enumerate(change.values) if value is not None}
    limits = [(x[n], limit) for n, limit in enumerate(change.noise) if limit is not None]
    limits = [(x[0], limits[0][1]), *limits] if limits else []
    band = [(at, values[0] + limit) for at, limit in limits]
    band += [(at, max(values[0] - limit, 0)) for at, limit in reversed(limits)]
    ticks = _ticks([*values.values(), *(edge for _, edge in band), *[0] * from_zero])

    def y(value: float) -> float:
        return round(float(np.interp(value, ticks[[0, -1]], (BOTTOM, TOP))), 1)

    runs: list[list[Point]] = [[]]
    with_room = _spread(x, _VALUE_WIDTH)
    last = 0
    for visit, value in values.items():
        # Two that both compare with the first compare with each other, whatever lies between.
        both = all(n == 0 or change.since_first[n] is not None for n in (last, visit))
        if not both and change.since_previous[visit] is None:
            runs.append([])
        runs[-1].append(Point(x[visit], y(value), visit, visit in with_room))
        last = visit
    return Trend(
        runs=[run for run in runs if run],
        band=[(at, y(edge)) for at, edge in band],
        x_ticks=[(x[visit], names[visit]) for visit in _spread(x, _DATE_WIDTH)],
        y_ticks=[(y(tick), f"{tick:,.10g}") for tick in ticks],
    )


def _ticks(values: list[float]) -> np.ndarray:
    """About five round numbers that enclose the values."""
    low, span = min(values), (max(values) - min(values)) or 1
    power = 10 ** math.floor(math.log10(span / 4))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 4 >= span)
    return np.arange(math.floor(low / step), math.ceil((low + span) / step) + 1) * step


def _spread(x: list[float], apart: float) -> list[int]:
    """The first, the last, and as many between as lie that far apart."""
    kept = [0]
    for index in range(1, len(x) - 1):
        if x[index] - x[kept[-1]] >= apart and x[-1] - x[index] >= apart:
            kept.append(index)
    return sorted({*kept, len(x) - 1})
