"""A column of dates, in the usual spellings. The whole column says if day or month is first."""

import datetime
import re
from collections.abc import Mapping
from contextlib import suppress

_MONTHS = ("january", "february", "march", "april", "may", "june", "july", "august")
_MONTHS += ("september", "october", "november", "december")  # type: ignore[assignment]
_TIME = re.compile(
    r"[\sT,]+\d{1,2}:\d\d(:\d\d(\.\d+)?)?\s*([ap]\.?m\.?)?\s*(z|utc|[+-]\d\d:?\d\d)?$", re.I
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+", re.I)
_SERIALS = range(32874, 73051)
"""A spreadsheet's count of days, from 1990 to 2099."""
_ORDERS = ("dmy", "mdy", "ymd")

Readings = dict[str, datetime.date]
"""The date that a cell stands for under each order of day, month and year that it allows."""


def read_dates(cells: Mapping[int, str]) -> tuple[dict[int, datetime.date], dict[int, str]]:
    """The date on each line, and the problem on each of the others."""
    readings = {line: _readings(cell) for line, cell in cells.items()}
    problems = {
        line: f"{cells[line]} is no date; write it as in 2024-03-15"
        for line, found in readings.items()
        if not found
    }
    readings = {line: found for line, found in readings.items() if found}
    orders = [order for order in _ORDERS if all(order in found for found in readings.values())]
    # Nobody puts the month first between dots, unless the column proves it.
    dotted = all(
        "." in _TIME.sub("", cells[n]) for n, f in readings.items() if len({*f.values()}) > 1
    )
    if dotted and "dmy" in orders:
        orders = ["dmy"]
    dates = {}
    for line, found in readings.items():
        possible = sorted({found[order] for order in orders or found})
        if len(possible) == 1:
            dates[line] = possible[0]
        else:
            choices = " or ".join(map(str, possible))
            problems[line] = f"the date {cells[line]} could be {choices}; write it in that way"
    return dates, problems


def _readings(cell: str) -> Readings:
    text = _WEEKDAY.sub("", _TIME.sub("", cell.strip())).lower()
    if (serial := re.fullmatch(r"(\d{5})([.,]\d+)?", text)) and int(serial[1]) in _SERIALS:
        day = datetime.date(1899, 12, 30) + datetime.timedelta(int(serial[1]))
        return dict.fromkeys(_ORDERS, day)
    if compact := re.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)", text):
        text = "-".join(compact.groups())
    parts = re.findall(
        r"\d+|[^\W\d_]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|\bof\b|[年月日]", " ", text)
    )
    if len(parts) != 3:
        return {}
    named = not all(map(str.isdecimal, parts))
    # A year of two digits comes first only in what is written like 2024-03-15.
    year_first = len(parts[0]) == 4 or (not named and re.fullmatch(r"\d\d-\d\d-\d\d", text))
    found = {}
    for order in _ORDERS if year_first or not parts[0].isdecimal() else _ORDERS[:2]:
        day, month, year = (parts[order.index(letter)] for letter in "dmy")
        with suppress(ValueError):
            if len(day) <= 2 and len(year) in (2, 4):
                found[order] = datetime.date(_year(year), _month(month), int(day))
    # A month's name or a leading year settles its own cell, and says nothing of the others.
    if found and (named or len(parts[0]) == 4):
        return dict.fromkeys(_ORDERS, next(iter(found.values())))
    return found


def _year(text: str) -> int:
    year = int(text) if len(text) == 4 else 1990 + (int(text) - 90) % 100
    if not 1990 <= year < 2100:
        raise ValueError("no OCT scan is from that year")
    return year


def _month(text: str) -> int:
    names = [number for number, name in enumerate(_MONTHS, 1) if name.startswith(text)]
    return names[0] if len(text) > 2 and names else int(text)
