"""Which sources a run has, and which of them are done already."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PureWindowsPath

from edemap import __version__, readers
from edemap.cohort.store import Entry, Store
from edemap.errors import EdemapError
from edemap.files.ownership import Fingerprint, digest, stamp
from edemap.storage.receipts import RECEIPT, Receipt
from edemap.storage.record import RECORD, path_text, read_record


def absolute(path: str | Path) -> Path:
    """One spelling for each place. A file that is a link keeps its own name."""
    path = Path(path).expanduser()
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def find_sources(inputs: Sequence[Path], output: Path, stack: bool) -> dict[Path, Path]:
    """Each source, with the input folder under which it was found, or else with itself.

    The results of any run are passed over, unless the user names them.
    """
    named = set(inputs)

    @cache
    def root_of(folder: Path) -> Path | None:
        above = root_of(folder.parent) if folder != folder.parent else None
        return above or (folder if folder in named else None)

    @cache
    def in_result(folder: Path) -> bool:
        found = root_of(folder) is not None and folder not in named
        return found and ((folder / RECEIPT).exists() or in_result(folder.parent))

    return {
        source: root_of(source.parent) or source
        for source in readers.discover(
            inputs, stack=stack, exclude=None if output in named else output
        )
        if source in named or not in_result(source if stack else source.parent)
    }


def earlier_folders(store: Store, sources: Mapping[Path, Path]) -> dict[str, list[str]]:
    """The result folders that the store holds for each source, found again if it has moved."""
    wanted = {path_text(source): source for source in sources}
    folders = defaultdict(list)
    lost: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for receipt in store.receipts():
        first = receipt.source not in folders
        folders[receipt.source].append(receipt.name)
        if first and receipt.source not in wanted and not Path(receipt.source).exists():
            # This reads both kinds of separator, since results travel between systems.
            by_content = lost[PureWindowsPath(receipt.source).name]
            by_content.setdefault(receipt.content.sha256, []).append(receipt.source)
    for text, source in wanted.items():
        if text not in folders and source.name in lost:
            with suppress(OSError, EdemapError):
                if same := lost[source.name].get(digest(readers.files_of(source))):
                    folders[text] = folders.pop(same.pop())
    return dict(folders)


def finished(store: Store, source: Path, names: Iterable[str], settings: str) -> Entry | None:
    """The entry of a source, if each of its scans is done for this content and these settings."""
    receipts = [r for r in store.receipts(names) if stands(store.root / r.name, r, settings)]
    if not receipts or len(receipts) != receipts[0].scans:
        return None
    try:
        files = readers.files_of(source)
        now = stamp(files)
        stale = [r for r in receipts if (r.source, r.content.stamp) != (path_text(source), now)]
        content = Fingerprint(now, digest(files) if stale else "")
    except OSError, EdemapError:
        return None
    if any(receipt.content.sha256 != content.sha256 for receipt in stale):
        return None
    for receipt in stale:  # The file was moved, copied or touched. Spare the next run its digest.
        receipt.source, receipt.content = path_text(source), content
        store.sign(store.root / receipt.name, receipt, receipt.name)
    receipts.sort(key=lambda receipt: receipt.place)
    return Entry([receipt.name for receipt in receipts], passed_over=receipts[0].passed_over)


def stands(folder: Path, receipt: Receipt, settings: str) -> bool:
    """Whether a result is whole and up to date. A corrected one also outlasts an upgrade."""
    if receipt.settings != settings:
        return False
    try:
        if not receipt.files[RECORD].matches([folder / RECORD]):
            return bool(read_record(folder).review.step)
        sizes = {entry.name: entry.stat().st_size for entry in os.scandir(folder)}
    except OSError, EdemapError:
        return False
    return receipt.edemap_version == __version__ and all(map(sizes.get, receipt.files))
