"""Reading a study list as people save it. All its problems are named at once, before any work."""

import datetime
import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unicodedata import normalize

from edemap import readers
from edemap.cohort.listing.dates import read_dates
from edemap.cohort.names import absolute
from edemap.errors import UsageError
from edemap.files.tables import InputTable, column_name, number, read_table
from edemap.files.workbooks import read_workbook
from edemap.readers import Declared
from edemap.scan import Eye
from edemap.storage.record import COLUMNS

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
MAX_BYTES = 20 << 20
STEPS = ("axial_um", "lateral_um", "between_um")
OWN = ("path", "series", "patient", "eye", "visit", "date", *STEPS, "order")
"""The columns that edemap reads. Any other is carried into the tables."""

_ALIASES = {
    "path": ("file", "filename", "file_name", "file_path", "filepath", "folder"),
    "patient": ("patient_id", "patientid", "subject", "subject_id", "participant"),
    "eye": ("laterality",),
    "date": ("scan_date", "exam_date", "visit_date"),
}
_EYES = {
    **dict.fromkeys(("od", "r", "re", "right", "righteye"), Eye.OD),
    **dict.fromkeys(("os", "l", "le", "left", "lefteye"), Eye.OS),
    **dict.fromkeys(("ou", "both")),
}
_UNKNOWN = {"", "na", "n/a", "#n/a", "nan", "none", "null", "unknown", "-", "–", "—", "?", "."}
_OTHER_SPACES = re.compile(r"[\xa0\u2007\u202f]")
_INVISIBLE = re.compile(r"[\0\u200b\u200e\u200f\u202a-\u202e\ufeff]")
_TYPED = ("eye", "date", *STEPS, "order")
"""These are parsed, so that letters and digits of full width count as plain ones."""
_SHOWN_PROBLEMS = 200


@dataclass(frozen=True)
class ListRow:
    line: int
    source: Path
    series: str | None
    declared: Declared
    cells: dict[str, str]
    """What the tables get, by their column."""


