"""Quality checks. Each takes lines as (B-scan, column) rows and gives one bool per B-scan."""

import numpy as np

from edemap.prepare import Prepared

MIN_COVERAGE = 0.15
"""Share of the columns that must hold retina for a B-scan to be gradable."""

MIN_THICKNESS = 8
"""Rows. Under this, no layer of a retina can be told from the next."""

_SAMPLED_COLUMNS = 48
_MIN_CONTRAST = 45
"""Grey levels by which the retina must outshine the vitreous."""
_MIN_CONTRAST_TO_NOISE = 2.8
_MAX_CUT_SHARE = 0.02
_MAX_HIDDEN_SHARE = 0.08
"""Of a B-scan's middle third: 160 µm in one of 6 mm, which is wider than a vessel's shadow."""
_MIDDLE = 0.08
"""Of the width. In a scan that is wide enough for both disc and fovea, the disc is further out."""
_MIN_MACULAR_SHARE = 0.1


def has_retina(ilm: np.ndarray, rpe: np.ndarray) -> np.ndarray:
    """Whether the lines enclose enough retina to grade."""
    return (rpe - ilm >= MIN_THICKNESS).mean(axis=1) >= MIN_COVERAGE


def weak_signal(prepared: Prepared, ilm: np.ndarray, rpe: np.ndarray) -> np.ndarray:
    """Whether the retina barely stands out from the vitreous and its noise.

    The retina's level is its upper quartile, so that fluid does not count as lost signal.
    """
    weak = np.zeros(len(ilm), bool)
    depths = np.linspace(-0.4, 1, 36)[:, None]
    for index in np.flatnonzero(has_retina(ilm, rpe)):
        columns = np.flatnonzero(rpe[index] > ilm[index])
        columns = columns[:: max(1, len(columns) // _SAMPLED_COLUMNS)]
        top, bottom = ilm[index, columns], rpe[index, columns]
        rows = np.rint(top + depths * (bottom - top)).astype(int)
        seen = (rows >= 0) & (rows < prepared.pixels.shape[1])
        rows[~seen] = 0
        seen &= prepared.valid[index, rows, columns]
        values = prepared.pixels[index, rows, columns]
        vitreous, retina = values[seen & (depths < -0.07)], np.sort(values[seen & (depths > 0)])
        if vitreous.size and retina.size:
            contrast = retina[retina.size * 3 // 4] - vitreous.mean()
            weak[index] = contrast < max(_MIN_CONTRAST, _MIN_CONTRAST_TO_NOISE * vitreous.std())
    return weak


def cut_off(prepared: Prepared, ilm: np.ndarray, rpe: np.ndarray) -> np.ndarray:
    """Whether the retina runs into the top or bottom of the picture, or into a wedge."""
    height = prepared.pixels.shape[1]
    bscans, columns = np.nonzero(rpe > ilm)
    touching = np.zeros(len(bscans), bool)
    for line, outwards in ((ilm, -2), (rpe, 2)):
        rows = np.rint(line[bscans, columns]).astype(int) + outwards
        inside = rows.clip(0, height - 1)
        touching |= (rows != inside) | ~prepared.valid[bscans, inside, columns]
    return np.bincount(bscans[touching], minlength=len(ilm)) > _MAX_CUT_SHARE * ilm.shape[1]


def center_hidden(ilm: np.ndarray, disc: np.ndarray | None) -> np.ndarray:
    """Whether a shadow or a blank hides part of the middle third, where the macula's centre is."""
    hidden = np.isnan(ilm) if disc is None else np.isnan(ilm) & ~disc
    third = ilm.shape[1] // 3
    return hidden[:, third : ilm.shape[1] - third].mean(axis=1) > _MAX_HIDDEN_SHARE


def shows_macula(boundaries: dict[str, np.ndarray], disc: np.ndarray) -> bool:
    """False for a scan that is centred on the optic disc, or circles it.

    There the nerve fibres are thick throughout. In the macula the ganglion cells outweigh them.
    """
    if disc.any() and abs(np.nonzero(disc)[1].mean() / disc.shape[1] - 0.5) < _MIDDLE:
        return False
    ilm, under_fibres, under_ganglia, rpe = (
        boundaries[n] for n in ("ILM", "RNFL_GCL", "IPL_INL", "BM")
    )
    fibres, traced = under_fibres - ilm, np.isfinite(ilm)
    macular = (under_ganglia - under_fibres > 1.3 * fibres) | (fibres < 0.15 * (rpe - ilm))
    return bool(macular.sum() >= _MIN_MACULAR_SHARE * traced.sum())
