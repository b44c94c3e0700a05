"""One B-scan through a simulated eye, wholly synthetic or grown into a real healthy scan."""

from collections.abc import Collection
from dataclasses import dataclass

import cv2
import numpy as np

from edemap.simulate.devices import acquire
from edemap.simulate.fields import Cut, ramp
from edemap.simulate.layers import (
    INNER,
    RETINA,
    Layer,
    carve_disc,
    depth_map,
    edges_of,
    healthy_grey,
    healthy_thickness,
)
from edemap.simulate.lesions import draw_lesions
from edemap.simulate.tissue import (
    paint_healthy,
    paint_lesions,
    paint_vessels,
    paint_vitreous,
    per_pixel,
)


@dataclass(frozen=True, eq=False)
class SimulatedBScan:
    """A B-scan with its exact truth. The lines are NaN over the optic disc."""

    pixels: np.ndarray
    labels: np.ndarray
    ilm: np.ndarray
    rpe: np.ndarray


def synthesize(
    cut: Cut, rows: int, types: Collection[str], nasal: int, varied: bool
) -> SimulatedBScan:
    """With `varied`: also diseases that mimic edema, steep curves and other devices' displays."""
    eye = cut.eye
    healthy = healthy_thickness(cut, nasal)
    disc, cup = carve_disc(cut, healthy, nasal)
    room = ramp(healthy[Layer.ELM], 0, 6)
    lesions = draw_lesions(cut, healthy, types, varied, room)
    bend = eye.normal(0.7, 1.4 if varied else 0.4) * 1e-5
    tilt = eye.normal(0, 0.07 if varied else 0.015)
    floor = tilt * cut.x - bend * (cut.x**2 + cut.y**2) + eye.uniform(0, 20) * cut.waves(9000)
    bruch = rows * eye.uniform(0.58, 0.7) + (floor + cup) / cut.axial
    edges = edges_of(lesions.thickness, bruch, cut.axial)
    depth = depth_map(edges, rows)
    picture = paint_healthy(cut, healthy_grey(cut, nasal), depth, edges)
    paint_vessels(cut, picture, edges, nasal)
    # Nerve fibres fade with depth, above all where they turn down into the disc and its cup.
    sunk = np.maximum(np.arange(rows)[:, None] - edges[Layer.NFL], 0) * cut.axial
    steep = np.minimum(np.abs(np.gradient(cup)) / cut.lateral, 3) * eye.uniform(0, 0.4)
    uneven = 1 + eye.uniform(0.05, 0.25) * (1 - room) * cut.mottle(picture.shape, 200, 120)
    picture *= np.exp(-sunk * (1 - room) / cut.between(150, 700) - steep) * uneven
    labels = paint_lesions(cut, picture, lesions, depth, varied)
    if varied:
        paint_vitreous(cut, picture, edges[Layer.NFL])
    ilm, rpe = np.where(disc, np.nan, edges[[Layer.NFL, Layer.CHOROID]])
    labels[:, disc] = 0
    return SimulatedBScan(acquire(cut, picture, varied), labels, ilm, rpe)


def graft(cut: Cut, real: SimulatedBScan, types: Collection[str]) -> SimulatedBScan:
    """Grow lesions into a real healthy B-scan whose lines are known in every column.

    The real tissue is stretched as the lesions demand, so it keeps its own texture.
    """
    rows, columns = real.pixels.shape
    healthy = healthy_thickness(cut, 1)
    spare = (real.rpe - real.ilm) * cut.axial - healthy[RETINA].sum(0)
    healthy[INNER] *= np.maximum(1 + spare / healthy[INNER].sum(0), 0.05)
    lesions = draw_lesions(cut, healthy, types, cut.chance(0.6), np.ones(columns))
    before = edges_of(healthy, real.rpe, cut.axial)
    rise = (lesions.thickness[RETINA].sum(0) / cut.axial - real.rpe).max()
    edges = edges_of(lesions.thickness, real.rpe + max(rise + 20, 0), cut.axial)
    depth = depth_map(edges, rows)
    source = per_pixel(before, depth) + depth % 1 * per_pixel(np.diff(before, axis=0), depth)
    smooth = cv2.GaussianBlur(real.pixels.astype(np.float32) / 255, (0, 0), 0.8)
    across = np.tile(np.arange(columns, dtype=np.float32), (rows, 1))
    picture = cv2.remap(smooth, across, source, cv2.INTER_LINEAR)
    grey = healthy_grey(cut, 1)
    for new in (Layer.SUBRETINAL_MATERIAL, Layer.UNDER_RPE):
        picture[depth.astype(np.uint8) == new] = grey[new].mean()
    labels = paint_lesions(cut, picture, lesions, depth, True)
    paint_vitreous(cut, picture, edges[Layer.NFL])
    return SimulatedBScan(
        acquire(cut, picture, True), labels, edges[Layer.NFL], edges[Layer.CHOROID]
    )
