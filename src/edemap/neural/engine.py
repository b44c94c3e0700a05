"""Runs a neural model: a scout finds the retina and its scale, then a segmenter outlines it."""

import math
import mmap
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby

import numpy as np
from pydantic import BaseModel, ValidationError

from edemap.edema import FLUID_TYPES, LABELS, TYPES
from edemap.errors import ModelError
from edemap.model import ModelFile, ModelInfo, Prediction
from edemap.neural import neighbours
from edemap.neural.grid import Band, choose_shape, thumbnail
from edemap.neural.lines import trace_lines
from edemap.prepare import Prepared
from edemap.retina.anatomy import clean_labels
from edemap.runtime import Device, open_graph, thread_count

_NEGLIGIBLE = -5.3
"""The network's logit (1 in 200) under which confidence is left at 0."""
_MIN_SEEN = 0.01
"""Share of its map that the scout must take for retina."""


class NeuralSettings(BaseModel):
    """What a neural model's manifest holds. Areas are in pixels of the working grid."""

    widths: tuple[int, ...]
    """Channels per level of the segmenter, for fine-tuning."""
    levelled: bool = False
    """Whether the segmenter's graph begins by levelling the grey, also for fine-tuning."""
    calibration: dict[str, tuple[float, float]] = {}
    """Slope and offset that turn a type's logit into that of its confidence."""
    detection_from: float = 0.2
    label_from: float = 0.35
    """Under 0.5, since Dice is highest where confidence is cut at about half the Dice."""
    peak_from: float = 0
    """Confidence that a region must reach somewhere to keep its label."""
    min_area: dict[str, float] = {"CME": 12, "DRT": 300, "SRD": 60}
    unsure_area: float = 1000
    unsure_share: float = 0.2
    """A B-scan is flagged if the fluid expected to be wrong passes that area and this share."""
    boundary_doubt: float = 4
    """Mean doubt of the lines, in rows, from which a B-scan is flagged."""


