"""One measurement over the visits, laid out as the plot that templates/change.html draws."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edemap.measurement.schema import Value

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
    """The line breaks at each visit that has no value."""
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def plot(values: Sequence[Value | None], dates: Sequence[datetime.date | None]) -> Trend:
    """Values from zero up, against time if all dates are known, or else against visit number."""
    known = [date for date in dates if date]
    if len(known) == len(dates) and len(set(known)) > 1:
        times, names = [date.toordinal() for date in known], [date.isoformat() for date in known]
    else:
        times, names = list(range(len(dates))), [f"visit {n + 1}" for n in range(len(dates))]
    x = np.interp(times, (min(times), max(times)), (LEFT, RIGHT)).round(1).tolist()

    largest = max((value for value in values if value), default=1)
    power = 10 ** math.floor(math.log10(largest / 4))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 4 >= largest)
    ticks = np.arange(math.ceil(largest / step) + 1) * step

    def y(value: float) -> float:
        return round(float(np.interp(value, (0, ticks[-1]), (BOTTOM, TOP))), 1)

    runs: list[list[Point]] = [[]]
    with_room = _spread(x, _VALUE_WIDTH)
    for visit, value in enumerate(values):
        if value is None:
            runs.append([])
        else:
            runs[-1].append(Point(x[visit], y(value), visit, visit in with_room))
    return Trend(
        runs=[run for run in runs if run],
        x_ticks=[(x[visit], names[visit]) for visit in _spread(x, _DATE_WIDTH)],
        y_ticks=[(y(tick), f"{tick:,.10g}") for tick in ticks],
    )


def _spread(x: list[float], apart: float) -> list[int]:
    """The first, the last, and as many between as lie that far apart."""
    kept = [0]
    for index in range(1, len(x) - 1):
        if x[index] - x[kept[-1]] >= apart and x[-1] - x[index] >= apart:
            kept.append(index)
    return [*kept, len(x) - 1]
