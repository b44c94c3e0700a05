"""The book-keeping of a run: what is done already, and where each new result goes."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from edemap.cohort.job import Outcome, RunOptions, is_series
from edemap.cohort.names import name_choices
from edemap.cohort.plan import Earlier, Source, stands
from edemap.cohort.state import Entry
from edemap.cohort.store import Store
from edemap.errors import ReadError
from edemap.result import Status
from edemap.saving import refresh_result, rewrite
from edemap.storage.carrying import Match, carry
from edemap.storage.folder import ResultFolder, has_history, locked
from edemap.storage.receipts import Note, Receipt, Title, fingerprints
from edemap.storage.record import RECORD, path_text, read_record

_PAIRINGS: tuple[Callable[[Receipt, Receipt], bool], ...] = (
    lambda old, new: old.same_scan(new) and old.series == new.series,
    Receipt.same_scan,
    lambda old, new: old.series == new.series,
)
"""How an earlier result of a source is known for that of a scan, surest first."""


class Ledger:
    """What has become of each source of a run."""

    def __init__(self, store: Store, sources: Mapping[Path, Source], settings: RunOptions) -> None:
        self._store = store
        self._sources = sources
        self._settings = settings
        self._earlier = Earlier(store, sources)
        self._entries = {s: entry for s in sources if (entry := self._finished(s))}
        self.pending = [source for source in sources if source not in self._entries]
        self.reused = sum(len(entry.names) for entry in self._entries.values())
        roots = {source: found.root for source, found in sources.items()}
        self._choices = name_choices(roots) if self.pending else {}

    def publish(self, outcome: Outcome) -> None:
        """Put a source's results in place of whatever the store held for it."""
        earlier = self._earlier.of(outcome.source)
        if outcome.staged or earlier:
            self._store.begin_changes()
        entry = self._entries[outcome.source] = Entry(passed_over=outcome.passed_over)
        pairs: dict[Path, Receipt] = {}
        for is_pair in _PAIRINGS:
            for staged, new in outcome.staged:
                old = next((old for old in earlier if is_pair(old, new)), None)
                if old and staged not in pairs:
                    pairs[staged] = earlier.pop(earlier.index(old))
        for staged, new in outcome.staged:
            name = self._place(outcome.source, staged, new, pairs.get(staged), earlier, entry)
            entry.names.append(name)
            entry.row_of |= {name: new.row} if new.row else {}
        for note in outcome.failures:
            if not self._keep_earlier(note, earlier, entry):
                entry.failures.append(note)
        for old in earlier:
            self._store.remove(old)

    def close(self, inputs: Sequence[Path], study_list: Path | None) -> dict[str, Entry]:
        """List this run's sources in the store, after those that earlier runs found elsewhere."""
        store, this_list = self._store, path_text(study_list) if study_list else None
        latest = {}
        for source, found in self._sources.items():
            entry = latest[path_text(source)] = self._entries[source]
            entry.study_list, entry.listed = this_list, list(found.listed)
        roots = set(inputs)
        others = {}
        for text, entry in store.books.listed.items():
            if text in latest or not roots.isdisjoint([Path(text), *Path(text).parents]):
                continue
            theirs = entry.study_list
            if this_list and theirs and (theirs == this_list or not Path(theirs).exists()):
                continue  # Its row was taken out of the list.
            # Left out: folders since deleted, sources since moved, and mistyped paths.
            entry.names = [r.name for r in store.receipts(entry.names) if r.source == text]
            if entry.names or Path(text).exists():
                others[text] = entry
        store.books.listed = others | latest
        return latest

    def _finished(self, source: Path) -> Entry | None:
        """The entry of a source, if each of its scans is done for this content and options."""
        store, requests = self._store, self._sources[source].requests
        earlier = self._earlier.of(source)
        if not (earlier and (now := self._earlier.content(source))):
            return None
        key = self._settings.key(requests)
        receipts = [
            each
            for each in earlier
            if each.content.sha256 == now.sha256 and stands(store.root / each.name, each, key)
        ]
        if not receipts or len(receipts) != receipts[0].scans:
            return None
        for receipt in receipts:
            if receipt.content != now:  # The file was touched. Spare the next run its digest.
                store.reassign(receipt, receipt.source, now)
            if not self._entitle(receipt, source, requests[receipt.row].caption):
                return None
        receipts.sort(key=lambda receipt: receipt.place)
        return Entry(
            names=[receipt.name for receipt in receipts],
            passed_over=receipts[0].passed_over,
            row_of={receipt.name: receipt.row for receipt in receipts if receipt.row},
        )

    def _entitle(self, receipt: Receipt, source: Path, caption: dict[str, str]) -> bool:
        """Let a report show the present name of its file, patient and visit, if it can."""
        title: Title = [path_text(source.name), *caption.items()]
        if receipt.title == title:
            return True
        try:
            stored = ResultFolder(self._store.root / receipt.name)
            if stored.model_record.status != Status.OK:  # It kept no picture to show.
                return False
            scan = stored.record.scan.model_copy(update={"source": receipt.source})
            record = stored.record.model_copy(update={"scan": scan, "caption": caption})
            return rewrite(stored, record, title)
        except ReadError:
            return False

    def _place(
        self,
        source: Path,
        staged: Path,
        new: Receipt,
        old: Receipt | None,
        unpaired: list[Receipt],
        entry: Entry,
    ) -> str:
        """Publish one result, with all that people have done on its pixels."""
        store = self._store
        known = old and old.same_scan(new)
        alike = [] if known else self._earlier.alike(new)
        old = old or next((each for each in alike if self._earlier.is_lost(each.source)), None)
        with ExitStack() as stack:
            match = None
            if old:
                folder = store.root / old.name
                same_file = old.content.sha256 == new.content.sha256
                if (
                    known
                    and same_file
                    and old.title == new.title
                    and stands(folder, old, new.settings)
                ):
                    return old.name  # Another series of the file was all that was missing.
                stack.enter_context(locked(folder))
                if has_history(folder):
                    match = self._carry(old, staged, new)
                    if not match and known and read_record(staged).status != Status.OK:
                        entry.kept[old.name] = "no retina was found this time"
                        store.reassign(old, new.source, old.content)
                        return old.name
                    if not match or match.lost:
                        store.set_aside(old)
                        old = None
            for donor in [] if match else self._worked_on([*alike, *unpaired]):
                if self._carry(donor, staged, new):
                    break
            if old:
                return store.replace(old, staged, new)
        tail = f"_{new.series}" if new.series else ""
        return store.add(staged, new, [choice + tail for choice in self._choices[source]])

    def _worked_on(self, receipts: list[Receipt]) -> list[Receipt]:
        """Those with a history, the last to be changed first."""
        root = self._store.root
        records = {
            each.name: root / each.name / RECORD
            for each in receipts
            if has_history(root / each.name)
        }
        found = [each for each in receipts if each.name in records and records[each.name].exists()]
        return sorted(found, key=lambda each: -records[each.name].stat().st_mtime_ns)

    def _carry(self, old: Receipt, staged: Path, new: Receipt) -> Match | None:
        match = None
        with suppress(ReadError):  # A damaged history is set aside as it is.
            same_file = old.content.sha256 == new.content.sha256
            match = carry(self._store.root / old.name, staged, same_file)
        if match:
            refresh_result(staged)
            new.files = fingerprints(staged)
        return match

    def _keep_earlier(self, failure: Note, earlier: list[Receipt], entry: Entry) -> bool:
        """List the good results from before a failure, and take them out of `earlier`."""
        hit = [
            old
            for old in earlier
            if old.row == failure.row and is_series(old.series, failure.series)
        ]
        kept: dict[str | None, Receipt] = {}
        for old in hit:
            with suppress(ReadError):
                read_record(self._store.root / old.name)
                kept.setdefault(old.series, old)
        for old in sorted(kept.values(), key=lambda old: old.place):
            earlier.remove(old)
            entry.names.append(old.name)
            entry.kept[old.name] = failure.reason
            entry.row_of |= {old.name: old.row} if old.row else {}
        return bool(kept)