class NeuralModel:
    def __init__(self, file: ModelFile, info: ModelInfo, device: Device) -> None:
        self.info = info
        try:
            self.settings = NeuralSettings.model_validate(file.manifest.settings)
            scout, segmenter = file.graphs["scout"], file.graphs["segmenter"]
        except (KeyError, ValidationError) as error:
            raise ModelError(f"the model {info.name} is damaged: parts are missing") from error
        # On a CPU, a B-scan per thread is quicker than sharing each B-scan between threads.
        self._scout = open_graph(scout, Device.CPU, threads=1)
        self._segmenter = open_graph(segmenter, device, threads=1)
        self._batch = 1 if self._segmenter.get_providers()[0] == "CPUExecutionProvider" else 16

    def predict(self, prepared: Prepared) -> Prediction:
        shape = prepared.pixels.shape
        ilm, rpe, doubt = np.full((3, shape[0], shape[2]), np.nan, np.float32)
        found = Prediction(
            labels=_zeros(shape, np.uint8),
            confidence={name: _zeros(shape, np.float32) for name in self.info.types},
            detections={name: _zeros(shape, bool) for name in self.info.types},
            boundaries={"ILM": ilm, "BM": rpe},
            boundaries_in_doubt=np.zeros(shape[0], bool),
            unsure=np.zeros(shape[0], bool),
        )
        edema: dict[int, np.ndarray] = {}

        def segment(batch: list[int]) -> None:
            pixels = np.stack([bands[index].cut(prepared.pixels[index]) for index in batch])
            outputs = self._segmenter.run(None, {"pixels": pixels[:, None]})
            for index, anatomy, edema[index] in zip(batch, *outputs, strict=True):
                seen = prepared.valid[index].any(0)
                lines = np.where(seen, trace_lines(anatomy, bands[index]), np.nan)
                ilm[index], rpe[index], doubt[index] = lines

        def paint(index: int) -> None:
            logits = (
                neighbours.advised(edema, bands, moved, index) if index in inner else edema[index]
            )
            self._paint(found, index, logits, bands[index])

        with ThreadPoolExecutor(thread_count()) as pool:
            bands, implausible = self.survey(prepared, pool)
            list(pool.map(segment, self._batches(bands)))
            inner, moved = neighbours.flanked(prepared.positions), neighbours.motion(rpe)
            neighbours.steady_line(ilm, rpe, doubt, moved, inner)
            list(pool.map(paint, bands))
            for index in np.intersect1d(inner, list(bands)):
                reach = round(4 * bands[index].cell[1])
                neighbours.drop_lone_finds(found.labels, found.confidence, index, reach)
        columns = np.maximum(np.isfinite(doubt).sum(1), 1)
        found.boundaries_in_doubt[:] = np.nansum(doubt, 1) / columns > self.settings.boundary_doubt
        found.unsure[:] |= implausible
        return replace(found, spacing_contradicted=implausible)

    def survey(self, prepared: Prepared, pool: ThreadPoolExecutor) -> tuple[dict[int, Band], bool]:
        """The band of each B-scan that shows a retina, and whether the spacing is implausible."""

        def look(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            small = thumbnail(pixels)[None, None] * np.float32(1 / 255)
            retina, extent = self._scout.run(None, {"pixels": small})
            return retina[0, 0] > 0, extent[0]

        looks = enumerate(pool.map(look, prepared.pixels))
        seen = {index: both for index, both in looks if both[0].mean() > _MIN_SEEN}
        if not seen:
            return {}, False
        source = prepared.pixels.shape[1:]
        extent = np.median([extent for _, extent in seen.values()], axis=0)
        working, implausible = choose_shape(source, extent, prepared.spacing)
        bands = {i: Band.around(retina, source, working) for i, (retina, _) in seen.items()}
        return bands, implausible

    def _batches(self, bands: dict[int, Band]) -> Iterator[list[int]]:
        """B-scans whose bands are equally tall, so that no batch changes a B-scan's result."""
        for _, group in groupby(
            sorted(bands, key=lambda i: bands[i].rows), lambda i: bands[i].rows
        ):
            alike = list(group)
            yield from (alike[at : at + self._batch] for at in range(0, len(alike), self._batch))

    def _paint(self, found: Prediction, index: int, logits: np.ndarray, band: Band) -> None:
        """Fill in one B-scan's confidence, detections, labels and doubt."""
        settings, ilm, rpe = self.settings, found.ilm[index], found.rpe[index]
        labels, per_pixel = found.labels[index], 4 / band.cell.prod()
        expected = expected_wrong = strongest = 0.0
        # Fluid is painted over swollen tissue, and SRD over CME where it is the likelier.
        for name in (name for name in ("DRT", "CME", "SRD") if name in found.confidence):
            slope, offset = settings.calibration.get(name, (1, 0))
            raw = logits[TYPES.index(name)]
            if not (box := band.box_around(raw > _NEGLIGIBLE)):
                continue
            logit = band.map_to_source(raw, box)
            rows = np.arange(box[0].start, box[0].stop, dtype=np.float32)[:, None]
            kept = (rows >= ilm[box[1]]) & (rows <= rpe[box[1]]) & (logit > _NEGLIGIBLE)
            confidence = kept / (1 + np.exp(-offset - slope * np.maximum(logit, _NEGLIGIBLE)))
            found.confidence[name][index][box] = confidence
            found.detections[name][index][box] = confidence >= settings.detection_from
            chosen = confidence >= settings.label_from
            if name == "SRD" and "CME" in found.confidence:
                chosen &= confidence > found.confidence["CME"][index][box]
            # Each type is cleaned alone, so that a dropped cyst leaves no hole in DRT.
            cleaned = clean_labels(
                chosen * np.uint8(LABELS[name]),
                ilm[box[1]] - box[0].start,
                rpe[box[1]] - box[0].start,
                settings.min_area.get(name, 0) / per_pixel,
                confidence >= settings.peak_from,
            )
            np.copyto(labels[box], cleaned, where=cleaned > 0)
            if name in FLUID_TYPES:
                expected += confidence.sum() * per_pixel
                expected_wrong += np.minimum(confidence, 1 - confidence).sum() * per_pixel
                strongest = max(strongest, confidence.max())
        borderline = settings.detection_from < strongest < 0.5
        limit = max(settings.unsure_area, settings.unsure_share * expected)
        found.unsure[index] = borderline or expected_wrong > limit


def _zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Zeros that take memory only where written. NumPy's come in huge pages, which take it all."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, mmap.mmap(-1, size, access=mmap.ACCESS_COPY))


load = NeuralModel
