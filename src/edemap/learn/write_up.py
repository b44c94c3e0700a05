"""Tables, figures and pictures, written as one offline page and as CSV and SVG files."""

import io
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from edemap.edema import TYPES
from edemap.export.tables import write_csv
from edemap.learn.dataset import Described
from edemap.learn.glossary import terms_in
from edemap.report.pages import data_uri, picture_uri, write_page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TYPES_PAPER = "Vidal, de Moura et al., Applied Sciences 10(21):7718, 2020"
FOLDERS = ("tables", "figures")
DRT_NOTE = (
    "DRT scores measure agreement with the dataset's masks. edemap's own DRT masks are "
    "model-labelled, from thickness, so a score against them is not one against a clinician."
)


@dataclass(frozen=True)
class Table:
    name: str | None
    """The stem of its CSV file. None if another table's file holds the same figures."""
    rows: Sequence[Mapping[str, Any]]
    digits: int = 3
    shown: bool = True
    """If not, the page only links to the file."""
    about: str = ""
    """What the file holds, where the page does not show it."""


@dataclass(frozen=True)
class Plot:
    name: str
    """The stem of its SVG file."""
    figure: Figure


@dataclass(frozen=True)
class Picture:
    pixels: np.ndarray
    caption: str


@dataclass(frozen=True)
class Gallery:
    title: str
    pictures: Sequence[Picture]
    tile: int
    """The least width of a picture on the page, in pixels."""


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    tables: Sequence[Table] = ()
    plots: Sequence[Plot] = ()
    galleries: Sequence[Gallery] = ()


@dataclass(frozen=True)
class WriteUp:
    title: str
    subtitle: str
    sections: Sequence[Section]
    notices: Sequence[str] = field(default_factory=list)
    purpose: str = ""
    """What was done, for a reader who has only this page."""
    facts: Mapping[str, str] = field(default_factory=dict)
    """What it was done on and with."""

    def terms(self) -> dict[str, str]:
        """The meaning of each term of art that the page uses."""
        texts = [self.purpose, *self.notices, *self.facts.values()]
        for section in self.sections:
            rows = [row for table in section.tables if table.shown for row in table.rows]
            texts += [
                section.title,
                section.text,
                *(gallery.title for gallery in section.galleries),
            ]
            texts += [str(cell).replace("_", " ") for row in rows for cell in (*row, *row.values())]
        return terms_in("\n".join(texts))

    def write(self, page: Path) -> None:
        """The page, with its tables in `tables/` and its figures in `figures/` beside it."""
        folder = page.parent
        sources = {}
        for section in self.sections:
            for table in filter(lambda table: table.name, section.tables):
                (folder / "tables").mkdir(parents=True, exist_ok=True)
                write_csv(table.rows, folder / "tables" / f"{table.name}.csv")
            for plot in section.plots:
                (folder / "figures").mkdir(parents=True, exist_ok=True)
                svg = _svg(plot.figure)
                (folder / "figures" / f"{plot.name}.svg").write_bytes(svg)
                sources[plot.name] = data_uri(svg, "image/svg+xml")
        write_page("findings.html", page, findings=self, sources=sources, picture_uri=picture_uri)


def dataset_facts(name: str, split: str | None, scans: Sequence[Described]) -> dict[str, str]:
    """The scans that a page rests on, in counts."""
    patients = {scan.patient for scan in scans} - {None}
    diagnoses = Counter(scan.diagnosis for scan in scans if scan.diagnosis)
    types = Counter(each for scan in scans for each in scan.labelled)
    facts = {
        "Dataset": ", ".join(filter(None, [name, split and f"{split} split"])),
        "B-scans": f"{len(scans):,}" + (f", of {len(patients):,} patients" if patients else ""),
        "Diagnoses": ", ".join(f"{each} in {count:,}" for each, count in diagnoses.most_common()),
        "Labelled": ", ".join(f"{types[each]:,} for {each}" for each in TYPES if types[each]),
    }
    return {title: text for title, text in facts.items() if text}


def _svg(figure: Figure) -> bytes:
    import matplotlib

    buffer = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "edemap", "svg.fonttype": "none"}):
        figure.savefig(buffer, format="svg", dpi=150, metadata={"Date": None})
    return buffer.getvalue()
