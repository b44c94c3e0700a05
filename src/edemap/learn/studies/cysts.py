"""The Features paper's study: which features and classifiers tell a cyst from none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edemap.errors import DatasetError
from edemap.learn.classifiers import ENSEMBLES, Classifier
from edemap.learn.data.sampling import ScaledScan, Windows, sample_cysts
from edemap.learn.selectors import ReliefF, Selector, TraceRatio, TreeImportance
from edemap.learn.studies import published
from edemap.learn.studies.design import ALL_FEATURES, Design, census
from edemap.learn.studies.runner import Runner
from edemap.learn.studies.validation import (
    Labelled,
    Validation,
    estimate,
    fit_final,
    rank,
    validate,
)
from edemap.learn.texture import model_file
from edemap.model import ModelFile

QUICK = tuple(kind for kind in Classifier if kind not in ENSEMBLES)


@dataclass(frozen=True, eq=False)
class CystStudy:
    design: Design
    windows: Windows
    features: np.ndarray
    """(window, feature) at 61 pixels."""
    main: Validation
    by_size: dict[int, Validation]
    by_design: dict[Design, Validation]
    """The classifiers that are not ensembles, for each feature set and way of splitting."""
    model: ModelFile


def selectors(seed: int) -> dict[str, Selector]:
    trees = TreeImportance(random_state=seed)
    return {"trace ratio": TraceRatio(), "extra trees": trees, "Relief-F": ReliefF()}


def study_cysts(views: Sequence[ScaledScan], design: Design, runner: Runner) -> CystStudy:
    windows = sample_cysts(views, count=design.windows, seed=design.seed)
    if len(set(windows.groups()[windows.labels > 0])) < 2:
        raise DatasetError("this study needs CME labelled in at least two patients or images")
    tables = runner.features(windows, ALL_FEATURES, published.SIZES)
    choices = selectors(design.seed)

    def labelled(design: Design, table: np.ndarray = tables[-1]) -> Labelled:
        groups = windows.groups() if design.folds == "patient" else np.arange(len(windows))
        return Labelled(table[:, design.columns], windows.labels > 0, groups)

    def run(
        title: str, windows: Labelled, names: Sequence[str], kinds: Sequence[Classifier]
    ) -> Validation:
        return validate(
            runner,
            title,
            windows,
            {name: choices[name] for name in names},
            kinds,
            range(1, 101) if design.full else published.COUNTS,
            rounds=10 if design.full else 1,
            seed=design.seed,
        )

    by_size = {
        size: run(f"Size {size}", labelled(design, table), ["Relief-F"], [*published.BY_SIZE])
        for size, table in zip(published.SIZES, tables, strict=True)
    }
    by_design = {
        other: run(f"{other.features} set, {other.folds} folds", labelled(other), [*choices], QUICK)
        for other in design.variants()
    }
    chosen = labelled(design)
    main = run("All classifiers", chosen, [*choices], [*Classifier])

    selector, kind, count = best = main.best()
    order = rank(choices[main.selectors[selector]], chosen)[: main.counts[count]]
    plain = ~chosen.positive
    fitted = fit_final(chosen, design.names, order, main.classifiers[kind], plain, design.seed)
    score = estimate(main.positive, main.predicted[best], windows.groups())
    model = model_file(
        {"CME": fitted},
        name="cysts study",
        data=census(windows),
        scores={"CME": {"window_accuracy": score.accuracy, "folds": design.describe_folds(views)}},
    )
    return CystStudy(design, windows, chosen.features, main, by_size, by_design, model)
