"""`edemap features`, `edemap train`, `edemap evaluate` and `edemap study`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from edemap.cli.tables import print_table
from edemap.errors import UsageError
from edemap.runtime import Device

Dataset = Annotated[
    Path,
    typer.Argument(
        metavar="DATASET",
        help="A dataset.csv, a folder with images/ and masks/, or reviewed results.",
    ),
]
Folder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Folder for results.")]
MaskType = Annotated[
    Literal["CME", "DRT", "SRD"] | None,
    typer.Option(case_sensitive=False, help="The type that black and white masks outline."),
]
Seed = Annotated[
    int, typer.Option(metavar="N", min=0, max=2**31, help="The same seed gives the same result.")
]
OnDevice = Annotated[Device, typer.Option(help="Where the model runs.")]


def features(
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="One B-scan.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.csv", help="The table.")],
    names: Annotated[
        Literal["cysts", "types", "extended"],
        typer.Option("--features", help="The Features paper's 510, the Types paper's 375, or all."),
    ] = "cysts",
    size: Annotated[
        int, typer.Option(metavar="N", min=3, max=255, help="Side of a window, in pixels.")
    ] = 61,
    stride: Annotated[
        int, typer.Option(metavar="N", min=1, help="Pixels between window centres.")
    ] = 4,
) -> None:
    """Write the texture features of a B-scan's windows."""
    from edemap.learn.texture.feature_table import write_features
    from edemap.readers import read

    count = write_features(read(image), output, names=names, size=size, stride=stride)
    typer.echo(f"{count:,} windows: {output}")


def train(
    context: typer.Context,
    dataset: Dataset,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The model.")],
    engine: Annotated[Literal["texture", "neural"], typer.Option(help="The kind of model.")],
    mask_type: MaskType = None,
    names: Annotated[
        Literal["fast", "extended", "types", "cysts"] | None,
        typer.Option("--features", help="Texture: the set to choose from.  [default: fast]"),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL", help="Neural: the model to fine-tune, or 'none'.  [default: neural]"
        ),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Neural: training steps.")
    ] = None,
    device: OnDevice = Device.AUTO,
    seed: Seed = 0,
) -> None:
    """Train a model on labelled scans.

    Where the dataset has a split column, only its train split is used.
    """
    from edemap.learn.dataset import load_dataset
    from edemap.learn.destination import check_model_path
    from edemap.model import read_model

    foreign = {"--start": start, "--steps": steps} if engine == "texture" else {"--features": names}
    for option, value in foreign.items():
        if value is not None:
            raise UsageError(f"{option} does not apply to the {engine} engine")
    if engine == "texture" and device == Device.GPU:
        raise UsageError("the texture engine trains on the CPU alone; leave out --device gpu")
    check_model_path(output)
    samples = load_dataset(_labelled(context, dataset), split="train", mask_type=mask_type)
    typer.echo(f"Training on {sum(bool(sample.labelled) for sample in samples):,} scans.")
    if not samples[0].patient:
        typer.echo("The dataset has no patient column, so folds are by image.")
    if engine == "texture":
        from edemap.learn import texture

        texture.train(samples, output, features=names or "fast", seed=seed)
    else:
        from edemap.learn import neural

        first = None if start == "none" else start or "neural"
        neural.train(samples, output, start=first, steps=steps, device=device, seed=seed)
    file, info = read_model(output)
    if pairs := file.manifest.scores.get("before_and_after"):
        typer.echo(f"On {file.manifest.scores['held_out_scans']} scans of held-out patients:")
        for name, (before, after) in pairs.items():
            typer.echo(f"  {name}: {before:.3f} before, {after:.3f} after")
    typer.echo("\n".join([*info.limits, f"A model of {', '.join(info.types)}: {output}"]))


def evaluate(
    context: typer.Context,
    dataset: Dataset,
    output: Folder,
    model: Annotated[
        str, typer.Option(metavar="neural|texture|FILE", help="The model to score.")
    ] = "neural",
    split: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A split, or 'all'.  [default: test, if there is a split column]"
        ),
    ] = None,
    mask_type: MaskType = None,
    device: OnDevice = Device.AUTO,
    seed: Seed = 0,
) -> None:
    """Score a model on labelled scans."""
    from edemap.analysis import load_model
    from edemap.learn import evaluation
    from edemap.learn.dataset import load_dataset, scoring_split
    from edemap.learn.evaluation import report
    from edemap.learn.progress import track

    loaded = load_model(model, device)
    name, dataset = dataset.resolve().name, _labelled(context, dataset)
    split, warnings = scoring_split(dataset, split)
    samples = load_dataset(dataset, split=split, mask_type=mask_type)
    report.prepare_folder(output)
    scans = track(samples, f"Scoring {split or 'all scans'}", len(samples))
    scored = evaluation.evaluate(scans, loaded, seed=seed)
    page = report.write_evaluation(scored, output, warnings, dataset=name, split=split)
    _print([vars(score) for score in scored.scores], [*warnings, *report.notes(scored)], page)


def study(
    context: typer.Context,
    dataset: Dataset,
    output: Folder,
    protocol: Annotated[
        Literal["cysts", "types"], typer.Option(help="The Features paper, or the Types paper.")
    ],
    folds: Annotated[
        Literal["patient", "paper"],
        typer.Option(help="Keep patients whole, or split as the paper."),
    ] = "patient",
    names: Annotated[
        Literal["paper", "extended"],
        typer.Option("--features", help="The paper's features, or those and edemap's own."),
    ] = "paper",
    full: Annotated[
        bool, typer.Option("--full", help="Cysts: all 210,000 fits, which take hours.")
    ] = False,
    windows: Annotated[
        int, typer.Option(metavar="N", help="Cysts: how many windows to draw.")
    ] = 1609,
    mask_type: MaskType = None,
    seed: Seed = 0,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Processes.  [default: all cores]")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Select and fit on this Dask cluster.")
    ] = None,
) -> None:
    """Repeat either paper's study on labelled scans.

    Where the dataset has a split column, only its train split is used. Run it again to resume.
    """
    from edemap.learn.dataset import load_dataset
    from edemap.learn.studies import PAGE, Design, run_study

    design = Design(protocol, folds, names, full, windows, seed)
    samples = load_dataset(_labelled(context, dataset), split="train", mask_type=mask_type)
    findings = run_study(
        samples,
        output,
        design,
        jobs=jobs,
        scheduler=scheduler,
        progress=True,
        dataset=dataset.resolve().name,
    )
    _print(findings.sections[0].tables[0].rows, findings.notices, output / PAGE)


def _labelled(context: typer.Context, path: Path) -> Path:
    from edemap.learn.data.reviewed import as_dataset

    return context.with_resource(as_dataset(path, typer.echo))


def _print(rows: Sequence[Mapping[str, Any]], notes: Sequence[str], page: Path) -> None:
    print_table(rows)
    typer.echo("\n".join([*notes, f"Open {page}"]))
