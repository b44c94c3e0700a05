"""Full-thickness and lamellar macular holes: cavities that are open to the vitreous."""

from dataclasses import dataclass

import numpy as np

from edemap.simulate.fields import Cut, ramp
from edemap.simulate.layers import Layer
from edemap.simulate.lesions import CystZone, Lesions


@dataclass(frozen=True)
class Hole:
    full: bool
    radius: float
    """µm, at its narrowest."""
    base: float
    """The radius at the RPE of a full-thickness hole, or under the lips of a lamellar one."""


def open_hole(cut: Cut, lesions: Lesions, full: bool, cysts: bool) -> Hole:
    """Swell and lift the edges of a hole, with or without `cysts` in them."""
    eye, thickness, r = cut.eye, lesions.thickness, cut.distance()
    radius = cut.between(50, 420) if full else cut.between(90, 380)
    base = radius + (cut.between(30, 450) if full or cut.chance(0.55) else 0)
    edge = np.exp(-((np.maximum(r - radius, 0) / cut.between(550, 1200)) ** 2.2))
    rise = eye.uniform(30, 220) if full else eye.uniform(10, 120)
    thickness[Layer.ONL] += rise * edge
    thickness[Layer.GCL : Layer.ONL] += eye.uniform(4, 22) * np.exp(-((r / 600) ** 2))
    if full:
        lifted = np.clip((base - r) / (base - radius), 0, 1) ** eye.uniform(0.7, 1.5)
        cuff = lifted * min(eye.uniform(0.2, 0.7) * (base - radius), 0.5 * rise + 60)
        thickness[Layer.SUBRETINAL_FLUID] += cuff
        thickness[Layer.ONL] -= np.minimum(0.7 * cuff, 0.7 * thickness[Layer.ONL])
        lesions.gain[Layer.ELM : Layer.RPE] *= 1 - eye.uniform(0.15, 0.5) * lifted
        thickness[Layer.RPE] *= 1 - 0.25 * ramp(r, base, 0.8 * base)
        lesions.gain[Layer.RPE :] *= 1 + eye.uniform(0, 0.35) * ramp(r, 1.2 * radius, 0.8 * radius)
    if cysts:
        thickness[Layer.INL] += eye.uniform(10, 70) * edge
        lesions.gain[Layer.ONL] *= 1 + eye.uniform(0, 0.3) * edge
        lesions.zones += [
            CystZone(Layer.ONL, edge**1.5, cut.between(70, 330)),
            CystZone(Layer.INL, edge**1.5 * eye.uniform(0.3, 1), cut.between(60, 160)),
        ]
    return Hole(full, radius, base)


def carve_hole(cut: Cut, hole: Hole, edges: np.ndarray, rows: int) -> np.ndarray:
    """The pixels of the cavity, from the surface that the retina would have had downwards."""
    eye, row = cut.eye, np.arange(rows)[:, None]
    top, floor = edges[Layer.NFL], edges[Layer.RPE if hole.full else Layer.ELM]
    down = (row - top) / (floor - top + 1e-3) / (1 if hole.full else eye.uniform(0.5, 0.95))
    waist, power = eye.uniform(0.25, 0.6), eye.uniform(1.8, 4)
    lip = cut.between(150, 520) * np.clip(1 - down / waist, 0, 1) ** power
    lower = np.clip((down - waist) / (1 - waist), 0, 1)
    if hole.full:
        radius = hole.radius + lip + eye.uniform(0.4, 1) * (hole.base - hole.radius) * lower**2
    else:
        undercut = (hole.base - hole.radius) * np.exp(
            -(((lower - 0.5) / eye.uniform(0.2, 0.5)) ** 2)
        )
        bowl = (1 - lower ** eye.uniform(1.2, 6)) ** 0.5
        radius = (hole.radius + lip + undercut * (1 + eye.uniform(-1, 1) * np.sign(cut.x))) * bowl
    radius += cut.between(2, 14) * cut.mottle(down.shape, 35, 90)
    r = cut.distance(*eye.normal(0, 20, 2))
    cavity = (r < radius) & (down >= 0) & (down < 1)
    if hole.full:  # The cuff of fluid under its edges is part of it.
        under = (row > edges[Layer.SUBRETINAL_FLUID]) & (row <= edges[Layer.SUBRETINAL_MATERIAL])
        cavity |= under & (r < hole.base)
    return cavity
