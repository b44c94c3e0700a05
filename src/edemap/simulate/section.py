"""One B-scan through a simulated eye."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from edemap.edema import LABELS
from edemap.retina.swelling import swelling_um
from edemap.simulate import surface, tissue
from edemap.simulate.degeneration import add_degeneration
from edemap.simulate.devices import acquire
from edemap.simulate.fields import Cut, ramp
from edemap.simulate.holes import carve_hole, open_hole
from edemap.simulate.layers import (
    BOUNDARY_EDGES,
    Layer,
    carve_disc,
    depth_map,
    edges_of,
    healthy_grey,
    healthy_thickness,
    vary_grey,
    vary_thickness,
)
from edemap.simulate.lesions import Condition, Lesions, add_edema

FINDINGS = ("membrane", "traction", "hole", "lamellar hole")
_INL_TO_ONL = slice(Layer.INL, Layer.ELLIPSOID)


@dataclass(frozen=True, eq=False)
class SimulatedBScan:
    """A B-scan with its exact truth."""

    pixels: np.ndarray
    labels: np.ndarray
    boundaries: np.ndarray
    """(boundary, column) rows, NaN over the optic disc."""
    swelling: np.ndarray
    """µm per column beyond the limit for DRT."""
    membrane: np.ndarray
    hole: np.ndarray
    """The pixels of a full-thickness hole's cavity."""


def synthesize(cut: Cut, rows: int, condition: Condition) -> SimulatedBScan:
    eye, nasal, varied, findings = cut.eye, condition.nasal, condition.varied, condition.findings
    apart, row = cut.fork(), np.arange(rows)[:, None]
    healthy = healthy_thickness(cut, nasal)
    if varied:
        vary_thickness(cut, healthy)
    disc, cup = carve_disc(cut, healthy, nasal)
    room = ramp(healthy[Layer.ELM], 0, 6)

    lesions = Lesions.none(healthy)
    holed = bool({"hole", "lamellar hole"} & set(findings))
    if varied and cut.chance(0.3 if findings else 0.75):
        add_degeneration(cut, lesions, room)
    if "hole" in findings:  # Fluid under its edges is part of its cavity.
        condition = replace(condition, types=set(condition.types) - {"SRD"})
    if not holed or apart.chance(0.25):  # The cysts in a hole's edges come with the hole.
        add_edema(cut, lesions, healthy, condition, room * (0.5 if holed else 1))
    # Whatever is added from here on is pulled up, not swollen.
    swollen = lesions.thickness[_INL_TO_ONL].sum(0)
    hole = attachment = extent = None
    if "membrane" in findings:
        extent = surface.pucker(apart, lesions, room)
    if "traction" in findings:
        attachment = surface.tent(apart, lesions)
    if holed:
        hole = open_hole(apart, lesions, "hole" in findings, "CME" in condition.types)

    bend = eye.normal(0.7, 1.4 if varied else 0.4) * 1e-5
    tilt = eye.normal(0, 0.07 if varied else 0.015)
    floor = tilt * cut.x - bend * (cut.x**2 + cut.y**2) + eye.uniform(0, 20) * cut.waves(9000)
    bruch = rows * eye.uniform(0.58, 0.7) + (floor + cup) / cut.axial
    edges = edges_of(lesions.thickness, bruch, cut.axial)
    depth = depth_map(edges, rows)
    cavity = carve_hole(apart, hole, edges, rows) if hole else np.zeros(depth.shape, bool)

    grey = healthy_grey(cut, nasal)
    if varied:
        vary_grey(cut, grey)
    picture = tissue.paint_healthy(cut, grey, depth, edges)
    tissue.paint_vessels(cut, picture, edges, nasal)
    # Nerve fibres fade with depth, above all where they turn down into the disc and its cup.
    sunk = np.maximum(row - edges[Layer.NFL], 0) * cut.axial
    steep = np.minimum(np.abs(np.gradient(cup)) / cut.lateral, 3) * eye.uniform(0, 0.4)
    uneven = 1 + eye.uniform(0.05, 0.25) * (1 - room) * cut.mottle(picture.shape, 200, 120)
    picture *= np.exp(-sunk * (1 - room) / cut.between(150, 700) - steep) * uneven
    if varied:
        tissue.paint_disc(cut, picture, edges, room)
        tissue.paint_detail(cut, picture, depth, edges)
    wall = apart.between(15, 90)
    reach = np.ones((round(wall / cut.axial) | 1, round(2 * wall / cut.lateral) | 1), np.uint8)
    walls = cv2.dilate(cavity.view(np.uint8), reach).view(bool)
    labels = tissue.paint_lesions(cut, picture, lesions, depth, edges, walls, varied)
    picture[cavity], labels[cavity], labels[:, disc] = 0, 0, 0

    # Where a cavity is open above, every line that it took away lies on its floor.
    lines = edges[BOUNDARY_EDGES]
    gone = np.logical_and.accumulate(cavity | (row <= lines[0]))
    opened = (gone & cavity).any(0)
    lines[:, opened] = np.clip(lines, gone.sum(0) - 0.5, None)[:, opened]
    membrane = np.zeros(depth.shape, bool)
    if extent is not None:
        membrane = surface.paint_membrane(apart, picture, lines[0], extent * ~cavity.any(0))
    if attachment and not hole:
        surface.paint_traction(apart, picture, lines[0], attachment)
    elif varied:
        surface.paint_vitreous(cut, picture, edges[Layer.NFL])

    middle = (row > lines[2]) & (row <= lines[5]) & ~cavity
    cysts = (middle & (labels == LABELS["CME"])).sum(0) * cut.axial
    swelling = swelling_um(np.maximum(swollen - cysts, 0) * ~disc, cut.distance(), cut.lateral)
    labels[middle & (labels == 0) & (swelling > 0) & ~disc] = LABELS["DRT"]
    lines[:, disc] = np.nan
    through = cavity & bool(hole and hole.full)
    return SimulatedBScan(acquire(cut, picture, varied), labels, lines, swelling, membrane, through)
