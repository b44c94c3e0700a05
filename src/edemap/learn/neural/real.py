"""Examples from real scans: people's masks for edema, and a program's lines for anatomy."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from edemap.edema import LABELS, TYPES
from edemap.learn.dataset import Sample
from edemap.learn.neural.examples import (
    UNKNOWN,
    Example,
    anatomy_of,
    edema_of,
    pack,
)
from edemap.neural.engine import NeuralModel
from edemap.neural.grid import Anatomy, resample
from edemap.prepare import Prepared, prepare
from edemap.readers.masks import read_mask
from edemap.retina.gradient import find_retina

_NARROWEST_FINE = 900
"""Spectralis B-scans at least this wide have columns half as far apart as the working grid's."""
_RPE_MARGIN = {"CNV": (14, 45), "DRUSEN": (6, 12)}
"""Rows above and below the gradient search's RPE line that stay unknown, by diagnosis."""


def from_spectralis(sample: Sample, drt: Path, no_srd: bool) -> Example:
    """With lines from the gradient search, trusted only as far as the diagnosis allows.

    `no_srd` overrules the mask: what that calls SRD becomes swelling or cyst, unknown which.
    """
    prepared, mask = _read(sample)
    rows, columns = mask.shape
    ilm, rpe, in_doubt = (found[0] for found in find_retina(prepared))
    above, below = _RPE_MARGIN.get(sample.diagnosis or "", (2, 2))
    row = np.arange(rows)[:, None]
    anatomy = anatomy_of(ilm, rpe, rows)
    near = (np.abs(row - ilm) < 1.5) | ((row > rpe - above) & (row < rpe + below))
    # Only in the outer quarters can a gap in the lines be taken for the optic disc.
    gap = np.isnan(ilm) & (np.abs(np.linspace(-1, 1, columns)) < 0.5)
    anatomy[near | gap | in_doubt] = UNKNOWN
    shape = rows, columns // 2 if columns >= _NARROWEST_FINE else columns
    edema = edema_of(mask, sample.labelled)
    if sample.mask and (path := drt / f"{sample.image.stem}.png").exists():
        # The doubt in a DRT mask is about DRT alone.
        index = TYPES.index("DRT")
        edema[index] = edema_of(read_mask(path)[prepared.panel], TYPES)[index] * (mask == 0)
    if no_srd:
        edema[:, mask == LABELS["SRD"]] = np.nan
        edema[TYPES.index("SRD")] = 0
    return _example(prepared, anatomy, edema, shape)


def from_any_device(sample: Sample, model: NeuralModel) -> Example | None:
    """With the scale and the lines that `model` finds. None if it finds no retina."""
    prepared, mask = _read(sample)
    with ThreadPoolExecutor(1) as pool:
        bands, _ = model.survey(prepared, pool)
    if not bands:
        return None
    found = model.predict(prepared)
    anatomy = anatomy_of(found.ilm[0], found.rpe[0], len(mask))
    if found.boundaries_in_doubt[0]:
        anatomy[:] = UNKNOWN
    return _example(prepared, anatomy, edema_of(mask, sample.labelled), bands[0].working)


def _read(sample: Sample) -> tuple[Prepared, np.ndarray]:
    scan, mask = sample.read()
    prepared = prepare(scan)
    return prepared, mask[0][prepared.panel]


def _example(
    prepared: Prepared, anatomy: np.ndarray, edema: np.ndarray, shape: tuple[int, int]
) -> Example:
    valid = prepared.valid[0]
    anatomy[~valid] = UNKNOWN
    anatomy[:, ~valid.any(0)] = Anatomy.NONE
    # Lines that leave out labelled edema are wrong in that column.
    marked = (edema == 1).any(0)
    anatomy[:, (marked & np.isin(anatomy, [Anatomy.VITREOUS, Anatomy.BELOW])).any(0)] = UNKNOWN
    anatomy[marked] = Anatomy.RETINA
    target = cv2.resize(pack(anatomy, edema), shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return Example(resample(prepared.pixels[0], shape), target)
