"""What a run says on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from edemap.cohort.job import Outcome
from edemap.cohort.overview import Tally
from edemap.measurement.reasons import Reason
from edemap.result import Status

# Those that an option cures.
_HINTS = (
    Reason.NO_SPACING,
    Reason.NO_LATERAL,
    Reason.NO_BETWEEN,
    Reason.NO_EYE,
    Reason.NOT_ORIENTED,
    Reason.NO_FOVEA,
)
_NOTES = 8


def shown(path: Path) -> Path:
    """The shorter way to write an absolute path."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


@dataclass(frozen=True)
class Console:
    quiet: bool

    def tell(self, line: str) -> None:
        """Print one line, whatever control characters a file name in it holds."""
        if not self.quiet:
            print("".join(char if char.isprintable() else "?" for char in line), file=sys.stderr)

    @contextmanager
    def progress(self, total: int) -> Iterator[Callable[[Outcome], None]]:
        """A function to call with each outcome. It moves a bar on, and explains what went wrong."""
        with self.bar("Analysing", total) as advance:

            def report(outcome: Outcome) -> None:
                self._explain(outcome)
                advance()

            yield report

    @contextmanager
    def bar(self, title: str, total: int) -> Iterator[Callable[[], None]]:
        """A function that moves a progress bar on by one."""
        if self.quiet or total < 2:
            yield lambda: None
            return
        import rich.console
        from rich import progress

        with progress.Progress(
            title,
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            "elapsed,",
            progress.TimeRemainingColumn(),
            "left",
            console=rich.console.Console(stderr=True, soft_wrap=True),
            refresh_per_second=2,
            speed_estimate_period=600,
        ) as bar:
            task = bar.add_task("", total=total)
            yield lambda: bar.advance(task)

    def _explain(self, outcome: Outcome) -> None:
        verdicts = {"failed:": outcome.failures, "passed over: it holds": outcome.passed_over}
        for verdict, notes in verdicts.items():
            for reason, series, _ in notes:
                which = f", series {series}" if series else ""
                self.tell(f"{shown(outcome.source)}{which}: {verdict} {reason}")

    def remark(self, tally: Tally) -> None:
        """Say what someone who opens the summary might not expect."""
        if tally.kept:
            self.tell(f"The earlier result is kept for {counted(tally.kept, 'scan')} that failed.")
        for note, names in islice(tally.notes.items(), _NOTES):
            others = f" and {counted(len(names) - 1, 'other scan')}" * (len(names) > 1)
            self.tell(f"{names[0]}{others}: {note}.")
        if len(tally.notes) > _NOTES:
            self.tell("The column notes in summary.csv has more such notes.")
        if scans := tally.unlike_device:
            self.tell(f"Thickness is over 10% off the device's own in {counted(scans, 'scan')}.")
        if scans := tally.statuses[Status.UNGRADABLE]:
            self.tell(
                f"No retina was found in {counted(scans, 'scan')}, so edema is not ruled out."
            )
        if tally.flagged:
            self.tell(
                f"Quality flags were raised on {counted(tally.flagged, 'scan')}: see the report."
            )
        for hint in _HINTS:
            if scans := tally.unmeasured[hint]:
                self.tell(f"Measurements are missing for {counted(scans, 'scan')}: {hint}.")
        for (export, reason), scans in tally.skipped_exports.items():
            self.tell(f"No {export} export for {counted(scans, 'scan')}: {reason}")
        if tally.earlier:
            self.tell(f"The summary also has {counted(tally.earlier, 'scan')} from earlier runs.")
        if len(tally.models) > 1:
            self.tell(f"The summary mixes the results of {' and '.join(sorted(tally.models))}.")
