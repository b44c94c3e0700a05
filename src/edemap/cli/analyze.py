"""`edemap analyze` and `edemap demo`."""

import atexit
import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edemap.errors import EdemapError
from edemap.runtime import Device

if TYPE_CHECKING:
    from edemap.cohort import Run

_RESUME = "Finished scans are kept; run the same command to go on."

Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the results.")
]
ModelName = Annotated[
    str,
    typer.Option(
        metavar="neural|texture|FILE",
        help="neural outlines edema and gives volumes; texture is the papers' method.",
    ),
]


def analyze(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT",
            readable=False,
            help="Scan files, folders to search for them, or a study list (.csv or .xlsx).",
        ),
    ],
    output: Output,
    model: ModelName = "neural",
    spacing: Annotated[
        str | None,
        typer.Option(
            metavar="AXIAL,LATERAL[,BETWEEN]",
            help="µm between rows, columns and B-scans, for files that do not record it.",
        ),
    ] = None,
    eye: Annotated[
        str | None, typer.Option(metavar="OD|OS", help="The eye, for files that do not record it.")
    ] = None,
    order: Annotated[
        str | None,
        typer.Option(
            metavar="superior-first|inferior-first",
            help="Which B-scan comes first, for files that do not record it. Each must run left "
            "to right as on a fundus photograph. Heidelberg numbers its pictures inferior first.",
        ),
    ] = None,
    overrule: Annotated[
        list[str] | None,
        typer.Option(
            metavar="spacing,eye,order,date", help="Use yours even where a file records its own."
        ),
    ] = None,
    stack: Annotated[
        bool, typer.Option("--stack", help="The pictures of each folder are one volume.")
    ] = False,
    show: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column of the study list that pages may show."),
    ] = None,
    center: Annotated[
        str,
        typer.Option(
            metavar="fovea|scan|BSCAN,COLUMN",
            help="Where to centre the ETDRS grid. B-scans and columns count from 0.",
        ),
    ] = "fovea",
    export: Annotated[
        list[str] | None,
        typer.Option(metavar="nifti,dicom", help="Also write these, for other viewers."),
    ] = None,
    overlap: Annotated[
        int | None,
        typer.Option(
            metavar="PIXELS",
            help="Texture models only: the overlap of neighbouring windows. [default: 57 of 61]",
        ),
    ] = None,
    device: Annotated[Device, typer.Option(help="auto takes a GPU if there is one.")] = Device.AUTO,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", metavar="N", help="Scans at a time. [default: one per core]"),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
) -> None:
    """Map and measure edema in scans.

    Writes DIR/summary.csv with a row per scan, DIR/index.html to browse them, and a folder per
    scan with its report, figure, labels and measurements. Run the same command again to resume:
    finished scans are skipped. Exits with 1 if any scan failed, and with 2 for a wrong call.
    """
    # Importing makes so many lasting objects that the collector would take a tenth of the time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from edemap.cohort import analyze_cohort

    try:
        run = analyze_cohort(
            inputs,
            output,
            model=model,
            spacing=spacing,
            eye=eye,
            order=order,
            overrule=",".join(overrule or []),
            stack=stack,
            show=",".join(show or []),
            center=center,
            exports=",".join(export or []),
            overlap=overlap,
            device=device,
            jobs=jobs,
            scheduler=scheduler,
        )
    except KeyboardInterrupt:
        typer.echo(f"Stopped. {_RESUME}", err=True)
        raise typer.Exit(130) from None
    except OSError as error:
        where = error.filename if isinstance(error, PermissionError) else output
        raise EdemapError(f"{where}: {error.strerror or error}. {_RESUME}") from None
    _conclude(run)


def demo(
    output: Output = Path("edemap-demo"),
    model: ModelName = "neural",
    show: Annotated[bool, typer.Option(help="Open the figure, if run in a terminal.")] = True,
    study: Annotated[
        bool, typer.Option(help="Also simulate, analyse and compare a small study, in DIR/study.")
    ] = True,
) -> None:
    """Analyse a built-in simulated B-scan, and then a small simulated study."""
    from edemap import cohort
    from edemap.model import read_model

    typer.echo("This scan is simulated: it comes from no patient.")
    run = cohort.demo(output, model=model)
    _conclude(run)
    if show and sys.stdout.isatty():
        typer.launch(str(run.folders[0] / "maps.png"))
    # A model that draws no outlines gives no volumes to follow.
    if study and read_model(model)[1].outlines:
        from edemap.comparison.study.demo import demo_study

        typer.echo("Next comes a simulated study: four eyes in two arms, at three visits each.")
        typer.echo(f"Study:   {demo_study(output / 'study', model=model).page}")


def _conclude(run: Run) -> None:
    from edemap.cohort.console import counted, shown

    counts = {"ok": run.ok, "ungradable": run.ungradable, "failed": run.failed}
    total = sum(counts.values())
    line = ", ".join(f"{number:,} {status}" for status, number in counts.items() if number)
    line += f" ({run.reused:,} already done)" if run.reused else ""
    typer.echo(f"{counted(total, 'scan')}: {line or 'none of the files is a macular OCT scan'}")
    if total == 1 and run.folders:
        typer.echo(f"Figure:  {shown(run.folders[0] / 'maps.png')}")
        typer.echo(f"Report:  {shown(run.folders[0] / 'report.html')}")
    else:
        typer.echo(f"Browse:  {shown(run.index)}")
    typer.echo(f"Table:   {shown(run.summary)}")
    if run.passed_over:
        others = "file or series was" if run.passed_over == 1 else "files or series were"
        listed = shown(run.summary.with_name("passed-over.csv"))
        typer.echo(f"{run.passed_over:,} {others} passed over, and not analysed: see {listed}")
    if run.failed:
        raise typer.Exit(1)
