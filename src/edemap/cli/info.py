"""`edemap info`."""

from pathlib import Path
from typing import Annotated

import typer

from edemap.errors import ReadError

_AS_ANALYZE = "As for analyze, to see its effect."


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
    spacing: Annotated[
        str | None, typer.Option(metavar="AXIAL,LATERAL[,BETWEEN]", help=_AS_ANALYZE)
    ] = None,
    eye: Annotated[str | None, typer.Option(metavar="OD|OS", help=_AS_ANALYZE)] = None,
    order: Annotated[
        str | None, typer.Option(metavar="superior-first|inferior-first", help=_AS_ANALYZE)
    ] = None,
    overrule: Annotated[str, typer.Option(metavar="spacing,eye,order", help=_AS_ANALYZE)] = "",
    draft: Annotated[
        Path | None,
        typer.Option(
            "--list",
            "-o",
            metavar="FILE",
            help="Also draft a study list: .csv or .xlsx.",
        ),
    ] = None,
) -> None:
    """Say what files hold, and what they lack.

    Shows each scan's size, eye, date, spacing and order with where each came from, and which
    measurements need something that is not known. What is no macular scan is "passed over":
    analyze would leave it out. Exits with 1 if any scan cannot be read.
    """
    from edemap.cli.inventory import describe, line
    from edemap.readers import Declared, discover, read_contents

    if draft:
        from edemap.cohort.listing.draft import check_draft_path, draft_row, write_draft

        check_draft_path(draft)
    rows = []

    def show(path: Path, *lines: str) -> None:
        typer.echo("\n  ".join([typer.format_filename(path), *lines]))

    def skipped(path: Path, reason: str) -> None:
        show(path, line("passed over", reason))

    declared = Declared.of(spacing, eye, order, overrule=overrule)
    units, failed = list(discover(inputs, stack=stack, on_skip=skipped)), False
    if not units:
        raise ReadError(f"no scan files were found in {', '.join(map(str, inputs))}")
    for unit in units:
        try:
            contents = read_contents(unit, **vars(declared))
        except ReadError as error:
            typer.echo(f"edemap: {error}", err=True)
            failed = True
            rows += [draft_row(unit)] if draft else []
        else:
            show(unit, *describe(contents))
            failed |= bool(contents.failed)
            rows += [draft_row(unit, scan) for scan in contents.scans] if draft else []
    if draft:
        write_draft(rows, draft)
        typer.echo(f"List:    {draft}. Fill in patient, visit and what is not recorded.")
    raise typer.Exit(int(failed))
