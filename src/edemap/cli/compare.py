"""`edemap compare`."""

from pathlib import Path
from typing import Annotated

import typer

_HEADLINES = (
    *("cst_um", "central_thickness_um"),
    *(f"{kind}_{unit}" for unit in ("nl", "mm2", "px") for kind in ("cme", "drt", "srd")),
)


def compare(
    results: Annotated[
        list[Path],
        typer.Argument(metavar="RESULT_DIR", help="The result folder of each visit."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the comparison.")
    ],
) -> None:
    """Show the change between visits of one eye.

    Visits are aligned on the fovea and put in order of date, or else left in the order given.
    Results hold no identity, so check that the sources listed belong to one patient.
    """
    from edemap import comparison
    from edemap.comparison.files import CHANGES, PAGE

    found = comparison.compare(results, output)
    for number, visit in enumerate(found.visits, 1):
        typer.echo(f"Visit {number}: {visit.date or 'no date'}, {visit.source}")
    for name in _HEADLINES:
        if change := found.changes.get(name):
            values = " -> ".join(map(_number, change.values))
            gain = change.since_first[-1]
            typer.echo(f"  {name:<21}{values}" + ("" if gain is None else f" ({gain:+,g})"))
    for warning in found.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    typer.echo(f"Page:    {output / PAGE}\nTable:   {output / CHANGES}")


def _number(value: float | None) -> str:
    return "empty" if value is None else f"{value:,}"
