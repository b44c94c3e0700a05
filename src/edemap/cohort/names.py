"""Names for result folders: short, readable, distinct, and valid on every file system."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count
from pathlib import Path

_MAX_BYTES = 96
_FORBIDDEN = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


class Names:
    """The names in use in one folder. Those that differ only in case count as the same."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(map(_key, taken))

    def claim(self, choices: Sequence[str]) -> str:
        """Take the first free choice, or else the last one with a number behind it."""
        last = Path(_safe(choices[-1]))
        numbered = (f"{last.stem}-{number}{last.suffix}" for number in count(2))
        name = next(n for n in map(_safe, chain(choices, numbered)) if _key(n) not in self._taken)
        self._taken.add(_key(name))
        return name

    def release(self, name: str) -> None:
        self._taken.discard(_key(name))


def absolute(path: str | Path) -> Path:
    """One spelling for each place. A file that is a link keeps its own name."""
    path = Path(path).expanduser()
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def name_choices(roots: Mapping[Path, Path]) -> dict[Path, list[str]]:
    """The names that each source could have, best first, given the input it was found under.

    "scans/ann/week4.png" found under "scans" is "ann_week4". A name that several sources share
    goes to none of them, so that it never matters which is finished first. They get their input
    folder's name in front, or else their suffix behind, or else a code made from their path. No
    name shows a folder above the input, which may bear a patient's.
    """
    spellings = {source: _spellings(source, root) for source, root in roots.items()}
    uses = Counter(_key(name) for names in spellings.values() for name in names)
    for source, names in spellings.items():
        coded = f"{names[0]}-{hashlib.sha256(os.fsencode(source)).hexdigest()[:6]}"
        names[:] = [*(name for name in names if uses[_key(name)] == 1), coded]
    return spellings


def _spellings(source: Path, root: Path) -> list[str]:
    # The tail of a DICOM UID or of a date is part of the name, not a suffix.
    whole = source.suffix[1:].isdecimal() or source.is_dir()
    bare = source.name if whole else Path(source.name.removesuffix(".gz")).stem
    short = "_".join([*source.parts[len(root.parts) : -1], bare])
    longer = short if source == root else f"{root.name}_{short}"
    suffix = source.name.removeprefix(bare).replace(".", "_")
    return list(dict.fromkeys(map(_safe, [short, longer, short + suffix])))


def _safe(name: str) -> str:
    # The end of a long name is what tells it from its neighbours.
    name = _FORBIDDEN.sub("_", name).encode()[-_MAX_BYTES:].decode(errors="ignore").strip(". ")
    return f"_{name}" if not name or _DEVICE.match(name) else name


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
