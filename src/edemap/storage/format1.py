"""Result folders of format 1, which edemap 0.1 and 0.2 wrote. Opening one changes nothing in it.

They have no history. A correction took the result's place, and moved it to a subfolder.
"""

import datetime
from itertools import chain, count, takewhile
from pathlib import Path
from typing import Any

from edemap.measurement import NAMES

ORIGINAL = "original"
NOT_MEASURED = "an earlier edemap made this result (analyse it again)"


def earlier_results(folder: Path) -> list[Path]:
    """The subfolders that hold the result as it was before each correction, oldest first."""
    later = takewhile(Path.is_dir, (folder / f"correction-{number}" for number in count(1)))
    return [each for each in chain([folder / ORIGINAL], later) if (each / "result.json").exists()]


def written_at(folder: Path) -> datetime.datetime:
    seconds = int((folder / "result.json").stat().st_mtime)
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC)


def upgrade(record: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The content of a result.json, with the fields of format 2."""
    measurements = record["measurements"]
    later = [name for name in NAMES if name not in measurements["values"]]
    if any(name.endswith("_px") for name in later):
        raise ValueError("measurements are missing")
    measurements["values"] |= dict.fromkeys(later)
    measurements["reasons"] |= dict.fromkeys(later, NOT_MEASURED)
    if record["corrected"]:
        steps = 1 + sum(each.name != ORIGINAL for each in earlier_results(folder))
        record["review"] = {
            "state": "corrected",
            "at": written_at(folder),
            "done": True,
            "step": steps,
        }
        record["files_step"] = steps
    return record
