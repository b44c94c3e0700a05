"""`edemap compare`."""

from pathlib import Path
from typing import Annotated

import typer

from edemap.errors import UsageError

_MAX_LISTED = 10


def compare(
    results: Annotated[
        list[Path],
        typer.Argument(
            metavar="RESULTS",
            help="The output folder of a study list, or the result folders of one eye.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the comparison.")
    ],
    by: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="Group the eyes by this column of the list, such as arm."
        ),
    ] = None,
    show: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Also show this column of the list on the pages."),
    ] = None,
    responder: Annotated[
        str | None,
        typer.Option(
            metavar="10%|50um", help="The change in CST that is a response. [default: 10%]"
        ),
    ] = None,
) -> None:
    """Show the change between visits, in a whole study or in one eye.

    The visits of an eye are registered on its vessels and measured on one grid, in order of date,
    or else in the order given. DIR/follow-up.csv has a row per visit, with each change and whether
    it is beyond noise. Exits with 1 if a result could not be read, and with 2 for a wrong call.
    """
    if len(results) == 1:
        _study(results[0], output, by, ",".join(show or []), responder or "10%")
    elif by or show or responder:
        raise UsageError("--by, --show and --responder are for the output folder of a study list")
    else:
        _eye(results, output)


def _study(results: Path, output: Path, by: str | None, show: str, responder: str) -> None:
    from edemap.cohort.console import Console, counted
    from edemap.comparison.study import compare_study

    study = compare_study(results, output, by=by, show=show, responder=responder)
    for word, lines in {"Failed": study.failed, "Warning": study.doubtful}.items():
        for line in lines[:_MAX_LISTED]:
            Console(quiet=False).tell(f"{word}: {line}")
        if lines[_MAX_LISTED:]:
            typer.echo(f"... and {len(lines) - _MAX_LISTED:,} more, on the page.", err=True)
    typer.echo(
        f"{counted(study.eyes, 'eye')}, {counted(study.visits, 'visit')}: "
        f"{len(study.missing):,} missing, {len(study.doubtful):,} in doubt"
    )
    typer.echo(f"Page:    {study.page}\nTable:   {study.table}")
    if study.failed:
        raise typer.Exit(1)


def _eye(folders: list[Path], output: Path) -> None:
    from edemap import comparison
    from edemap.comparison.files import FOLLOW_UP, PAGE
    from edemap.comparison.page import headline_names

    found = comparison.compare(folders, output)
    for visit in found.visits:
        typer.echo(f"{visit.title}: {visit.date or 'no date'}, {visit.source}")
    for name in headline_names(found.visits[0]).values():
        if change := found.changes.get(name):
            words = " -> ".join("empty" if value is None else str(value) for value in change.values)
            if (gain := change.since_first[-1]) is not None:
                verdict = {True: ", beyond noise", False: ", within noise", None: ""}
                words += f" ({gain:+,g}{verdict[change.beyond_noise[-1]]})"
        else:
            words = found.visits[0].measurements.reasons[name]
        typer.echo(f"  {name:<21}{words}")
    for warning in found.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    typer.echo(f"Page:    {output / PAGE}\nTable:   {output / FOLLOW_UP}")
