"""Progress bars for long work."""

from collections.abc import Iterable

from rich import progress
from rich.console import Console


def track[Item](
    items: Iterable[Item], title: str, total: int, shown: bool = True
) -> Iterable[Item]:
    """`items`, with a bar and the time left on standard error."""
    console = Console(stderr=True)
    return progress.track(items, f"{title:<38}", total, console=console, disable=not shown)
