"""The weights of each boundary's shortest path.

As in Chiu et al. (Optics Express 18:19413, 2010), the weights are vertical gradients, and each
path limits the search for the next. A gradient alone cannot tell the ILM from the outer bands, so
each weight also counts what a path would leave on its wrong side.

`grey` is a B-scan with the vitreous at 0 and the RPE near 1, in which the retina is about 80 rows
thick and 384 columns wide, times `scale`. `inner` is the grey of the inner retina. The constants
were fitted on simulated and training scans.
"""

import cv2
import numpy as np

from edemap.prepare.filters import along, blur, smooth, step
from edemap.retina.search import shortest_path

_KNOTS = 33
_STIFFNESS = 40
_MAX_BOW = 0.0035
"""Bruch's membrane bulges towards the vitreous by no more than this times columns squared."""


def trace_ilm(grey: np.ndarray, inner: float, scale: float = 1) -> np.ndarray:
    """The first dark-to-bright edge with solid tissue under it.

    A detached hyaloid is thin and faint, so it is cheap to leave above the path. The roof of a
    cyst is thin but bright, and the way round it is long.
    """
    fine = blur(grey, 1.2 * scale, 1) / inner
    tissue = np.clip((fine - 0.2) / 0.42, 0, 1)
    tall = np.ones((round(8 * scale) + 1, 1), np.uint8)
    solid = cv2.morphologyEx(tissue, cv2.MORPH_OPEN, tall)
    edge = step(tissue, round(4 * scale)) + 0.4 * step(solid, round(16 * scale))
    edge += 0.2 * step(np.minimum(fine, 1.3), round(4 * scale))
    toll = 0.026 * solid**2 + 0.035 * tissue**2 + 0.1 * np.clip(fine - 0.9, 0, 0.5) - 0.003
    return shortest_path(np.cumsum(toll, axis=0) / scale - edge, step_cost=0.35)


def sharpen_ilm(grey: np.ndarray, ilm: np.ndarray, inner: float) -> np.ndarray:
    """The ILM to a fraction of a row, or the picture's top edge where the retina leaves it."""
    edge = step(np.minimum(blur(grey, 0.8, 0.8) / inner, 1.1), 2)
    ilm = shortest_path(-edge, ilm - 2, ilm + 4, step_cost=0.05)
    return smooth(np.where(ilm > 1, ilm + 0.6, -0.5), 1)


def trace_rpe(grey: np.ndarray, seen: np.ndarray, ilm: np.ndarray, scale: float = 1) -> np.ndarray:
    """The lower edge of the last bright band, wherever drusen or a detachment have lifted it."""
    soft = blur(grey, 2 * scale, 2.5 * scale)
    depth = np.arange(len(grey), dtype=np.float32)[:, None] - ilm.astype(np.float32)
    # Nerve fibres are bright too, so the rows just under the ILM count for little.
    weight = np.clip((depth / scale - 8) / 32, 0, 1)
    # Shadows dim whole columns, so each is scaled to its own peak.
    weight /= np.maximum((soft * weight).max(axis=0), 0.1)
    bright = np.clip(soft * weight - 0.5, 0, 1)
    reach = round(6 * scale)
    clear = cv2.erode(seen.view(np.uint8), np.ones((2 * reach + 1, 3), np.uint8), borderValue=0)
    rising = step(soft, reach) * weight * clear
    # Above subretinal fluid, or above the outer bands, there is still a rise to come.
    rise_below = np.maximum.accumulate(np.maximum(rising - 0.035, 0)[::-1])[::-1]
    bright_below = np.minimum((bright.sum(axis=0) - np.cumsum(bright, axis=0)) / scale, 4)
    cost = rising - 0.7 * bright + 2 * rise_below + 0.035 * bright_below
    top = ilm + 12 * scale
    # The second search runs along the eye's own curve, so that following that is free.
    curve = _cubic_through(shortest_path(cost, top, step_cost=0.12))
    above, below = round(90 * scale), round(60 * scale)
    flat = along(cost - cost.max(), curve, -above, below)
    return curve - above + shortest_path(flat, top - curve + above, step_cost=0.2)


def _cubic_through(line: np.ndarray) -> np.ndarray:
    across, weights = np.linspace(-1, 1, len(line)), np.ones(len(line))
    for _ in range(4):
        curve = np.polyval(np.polyfit(across, line, 3, w=weights), across)
        weights = 1 / np.hypot(1, (line - curve) / 6)
    return curve


def trace_bruch(grey: np.ndarray, ilm: np.ndarray, rpe: np.ndarray, firm: np.ndarray) -> np.ndarray:
    """Bruch's membrane: the nearest bright-to-dark edge to a stiff curve beneath the RPE.

    The curve rests on the `firm` columns alone.
    """
    base, above = _without_domes(_underside(rpe, firm), firm), 36
    flat = blur(along(grey, base, -above, 25), 1, 3)
    falling = -step(flat, 2) - 0.45 * step(flat, 5)
    usual = max(float(np.median(falling[above - 6 : above + 6, firm].max(axis=0))), 0.02)
    astray = np.maximum(np.abs(np.arange(-above, 25)) - 2, 0)[:, None]
    cost = 0.07 * astray - np.minimum(falling / usual, 1.2)
    path = shortest_path(cost, np.maximum(ilm + 8, rpe - 5) - base + above, step_cost=2)
    return base + smooth(path - above + 0.5, 4)


def _underside(line: np.ndarray, firm: np.ndarray) -> np.ndarray:
    """A smoothing spline that gives little weight to whatever rises above it, such as drusen."""
    position = np.linspace(0, _KNOTS - 1, len(line))[:, None]
    basis = np.maximum(1 - np.abs(position - np.arange(_KNOTS)), 0)
    bend = np.diff(np.eye(_KNOTS), 2, axis=0)
    weights = np.ones(len(line))
    for _ in range(8):
        weighted = basis.T * (weights * firm)
        normal = weighted @ basis + _STIFFNESS * bend.T @ bend
        curve = basis @ np.linalg.solve(normal, weighted @ line)
        lift = curve - line
        weights = 1 / np.where(lift > 0, 1 + (lift / 1.2) ** 2, 1 - lift / 3)
    return curve


def _without_domes(curve: np.ndarray, firm: np.ndarray) -> np.ndarray:
    """`curve`, bridged where it bulges more than an eye wall can: under a wide detachment."""
    at = np.flatnonzero(firm)[::4]
    sunk = curve[at] - _MAX_BOW * (at - len(curve) / 2) ** 2
    lid = sunk.min() - 1
    outline = np.c_[np.r_[at, at[-1], at[0]], np.r_[sunk, lid, lid]].astype(np.float32)
    corners = np.sort(cv2.convexHull(outline, returnPoints=False).ravel())
    corners = corners[corners < len(at)]
    sag = np.interp(at, at[corners], sunk[corners]) - sunk
    return curve + smooth(np.interp(np.arange(len(curve)), at, sag), 4)
