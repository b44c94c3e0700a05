"""The book-keeping of a run: what is done already, and where each new result goes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from edemap.cohort.job import Outcome, RunOptions
from edemap.cohort.names import name_choices
from edemap.cohort.plan import earlier_folders, finished, stands
from edemap.cohort.store import OVERVIEWS, Entry, Store
from edemap.storage.record import path_text


class Ledger:
    """What has become of each source of a run."""

    def __init__(self, store: Store, sources: Mapping[Path, Path], settings: RunOptions) -> None:
        self._store = store
        self._sources = sources
        self._settings = settings.key()
        self._earlier = earlier_folders(store, sources)
        self._entries: dict[Path, Entry] = {}
        for source in sources:
            names = self._earlier.get(path_text(source), [])
            if entry := finished(store, source, names, self._settings):
                self._entries[source] = entry
        self.pending = [source for source in sources if source not in self._entries]
        self.reused = sum(len(entry.names) for entry in self._entries.values())
        self._choices = name_choices(sources) if self.pending else {}

    def publish(self, outcome: Outcome) -> None:
        """Put a source's results in place of whatever the store held for it."""
        store, source = self._store, outcome.source
        earlier = {r.series: r for r in store.receipts(self._earlier.get(path_text(source), []))}
        if outcome.staged or earlier:
            # The last run's tables must not pass for this one's if it is cut short.
            for name in OVERVIEWS:
                store.withdraw(name)
        # An input that is out of reach, as on an unplugged drive, says nothing against its result.
        if Path(source).exists():
            for series in earlier.keys() - {receipt.series for _, receipt in outcome.staged}:
                store.remove(earlier[series])
        names = []
        for staged, receipt in outcome.staged:
            old = earlier.get(receipt.series)
            if not old:
                tail = f"_{receipt.series}" if receipt.series else ""
                choices = [choice + tail for choice in self._choices[source]]
                names.append(store.add(staged, receipt, choices))
            elif old.content.sha256 == receipt.content.sha256 and stands(
                store.root / old.name, old, self._settings
            ):
                names.append(old.name)  # Another series of the file was all that was missing.
            else:
                names.append(store.replace(old, staged, receipt))
        self._entries[source] = Entry(names, outcome.failures, outcome.passed_over)

    def close(self, inputs: Sequence[Path]) -> dict[str, Entry]:
        """List this run's sources in the store, after those that earlier runs found elsewhere."""
        store = self._store
        latest = {path_text(source): self._entries[source] for source in self._sources}
        roots = set(inputs)
        others = {}
        for source, entry in store.state.listed.items():
            if source in latest or not roots.isdisjoint([Path(source), *Path(source).parents]):
                continue
            # Left out: folders since deleted, sources since moved, and mistyped paths.
            entry.names = [r.name for r in store.receipts(entry.names) if r.source == source]
            if entry.names or Path(source).exists():
                others[source] = entry
        store.state.listed = others | latest
        return latest