def is_study_list(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def read_study_list(path: Path, defaults: Declared) -> list[ListRow]:
    """The rows of a .csv or .xlsx. `defaults` fill its empty cells."""
    table = _table(path)
    heads = {
        column_name(title): column
        for title, column in zip(table.titles, table.columns, strict=True)
    }
    own = {
        name: next((heads[n] for n in (name, *_ALIASES.get(name, ())) if n in heads), None)
        for name in OWN
    }
    problems: dict[int, list[str]] = defaultdict(list)
    problems[table.line] += _header_problems(table, own)
    for line in table.too_long:
        problems[line].append("it has more cells than the header; put text with commas in quotes")
    cells = {
        line: {name: _text(row.get(column, "")) if column else "" for name, column in own.items()}
        for line, row in table.rows.items()
        if line not in table.too_long
    }
    for row in cells.values():
        row |= {name: normalize("NFKC", row[name]) for name in _TYPED}
    dates, undated = read_dates({n: row["date"] for n, row in cells.items() if _known(row["date"])})
    for line, problem in undated.items():
        problems[line].append(problem)
    named = any(row["patient"] for row in cells.values())
    others = {_carried(name): column for name, column in heads.items() if name and name not in OWN}
    rows: dict[object, ListRow] = {}
    for line, row in cells.items():
        if named and not row["patient"]:
            problems[line].append("it names no patient, as other rows do")
        declared = _declared(row, dates.get(line), defaults, problems[line].append)
        typed = table.rows[line].get(own["path"] or "", "")
        if not (source := _source(typed, path.parent, problems[line].append)):
            continue
        text = {name: row[name] for name in ("patient", "visit")}
        text |= {"eye": str(declared.eye or ""), "date": str(declared.date or "")}
        text |= {name: _text(table.rows[line].get(column, "")) for name, column in others.items()}
        made = ListRow(line, source, row["series"] or None, declared, text)
        # One file can hold both eyes, or several visits.
        first = rows.setdefault((source, made.series, declared.eye, declared.date), made)
        if first is not made and not problems[line]:
            problems[line].append(f"it names the same scan as line {first.line}")
    lines = [f"line {line}: {each}" for line in sorted(problems) for each in problems[line]]
    if lines:
        more = [f"and {len(lines) - _SHOWN_PROBLEMS:,} more"] * (len(lines) > _SHOWN_PROBLEMS)
        head = f"{path}: nothing was analysed, since the list has problems"
        raise UsageError("\n  ".join([head, *lines[:_SHOWN_PROBLEMS], *more]))
    if not rows:
        raise UsageError(f"{path}: it has no rows under its header")
    return list(rows.values())


def column_names(titles: str | Iterable[str]) -> list[str]:
    """Columns of the list, from how the user types them to how the tables spell them."""
    words = titles.split(",") if isinstance(titles, str) else titles
    return [name if name in OWN else _carried(name) for name in map(column_name, words) if name]


def shown_names(names: str | Iterable[str], rows: list[ListRow]) -> list[str]:
    """Check the columns that the user wants on pages."""
    wanted = [name for name in column_names(names) if name not in OWN]
    known = [name for name in (rows[0].cells if rows else ()) if name not in COLUMNS]
    if unknown := [name for name in wanted if name not in known]:
        raise UsageError(f"no study list has a column {unknown[0]} to show")
    return wanted


def _table(path: Path) -> InputTable:
    if not path.is_file():
        raise UsageError(f"{path}: no such file")
    if path.suffix.lower() in (".xls", ".ods"):
        raise UsageError(f"{path}: save the study list as .xlsx or .csv")
    if path.stat().st_size > MAX_BYTES:
        raise UsageError(f"{path}: larger than the {MAX_BYTES >> 20} MiB limit for a study list")
    read = read_workbook if path.suffix.lower().startswith(".xls") else read_table
    # A title may well have a cell that says "file", so the true name is looked for first.
    for names in ({"path"}, {*_ALIASES["path"]}):
        if table := read(path, partial(_names_any, names)):
            return table
    raise UsageError(f"{path}: a study list needs a column headed path, with a row per scan")


def _names_any(names: set[str], row: list[str]) -> bool:
    return not names.isdisjoint(map(column_name, row))


def _carried(name: str) -> str:
    return f"list_{name}" if name in (*COLUMNS, "shown_source") else name


def _header_problems(table: InputTable, own: dict[str, str | None]) -> Iterable[str]:
    names = [name for name in map(column_name, table.titles) if name]
    for name in dict.fromkeys(name for name in names if names.count(name) > 1):
        yield f"two columns are headed {name}"
    absent = [name for name, column in own.items() if column is None and name != "series"]
    for title, column in zip(table.titles, table.columns, strict=True):
        name = column_name(title)
        if name in OWN or column in own.values():
            continue
        step = re.fullmatch(r"(axial|lateral|between)(_(mm|spacing|scale|res\w*)\w*)?", name)
        meant = [f"{step[1]}_um"] if step else difflib.get_close_matches(name, OWN, 1, 0.83)
        if meant and meant[0] in absent:
            yield f"head the column {title} as {meant[0]} if it is that, or else less like it"


def _text(cell: str) -> str:
    """As it looks, so that two cells that look alike name one patient or visit.

    The apostrophe that keeps a spreadsheet from running a cell goes too.
    """
    seen = _INVISIBLE.sub("", _OTHER_SPACES.sub(" ", normalize("NFC", cell))).strip()
    return re.sub(r"^'(?=[=+@-])", "", seen)


def _known(cell: str) -> bool:
    return cell.lower() not in _UNKNOWN


def _declared(
    row: dict[str, str],
    date: datetime.date | None,
    defaults: Declared,
    report: Callable[[str], None],
) -> Declared:
    eye = defaults.eye
    if _known(row["eye"]):
        if (word := re.sub(r"\W", "", row["eye"].lower())) not in _EYES:
            report(f"the eye is OD, R or right, or else OS, L or left, not {row['eye']}")
        eye = _EYES.get(word)
    steps = list(defaults.spacing or (None, None, None))
    for index, name in enumerate(STEPS):
        if _known(row[name]):
            try:
                steps[index] = number(re.sub(r"\s*[uµμ]m$", "", row[name], flags=re.I))
            except ValueError as error:
                report(f"{name}: {error}")
    order = row["order"] if _known(row["order"]) else defaults.order
    checked = {}
    for name, value in {"spacing": steps, "order": order}.items():
        try:
            checked[name] = getattr(Declared.of(**{name: value}, overrule=defaults.overrule), name)  # type: ignore[arg-type]
        except UsageError as error:
            report(str(error))
    return Declared(eye=eye, date=date, overrule=defaults.overrule, **checked)


def _source(cell: str, folder: Path, report: Callable[[str], None]) -> Path | None:
    """What is read for a row. A missing file is no problem here: it fails its own row."""
    typed = cell.strip('"').replace("\\", "/")
    if not (text := _text(typed)) or not text.isprintable():
        report("it has no path" if not text else "its path holds a line break or a control code")
        return None
    # macOS stores accents apart from their letters, and spreadsheets do not.
    spellings = [text, typed, normalize("NFD", text)]
    paths = [absolute(folder / Path(each).expanduser()) for each in spellings]
    path = next((each for each in paths if each.exists()), paths[0])
    units = list(readers.discover([path], stack=True))
    if len(units) > 1 and path not in units:
        report(f"{cell} holds {len(units)} scans; give each a row of its own")
        return None
    return units[0] if len(units) == 1 else path
