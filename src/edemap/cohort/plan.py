"""Which sources a run has, and which results of earlier runs are theirs."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath

from edemap import __version__, readers
from edemap.cohort.job import Request
from edemap.cohort.listing.reading import ListRow
from edemap.cohort.state import Listed
from edemap.cohort.store import Store
from edemap.errors import EdemapError
from edemap.files.ownership import Fingerprint, digest, stamp
from edemap.storage.folder import HIDDEN
from edemap.storage.receipts import RECEIPT, Receipt
from edemap.storage.record import RECORD, path_text, read_record


@dataclass(frozen=True, slots=True)
class Source:
    """How a run came by a file or a stack."""

    root: Path
    """The input folder under which it was found, or else itself."""
    requests: tuple[Request, ...]
    listed: tuple[Listed, ...] = ()
    """For each request, its row in the study list."""


def find_sources(
    inputs: Sequence[Path], output: Path, stack: bool, declared: readers.Declared
) -> tuple[dict[Path, Source], dict[str, str]]:
    """Each source, and what each file holds that is none.

    The results of any run are passed over, unless the user names them.
    """
    named, requests = set(inputs), (Request(declared),)
    skipped = {}

    @cache
    def root_of(folder: Path) -> Path | None:
        above = root_of(folder.parent) if folder != folder.parent else None
        return above or (folder if folder in named else None)

    @cache
    def results_around(folder: Path) -> Path | None:
        if root_of(folder) is None or folder in named:
            return None
        # Not the whole of an output folder, which may hold scans as well.
        ours = folder.name == HIDDEN or (folder / RECEIPT).exists()
        return results_around(folder.parent) or (folder if ours else None)

    def skip(path: Path, reason: str) -> None:
        if around := results_around(path if path.is_dir() else path.parent):
            path, reason = around, "results of edemap"
        # What this very run writes is no input, and would be missing from the first run's list.
        if not (path.parent == output and (around or path.name in Store.OWN_FILES)):
            skipped[path_text(path)] = reason

    sources = {}
    exclude = None if output in named else output
    for source in readers.discover(inputs, stack=stack, exclude=exclude, on_skip=skip):
        if source not in named and results_around(source if stack else source.parent):
            skip(source, "")
        else:
            sources[source] = Source(root_of(source.parent) or source, requests)
    return sources, skipped


def listed_sources(rows: Sequence[ListRow], shown: Sequence[str]) -> dict[Path, Source]:
    by_source = defaultdict(list)
    for row in rows:
        by_source[row.source].append(row)

    def request(row: ListRow) -> Request:
        caption = {name: row.cells[name] for name in ("patient", "visit", *shown)}
        return Request(row.declared, row.series, {k: v for k, v in caption.items() if v})

    return {
        source: Source(
            source,
            tuple(map(request, its)),
            tuple(Listed(row.line, row.cells) for row in its),
        )
        for source, its in by_source.items()
    }


class Earlier:
    """The results that a store holds, by their sources. One that moved is found by its bytes."""

    def __init__(self, store: Store, sources: Mapping[Path, Source]) -> None:
        self._store = store
        self._names: dict[str, dict[str, list[str]]] = defaultdict(dict)
        """By source, then by the digest of its content."""
        self._alike: dict[str, list[str]] = defaultdict(list)
        """By the digest of a source's content, or of a scan's pixels."""
        self._stamps: dict[tuple[str, str], str] = {}
        self._contents: dict[Path, Fingerprint | None] = {}
        self._wanted = {path_text(source) for source in sources}
        for receipt in store.receipts():
            sha256 = receipt.content.sha256
            self._names[receipt.source].setdefault(sha256, []).append(receipt.name)
            self._stamps[receipt.source, receipt.content.stamp] = sha256
            for key in filter(None, (sha256, receipt.pixels)):
                self._alike[key].append(receipt.name)
        self._follow_moves(sources)

    def of(self, source: Path) -> list[Receipt]:
        """A source's results, with those of its present content first."""
        text = path_text(source)
        if not (groups := self._names.get(text)):
            return []
        now = self.content(source)
        ordered = sorted(groups, key=lambda sha256: not now or sha256 != now.sha256)
        receipts = self._store.receipts(name for sha256 in ordered for name in groups[sha256])
        return [receipt for receipt in receipts if receipt.source == text]

    def alike(self, new: Receipt) -> list[Receipt]:
        """The results of any source that are of the same scan as a new one."""
        names = [*self._alike.get(new.pixels or "", ()), *self._alike.get(new.content.sha256, ())]
        return [old for old in self._store.receipts(dict.fromkeys(names)) if old.same_scan(new)]

    def is_lost(self, source: str) -> bool:
        """Whether results of this source are nobody's any more."""
        return source not in self._wanted and not (source and Path(source).exists())

    def content(self, source: Path) -> Fingerprint | None:
        """What a source holds now. It is read only if it was touched."""
        if source not in self._contents:
            self._contents[source] = None
            with suppress(OSError, EdemapError):
                files = readers.files_of(source)
                now = stamp(files)
                known = self._stamps.get((path_text(source), now))
                self._contents[source] = Fingerprint(now, known or digest(files))
        return self._contents[source]

    def _follow_moves(self, sources: Mapping[Path, Source]) -> None:
        present = {
            text: now.sha256
            for source in sources
            if (text := path_text(source)) in self._names and (now := self.content(source))
        }
        loose: dict[str, list[str]] = defaultdict(list)
        namesakes: dict[str, list[str]] = defaultdict(list)
        for text, groups in self._names.items():
            if text in self._wanted or self.is_lost(text):
                for sha256 in groups.keys() - {present.get(text)}:
                    loose[sha256].append(text)
            else:  # A copy of it, under the same name, is the same scan and not one more.
                namesakes[_file_name(text)].append(text)
        for source in sources:
            text = path_text(source)
            copied = namesakes.get(source.name, [])
            if present.get(text) in self._names.get(text, ()) or not (loose or copied):
                continue
            if not (now := self.content(source)):
                continue
            holders = [
                t for t in (*loose.get(now.sha256, ()), *copied) if now.sha256 in self._names[t]
            ]
            if holders:
                holder = min(holders, key=lambda each: _file_name(each) != source.name)
                names = self._names[text][now.sha256] = self._names[holder].pop(now.sha256)
                for receipt in self._store.receipts(names):
                    self._store.reassign(receipt, text, now)


def _file_name(source: str) -> str:
    # This reads both kinds of separator, since results travel between systems.
    return PureWindowsPath(source).name


def stands(folder: Path, receipt: Receipt, settings: str) -> bool:
    """Whether a result is whole and up to date. The settings include the model's hash."""
    if (receipt.settings, receipt.edemap_version) != (settings, __version__):
        return False
    try:
        sizes = {entry.name: entry.stat().st_size for entry in os.scandir(folder)}
        as_written = receipt.files[RECORD].matches([folder / RECORD])
        return all(map(sizes.get, receipt.files)) and (
            as_written or bool(read_record(folder).review.step)
        )
    except KeyError, OSError, EdemapError:
        return False
