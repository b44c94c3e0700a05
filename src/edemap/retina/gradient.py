"""The ILM and Bruch's membrane from grey levels alone, with no trained model.

A rough pass finds the retina's place, size and greys. The exact pass then runs on a copy in which
the retina is `_THICKNESS` rows thick and `_COLUMNS` wide, whatever the picture's own size.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np

from edemap.prepare import Prepared
from edemap.prepare.filters import along, blur, runs, smooth, step
from edemap.prepare.likeness import MIN_LIKENESS, likeness
from edemap.retina.boundaries import sharpen_ilm, trace_bruch, trace_ilm, trace_rpe
from edemap.runtime import thread_count

_COLUMNS = 384
_THICKNESS = 80
_DARKEST_BODY = 0.17
_BRIGHTER = (255 * np.linspace(0, 1, 256) ** 0.55).round().astype(np.uint8)
"""For displays so steep that they show little but the brightest bands."""
_WIDEST_SHADOW = 20
_NARROWEST_RETINA = 36


def find_retina(prepared: Prepared) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ILM, Bruch's membrane, and whether they are in doubt.

    The lines are float32 (B-scan, column) rows, NaN where there is no retina; doubt is one bool
    per B-scan.
    """
    with ThreadPoolExecutor(thread_count()) as pool:
        found = pool.map(_find, prepared.pixels, prepared.valid)
        ilm, rpe, in_doubt = (np.array(part) for part in zip(*found, strict=True))
    return ilm, rpe, in_doubt


@dataclass(frozen=True)
class _Survey:
    band: slice
    """The rows that hold the retina and its surroundings."""
    thickness: float
    floor: float
    """The grey of the vitreous."""
    peak: float
    """The grey of the brightest bands."""
    inner: float
    """The inner retina's grey, from 0 at `floor` to 1 at `peak`."""
    body: float
    """The middle layers' grey, likewise."""


