"""What analysis finds in a scan."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Literal

import numpy as np

from edemap.layers import Traced
from edemap.model import ModelInfo
from edemap.scan import Scan

if TYPE_CHECKING:
    import pandas as pd


class Status(StrEnum):
    OK = "ok"
    UNGRADABLE = "ungradable"
    """The file was read, but shows no retina. This never means "no edema"."""
    FAILED = "failed"
    """The file could not be read or analysed, so there is no Result."""


class Flag(StrEnum):
    """Reasons to look at a B-scan before trusting its numbers."""

    NO_RETINA = "no_retina"
    WEAK_SIGNAL = "weak_signal"
    CUT_OFF = "retina_cut_off"
    BOUNDARIES_IN_DOUBT = "boundaries_in_doubt"
    MODEL_UNSURE = "model_unsure"
    CENTER_HIDDEN = "center_hidden"
    MACULAR_HOLE = "macular_hole"
    MEMBRANE = "epiretinal_membrane"


class ReviewState(StrEnum):
    UNREVIEWED = "unreviewed"
    ACCEPTED = "accepted"
    CORRECTED = "corrected"
    REJECTED = "rejected"


@dataclass(frozen=True)
class ReviewStatus:
    """What graders have made of a result."""

    state: ReviewState = ReviewState.UNREVIEWED
    by: str = ""
    at: datetime.datetime | None = None
    note: str = ""
    done: bool = False
    """A grader has accepted or rejected it as it now is. One who is still editing has not."""
    step: int = 0
    """The number of steps in its history."""

    def __str__(self) -> str:
        """Such as "accepted 2026-03-15 by Ann". The name is last, where exports may cut it."""
        day = f"{self.at:%Y-%m-%d}" if self.at else ""
        words = self.state, day, self.by and f"by {self.by}"
        return " ".join(filter(None, words))


@dataclass(frozen=True, eq=False)
class Result(Traced):
    """Maps of one scan. Arrays are (B-scan, row, column), in the scan's own pixel grid."""

    scan: Scan
    model: ModelInfo
    labels: np.ndarray = field(repr=False)
    """uint8: 0 none, 1 CME, 2 DRT, 3 SRD."""
    confidence: Mapping[str, np.ndarray] = field(repr=False)
    """float32 in 0..1 per type. A type that the model does not assess has no key."""
    detections: Mapping[str, np.ndarray] = field(repr=False)
    """bool per type: every candidate, before clean-up."""
    boundaries: dict[str, np.ndarray] = field(repr=False)
    """float32 (B-scan, column) rows by name, from the top down, NaN where there is no retina.

    Row r's centre is at r. A line that the model does not trace has no key."""
    panel: tuple[slice, slice] = field(repr=False)
    """Rows and columns that hold the B-scan itself, without margins, infrared panel or footer."""
    flags: tuple[tuple[Flag, ...], ...] = field(repr=False)
    """Quality flags per B-scan."""
    status: Status = Status.OK
    reason: str = ""
    corrected: bool = False
    """True if a person changed the labels, lines or centre after analysis."""
    review: ReviewStatus = field(default_factory=ReviewStatus)
    expected_error: np.ndarray | None = field(default=None, repr=False)
    """float32 per B-scan, if the model can tell: the area that is likely to be wrongly labelled, or
    on the wrong side of the ILM or Bruch's membrane, in pixels of 45 µm²."""
    disc: np.ndarray | None = field(default=None, repr=False)
    """bool (B-scan, column): the optic disc, if the model looks for it."""

    @property
    def types(self) -> tuple[str, ...]:
        """The types that were assessed: by the model, or by whoever corrected the labels."""
        return tuple(self.confidence)

    def to_dataframe(
        self, per: Literal["scan", "bscan"] = "scan", center: str | tuple[float, float] = "fovea"
    ) -> pd.DataFrame:
        """The scan's row of summary.csv, or a row per B-scan. `center` is as in `measure`."""
        from edemap.report.notebook import to_dataframe

        return to_dataframe(self, per, center)

    def _repr_html_(self) -> str:
        from edemap.report.notebook import to_html

        return to_html(self)
