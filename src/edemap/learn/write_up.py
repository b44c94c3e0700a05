"""Tables, figures and pictures, written as one offline page and as CSV and SVG files."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from edemap.export.tables import write_csv
from edemap.report.pages import data_uri, picture_uri, write_page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
    """If not, the page only names the file."""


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


def _svg(figure: Figure) -> bytes:
    import matplotlib

    buffer = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "edemap", "svg.fonttype": "none"}):
        figure.savefig(buffer, format="svg", dpi=150, metadata={"Date": None})
    return buffer.getvalue()
