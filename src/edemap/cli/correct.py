"""`edemap correct`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edemap.errors import UsageError

if TYPE_CHECKING:
    from edemap.storage.record import Record

_HEADLINES = (
    *("cst_um", "central_thickness_um"),
    *(f"{kind}_{unit}" for unit in ("nl", "mm2", "px") for kind in ("cme", "drt", "srd")),
)


def correct(
    result: Annotated[Path, typer.Argument(metavar="RESULT_DIR", help="One scan's result folder.")],
    labels: Annotated[
        Path | None,
        typer.Argument(metavar="LABELS", help="Its labels.png or labels.nii.gz, as edited."),
    ] = None,
    lines: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Edited lines: its layers.nii.gz, an .npz, or a table of bscan, column, ILM, BM.",
        ),
    ] = None,
    center: Annotated[
        str | None, typer.Option(metavar="fovea|scan|BSCAN,COLUMN", help="Move the ETDRS grid.")
    ] = None,
    ungradable: Annotated[
        str | None,
        typer.Option(metavar="N,N...|all|none", help="The B-scans that cannot be graded, from 0."),
    ] = None,
    accept: Annotated[bool, typer.Option("--accept", help="Accept it unchanged.")] = False,
    reject: Annotated[bool, typer.Option("--reject", help="Leave it out of the study.")] = False,
    note: Annotated[str, typer.Option(metavar="TEXT", help="Say why.")] = "",
    grader: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who you are. [default: your login name]")
    ] = None,
    history: Annotated[bool, typer.Option("--history", help="List the steps so far.")] = False,
    restore: Annotated[
        int | None, typer.Option(metavar="STEP", help="Go back to a step; 0 is the model's result.")
    ] = None,
) -> None:
    """Correct, accept or reject one result.

    The scan is measured again, and its report, its exports and summary.csv follow. Each call adds
    a step to the result's history, from which any earlier one can be restored.
    """
    from edemap.review import correction

    changes = any(each is not None for each in (labels, lines, center, ungradable, restore))
    if history == (changes or accept or reject):
        raise UsageError(
            "give --history alone, or else what to do: LABELS, --lines, --center, --ungradable, "
            "--accept, --reject or --restore"
        )
    if accept and reject:
        raise UsageError("give --accept or --reject, not both")
    if history:
        _list_steps(result)
        return
    record = correction.correct(
        result,
        labels,
        lines=lines,
        center=center,
        ungradable=_bscans(ungradable),
        reject=reject,
        note=note,
        restore=restore,
        grader=grader,
    )
    _report(record)


def _bscans(text: str | None) -> list[int] | bool | None:
    if text is None:
        return None
    if (word := text.strip().lower()) in ("all", "none"):
        return word == "all"
    try:
        return list(map(int, text.split(",")))
    except ValueError:
        raise UsageError(f"--ungradable takes B-scans as in 3,4, all or none, not {text}") from None


def _list_steps(folder: Path) -> None:
    from edemap.review.editing import Review

    steps = Review(folder).steps
    typer.echo("  0  the model's result")
    for step in steps:
        words = f"{step.at:%Y-%m-%d %H:%M} UTC", step.by, step.action, step.note
        line = "  ".join(filter(None, words))
        typer.echo(f"{step.number:>3}  {''.join(c if c.isprintable() else ' ' for c in line)}")


def _report(record: Record) -> None:
    state, done = record.review.state.capitalize(), record.correction
    typer.echo(f"{state}: {done.changed_px:,} pixels changed." if done else f"{state}.")
    for name in _HEADLINES:
        if (value := record.measurements[name]) is not None:
            typer.echo(f"  {name:<21}{value:,}")
    if done and done.outside_retina_px:
        typer.echo(
            f"Warning: {done.outside_retina_px:,} labelled pixels lie outside the retina as it was "
            "found. Check in report.html that these are this scan's labels.",
            err=True,
        )
    for name, reason in record.skipped_exports.items():
        typer.echo(f"Warning: the {name} export was not renewed: {reason}", err=True)
    typer.echo(f"This is step {record.review.step}; --restore {record.review.step - 1} undoes it.")
