"""The texture model: windows over the retina, a classifier per type, and their votes."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from edemap.edema import LABELS
from edemap.errors import ModelError, UsageError
from edemap.model import ModelFile, ModelInfo, Prediction
from edemap.prepare import Prepared
from edemap.retina.anatomy import clean_labels
from edemap.retina.gradient import find_retina
from edemap.retina.quality import has_retina
from edemap.runtime import Device, open_graph, thread_count
from edemap.texture import voting
from edemap.texture.features import FAMILY_OF, OF_THE_CENTRE, extract
from edemap.texture.scale import resample, to_scale
from edemap.texture.windows import SIZE, STRIDE, grid, inside

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

_PAINTING_ORDER = ("DRT", "SRD", "CME")
"""Where types overlap, the label goes to the later one."""
_ROWS_PER_RUN = 1024
_UNSURE = 0.5
"""A type with this confidence somewhere, and yet no label, should be reviewed."""


class Detector(BaseModel):
    """One classifier. A type may have several, on windows of different sizes."""

    type: str
    graph: str
    features: tuple[str, ...] = Field(min_length=1)
    size: int = Field(default=SIZE, ge=1)
    likely: float = 0
    """Above 0 a window is a candidate, and above this it can be part of a labelled region."""
    sure: float = 0
    """The score above which a window can confirm its region."""


class TextureSettings(BaseModel):
    """A texture model's part of the manifest."""

    detectors: tuple[Detector, ...] = Field(min_length=1)
    stride: int = Field(default=STRIDE, ge=1)
    sure_area: dict[str, int] = {"CME": 64, "DRT": 160, "SRD": 160}
    """The pixels of sure windows that a region of each type needs to be labelled."""


