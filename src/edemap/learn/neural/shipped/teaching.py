"""Self-training and distillation: teacher networks fill in what people did not label."""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import nn

from edemap.layers import BOUNDARIES
from edemap.learn.neural.data.examples import MAPS, Example, classes_between, drt_chance, pack
from edemap.learn.neural.fitting import forward
from edemap.learn.neural.shipped.sources import Verdicts
from edemap.neural.grid import PIXEL, Anatomy, Band, whole_blocks
from edemap.neural.lines import Lines, trace_lines
from edemap.retina.swelling import swelling_in_bscan

VIEWS = ((1.0, 1.0, False), (1.0, 1.0, True), (1.15, 1.2, False), (0.9, 0.87, True))
"""Zoom down, zoom across and mirroring. The teachers take them in turn, and are averaged."""
_CONTEXT = 40
_FEW_CYSTS = 100
_THICKEST_RPE = 12
_SURE = 1.2
"""Rows of doubt that even a sharp line has, within its cell."""
_WRONG = {
    "wrong surface": ("ILM", "RNFL_GCL"),
    "wrong inner lines": ("RNFL_GCL", "IPL_INL", "INL_OPL", "OPL_ONL"),
    "wrong outer lines": ("EZ", "RPE_INNER", "BM"),
}


class Opinion(NamedTuple):
    """The teachers' mean answer for the rows of a picture that hold its retina."""

    band: Band
    anatomy: np.ndarray
    """float16 (class, row, column) probabilities, at half size."""
    maps: np.ndarray
    """float16 probabilities of each of `MAPS`, at full size."""


def consult(teachers: Sequence[nn.Module], pixels: np.ndarray) -> Opinion:
    shape = pixels.shape[0], pixels.shape[1]
    whole = Band(shape, shape, 0, whole_blocks(shape[0]))
    glance, _ = _view(teachers[0], whole.cut(pixels), 0.8, 0.5, False)
    held = (glance[Anatomy.RNFL : Anatomy.BELOW].sum(0) > 0.5).sum(1) > 2
    top, bottom = 2 * np.flatnonzero(held)[[0, -1]] if held.any() else (0, shape[0])
    top = max(top - _CONTEXT, 0)
    band = Band(shape, shape, int(top), whole_blocks(min(bottom + _CONTEXT, shape[0]) - top))
    cut = band.cut(pixels)
    turns = zip(cycle(teachers), VIEWS[: max(len(teachers), 2)], strict=False)
    views = [_view(each, cut, *view) for each, view in turns]
    return Opinion(
        band, *(np.mean(part, 0).astype(np.float16) for part in zip(*views, strict=True))
    )


