"""`edemap info`."""

from pathlib import Path
from typing import Annotated

import typer

from edemap.errors import ReadError


def info(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT", readable=False, help="Scan files, or folders to search for them."
        ),
    ],
    stack: Annotated[
        bool, typer.Option("--stack", help="The pictures of each folder are one volume.")
    ] = False,
) -> None:
    """Say what files hold, and what they lack.

    Shows each scan's size, eye, date and spacing, and which measurements need something that the
    file does not record. Exits with 1 if any file cannot be read.
    """
    from edemap.cli.inventory import describe
    from edemap.readers import discover, read_contents

    units, failed = list(discover(inputs, stack=stack)), False
    if not units:
        raise ReadError(f"no scan files were found in {', '.join(map(str, inputs))}")
    for unit in units:
        try:
            contents = read_contents(unit, stack=stack)
        except ReadError as error:
            typer.echo(f"edemap: {error}", err=True)
            failed = True
        else:
            typer.echo("\n  ".join([typer.format_filename(unit), *describe(contents)]))
    raise typer.Exit(int(failed))
