"""Tables in the terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

import typer


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    def text(value: Any) -> str:
        if value is None or value != value:
            return "-"
        return f"{value:.3f}" if isinstance(value, float) else str(value)

    lines = [[*rows[0]], *([text(value) for value in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    table = ["  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines]
    typer.echo("\n".join(table))