@torch.no_grad()
def _view(
    network: nn.Module, cut: np.ndarray, down: float, across: float, mirrored: bool
) -> tuple[np.ndarray, np.ndarray]:
    def resized(maps: torch.Tensor, rows: int, columns: int) -> torch.Tensor:
        return nn.functional.interpolate(maps.float(), (rows, columns), mode="bilinear")

    (rows, columns), flip = cut.shape, [3] if mirrored else []
    pixels = torch.tensor(cut, device=next(network.parameters()).device)[None, None]
    size = whole_blocks(rows * down - 16), whole_blocks(columns * across - 16)
    anatomy, *others = forward(network, resized(pixels, *size).flip(flip))
    anatomy = resized(anatomy.contiguous().float().softmax(1).flip(flip), rows // 2, columns // 2)
    maps = resized(torch.cat(others, 1).contiguous().flip(flip), rows, columns).sigmoid()
    return anatomy[0].cpu().numpy(), maps[0].cpu().numpy()


def lines_of(opinion: Opinion, example: Example) -> Lines:
    """The teachers' lines, held to whatever classes the example allows."""
    band, anatomy = opinion.band, opinion.anatomy.astype(np.float32) + 1e-4
    rows = slice(band.top, band.top + band.rows, 2)
    innermost, outermost = (each[rows, ::2] for each in example.classes)
    classes = np.arange(len(Anatomy))[:, None, None]
    part = anatomy[:, : innermost.shape[0], : innermost.shape[1]]
    part *= (classes >= innermost) & (classes <= outermost)
    return trace_lines(anatomy / anatomy.sum(0), band)


def taught(
    example: Example,
    opinion: Opinion,
    verdicts: Verdicts,
    columns: np.ndarray,
    fluid: bool,
    amd: bool,
) -> Example:
    """The example with the teachers' answer wherever it has none, and DRT by its definition.

    `columns` is the file's column for each of the example's. Without `fluid`, the teachers' CME
    and SRD are not passed on. Without `amd`, Bruch's membrane lies right under the RPE.
    """
    rows, width = example.pixels.shape
    lines, band = lines_of(opinion, example), opinion.band
    if not amd:
        lines.rows[-1] = np.minimum(lines.rows[-1], lines.rows[-2] + _THICKEST_RPE)
    answers = np.zeros((len(MAPS), rows, width), np.float32)
    answers[:, band.top : band.top + band.rows] = opinion.maps[:, : rows - band.top, :width]
    said, given = dict(zip(MAPS, answers, strict=True)), {n: example.chance(n) for n in MAPS}

    def where(*names: str) -> np.ndarray:
        return verdicts.columns(names, columns[-1] + 1)[columns]

    # A line is known only as well as the teachers agree, and not at all where it was found wrong.
    slack = np.maximum(lines.doubt - _SURE, 0)
    for verdict, names in _WRONG.items():
        slack[np.ix_([BOUNDARIES.index(name) for name in names], where(verdict))] = 60
    pocket = where("pocket")
    slack[:2, pocket] += 8
    innermost = classes_between(np.minimum.accumulate((lines.rows + slack)[::-1])[::-1], rows)
    outermost = classes_between(np.maximum.accumulate(lines.rows - slack), rows)
    absent = np.isnan(lines.rows[0])
    disc = absent & (said["disc"].max(0) > 0.5)
    # Where no retina was found and no disc explains it, the teachers may have failed.
    innermost[:, absent & ~disc] = Anatomy.VITREOUS
    lowest, highest = example.classes
    clash = (innermost > highest) | (outermost < lowest)
    innermost = np.where(clash, lowest, np.maximum(innermost, lowest))
    outermost = np.where(clash, highest, np.minimum(outermost, highest))

    classes = classes_between(lines.rows, rows)
    said["CME"] *= (classes >= Anatomy.RNFL) & (classes <= Anatomy.EZ_OS)
    said["SRD"] *= (classes >= Anatomy.ONL) & (classes <= Anatomy.RPE)
    shallow = np.arange(rows)[:, None] < lines.rows[0] + 0.22 * (lines.rows[-1] - lines.rows[0])
    said["CME"][pocket & shallow] = 0
    under = np.arange(rows)[:, None] - lines.rows[0]
    said["membrane"][where("membrane") & ~pocket & (under > -1) & (under < 3)] = 1
    cysts = np.where(np.isnan(given["CME"]), said["CME"], given["CME"]) > 0.4
    swelling = swelling_in_bscan(lines.rows, cysts, *PIXEL)
    said["DRT"] = drt_chance(classes, swelling, cysts | (given["SRD"] == 1))
    said["DRT"][:, where(*_WRONG) | absent & ~disc] = np.nan
    if (said["membrane"].max(0) > 0.5).mean() > 0.15 and cysts.sum() < _FEW_CYSTS:
        said["DRT"][:] = 0  # Pulled up, not swollen.
    said["disc"][:] = np.where(absent & ~disc, np.nan, disc)
    if not fluid:
        inside = cv2.dilate((classes % Anatomy.BELOW > 0).view(np.uint8), np.ones((9, 1))) > 0
        for name in "CME", "SRD":
            said[name] = np.where(inside & ~disc & ~(pocket & shallow), np.nan, 0)
    maps = {name: np.where(np.isnan(given[name]), said[name], given[name]) for name in MAPS}
    return Example(example.pixels, pack(innermost, outermost, maps))
