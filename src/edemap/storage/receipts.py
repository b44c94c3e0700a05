"""What each result folder was made from, and which of its files edemap wrote."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, StringConstraints, ValidationError

from edemap import __version__
from edemap.files.drafts import draft_of
from edemap.files.ownership import Fingerprint

RECEIPT = ".receipt.json"


class Note(NamedTuple):
    """Why a source, or one of its series, has no result."""

    reason: str
    series: str | None = None


class Receipt(BaseModel):
    format_version: Literal[1] = 1
    name: str = ""
    """The folder's own name. A folder that was copied or renamed is the user's."""
    source: str
    content: Fingerprint
    settings: str
    """Stands for the model and the options."""
    edemap_version: str = __version__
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
        return receipt if receipt.name == folder.name else None

    def save(self, folder: Path) -> None:
        with draft_of(folder / RECEIPT) as draft:
            draft.write_text(self.model_dump_json(), encoding="utf-8")
