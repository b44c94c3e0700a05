"""The Features paper's tables and figures, from a study."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from edemap.learn.classifiers import ENSEMBLES
from edemap.learn.studies import published
from edemap.learn.studies.cysts import CystStudy
from edemap.learn.studies.design import census, families, family_counts, method_section
from edemap.learn.studies.plots import bars, finish, heat_map, panels
from edemap.learn.studies.validation import Validation, estimate
from edemap.learn.write_up import Gallery, Picture, Plot, Section, Table
from edemap.texture.features import FAMILY_OF
from edemap.texture.windows import SIZE

PURPOSE = (
    "This page repeats a published study on the dataset below. It asks which texture features, "
    "selectors and classifiers tell a window of an OCT B-scan that holds a cyst from one that "
    "holds none."
)
_ACCURACY = "balanced accuracy"
_TILES = 10


def sections(study: CystStudy) -> list[Section]:
    parts = _result, _splitting, _method, _sizes, _correlation, _curves, _families, _best, _gallery
    return [part(study) for part in parts]


def _choice(validation: Validation) -> str:
    selector, kind, count = validation.best()
    return (
        f"{validation.classifiers[kind]}, {validation.selectors[selector]}, "
        f"{validation.counts[count]} features"
    )


def _scored(study: CystStudy, validation: Validation) -> dict[str, Any]:
    predicted = validation.predicted[validation.best()]
    accuracy, low, high = estimate(validation.positive, predicted, study.windows.groups())
    return {"best": _choice(validation), "accuracy": accuracy, "low": low, "high": high}


def _result(study: CystStudy) -> Section:
    main, windows = study.main, study.windows
    predicted = main.predicted[main.best()].mean(axis=0)
    beside_cysts = np.isin(windows.scan, windows.scan[main.positive])
    kinds = {
        "centred on a cyst": main.positive,
        "with no cyst, from scans that have some": ~main.positive & beside_cysts,
        "with no cyst, from scans that have none": ~beside_cysts,
    }
    right = np.where(main.positive, predicted, 1 - predicted)
    breakdown = [
        {"windows": kind, "count": int(rows.sum()), "share_right": right[rows].mean()}
        for kind, rows in kinds.items()
        if rows.any()
    ]
    ours = {"study": "here", "folds": study.design.describe_folds(windows.views)}
    theirs = {"study": "paper", "folds": "by window", "best": published.CYST_CHOICE}
    theirs |= {"accuracy": published.CYST_ACCURACY, "low": None, "high": None}  # type: ignore[dict-item]
    return Section(
        "Result",
        f"The best of {main.accuracy.size:,} combinations, each tested in {len(main.tests)} folds, "
        "with selection and scaling inside each fold. Being the best of many makes it a little "
        "optimistic, here as in the paper. Low and high bound a 95% interval from resampling "
        "patients. model.edemap is this combination, fitted on all windows.",
        [Table("result", [ours | _scored(study, main), theirs], 4), Table("errors", breakdown)],
    )


def _splitting(study: CystStudy) -> Section:
    best = {design: each.accuracy.max() for design, each in study.by_design.items()}
    rows = [
        {
            "features": design.describe_features(),
            "folds": design.describe_folds(study.windows.views),
        }
        | _scored(study, validation)
        | {"flattered_by": gain if design.folds == "paper" else None}
        for design, validation in study.by_design.items()
        for gain in [best[design] - best[replace(design, folds="patient")]]
    ]
    return Section(
        "What the paper’s splitting and our extra features change",
        "The paper deals windows to folds at random, so a test window has overlapping neighbours "
        "in the training set. The extended set adds position in the retina and a window’s "
        "centre. Each row is the best of the three selectors and the five classifiers that are "
        "not ensembles.",
        [Table("splitting", rows, 4)],
    )


def _method(study: CystStudy) -> Section:
    counts = [
        {"class": name} | census(study.windows.take(rows)) | {"windows_in_the_paper": theirs}
        for name, rows, theirs in [
            ("cyst", study.main.positive, 806),
            ("none", ~study.main.positive, 803),
        ]
    ]
    return method_section(
        "Windows and features (the paper’s Table 1, Figures 1, 2 and 5)",
        "A cyst window is centred on a cyst. The others hold no cyst pixel. Each class is spread "
        "evenly over the images that have it.",
        study.design,
        study.windows,
        counts,
    )


def _sizes(study: CystStudy) -> Section:
    (axes,) = panels([""])
    rows = []
    for index, (kind, theirs) in enumerate(published.BY_SIZE.items()):
        ours = [validation.accuracy[0, index].max() for validation in study.by_size.values()]
        (line,) = axes.plot(published.SIZES, ours, "o-", label=kind)
        axes.plot(published.SIZES, theirs, "--", color=line.get_color(), label=f"{kind}, paper")
        rows += _beside(kind, published.SIZES, ours, theirs)
    axes.set_xticks(published.SIZES)
    return Section(
        "Window size (Table 2, Figure 6)",
        "The same centres at each size, with Relief-F and the best number of features.",
        [Table("window-size", rows, 4)],
        [Plot("window-size", finish(axes, "window size, pixels", _ACCURACY))],
    )


def _beside(name: str, columns: tuple[int, ...], ours: Any, theirs: Any) -> list[dict[str, Any]]:
    return [
        {"classifier": name, "study": study} | dict(zip(map(str, columns), values, strict=True))
        for study, values in (("here", ours), ("paper", theirs))
    ]


def _correlation(study: CystStudy) -> Section:
    names, sizes = study.design.names, families(study.design.names)
    varying = np.ptp(study.features, axis=0) > 0
    matrix = np.full((len(names), len(names)), np.nan)
    matrix[np.ix_(varying, varying)] = np.corrcoef(study.features[:, varying].T)
    others = np.ma.masked_invalid(abs(matrix) + np.diag(np.full(len(names), np.nan)))
    family = np.array([FAMILY_OF[name] for name in names])
    means = np.array(
        [
            [np.ma.filled(others[family == a][:, family == b].mean(), np.nan) for b in sizes]
            for a in sizes
        ]
    )
    features, groups = panels(["(a) Features", "(b) Mean per pair of families"], 5)
    large = [name for name, size in sizes.items() if size >= 12]
    heat_map(
        features, abs(matrix), [np.flatnonzero(family == name).mean() for name in large], large
    )
    heat_map(groups, means, range(len(sizes)), [*sizes])
    for (row, column), value in np.ndenumerate(means):
        colour = "black" if value > 0.6 else "white"
        groups.text(column, row, f"{value:.2f}", ha="center", va="center", size=6.5, color=colour)

    def table(name: str, labels: Any, values: np.ndarray) -> Table:
        rows = [
            {"name": label} | dict(zip(labels, row, strict=True))
            for label, row in zip(labels, values.round(4).tolist(), strict=True)
        ]
        return Table(f"{name}-correlation", rows, shown=False, about=f"r for each pair, by {name}")

    return Section(
        "Correlation (Figure 7)",
        "The absolute value of Pearson’s r over all windows. A feature’s correlation with itself "
        "is left out of the means. The paper finds Fractal, LBP and GLCM most redundant within "
        "themselves, and LESH and Eigenvalues least like the rest.",
        [table("feature", names, matrix), table("family", sizes, means)],
        [Plot("correlation", features.get_figure(root=True))],  # type: ignore[arg-type]
    )


def _curves(study: CystStudy) -> Section:
    main, accuracy = study.main, study.main.accuracy
    row = panels(main.selectors, 4, share=True)
    for axes, curves in zip(row, accuracy, strict=True):
        for kind, curve in zip(main.classifiers, curves, strict=True):
            axes.plot(main.counts, curve, "-" if study.design.full else ".-", label=kind, lw=1.2)
    rows = [
        {"selector": main.selectors[s], "classifier": main.classifiers[c]}
        | {"features": main.counts[k], "accuracy": value, "deviation": main.deviation((s, c, k))}
        for (s, c, k), value in np.ndenumerate(accuracy)
    ]
    return Section(
        "Accuracy as features are added (Figures 8 to 10)",
        "Each selector chooses 100 features, and classifiers take the first few of them.",
        [Table("accuracy", rows, shown=False, about="every point of these curves")],
        [Plot("accuracy", finish(row[0], "features", _ACCURACY))],
    )


def _families(study: CystStudy) -> Section:
    main, names = study.main, study.design.names
    sizes = families(names)
    held = family_counts(names, main.rankings).mean(axis=1)
    at_rank = family_counts(names, main.rankings[..., np.newaxis]).max(axis=1) > 0
    score = np.where(at_rank.any(axis=1), 100 - at_rank.argmax(axis=1), -1)
    measures = {
        "Features in the top 100": held,
        "Per cent of the most possible": 100 * held / np.minimum([*sizes.values()], 100),
        "100 less the best rank in any fold; −1 if never chosen": score,
        "Per cent of the best selector’s score": 100 * score.clip(0) / score.max(axis=0).clip(1),
    }
    plots = []
    for name, titles in (("family-presence", [*measures][:2]), ("family-rank", [*measures][2:])):
        row = panels(titles)
        for axes, title in zip(row, titles, strict=True):
            bars(axes, [*sizes], dict(zip(main.selectors, measures[title], strict=True)))
        plots.append(Plot(name, finish(row[0])))
    columns = ("chosen", "per_cent_of_possible", "rank_score", "per_cent_of_best_score")
    rows = [
        {"selector": main.selectors[s], "family": [*sizes][f]}
        | {column: values[s, f] for column, values in zip(columns, measures.values(), strict=True)}
        for s, f in np.ndindex(held.shape)
    ]
    chosen = [
        {"selector": selector, "feature": names[index], "share_of_folds": count / len(main.tests)}
        for selector, rankings in zip(main.selectors, main.rankings, strict=True)
        for index, count in zip(*np.unique(rankings, return_counts=True), strict=True)
    ]
    favoured = np.argsort(-measures["Per cent of the most possible"].mean(axis=0), kind="stable")
    return Section(
        "Which families are chosen (Figures 11 and 12)",
        f"For their size, the selectors favour {', '.join([*sizes][f] for f in favoured[:4])}. The "
        f"paper favours {', '.join(published.CYST_FAMILIES)}, and never chooses Fractal.",
        [
            Table("families", rows, shown=False, about="the heights of these bars"),
            Table("chosen-features", chosen, shown=False, about="how often each feature is chosen"),
        ],
        plots,
    )


def _best(study: CystStudy) -> Section:
    main, accuracy = study.main, study.main.accuracy
    peaks = accuracy.max(axis=2)
    (axes,) = panels([""])
    bars(axes, main.classifiers, dict(zip(main.selectors, peaks, strict=True)))
    theirs = [max(published.BY_COUNT[kind]) for kind in main.classifiers]
    axes.plot(theirs, "k*", markersize=9, label="paper")
    axes.set_ylim(min(peaks.min(), *theirs) - 0.03, min(max(peaks.max(), *theirs) + 0.01, 1))
    pairs = [
        {"classifier": main.classifiers[c], "selector": main.selectors[s]}
        | {"features": main.counts[accuracy[s, c].argmax()], "accuracy": value}
        for (s, c), value in np.ndenumerate(peaks)
    ]
    rows = []
    for c, kind in enumerate(main.classifiers):
        s = peaks[:, c].argmax()
        ours = accuracy[s, c, np.isin(main.counts, published.COUNTS)]
        here, paper = _beside(kind, published.COUNTS, ours, published.BY_COUNT[kind])
        used = "extra trees" if kind in ENSEMBLES else "Relief-F"
        rows += [here | {"selector": main.selectors[s]}, paper | {"selector": used}]
    return Section(
        "The best of each pair (Figure 13, Table 3)",
        "The table gives each classifier with its best selector, by number of features.",
        [
            Table("best-pairs", pairs, shown=False, about="the heights of these bars"),
            Table("by-count", rows, 4),
        ],
        [Plot("best-pairs", finish(axes, y=_ACCURACY))],
    )


def _gallery(study: CystStudy) -> Section:
    main, windows = study.main, study.windows
    predicted = main.predicted[main.best()][0]
    shuffled = np.random.default_rng(study.design.seed).permutation(len(windows))

    def picture(row: int) -> Picture:
        cut = windows.cutout(row)
        tile = np.full((SIZE, SIZE), 255, np.uint8)
        top, left = (SIZE - np.array(cut.shape)) // 2
        tile[top : top + cut.shape[0], left : left + cut.shape[1]] = cut
        enlarged = cv2.resize(tile, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        return Picture(enlarged, windows.views[windows.scan[row]].sample.name)

    galleries = []
    for title, true, said in [
        ("Cysts found", True, True),
        ("No cyst, and none found", False, False),
        ("Cysts missed", True, False),
        ("False alarms", False, True),
    ]:
        rows = shuffled[((main.positive == true) & (predicted == said))[shuffled]]
        galleries.append(Gallery(f"{title}: {len(rows)}", [*map(picture, rows[:_TILES])], 98))
    return Section(
        "Right and wrong windows (Figures 14 and 15)",
        "Drawn at random from the best combination’s test folds. A window that leaves the retina "
        "has shrunk to fit it.",
        galleries=galleries,
    )
