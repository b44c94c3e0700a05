"""Training a texture model from labelled scans. docs/method/texture.md gives the method."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edemap.edema import LABELS, TYPES
from edemap.errors import DatasetError, UsageError
from edemap.learn.classifiers import to_onnx
from edemap.learn.data.sampling import FITTING, ScaledScan, Windows, label_windows, load_views
from edemap.learn.dataset import Sample
from edemap.learn.self_check import save_checked
from edemap.learn.texture.fitting import Fitted, Pool, can_learn
from edemap.model import Manifest, ModelFile
from edemap.texture.engine import Detector, TextureSettings
from edemap.texture.features import FEATURE_SETS
from edemap.texture.windows import SIZE

MICROCYST = "microcyst"
MICROCYST_AREA = 150
"""A cyst of fewer pixels than this is a microcyst."""
MICROCYST_SIZE = 15
_LEAST_DICE = 0.1
"""A classifier that does worse than this on held-out patients marks little but noise."""
_PAST_THE_PAPERS = ("fast", "extended")
_NEED = f"it takes {FITTING} windows with it, and without, in each of two patients or images"
_REGIONS = "Windows give regions, not outlines: extent is in pixels, and there is no fluid volume."


def train(
    samples: Sequence[Sample], output: Path, *, features: str = "fast", seed: int = 0
) -> Manifest:
    """Learn each type that the samples label often enough, and save the model.

    The manifest's `limits` name the types that were left out.
    """
    if features not in FEATURE_SETS:
        raise UsageError(
            f"the feature set must be one of {', '.join(FEATURE_SETS)}, not {features}"
        )
    file = fit_model(load_views(samples), name=output.stem, features=features, seed=seed)
    save_checked(file, output, samples)
    return file.manifest


def fit_model(
    views: Sequence[ScaledScan], *, name: str, features: str = "fast", seed: int = 0
) -> ModelFile:
    """A model of these scans. With a paper's own feature set it has no microcyst classifier."""
    every = label_windows(views)
    types = [type_ for type_ in TYPES if can_learn(every, type_)]
    if not types:
        raise DatasetError(f"no type has enough samples to learn: {_NEED}")
    pool = Pool.draw(every, FEATURE_SETS[features], SIZE, seed)
    tried = {type_: pool.learn(type_) for type_ in types}
    dice = {type_: fitted.scores["dice"] for type_, fitted in tried.items()}
    classifiers = {t: tried[t] for t in types if dice[t] >= min(_LEAST_DICE, max(dice.values()))}
    labelled = {type_ for view in views for type_ in view.sample.labelled}
    limits = [_limit(t, t in labelled, dice.get(t), t in classifiers) for t in TYPES]
    small = without_large_cysts(every)
    if features in _PAST_THE_PAPERS and "CME" in classifiers and can_learn(small, "CME"):
        fitted = Pool.draw(small, pool.names, MICROCYST_SIZE, seed).learn("CME")
        if fitted.scores["dice"] >= _LEAST_DICE:
            classifiers[MICROCYST] = fitted
    real = [view.sample for view in views if not view.simulated]
    patients = {sample.patient for sample in real if sample.patient}
    return model_file(
        classifiers,
        name=name,
        data={
            "scans": len(real),
            "patients": len(patients) or None,
            "simulated_scans": len(views) - len(real),
            "feature_set": features,
        },
        scores={
            "folds_by": "patient" if patients else "image",
            "held_out": {key: fitted.scores for key, fitted in classifiers.items()},
        },
        limits=[limit for limit in limits if limit],
    )


def _limit(name: str, labelled: bool, dice: float | None, kept: bool) -> str:
    """What users of the model must know of one type, if anything."""
    if not labelled:
        return f"{name} is not assessed: it was not labelled."
    if dice is None:
        return f"{name} is not assessed: it had too few samples ({_NEED})."
    if dice >= _LEAST_DICE:
        return ""
    state = "unreliable" if kept else "not assessed"
    return f"{name} is {state}: it had too few samples to learn (held-out Dice {dice:.2f})."


def microcysts(mask: np.ndarray) -> np.ndarray:
    """A number above 0 for the pixels of each microcyst in a mask."""
    cysts = (mask == LABELS["CME"]).view(np.uint8)
    _, regions, statistics, _ = cv2.connectedComponentsWithStats(cysts)
    return regions * (statistics[:, cv2.CC_STAT_AREA] < MICROCYST_AREA)[regions]


def without_large_cysts(windows: Windows) -> Windows:
    """The windows whose only cysts are microcysts. Larger ones count neither for nor against."""
    keep = windows.labels != LABELS["CME"]
    for index in np.unique(windows.scan[~keep]):
        rows = np.flatnonzero((windows.scan == index) & ~keep)
        keep[rows] = microcysts(windows.views[index].mask)[*windows.centers[rows].T] > 0
    return windows.take(keep)


def model_file(
    classifiers: Mapping[str, Fitted],
    *,
    name: str,
    size: int = SIZE,
    data: Mapping[str, Any] | None = None,
    scores: Mapping[str, Any] | None = None,
    limits: Sequence[str] = (),
) -> ModelFile:
    """A texture model that assesses these types and no others. `MICROCYST` adds to CME."""
    detectors = [
        Detector(
            type="CME" if key == MICROCYST else key,
            graph=key,
            features=fitted.names,
            size=MICROCYST_SIZE if key == MICROCYST else size,
            likely=max(fitted.likely, 0),
            sure=max(fitted.sure, 0),
        )
        for key, fitted in classifiers.items()
    ]
    manifest = Manifest(
        name=name,
        engine="texture",
        types=tuple(type_ for type_ in TYPES if type_ in classifiers),
        outlines=False,
        limits=(*limits, _REGIONS),
        settings=TextureSettings(detectors=tuple(detectors)).model_dump(),
        data=dict(data or {}),
        scores=dict(scores or {}),
    )
    return ModelFile(manifest, {key: to_onnx(c.estimator) for key, c in classifiers.items()})