class Maps(NamedTuple):
    """Of one B-scan."""

    labels: np.ndarray
    confidence: dict[str, np.ndarray]
    detections: dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class TextureModel:
    info: ModelInfo
    settings: TextureSettings
    sessions: dict[str, InferenceSession] = field(repr=False)

    def with_overlap(self, pixels: int) -> TextureModel:
        """The same model, with neighbouring windows sharing this many pixels of their width."""
        size = max(detector.size for detector in self.settings.detectors)
        if not 0 <= pixels < size:
            raise UsageError(f"the overlap must be from 0 to {size - 1} pixels, not {pixels}")
        if (stride := size - pixels) == self.settings.stride:
            return self
        return replace(
            self,
            info=self.info.model_copy(update={"name": f"{self.info.name} at stride {stride}"}),
            settings=self.settings.model_copy(update={"stride": stride}),
        )

    def predict(self, prepared: Prepared) -> Prediction:
        ilm, rpe, in_doubt = find_retina(prepared)
        shape, types = prepared.pixels.shape, self.info.types
        found = Prediction(
            labels=np.zeros(shape, np.uint8),
            confidence={name: np.zeros(shape, np.float32) for name in types},
            detections={name: np.zeros(shape, bool) for name in types},
            boundaries={"ILM": ilm, "BM": rpe},
            boundaries_in_doubt=in_doubt,
            unsure=np.zeros(len(ilm), bool),
        )
        gradable = np.flatnonzero(has_retina(ilm, rpe))

        def fill(index: int) -> None:
            view = to_scale(prepared.pixels[index], ilm[index], rpe[index], prepared.spacing)
            maps = self._map(*view, threads=max(thread_count() // len(gradable), 1))
            retina = inside(ilm[index], rpe[index], shape[1])
            found.labels[index] = resample(maps.labels, shape[1:]) * retina
            for name in types:
                found.confidence[name][index] = resample(maps.confidence[name], shape[1:]) * retina
                found.detections[name][index] = resample(maps.detections[name], shape[1:]) & retina
                if maps.confidence[name].max() >= _UNSURE and not maps.labels.any():
                    found.unsure[index] = True

        with ThreadPoolExecutor(thread_count()) as pool:
            list(pool.map(fill, gradable))
        return found

    def score(
        self, bscan: np.ndarray, centers: np.ndarray, ilm: np.ndarray, rpe: np.ndarray, threads: int
    ) -> np.ndarray:
        """(detector, window) scores. A feature that detectors share is computed once."""
        detectors = self.settings.detectors
        columns: dict[tuple[str, int], np.ndarray] = {}

        def key(name: str, size: int) -> tuple[str, int]:
            return name, SIZE if name in OF_THE_CENTRE else size

        keys = [[key(name, detector.size) for name in detector.features] for detector in detectors]
        wanted = sorted(set().union(*keys))
        for size in {size for _, size in wanted}:
            names = [name for name, other in wanted if other == size]
            table = extract(
                bscan, centers, size=size, ilm=ilm, rpe=rpe, names=names, threads=threads
            )
            columns |= {(name, size): values for name, values in zip(names, table.T, strict=True)}
        return np.array(
            [
                classify(self.sessions[detector.graph], np.array([columns[k] for k in own]).T)
                for detector, own in zip(detectors, keys, strict=True)
            ]
        )

    def _map(self, bscan: np.ndarray, ilm: np.ndarray, rpe: np.ndarray, threads: int) -> Maps:
        centers = grid(ilm, rpe, self.settings.stride)
        scores = self.score(bscan, centers, ilm, rpe, threads)
        return draw_maps(self.settings, centers, scores, ilm, rpe, bscan.shape)


def classify(session: InferenceSession, table: np.ndarray) -> np.ndarray:
    """A score per row of features. An SVM's kernel is only ever held for some of the rows."""
    scores = np.zeros(len(table), np.float32)
    for start in range(0, len(table), _ROWS_PER_RUN):
        rows = slice(start, start + _ROWS_PER_RUN)
        scores[rows] = session.run(None, {"features": table[rows]})[0]
    return scores


def draw_maps(
    settings: TextureSettings,
    centers: np.ndarray,
    scores: np.ndarray,
    ilm: np.ndarray,
    rpe: np.ndarray,
    shape: tuple[int, ...],
) -> Maps:
    """The three maps of one B-scan, from each detector's score for each window."""
    types = [name for name in _PAINTING_ORDER if any(d.type == name for d in settings.detectors)]
    maps = Maps(
        np.zeros(shape, np.uint8),
        {name: np.zeros(shape, np.float32) for name in types},
        {name: np.zeros(shape, bool) for name in types},
    )
    if not (scores > 0).any():
        return maps
    retina = inside(ilm, rpe, shape[0])
    first, last = np.flatnonzero(retina.any(axis=1))[[0, -1]]
    band = slice(first, last + 1)
    retina, labels, ilm, rpe = retina[band], maps.labels[band], ilm - first, rpe - first
    centers = centers - np.array([first, 0])
    nearest = voting.nearest(centers, retina.shape)
    for name in types:
        confidence = maps.confidence[name][band]
        positive, likely, sure = np.zeros((3, len(centers)), bool)
        for detector, score in zip(settings.detectors, scores, strict=True):
            if detector.type == name and (score > 0).any():
                votes = voting.confidence(centers, score > 0, detector.size, retina.shape)
                np.maximum(confidence, votes * retina, out=confidence)
                positive |= score > 0
                likely |= score > detector.likely
                sure |= score > detector.sure
        maps.detections[name][band] = positive[nearest] & retina
        kept = voting.confirmed(likely[nearest] & retina, sure[nearest], settings.sure_area[name])
        kept = clean_labels(kept * np.uint8(LABELS[name]), ilm, rpe, settings.sure_area)
        np.copyto(labels, kept, where=kept > 0)
    labels[:] = clean_labels(labels, ilm, rpe, settings.sure_area)
    return maps


def load(file: ModelFile, info: ModelInfo, device: Device) -> TextureModel:
    """The model in a file. Its classifiers are small, so they take a GPU only when told to."""
    device = Device.CPU if device == Device.AUTO else device
    try:
        settings = TextureSettings.model_validate(file.manifest.settings)
        sessions = {d.graph: open_graph(file.graphs[d.graph], device) for d in settings.detectors}
    except (ValidationError, KeyError) as error:
        raise ModelError(f"{info.name}: damaged, or not a texture model") from error
    for detector in settings.detectors:
        if unknown := [name for name in detector.features if name not in FAMILY_OF]:
            raise ModelError(f"{info.name}: its feature {unknown[0]} is from a later edemap")
        if sessions[detector.graph].get_inputs()[0].shape[1:] != [len(detector.features)]:
            raise ModelError(f"{info.name}: damaged: a classifier does not fit its features")
    types = {detector.type for detector in settings.detectors}
    if types != set(info.types) or not types <= set(settings.sure_area):
        raise ModelError(f"{info.name}: damaged: its classifiers are not those of its types")
    return TextureModel(info, settings, sessions)
