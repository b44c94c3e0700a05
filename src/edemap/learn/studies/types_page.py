"""The Types paper's tables and figures, from a study."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from edemap.analysis import analyze
from edemap.edema import LABELS
from edemap.learn.studies import published
from edemap.learn.studies.design import census, families, family_counts, method_section
from edemap.learn.studies.plots import bars, finish, panels
from edemap.learn.studies.types import TypesStudy, choose, peaks
from edemap.learn.studies.validation import estimate
from edemap.learn.write_up import DRT_NOTE, Gallery, Picture, Plot, Section, Table
from edemap.plot import draw_figure
from edemap.plot.palettes import PAPERS, overlay
from edemap.texture.features import FAMILY_OF

PURPOSE = (
    "This page repeats a published study on the dataset below. It asks how well the texture of a "
    "window of an OCT B-scan tells each type of diabetic macular edema from all other tissue, with "
    "one classifier for each type."
)
_CLASSES = {"none": 0, **LABELS}


def sections(study: TypesStudy, model: Path) -> list[Section]:
    parts = _result, _splitting, _errors, _method, _families, _curves
    return [*(part(study) for part in parts), _maps(study, model)]


def notices(study: TypesStudy) -> list[str]:
    lines = list(study.left_out)
    for name, each in study.types.items():
        if (count := len(set(each.windows.groups()[each.main.positive]))) < 10:
            lines.append(f"{name} rests on {count} patients, so even its intervals are uncertain.")
    return [*lines, DRT_NOTE] if "DRT" in study.types else lines


def _label(name: str) -> str:
    return "DRT (agreement)" if name == "DRT" else name


def _result(study: TypesStudy) -> Section:
    rows: list[dict[str, Any]] = []
    held_out = []
    for name, each in study.types.items():
        peak = choose(each.main)
        predicted = each.main.predicted[peak.index]
        accuracy, low, high = estimate(each.main.positive, predicted, each.windows.groups())
        deviation = each.main.deviation(peak.index)
        ours = published.Final(peak.classifier, peak.count, peak.estimated, accuracy, deviation)
        rows += [
            {"type": _label(name), "study": "here", "folds": len(each.main.tests)}
            | ours._asdict()
            | {"low": low, "high": high},
            {"type": name, "study": "paper", "folds": 10}
            | published.FINAL[name]._asdict()
            | {"low": None, "high": None},
        ]
        accuracy, low, high = each.held_out or (np.nan,) * 3
        positives = {f"positive_{key}": n for key, n in census(each.held_out_positives).items()}
        held_out.append(
            {"type": _label(name), "held_out_accuracy": accuracy, "low": low, "high": high}
            | positives
        )
    folds = study.design.describe_folds(study.training.views)
    return Section(
        "Result (the paper’s Table 2)",
        f"Balanced window accuracy, with folds {folds}. Estimated is the fitted curve at its "
        "first peak, closest is the accuracy at the nearest number of features "
        "that was tested, and deviation is between folds. Low and high bound a 95% interval from "
        "resampling patients. The second table scores model.edemap on the held-out fifth, which "
        "had no part in any choice.",
        [Table("result", rows, 4), Table("held-out", held_out, 4)],
    )


def _splitting(study: TypesStudy) -> Section:
    rows = []
    for name, each in study.types.items():
        best = {design: v.accuracy[choose(v).index] for design, v in each.by_design.items()}
        for design, validation in each.by_design.items():
            peak = choose(validation)
            score = estimate(
                validation.positive, validation.predicted[peak.index], each.windows.groups()
            )
            gain = best[design] - best[replace(design, folds="patient")]
            rows.append(
                {"type": _label(name), "features": design.describe_features()}
                | {"folds": design.describe_folds(study.training.views)}
                | {"chosen": f"{peak.classifier}, {peak.count} features"}
                | score._asdict()
                | {"flattered_by": gain if design.folds == "paper" else None}
            )
    return Section(
        "What the paper’s splitting and our extra features change",
        "The paper splits by image, and selects features once, on images that its folds then "
        "test. The extended set adds position in the retina and a window’s centre. Each row is "
        "the highest first peak of kNN, LDA and the RBF SVM.",
        [Table("splitting", rows, 4)],
    )


def _errors(study: TypesStudy) -> Section:
    rows = []
    for name, each in study.types.items():
        for design, validation in each.by_design.items():
            if design.folds == "patient":
                right = validation.predicted[choose(validation).index][0] == validation.positive
                classes = {kind: each.windows.labels == value for kind, value in _CLASSES.items()}
                rows.append(
                    {"type": _label(name), "features": design.describe_features()}
                    | {kind: right[of].mean() if of.any() else None for kind, of in classes.items()}
                )
    return Section(
        "Where the errors lie",
        "The share of each class’s windows that a type’s classifier gets right, for the rows above "
        "that are not split as the paper does.",
        [Table("errors", rows)],
    )


def _method(study: TypesStudy) -> Section:
    counts = [
        {"part": part, "class": name} | census(windows.take(windows.labels == value))
        for part, windows in (("training", study.training), ("held out", study.held_out))
        for name, value in _CLASSES.items()
    ]
    return method_section(
        "Windows and features (Table 1, Figures 1, 2, 4 and 5)",
        "Features are selected on 30 windows per class and image, and classifiers are fitted on 5. "
        "What an image lacks, the next ones make up. A type’s negatives come evenly from the other "
        "classes. The paper has 284 training and 72 held-out images, and 16,980 windows per type "
        "(SRD 16,620).",
        study.design,
        study.training,
        counts,
    )


def _families(study: TypesStudy) -> Section:
    names = study.design.names
    sizes = families(names)
    held = {name: family_counts(names, each.order) for name, each in study.types.items()}
    shares = {name: 100 * counts / [*sizes.values()] for name, counts in held.items()}
    row = panels(["(a) Features in the top 100", "(b) Per cent of the family"])
    for axes, series in zip(row, (held, shares), strict=True):
        axes.set_prop_cycle(color=[PAPERS.hex(name) for name in held])
        bars(axes, [*sizes], series)

    indices = panels([*study.types], 3.8, share=True)
    edges = np.cumsum([0, *sizes.values()])
    for axes, (name, each) in zip(indices, study.types.items(), strict=True):
        for start, stop in zip(edges[::2], edges[1::2], strict=False):
            axes.axhspan(start + 0.5, stop + 0.5, color="#eef1f5", lw=0)
        axes.plot(np.arange(len(each.order)) + 1, each.order + 1, ".", color=PAPERS.hex(name))
    by_index = finish(indices[0], "rank", "feature index")
    large = np.diff(edges) >= 12
    named = indices[-1].secondary_yaxis("right")
    named.set_ticks(((edges[1:] + edges[:-1]) / 2)[large], np.array([*sizes])[large], fontsize=8)

    rows = [
        {"type": name, "family": family, "chosen": held[name][f], "per_cent": shares[name][f]}
        for name in held
        for f, family in enumerate(sizes)
    ]
    chosen = [
        {"type": name, "rank": place, "index": index + 1}
        | {"feature": names[index], "family": FAMILY_OF[names[index]]}
        for name, each in study.types.items()
        for place, index in enumerate(each.order, 1)
    ]
    return Section(
        "Which features are chosen (Figures 9 and 10)",
        "Forward selection on all training windows. In the paper HOG is much chosen for every "
        "type, CME and SRD choose alike, and DRT takes no Gabor feature.",
        [
            Table("families", rows, shown=False, about="the heights of these bars"),
            Table("chosen-features", chosen, shown=False, about="each type’s features, in order"),
        ],
        [Plot("family-shares", finish(row[0])), Plot("chosen-indices", by_index)],
    )


def _curves(study: TypesStudy) -> Section:
    row = panels([_label(name) for name in study.types], 4)
    points, tops = [], []
    for axes, (name, each) in zip(row, study.types.items(), strict=True):
        counts, accuracy = each.main.counts, each.main.accuracy[0]
        for index, peak in enumerate(peaks(each.main)):
            (line,) = axes.plot(*peak.curve.linspace(), label=peak.classifier, lw=1.3)
            axes.plot(counts, accuracy[index], ".", color=line.get_color(), ms=3.5)
            axes.plot(peak.count, peak.estimated, "o", color=line.get_color(), mec="black")
            whose = {"type": _label(name), "classifier": peak.classifier}
            tops.append(
                whose
                | {"first_peak": peak.count, "estimated": peak.estimated}
                | {"closest": each.main.accuracy[peak.index]}
            )
            points += [
                whose
                | {"features": count, "accuracy": accuracy[index, k], "fitted": peak.curve(count)}
                | {"deviation": each.main.deviation((0, index, k))}
                for k, count in enumerate(counts)
            ]
        if theirs := published.FINAL[name].closest:
            axes.plot(published.FINAL[name].features, theirs, "k*", ms=9, label="paper")
    return Section(
        "Accuracy as features are added (Figures 11 to 13)",
        "Steps of three features, a degree-4 fit, and a ring at its first peak.",
        [
            Table("peaks", tops, 4),
            Table("accuracy", points, shown=False, about="every point of these curves"),
        ],
        [Plot("accuracy", finish(row[0], "features", "balanced accuracy"))],
    )


def _maps(study: TypesStudy, model: Path) -> Section:
    views = study.held_out.views
    areas = np.array(
        [[np.sum(view.mask == LABELS[name]) for name in study.types] for view in views]
    )
    cases = {
        int(area.argmax()): f"the most {name}"
        for name, area in zip(study.types, areas.T, strict=True)
        if area.any()
    }
    cases.setdefault(int(areas.sum(axis=1).argmin()), "the least edema")
    maps, masks = [], []
    for index, why in cases.items():
        view = views[index]
        figure = draw_figure(analyze(view.sample.read()[0], model))
        caption = f"{view.sample.name}, with {why}"
        maps.append(Picture(figure.pixels, caption))
        masks.append(Picture(overlay(view.shown(), view.mask), caption))
    return Section(
        "Maps of held-out scans (Figures 6 to 8 and 14 to 16)",
        "Made by model.edemap, which edemap analyze takes with --model.",
        galleries=[Gallery("Masks", masks, 260), Gallery("Maps", maps, 520)],
    )
