"""What a study is asked to do, and the parts of its page that both protocols share."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal, get_args

import numpy as np

from edemap.edema import LABELS
from edemap.learn.data.sampling import ScaledScan, Windows
from edemap.learn.write_up import Gallery, Picture, Section, Table
from edemap.plot.palettes import overlay
from edemap.texture.features import FAMILY_OF, FEATURE_SETS
from edemap.texture.windows import SIZE

Folds = Literal["patient", "paper"]
Features = Literal["paper", "extended"]
ALL_FEATURES = FEATURE_SETS["extended"]
_LINE, _BOX = (255, 214, 0), (255, 255, 255)


@dataclass(frozen=True)
class Design:
    protocol: Literal["cysts", "types"]
    folds: Folds = "patient"
    """"paper" splits as the protocol's paper does, which lets a patient be on both sides."""
    features: Features = "paper"
    """"extended" adds the features that neither paper has."""
    full: bool = False
    """For cysts: 1 to 100 features and 10 rounds, the paper's 210,000 fits."""
    windows: int = 1609
    """For cysts: how many to draw."""
    seed: int = 0

    @property
    def names(self) -> tuple[str, ...]:
        return ALL_FEATURES if self.features == "extended" else FEATURE_SETS[self.protocol]

    @property
    def columns(self) -> np.ndarray:
        """Where `names` lie in `ALL_FEATURES`."""
        return np.array([ALL_FEATURES.index(name) for name in self.names])

    def variants(self) -> list[Design]:
        """This study with each feature set and each way of splitting."""
        pairs = product(get_args(Features), get_args(Folds))
        return [replace(self, features=features, folds=folds) for features, folds in pairs]

    def describe_features(self) -> str:
        return f"{'extended' if self.features == 'extended' else 'the paper’s'} {len(self.names)}"

    def describe_folds(self, views: Sequence[ScaledScan]) -> str:
        if self.folds == "patient":
            return "by patient" if views[0].sample.patient else "by image"
        by = "by window" if self.protocol == "cysts" else "by image, selecting once"
        return f"{by}, as the paper"


def families(names: Sequence[str]) -> Counter[str]:
    """How many of these features each family has, in their order."""
    return Counter(FAMILY_OF[name] for name in names)


def family_counts(names: Sequence[str], rankings: np.ndarray) -> np.ndarray:
    """(..., family): how many features of each family the (..., rank) indices hold."""
    chosen = np.array([FAMILY_OF[name] for name in names])[rankings]
    return np.stack([np.sum(chosen == family, axis=-1) for family in families(names)], axis=-1)


def notices(design: Design, views: Sequence[ScaledScan], given: int) -> list[str]:
    """What a reader must know before quoting the accuracies."""
    lines = []
    if not views[0].sample.patient:
        lines.append(
            "The dataset has no patient column, so folds are by image. Accuracies are too high "
            "and intervals too narrow if a patient has several images."
        )
    if design.folds == "paper":
        lines.append("Folds are split as in the paper, so accuracies overstate new patients’.")
    if given > len(views):
        lines.append(f"No retina was found in {given - len(views)} scans, which are left out.")
    return lines


def method_section(
    title: str, text: str, design: Design, windows: Windows, counts: Sequence[Mapping]
) -> Section:
    """The windows and the feature library, with a few scans that show both."""
    ours, theirs = families(design.names), families(FEATURE_SETS[design.protocol])
    text += " Selectors and classifiers take each feature’s signed square root."
    library: list[Mapping] = [
        {"features": "here", **ours},
        {"features": "paper"} | {f: theirs[f] for f in ours},
    ]
    richest = [
        int(np.bincount(windows.scan[windows.labels == value]).argmax())
        for value in (*LABELS.values(), 0)
        if np.any(windows.labels == value)
    ]
    pictures = [_drawn(windows, scan) for scan in dict.fromkeys(richest)]
    gallery = Gallery("The retina in yellow, the mask, and a window of each class", pictures, 270)
    return Section(
        title, text, [Table("windows", counts), Table("library", library)], [], [gallery]
    )


def census(windows: Windows) -> dict[str, int]:
    return {
        "windows": len(windows),
        "images": len(set(windows.groups("image"))),
        "patients": len(set(windows.groups())),
    }


def _drawn(windows: Windows, scan: int) -> Picture:
    view = windows.views[scan]
    picture = overlay(view.shown(), view.mask)
    for line in (view.ilm, view.rpe):
        columns = np.flatnonzero(np.isfinite(line))
        rows = line[columns].round().astype(int).clip(1, len(picture) - 1)
        picture[rows, columns] = picture[rows - 1, columns] = _LINE
    for value in np.unique(windows.labels[windows.scan == scan]):
        rows = np.flatnonzero((windows.scan == scan) & (windows.labels == value))
        top, bottom, left, right = view.rectangles(windows.centers[rows], SIZE)[len(rows) // 2]
        picture[[top, bottom - 1], left:right] = picture[top:bottom, [left, right - 1]] = _BOX
    return Picture(picture, view.sample.name)
