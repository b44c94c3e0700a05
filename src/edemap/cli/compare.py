"""`edemap compare` and `edemap correct`: the commands that work on stored results."""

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


def correct(
    result: Annotated[Path, typer.Argument(metavar="RESULT_DIR", help="One scan's result folder.")],
    labels: Annotated[
        Path, typer.Argument(metavar="LABELS", help="Its labels.png or labels.nii.gz, as edited.")
    ],
    center: Annotated[
        str | None,
        typer.Option(metavar="fovea|scan|BSCAN,COLUMN", help="Also move the ETDRS grid."),
    ] = None,
) -> None:
    """Measure labels that you edited in another tool.

    The result is marked as corrected, and summary.csv is brought up to date. The result as it was
    is kept in RESULT_DIR/original.
    """
    from edemap.review import correction

    record = correction.correct(result, labels, center=center)
    assert record.correction
    typer.echo(f"Corrected: {record.correction.changed_px:,} pixels changed.")
    for name in _HEADLINES:
        if (value := record.measurements[name]) is not None:
            typer.echo(f"  {name:<21}{_number(value)}")
    if outside := record.correction.outside_retina_px:
        typer.echo(
            f"Warning: {outside:,} labelled pixels lie outside the retina as it was found. "
            "Check in report.html that these are this scan's labels.",
            err=True,
        )
    for name, reason in record.skipped_exports.items():
        typer.echo(f"Warning: the {name} export was not renewed: {reason}", err=True)
    typer.echo(f"The earlier result is kept in its subfolder {record.correction.previous}.")


def _number(value: float | None) -> str:
    return "empty" if value is None else f"{value:,}"
