"""The study's plots: each eye's course, and each group's mean change."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from edemap.comparison.page import TITLES
from edemap.comparison.study.figures import Figures

COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#000000", "#882255", "#999933", "#888888"),
)
"""Of the groups. The first seven are Okabe and Ito's."""
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # The names of groups and visits are the user's text.
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_MAX_TICKS, _MAX_LETTERS = 14, 16


def write_plot(figures: Figures, name: str, path: Path) -> None:
    """Two panels for one measurement."""
    title, unit = TITLES[name]
    numbers, means = figures.numbers(name), figures.means(name, change=True)
    x = np.arange(len(figures.visits))
    with rc_context(_STYLE):
        figure = Figure((10, 3.3), 150, layout="constrained")
        courses, changes = figure.subplots(1, 2, sharex=True)
        handles = []
        for number, (group, colour) in enumerate(zip(figures.group_names, COLOURS, strict=False)):
            own = numbers[np.array(figures.groups) == group]
            lines = [np.column_stack([x, line])[np.isfinite(line)] for line in own]
            faint = float(np.clip(4 / np.sqrt(len(numbers)), 0.08, 0.8))
            courses.add_collection(LineCollection(lines, colors=colour, alpha=faint, linewidths=1))
            courses.plot(*np.concatenate(lines).T, ".", color=colour, alpha=faint, markersize=4)
            _, _, mean, low, high = np.array(means[group], float).T
            mean[0] = 0 if np.isfinite(mean).any() else np.nan
            aside = 0.3 * (number - (len(means) - 1) / 2) / max(len(means), 4) * (x > 0)
            known = np.isfinite(mean)
            bars = changes.errorbar(
                (x + aside)[known], mean[known], (high - low)[known] / 2, fmt="o-", color=colour
            )
            handles.append(bars)
        changes.axhline(0, color="#999", linewidth=0.8, zorder=0)
        names = [_short(group) for group in figures.group_names]
        figure.legend(handles, names, frameon=False, loc="outside right center")
        courses.set(title=f"{title}: each eye", ylabel=unit)
        changes.set(title="Mean change, with its 95% confidence interval", ylabel=unit)
        ticks = x[:: -(-len(x) // _MAX_TICKS)]
        labels = [_short(figures.visits[at]) for at in ticks]
        slant = 30 * (sum(map(len, labels)) > 55)
        for axes in courses, changes:
            axes.set_xticks(ticks, labels, rotation=slant, ha="right" if slant else "center")
        figure.savefig(path, pil_kwargs={"compress_level": 3})


def _short(text: str) -> str:
    return text if len(text) <= _MAX_LETTERS else f"{text[: _MAX_LETTERS - 1]}…"
