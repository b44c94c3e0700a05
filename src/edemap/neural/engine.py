"""Runs a neural model: a scout finds the retina and its scale, then a segmenter outlines it."""

import math
import mmap
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby

import numpy as np
from pydantic import ValidationError

from edemap.errors import ModelError
from edemap.layers import BOUNDARIES
from edemap.model import ModelFile, ModelInfo, Prediction
from edemap.neural.doubt import drop_specks, judge
from edemap.neural.findings import read_findings
from edemap.neural.grid import FINDINGS, PIXEL, Band, choose_shape, thumbnail
from edemap.neural.labelling import Amounts, label_bscan, near_hole
from edemap.neural.lines import softmax, trace_lines
from edemap.neural.settings import NeuralSettings
from edemap.prepare import Prepared
from edemap.runtime import Device, open_graph, thread_count

_MIN_SEEN = 0.01
"""Share of its map that the scout must take for retina."""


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
        shape, layered = prepared.pixels.shape, self.settings.layered
        names = BOUNDARIES if layered else ("ILM", "BM")
        lines, doubt = (np.full((n, *shape[::2]), np.nan, np.float32) for n in (len(names), 2))
        found = Prediction(
            labels=_zeros(shape, np.uint8),
            confidence={name: _zeros(shape, np.float32) for name in self.info.types},
            detections={name: _zeros(shape, bool) for name in self.info.types},
            boundaries=dict(zip(names, lines, strict=True)),
            boundaries_in_doubt=np.zeros(shape[0], bool),
            unsure=np.zeros(shape[0], bool),
            expected_error=np.zeros(shape[0], np.float32),
            findings={name: np.zeros(shape[::2], bool) for name in FINDINGS if layered},
        )
        edema: dict[int, np.ndarray] = {}

        def segment(batch: list[int]) -> None:
            pixels = np.stack([bands[index].cut(prepared.pixels[index]) for index in batch])
            outputs = self._segmenter.run(None, {"pixels": pixels[:, None]})
            for index, anatomy, edema[index], *others in zip(batch, *outputs, strict=True):
                traced = trace_lines(softmax(anatomy), bands[index])
                seen = prepared.valid[index].any(0)
                for logits in others:
                    for name, at in read_findings(logits, traced.rows, bands[index]).items():
                        found.findings[name][index] = at & seen
                    seen &= ~found.findings["disc"][index]
                lines[:, index] = np.where(seen, traced.rows, np.nan)
                doubt[:, index] = np.where(seen, traced.doubt[[0, -1]], np.nan)

        def label(index: int) -> dict[str, Amounts]:
            return label_bscan(found, index, edema[index], bands[index], cuff[index], self.settings)

        with ThreadPoolExecutor(thread_count()) as pool:
            bands, implausible = self.survey(prepared, pool.map)
            if not bands:
                return found
            list(pool.map(segment, self._batches(bands)))
            columns = next(iter(bands.values())).working[1]
            cuff = near_hole(found, prepared.positions, PIXEL[1] * columns / shape[2])
            amounts = dict(zip(bands, pool.map(label, bands), strict=True))
        drop_specks(found, amounts, self.settings)
        judge(found, amounts, doubt, columns, self.settings)
        return replace(found, spacing_contradicted=implausible)

    def survey(self, prepared: Prepared, each: Callable = map) -> tuple[dict[int, Band], bool]:
        """The band of each B-scan that shows a retina, and whether the spacing is implausible."""

        def look(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            small = thumbnail(pixels)[None, None] * np.float32(1 / 255)
            retina, extent = self._scout.run(None, {"pixels": small})
            return retina[0, 0] > 0, extent[0]

        looks = enumerate(each(look, prepared.pixels))
        seen = {index: both for index, both in looks if both[0].mean() > _MIN_SEEN}
        if not seen:
            return {}, False
        source = prepared.pixels.shape[1:]
        extent = np.median([extent for _, extent in seen.values()], axis=0)
        working, implausible = choose_shape(
            source, extent, prepared.spacing, prepared.spacing_typed
        )
        bands = {i: Band.around(retina, source, working) for i, (retina, _) in seen.items()}
        return bands, implausible

    def _batches(self, bands: dict[int, Band]) -> Iterator[list[int]]:
        """B-scans whose bands are equally tall, so that no batch changes a B-scan's result."""
        for _, group in groupby(
            sorted(bands, key=lambda i: bands[i].rows), lambda i: bands[i].rows
        ):
            alike = list(group)
            yield from (alike[at : at + self._batch] for at in range(0, len(alike), self._batch))


def _zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Zeros that take memory only where written. NumPy's come in huge pages, which take it all."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if shape[0] == 1:  # Fresh pages would cost more than clearing used ones.
        return np.zeros(shape, dtype)
    return np.ndarray(shape, dtype, mmap.mmap(-1, size, access=mmap.ACCESS_COPY))


load = NeuralModel
