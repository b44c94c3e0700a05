"""What lies on the retina and pulls at it: the hyaloid, and epiretinal membranes."""

import cv2
import numpy as np

from edemap.simulate.fields import Cut, ramp
from edemap.simulate.layers import Layer
from edemap.simulate.lesions import Lesions


def pucker(cut: Cut, lesions: Lesions, room: np.ndarray) -> np.ndarray:
    """Thicken and fold the retina as a membrane does. Returns where that lies, as 0..1."""
    eye, thickness, r = cut.eye, lesions.thickness, cut.distance()
    extent = ramp(cut.hill(900, cut.between(1200, 4000)), 0.25, 0.5) * room
    severity = eye.random() if cut.chance(0.75) else 0.0
    pulled = severity * cut.hill(250, cut.between(1000, 2200)) * room
    centre = np.exp(-((r / eye.uniform(300, 600)) ** eye.uniform(1.1, 2)))
    thickness[Layer.NFL] += eye.uniform(0, 30) * pulled * (1 - 0.7 * centre)
    thickness[Layer.GCL : Layer.INL] *= 1 + eye.uniform(0.1, 0.8) * pulled
    thickness[Layer.INL : Layer.ONL] *= 1 + eye.uniform(0.1, 1.1) * pulled
    # The outer nuclear layer is drawn up into the pit, and inner layers may slide over it.
    thickness[Layer.ONL] += pulled * (eye.uniform(0, 70) + eye.uniform(60, 210) * centre)
    if cut.chance(0.4):
        thickness[Layer.IPL : Layer.ONL] += eye.uniform(10, 45) * pulled * centre
    folds = np.abs(cut.waves(cut.between(350, 1000))) ** eye.uniform(0.5, 1)
    folds = (np.minimum(folds, 1.2) - 0.8) * (0.25 + severity) * cut.between(10, 70)
    folds *= extent * ramp(cut.waves(3000), -1.3, 0.7)
    inner = thickness[Layer.NFL : Layer.OPL]
    inner *= np.maximum(1 + folds / (inner.sum(0) + 40), 0.3)
    lesions.gain[Layer.ONL] *= 1 + eye.uniform(0, 0.25) * pulled
    lesions.gain[Layer.NFL] *= 1 - eye.uniform(0, 0.25) * extent
    return extent


def paint_membrane(
    cut: Cut, picture: np.ndarray, ilm: np.ndarray, extent: np.ndarray
) -> np.ndarray:
    """A membrane that bridges the surface's folds and lifts off it in places. Returns its pixels.

    The pockets under it lie above the ILM, so they are vitreous.
    """
    eye = cut.eye
    span = int(cut.between(250, 1600) / cut.lateral) | 1
    # An opening by a parabola: a sheet that is stretched over the peaks, and sags a little.
    sag = (np.linspace(-1, 1, 2 * span + 1) ** 2 * eye.uniform(60, 200) / cut.axial)[:, None]

    def around(line: np.ndarray) -> np.ndarray:
        return np.lib.stride_tricks.sliding_window_view(np.pad(line, span, "edge"), len(line))

    taut = (around((around(ilm) + sag).min(0)) - sag).max(0)
    lift = np.maximum(cut.waves(cut.between(1500, 5000)) - eye.uniform(-0.2, 1.3), 0) ** 0.7
    gap = ((ilm - taut) * cut.axial + cut.between(20, 130) * lift) * extent**2
    thick = cut.between(6, 24) * np.exp(0.25 * cut.waves(500))
    under = (np.arange(len(picture))[:, None] - ilm) * cut.axial + gap
    sheet = (under >= 0) & (under < thick) & (extent > 0.3)
    pocket = (under >= thick) & (under < gap)
    grey = eye.uniform(0.45, 0.95) * np.exp(0.13 * cut.waves(250) + 0.1 * cut.waves(1500))
    # Strands of the nerve fibre layer may hang across a pocket.
    strands = ramp(cut.waves(110), eye.uniform(0.2, 3), 3.2) * 2
    haze = np.minimum(eye.uniform(0, 0.22) + strands, 0.4)
    np.copyto(picture, haze, where=pocket, casting="same_kind")
    np.copyto(picture, np.maximum(picture, grey), where=sheet, casting="same_kind")
    return sheet


def tent(cut: Cut, lesions: Lesions) -> float:
    """Lift the fovea as vitreomacular traction does. Returns the attachment's radius in µm."""
    radius = cut.between(100, 700)
    peak = np.exp(-((cut.distance() / (radius + 250)) ** cut.eye.uniform(1.1, 2)))
    lesions.thickness[Layer.ONL] += cut.between(40, 280) * peak
    return radius


def paint_traction(cut: Cut, picture: np.ndarray, ilm: np.ndarray, radius: float) -> None:
    """A taut hyaloid, which rises from either side of its attachment."""
    r = cut.distance()
    held = np.flatnonzero(r <= max(radius, r.min() + 100))
    anchor = np.interp(np.arange(len(r)), held, ilm[held])
    rise = cut.between(80, 450) * np.tanh(np.maximum(r - radius, 0) / cut.between(500, 2000))
    line = np.minimum(anchor - rise / cut.axial, ilm)
    above = (line - np.arange(len(picture))[:, None]) * cut.axial
    grey = cut.between(0.3, 0.75) * np.exp(0.15 * cut.waves(700))
    sheet = np.exp(-((above / cut.between(5, 18)) ** 2)) * grey
    np.maximum(picture, sheet, out=picture, casting="same_kind")


def paint_vitreous(cut: Cut, picture: np.ndarray, ilm: np.ndarray) -> None:
    """A detached hyaloid, the haze behind it, and floaters with their shadows."""
    eye, shape = cut.eye, picture.shape
    above = (ilm - np.arange(shape[0])[:, None]).astype(np.float32) * cut.axial
    if cut.chance(0.4):
        smooth = cv2.blur(ilm[None], (int(900 / cut.lateral) | 1, 1))[0]
        gap = cut.between(15, 450) * np.maximum(eye.uniform(0.2, 1) + 0.4 * cut.waves(7000), 0)
        anchored = ramp(cut.distance(), 100, cut.between(400, 2000)) if cut.chance(0.5) else 1
        gap = np.maximum((gap + (ilm - smooth) * cut.axial) * anchored, 0).astype(np.float32)
        grey = (cut.between(0.2, 0.65) * np.exp(0.15 * cut.waves(900))).astype(np.float32)
        sheet = np.exp(-(((above - gap) / cut.between(4, 14)) ** 2)) * grey
        haze = eye.uniform(0, 0.2) * (above > gap) * np.exp(-np.abs(above - gap) / 900)
        np.maximum(picture, np.maximum(sheet, haze) * (above > 0), out=picture)
    if cut.chance(0.25):
        floaters = ramp(cut.mottle(shape, 40, 110), eye.uniform(1.6, 2.6), 3.2) * (above > 30)
        np.maximum(picture, eye.uniform(0.25, 0.5) * floaters, out=picture)
    if cut.chance(0.2):
        picture *= 1 - eye.uniform(0.2, 0.6) * cut.hill(2000, cut.between(100, 900))
