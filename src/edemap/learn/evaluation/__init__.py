"""Scoring a model on labelled scans."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from edemap.analysis import analyze, load_model
from edemap.edema import DOUBTFUL, LABELS
from edemap.errors import DatasetError
from edemap.learn.evaluation.scores import Score, score
from edemap.learn.evaluation.tally import Case, ScanScore, tally
from edemap.learn.write_up import Picture
from edemap.model import Model, ModelInfo
from edemap.plot.palettes import overlay
from edemap.redaction import redacted
from edemap.result import Result
from edemap.runtime import Device

WORST = 12


@dataclass(frozen=True, eq=False)
class Evaluation:
    model: ModelInfo
    scores: list[Score]
    scans: list[ScanScore] = field(repr=False)
    worst: list[Picture] = field(repr=False)
    """The scans with the most wrong pixels: the mask on the left, the model on the right."""
    unmarked: list[Picture] = field(repr=False)
    """The first DME scans that got no label."""

    def __getitem__(self, key: tuple[str, str]) -> Score:
        """One score, such as `evaluation["dice_pooled", "CME"]`."""
        return {(score.metric, score.of): score for score in self.scores}[key]


def evaluate(
    samples: Iterable[Case],
    model: str | Path | Model = "neural",
    *,
    device: Device | str = Device.AUTO,
    seed: int = 0,
) -> Evaluation:
    """Analyse each sample, and score the results against its mask and its diagnosis."""
    if isinstance(model, str | Path):
        model = load_model(model, device)
    scans: list[ScanScore] = []
    worst: list[tuple[int, Picture]] = []
    unmarked: list[Picture] = []
    for sample in samples:
        scan, mask = sample.read()
        mask = mask.reshape(scan.pixels.shape)
        result = analyze(scan, model)
        scans.append(found := tally(sample, mask, result))
        title = f"{found.name}{'' if found.gradable else ' (ungradable)'}"
        if found.wrong > (worst[-1][0] if len(worst) == WORST else 0):
            pair = _side_by_side(result, mask, tuple(found.counts))
            worst.append((found.wrong, Picture(pair, f"{title}: {found.wrong:,} wrong pixels")))
            worst = sorted(worst, key=lambda entry: -entry[0])[:WORST]
        if found.diagnosis == "DME" and not found.marked and len(unmarked) < WORST:
            unmarked.append(Picture(redacted(result)[len(mask) // 2], title))
    if not any(scan.counts or scan.diagnosis for scan in scans):
        types = ", ".join(model.info.types)
        raise DatasetError(f"no scan has a diagnosis, or is labelled for the model's {types}")
    pictures = [picture for _, picture in worst]
    return Evaluation(model.info, score(scans, seed), scans, pictures, unmarked)


def _side_by_side(result: Result, mask: np.ndarray, types: Sequence[str]) -> np.ndarray:
    values = [LABELS[name] for name in types]
    true, marked = (np.where(np.isin(maps, values), maps, 0) for maps in (mask, result.labels))
    index = np.count_nonzero((true != marked) & (mask != DOUBTFUL), axis=(1, 2)).argmax()
    where = (index, *result.panel)
    pixels = np.ascontiguousarray(redacted(result)[index])
    gap = np.full((len(pixels), 6, 3), 255, np.uint8)
    return np.hstack([overlay(pixels, true[where]), gap, overlay(pixels, marked[where])])
