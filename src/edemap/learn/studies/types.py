"""The Types paper's study: one classifier per type, on forward-selected features."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.polynomial import Polynomial

from edemap.edema import LABELS, TYPES
from edemap.errors import DatasetError
from edemap.learn.classifiers import Classifier
from edemap.learn.data.sampling import (
    NONE,
    ScaledScan,
    Windows,
    one_against_rest,
    sample_types,
    thin,
)
from edemap.learn.dataset import patient_groups
from edemap.learn.selectors import ForwardSelection
from edemap.learn.studies.design import ALL_FEATURES, Design, census
from edemap.learn.studies.runner import Runner
from edemap.learn.studies.validation import (
    Estimate,
    Labelled,
    Validation,
    estimate,
    fit_final,
    rank,
    validate,
)
from edemap.learn.texture import model_file
from edemap.learn.texture.fitting import Fitted, first_peak
from edemap.model import ModelFile
from edemap.texture.windows import SIZE

QUICK = (Classifier.KNN, Classifier.LDA, Classifier.RBF_SVM)
COUNTS = tuple(range(1, 101, 3))


@dataclass(frozen=True, eq=False)
class Peak:
    """One classifier at the first peak of its fitted curve."""

    classifier: Classifier
    count: int
    curve: Polynomial
    index: tuple[int, int, int]
    """Of the closest count that was tested, in its `Validation`."""

    @property
    def estimated(self) -> float:
        return min(float(self.curve(self.count)), 1.0)


@dataclass(frozen=True, eq=False)
class TypeStudy:
    windows: Windows
    """Those that are cross-validated."""
    order: np.ndarray
    """The 100 features that are selected on all training windows."""
    main: Validation
    by_design: dict[Design, Validation]
    """The classifiers that are not ensembles, for each feature set and way of splitting."""
    fitted: Fitted
    held_out: Estimate | None
    held_out_positives: Windows


@dataclass(frozen=True, eq=False)
class TypesStudy:
    design: Design
    training: Windows
    held_out: Windows
    types: dict[str, TypeStudy]
    left_out: list[str]
    """Why each other type is missing."""
    model: ModelFile


def peaks(validation: Validation) -> list[Peak]:
    found = []
    for index, accuracies in enumerate(validation.accuracy[0]):
        count, curve = first_peak(validation.counts, accuracies)
        closest = int(abs(np.array(validation.counts) - count).argmin())
        found.append(Peak(validation.classifiers[index], count, curve, (0, index, closest)))
    return found


def choose(validation: Validation) -> Peak:
    """The classifier whose first peak is highest, and the simplest among equals."""
    return max(peaks(validation), key=lambda peak: (round(peak.estimated, 4), -peak.count))


def hold_out(views: Sequence[ScaledScan], design: Design) -> np.ndarray:
    """bool per view: a fifth of the patients, or of the images, with a fifth of each type."""
    groups = patient_groups([view.sample for view in views])
    if design.folds == "paper":
        groups = np.arange(len(views))
    has = np.zeros((groups.max() + 1, len(TYPES)), bool)
    for group, view in zip(groups, views, strict=True):
        has[group] |= [np.any(view.mask == LABELS[name]) for name in TYPES]
    commonest_first = np.argsort(-has.sum(axis=0), kind="stable")
    order = np.lexsort(
        [np.random.default_rng(design.seed).random(len(has)), *~has.T[commonest_first]]
    )
    return np.isin(groups, order[2::5])


def study_types(views: Sequence[ScaledScan], design: Design, runner: Runner) -> TypesStudy:
    held = hold_out(views, design)
    if not held.any():
        raise DatasetError("this study needs at least three patients or images")
    training, held_out = (
        sample_types(list(compress(views, side)), seed=design.seed) for side in (~held, held)
    )
    table, held_table = (runner.features(w, ALL_FEATURES, [SIZE])[0] for w in (training, held_out))
    types, left_out = {}, []
    for name in TYPES:
        try:
            types[name] = _study(name, design, runner, training, table, held_out, held_table)
        except DatasetError as error:
            left_out.append(f"{name} is left out: {error}.")
    if not types:
        raise DatasetError(" ".join(left_out))
    model = model_file(
        {name: each.fitted for name, each in types.items()},
        name="types study",
        data=census(training),
        scores={
            name: {"window_accuracy": each.main.accuracy[choose(each.main).index]}
            | {"folds": design.describe_folds(views)}
            for name, each in types.items()
        },
        limits=left_out,
    )
    return TypesStudy(design, training, held_out, types, left_out, model)


def _study(
    name: str,
    design: Design,
    runner: Runner,
    training: Windows,
    table: np.ndarray,
    held_out: Windows,
    held_table: np.ndarray,
) -> TypeStudy:
    if not training.assess(name).any():
        raise DatasetError("no scan is labelled for it")
    seed, selector = design.seed, ForwardSelection(COUNTS[-1])
    many, _ = one_against_rest(training, name, seed=seed)
    few, _ = one_against_rest(training, name, thin(training, seed=seed), seed)

    def labelled(design: Design, rows: np.ndarray) -> Labelled:
        groups = training.groups("patient" if design.folds == "patient" else "image")
        positive = training.labels == LABELS[name]
        return Labelled(table[np.ix_(rows, design.columns)], positive[rows], groups[rows])

    def run(title: str, design: Design, kinds: Sequence[Classifier]) -> Validation:
        return validate(
            runner,
            f"{name}, {title}",
            labelled(design, few),
            {"forward selection": selector},
            kinds,
            COUNTS,
            seed=seed,
            pool=labelled(design, many),
            select_once=design.folds == "paper",
            rebalance=True,
        )

    by_design = {
        other: run(f"{other.features}, by {other.folds}", other, QUICK)
        for other in design.variants()
    }
    main = run("all classifiers", design, (*QUICK, Classifier.FOREST))

    peak, order = choose(main), rank(selector, labelled(design, many))
    best, plain = order[: peak.count], training.labels[few] == NONE
    fitted = fit_final(labelled(design, few), design.names, best, peak.classifier, plain, seed)

    rows, positive = one_against_rest(held_out, name, seed=seed)
    score = None
    if len(rows):
        features = held_table[np.ix_(rows, np.take(design.columns, best))]
        predicted = fitted.estimator.predict(features.astype(float))
        score = estimate(positive, predicted[np.newaxis], held_out.groups()[rows])
    positives = held_out.take(rows[positive])
    return TypeStudy(training.take(few), order, main, by_design, fitted, score, positives)