def _find(image: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    height, width = image.shape
    nothing = np.full(width, np.nan, np.float32)
    survey = _survey(image, valid) if likeness(image) >= MIN_LIKENESS else None
    if survey and survey.body < _DARKEST_BODY and survey.floor < 10:
        image = _BRIGHTER[image]
        survey = _survey(image, valid)
    if survey is None:
        return nothing, nothing, False
    image, valid = image[survey.band], valid[survey.band]
    rows = int(np.clip(len(image) * _THICKNESS / survey.thickness, 16, 1024))
    grey, seen = _working_copy(image, valid, (rows, _COLUMNS), survey.floor, survey.peak)
    ilm = trace_ilm(grey, survey.inner)
    rpe = trace_rpe(grey, seen, ilm)
    ilm = sharpen_ilm(grey, ilm, survey.inner)
    present = _layered_columns(grey, seen, ilm, rpe, survey.inner)
    if present.sum() < _NARROWEST_RETINA:
        return nothing, nothing, False
    bruch = trace_bruch(grey, ilm, rpe, _firm_columns(grey, rpe, present))
    present &= bruch - ilm > 6
    at = (np.arange(width) + 0.5) * _COLUMNS / width - 0.5
    absent = np.where(present[np.rint(at).astype(int).clip(0, _COLUMNS - 1)], 0, np.nan)

    def in_image(line: np.ndarray) -> np.ndarray:
        line = (np.interp(at, np.arange(_COLUMNS), line) + 0.5) * len(image) / rows - 0.5
        return ((line + survey.band.start).clip(0, height - 1) + absent).astype(np.float32)

    return in_image(ilm), in_image(bruch), _in_doubt(grey, ilm, bruch, present, survey.inner)


def _survey(image: np.ndarray, valid: np.ndarray) -> _Survey | None:
    height = len(image)
    small, seen = _working_copy(image, valid, (min(height, 256), 96), 0, 1)
    if seen.mean() < 0.05:
        return None
    small = blur(small, 1, 0.7)
    floor, peak = np.percentile(small[seen], (12, 99.3)).tolist()
    if peak - floor < 8:
        return None
    # The vitreous can be far brighter than the darkness under the choroid.
    first = np.argmax(small > floor + 0.6 * (peak - floor), axis=0)
    ahead = seen & (np.arange(len(small))[:, None] < first - len(small) // 16)
    if ahead.mean() > 0.1:
        floor = max(floor, float(np.percentile(small[ahead], 20)))
    bright_share = np.percentile((small > floor + 0.4 * (peak - floor)).mean(axis=0), 60)
    rows = int(np.clip(36 / max(bright_share, 0.01), 32, 400))
    grey, seen = _working_copy(image, valid, (rows, _COLUMNS // 2), floor, peak)
    ilm = trace_ilm(grey, 0.63, 0.5)

    soft = blur(grey, 1, 1.5)
    above = along(soft, ilm, -20, -3)[along(seen.view(np.uint8), ilm, -20, -3) > 0]
    vitreous = min(float(np.percentile(above, 35)), 0.4) if above.size > 100 else 0.0
    inner = max((float(np.median(along(soft, ilm, 2, 10))) - vitreous) / (1 - vitreous), 0.15)
    grey = (grey - vitreous) / (1 - vitreous) * seen
    ilm = trace_ilm(grey, inner, 0.5)
    rpe = trace_rpe(grey, seen, ilm, 0.5)

    zoom = height / rows
    thickness = max(float(np.percentile(rpe - ilm, 40)), 8) * zoom
    top = max(int(ilm.min() * zoom - 0.8 * thickness), 0)
    bottom = int(rpe.max() * zoom + 0.9 * thickness) + 1
    body = float(np.median(along(blur(grey, 1, 1.5), rpe, -34, -12)))
    floor += vitreous * (peak - floor)
    return _Survey(slice(top, bottom), thickness, floor, peak, inner, body)


def _working_copy(
    image: np.ndarray, valid: np.ndarray, shape: tuple[int, int], floor: float, peak: float
) -> tuple[np.ndarray, np.ndarray]:
    """The B-scan at another size, with `floor` as 0 and `peak` as 1, and where it holds signal."""
    seen = _resize(valid * np.uint8(255), *shape) > 240
    grey = (_resize(image, *shape).astype(np.float32) - floor) / (peak - floor)
    return grey * seen, seen


def _resize(image: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """One axis at a time, since OpenCV averages only when neither axis grows."""
    for size in ((columns, len(image)), (columns, rows)):
        method = cv2.INTER_AREA if size[0] * size[1] < image.size else cv2.INTER_LINEAR
        image = cv2.resize(image, size, interpolation=method)
    return image


def _layered_columns(
    grey: np.ndarray, seen: np.ndarray, ilm: np.ndarray, rpe: np.ndarray, inner: float
) -> np.ndarray:
    """Where there is retina: a surface, dark nuclear layers, then bright outer bands.

    In the optic disc the signal only fades with depth. So it does in a vessel's shadow, but that
    is narrow.
    """
    soft = blur(grey, 1.5, 2)
    rows = np.arange(len(grey))[:, None]
    inside = (rows > ilm + 4) & (rows <= rpe + 2)
    darkest_above = np.minimum.accumulate(np.where(inside, soft, np.inf))
    rise = np.where(inside, soft - darkest_above, 0).max(axis=0)
    surface = (along(soft, ilm, 0, 8).max(axis=0) > 0.2 * inner) | (ilm < 2)
    layering = rise / max(np.percentile(rise, 70), 0.01) * (surface & (rpe - ilm > 14))
    present = smooth(layering > 0.3, 3) > 0.5
    for start, stop in runs(~present):
        shadow = stop - start < _WIDEST_SHADOW and start > 0 and stop < len(ilm)
        # Under a tall detachment the RPE is dim, but it is there.
        present[start:stop] = shadow or np.percentile(layering[start:stop], 25) > 0.14
    for start, stop in runs(present):
        present[start:stop] = stop - start >= _NARROWEST_RETINA
    return present & (along(seen.view(np.uint8), (ilm + rpe) / 2, 0, 1)[0] > 0)


def _firm_columns(grey: np.ndarray, rpe: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Where the RPE's path lies under a bright band, and has not sunk into the disc or choroid."""
    band = smooth(along(grey, rpe, -6, 0).mean(axis=0), 2)
    beside_gap = smooth(~present, 5) > 0.02
    firm = present & ~beside_gap & (band > 0.35 * np.percentile(band[present], 75))
    return firm if firm.sum() >= _NARROWEST_RETINA else present


def _in_doubt(
    grey: np.ndarray, ilm: np.ndarray, bruch: np.ndarray, present: np.ndarray, inner: float
) -> bool:
    """Whether a line lacks an edge to stand on, or has a shape that no retina has."""
    if present.mean() < 0.7:
        return True
    soft = blur(grey, 1, 3)
    edges = step(soft, 4)
    # On a hyaloid or a haze, the ILM has a faint edge or vitreous right beneath it.
    faint = along(edges, ilm, 0, 1)[0] < 0.2 * inner
    hollow = along(soft, ilm, 3, 10).min(axis=0) < 0.2 * inner
    hidden = along(edges, bruch, -2, 2).min(axis=0) > -0.04
    leap = np.abs(ilm[3:] - ilm[:-3])[present[3:] & present[:-3]]
    kink = np.abs(bruch[24:] - 2 * bruch[12:-12] + bruch[:-24])[present[24:] & present[:-24]]
    return bool(
        (faint | hollow)[present].mean() > 0.14
        or hidden[present].mean() > 0.15
        or leap.max(initial=0) > 22
        or kink.max(initial=0) > 4.5
    )
