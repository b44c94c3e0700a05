"""`edemap review`, `edemap agreement` and `edemap dataset`."""

from pathlib import Path
from typing import Annotated

import typer

from edemap.cli.tables import print_table

Results = Annotated[
    Path, typer.Argument(metavar="RESULTS", help="An output folder of analyze, or one result.")
]


def review(
    results: Results,
    grader: Annotated[str, typer.Option(metavar="NAME", help="Who signs the edits.")],
    sample: Annotated[
        int,
        typer.Option(
            min=0,
            metavar="N",
            help="Mix N random unflagged scans in; with --blind, read only N random scans.",
            show_default=False,
        ),
    ] = 0,
    blind: Annotated[
        bool,
        typer.Option("--blind", help="Make a masked second reading, apart from all other work."),
    ] = False,
    masked: Annotated[
        bool, typer.Option("--masked", help="Hide each scan's file, patient, visit and date.")
    ] = False,
    browser: Annotated[bool, typer.Option(help="Open the page in the browser.")] = True,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="Listen here.")
    ] = None,
) -> None:
    """Check and correct results in the browser.

    Each edit is saved as it is made. Stop with Ctrl+C.
    """
    import signal
    import threading
    import webbrowser

    from edemap.review.queue import sample_outcome
    from edemap.review.server import serve
    from edemap.review.server.desk import Desk
    from edemap.review.server.upkeep import kept_up

    def announce(address: str, single_use: str) -> None:
        typer.echo(address)
        typer.echo("Keep that address to yourself. Stop with Ctrl+C.", err=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[single_use], daemon=True).start()

    desk = Desk(results, grader, blind=blind, masked=masked, sample=sample)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with kept_up(desk):
        serve(desk, port, announce)
        typer.echo("Stopped. Bringing reports and tables up to date.", err=True)
    queue = desk.line_up()
    done = f"{sum(scan.done for scan in queue):,} of {len(queue):,} scans are reviewed."
    typer.echo(f"{done} {sample_outcome(queue)}".strip())


def agreement(
    results: Results,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE.csv", help="Also write the table."),
    ] = None,
) -> None:
    """Show how well blind readings agree.

    It gives Dice for each type, and the mean difference of each measurement with its 95% limits.
    """
    from edemap.errors import UsageError
    from edemap.export.tables import write_csv
    from edemap.review import agreement

    if output and output.exists():
        raise UsageError(f"{output} exists already; give a new name")
    rows = [vars(each) for each in agreement.agreement(results)]
    print_table(rows)
    typer.echo(
        "For a measurement, value is the mean of second less first, and low and high are its 95% "
        "limits of agreement."
    )
    if output:
        write_csv(rows, output)


def dataset(
    results: Results,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A new folder.")],
) -> None:
    """Write the B-scans that graders saw and accepted as a labelled dataset."""
    from edemap.learn.data.reviewed import write_dataset

    typer.echo(f"{write_dataset(results, output)}\nTable: {output / 'dataset.csv'}")
