"""The project's Spectralis scans as examples, with the outlines and verdicts that go with them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from PIL import Image

from edemap.errors import DatasetError
from edemap.files.tables import read_table
from edemap.learn.dataset import NORMAL, Sample
from edemap.learn.neural.data.examples import Example
from edemap.learn.neural.data.real import Knowledge, core
from edemap.neural.grid import FINDINGS, PIXEL, Anatomy
from edemap.retina.gradient import find_retina

VERDICTS = (
    *("SRD", "no SRD", "SRD unclear", "no DRT", "membrane", "no membrane", "hole", "pocket"),
    *("cavity", "disc", "retina", "wrong surface", "wrong inner lines", "wrong outer lines"),
)
"""labels/review/README.md says what each means."""

_NARROWEST_FINE = 900
_BM_MARGINS = {NORMAL: (1, 1), "DME": (2, 3), "DRUSEN": (2, 12)}
"""Rows above and below the gradient search's line within which Bruch's membrane lies."""
_OUTLINED = {
    1: (Anatomy.VITREOUS, Anatomy.ONL),  # A lamellar hole, which lips may overhang.
    2: (Anatomy.RPE, Anatomy.RPE),  # Drusen.
    3: (Anatomy.EZ_OS, Anatomy.RPE),  # Material, which outlines do not part from a detachment.
}


@dataclass
class Verdicts:
    """What a review found in one scan, and in which of its columns."""

    spans: dict[str, list[slice]] = field(default_factory=lambda: defaultdict(list))

    @classmethod
    def read(cls, path: Path) -> dict[str, Self]:
        """By the stem of each image's name."""
        table = read_table(path, {"image", "verdict"}.issubset)
        if not table or any(row.get("verdict") not in VERDICTS for row in table.rows.values()):
            raise DatasetError(
                f"{path}: needs the columns image and verdict, "
                f"and each verdict one of: {', '.join(VERDICTS)}"
            )
        found: dict[str, Self] = defaultdict(cls)
        for row in table.rows.values():
            first, last = row.get("first_column") or 0, row.get("last_column") or 9999
            found[Path(row["image"]).stem].spans[row["verdict"]] += [
                slice(int(first), int(last) + 1)
            ]
        return found

    def __contains__(self, verdict: str) -> bool:
        return bool(self.spans.get(verdict))

    @property
    def names_a_finding(self) -> bool:
        """One of those that only look like edema, and are rare in the training scans."""
        return any(each in self for each in ("membrane", "hole", "pocket", "cavity", "disc"))

    @property
    def overrules(self) -> bool:
        """Whether it departs from the scan's mask, if there is one."""
        return any(each in self for each in ("no SRD", "pocket", "cavity"))

    def columns(self, verdicts: Collection[str], width: int) -> np.ndarray:
        """bool per column of the file: any of `verdicts` holds there."""
        chosen = np.zeros(width, bool)
        for verdict in verdicts:
            for span in self.spans.get(verdict, ()):
                chosen[span] = True
        return chosen


def column_um(columns: int) -> float:
    """The files store no spacing, but a Spectralis has two, and the finer one makes wider files."""
    return PIXEL[1] / (2 if columns >= _NARROWEST_FINE else 1)


def working_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    return shape[0], int(shape[1] * column_um(shape[1]) / PIXEL[1] + 0.01)


def dry_example(sample: Sample) -> Example | None:
    """A healthy or drusen scan with the gradient search's two lines, which is right in those."""
    if sample.diagnosis not in (NORMAL, "DRUSEN") or sample.mask:
        return None
    known = _with_findings(sample)
    if (ilm := _bound_bruch(known, sample)) is not None:
        known.bound("ILM", ilm - 2, ilm + 2)
        known.maps["disc"][:, np.isfinite(ilm)] = 0
    return known.example(working_shape(known.innermost.shape))


def _bound_bruch(known: Knowledge, sample: Sample) -> np.ndarray | None:
    """Hold Bruch's membrane near the gradient search's, unless that is in doubt. Gives its ILM."""
    if sample.diagnosis not in _BM_MARGINS:
        return None
    ilm, rpe, in_doubt = (found[0] for found in find_retina(known.prepared))
    if in_doubt:
        return None
    above, below = _BM_MARGINS[sample.diagnosis]
    # The search is not trusted near the optic disc.
    aside = np.abs(np.arange(len(rpe)) - len(rpe) / 2) * column_um(len(rpe)) > 3200
    ilm[aside] = rpe[aside] = np.nan
    known.bound("BM", rpe - above, rpe + below)
    return ilm


def reviewed(sample: Sample, verdicts: Verdicts) -> Knowledge:
    """All that people's outlines and the review say of a scan."""
    known = _with_findings(sample)
    maps, (rows, columns) = known.maps, known.prepared.panel

    def where(*names: str) -> np.ndarray:
        return verdicts.columns(names, columns.stop)[columns]

    if sample.mask and (path := sample.mask.parents[1] / "findings" / sample.mask.name).exists():
        outlines = np.asarray(Image.open(path))[rows, columns]
        for value, classes in _OUTLINED.items():
            known.place(core(outlines == value) & (known.outermost == Anatomy.NONE), *classes)
    if "no SRD" in verdicts:  # What the mask calls SRD is swelling or a cyst, unknown which.
        known.place(maps["SRD"] == 1, Anatomy.INL, Anatomy.ONL)
        maps["CME"][maps["SRD"] == 1], maps["SRD"][:] = np.nan, 0
    if "pocket" in verdicts and (maps["CME"] == 1).any():
        pockets = _pockets(maps["CME"] == 1, where("pocket"))
        known.place(pockets, Anatomy.VITREOUS, Anatomy.RNFL)
        known.place(core(pockets), Anatomy.VITREOUS, Anatomy.VITREOUS)
        maps["CME"][pockets] = 0
    if "wrong outer lines" not in verdicts:
        _bound_bruch(known, sample)
    known.place(np.s_[:, where("disc")], Anatomy.NONE, Anatomy.NONE)
    known.outermost[where("retina") & (known.outermost == Anatomy.NONE)] = Anatomy.BELOW
    maps["disc"][:, where("disc")], maps["disc"][:, where("retina")] = 1, 0
    maps["membrane"][:, where("no membrane")] = 0
    maps["hole"][:, where("hole")] = np.nan
    for name in "CME", "SRD":
        maps[name][:, where("cavity", "disc")] = 0
    maps["DRT"][:, where("no DRT")] = 0
    return known


def _with_findings(sample: Sample) -> Knowledge:
    known = Knowledge.of(sample)
    known.maps |= {name: np.full(known.innermost.shape, np.nan) for name in FINDINGS}
    known.maps["hole"][:] = 0
    if sample.diagnosis == NORMAL:
        known.maps["membrane"][:] = 0
    return known


def _pockets(cysts: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The outlined regions that are the uppermost in `columns`, and lie mostly within them."""
    count, regions = cv2.connectedComponents(cysts.view(np.uint8))
    uppermost = regions[cysts.argmax(0), np.arange(len(columns))]
    spans = np.array([(regions == region).any(0).sum() for region in range(count)])
    return cysts & (np.bincount(uppermost[columns], minlength=count) > 0.6 * spans)[regions]
