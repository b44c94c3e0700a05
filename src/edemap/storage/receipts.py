"""What each result folder was made from, and which of its files edemap wrote."""

import hashlib
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, StringConstraints, ValidationError

from edemap import __version__
from edemap.files.drafts import draft_of
from edemap.files.ownership import Fingerprint
from edemap.scan import Scan

RECEIPT = ".receipt.json"
Title = list[str | tuple[str, str]]


class Note(NamedTuple):
    """Why a source, or one of its series, has no result."""

    reason: str
    series: str | None = None
    row: int = 0
    """Which of the study list's rows for that source it concerns."""


class Receipt(BaseModel):
    format_version: Literal[1] = 1
    name: str = ""
    """The folder's own name. A folder that was copied or renamed is the user's."""
    source: str
    """Empty if the result was set aside."""
    content: Fingerprint
    settings: str
    """Stands for the model and the options."""
    edemap_version: str = __version__
    pixels: str | None = None
    """The `pixel_digest` of the scan."""
    title: Title = []
    """What its report shows of the file's name and the study list."""
    row: int = 0
    series: str | None
    place: int
    scans: int
    """How many scans the source holds. This one is number `place` of them, from 0."""
    passed_over: list[Note]
    files: dict[Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")], Fingerprint]

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """The receipt of a result folder, or None for anything else."""
        try:
            receipt = cls.model_validate_json((folder / RECEIPT).read_bytes())
        except OSError, ValidationError:
            return None
        if not receipt.source:
            receipt.name = folder.name
        return receipt if receipt.name == folder.name else None

    @classmethod
    def of_unknown(cls, name: str, source: str) -> Self:
        """For a result that lost its receipt. The next run makes it anew, and deletes nothing."""
        return cls(
            name=name,
            source=source,
            content=Fingerprint("", ""),
            settings="",
            series=None,
            place=0,
            scans=1,
            passed_over=[],
            files={},
        )

    def save(self, folder: Path, within: Path | None = None) -> None:
        with draft_of(folder / RECEIPT, within=within) as draft:
            draft.write_text(self.model_dump_json(), encoding="utf-8")

    def same_scan(self, other: Receipt) -> bool:
        in_same_file = (self.content.sha256, self.series) == (other.content.sha256, other.series)
        return in_same_file or (self.pixels is not None and self.pixels == other.pixels)


def pixel_digest(scan: Scan) -> str:
    """Stands for a scan's B-scans, in whichever order and format they came."""
    each = sorted(hashlib.sha256(np.ascontiguousarray(bscan)).digest() for bscan in scan.pixels)
    return hashlib.sha256(b"".join(each)).hexdigest()[:32]


def fingerprints(folder: Path) -> dict[str, Fingerprint]:
    return {file.name: Fingerprint.of([file]) for file in folder.iterdir() if file.is_file()}
