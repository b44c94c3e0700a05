"""The layers of a healthy retina."""

from enum import IntEnum

import numpy as np

from edemap.simulate.fields import Cut, ramp

FAR = 6000.0
"""Thickness in µm of the vitreous and the sclera: enough to fill any picture."""


class Layer(IntEnum):
    VITREOUS = 0
    NFL = 1
    GCL = 2
    IPL = 3
    INL = 4
    OPL = 5
    ONL = 6
    ELM = 7
    MYOID = 8
    ELLIPSOID = 9
    OUTER_SEGMENTS = 10
    SUBRETINAL_FLUID = 11
    SUBRETINAL_MATERIAL = 12
    RPE = 13
    UNDER_RPE = 14
    BRUCH = 15
    CHOROID = 16
    SCLERA = 17


INNER = slice(Layer.NFL, Layer.ELM)
RETINA = slice(Layer.NFL, Layer.CHOROID)

BOUNDARY_EDGES = [
    *(Layer.NFL, Layer.GCL, Layer.INL, Layer.OPL, Layer.ONL),
    *(Layer.ELLIPSOID, Layer.RPE, Layer.CHOROID),
]
"""The layer whose upper edge each of `edemap.layers.BOUNDARIES` is."""

_GREY = (0, 0.62, 0.37, 0.44, 0.29, 0.41, 0.25, 0.4, 0.27, 0.72, 0.42, 0, 0.5, 0.8, 0.36, 0.66)


def healthy_thickness(cut: Cut, nasal: int) -> np.ndarray:
    """µm per (layer, column). `nasal` is the sign of x on the optic disc's side."""
    eye, r = cut.eye, cut.distance()
    pit = 1 - eye.uniform(0.85, 1) * np.exp(-((r / eye.uniform(380, 620)) ** 2))
    ring = np.exp(-(((r - 1100) / 1300) ** 2))
    centre = np.exp(-((r / 550) ** 2))
    thickness = np.zeros((len(Layer), len(r)))
    fibres = 0.011 * np.maximum(nasal * cut.x, 0) + 0.008 * np.minimum(np.abs(cut.y), 3000)
    thickness[Layer.NFL] = 6 + pit * (10 + np.minimum(fibres, 70) * eye.uniform(0.5, 1.4))
    thickness[Layer.GCL] = pit**2 * (22 + 32 * ring)
    thickness[Layer.IPL] = pit * (28 + 14 * ring)
    thickness[Layer.INL] = pit * (26 + 16 * ring)
    thickness[Layer.OPL] = 4 + 25 * pit
    thickness[Layer.ONL] = 48 + 24 * np.exp(-((r / 2200) ** 2)) + 42 * centre
    for layer in range(Layer.NFL, Layer.ELM):
        thickness[layer] *= eye.uniform(0.88, 1.12) + 0.04 * cut.waves(1500)
    ripple = np.clip(3 * cut.waves(300), -8, 8) * pit
    thickness[Layer.OPL] += ripple
    thickness[Layer.ONL] -= ripple
    thickness[INNER] *= eye.uniform(0.85, 1.1)
    thickness[Layer.ELM : Layer.SUBRETINAL_FLUID] = [[6], [17], [12], [15]]
    thickness[Layer.OUTER_SEGMENTS] += 12 * np.exp(-((r / 250) ** 2)) + eye.uniform(-5, 3)
    thickness[Layer.RPE] = eye.uniform(19, 30) + cut.waves(400)
    thickness[Layer.BRUCH] = 4
    thickness[Layer.CHOROID] = cut.between(70, 400) * np.exp(0.12 * cut.waves(4000))
    thickness[[Layer.VITREOUS, Layer.SCLERA]] = FAR
    return thickness


def healthy_grey(cut: Cut, nasal: int) -> np.ndarray:
    """Grey in 0..1 per (layer, column), as a fourth-root display shows it."""
    grey = np.array([*_GREY, 0.42, 0.37])[:, None] * np.exp(
        cut.eye.normal(0, 0.06, (len(Layer), 1))
    )
    grey = grey * np.exp(0.03 * np.array([cut.waves(900) for _ in Layer]))
    grey[Layer.NFL] *= 0.8 + 0.35 * ramp(nasal * cut.x + abs(cut.y), -500, 2500)
    # Henle's fibres brighten one side of the outer nuclear layer when the beam enters off centre.
    grey[Layer.ONL] *= 1 + cut.eye.normal(0, 0.08) * np.tanh(cut.x / 400)
    return grey


def vary_thickness(cut: Cut, thickness: np.ndarray) -> None:
    """The wider range of real eyes: ragged layers, thin inner ones, and other outer bands."""
    eye, outside_pit = cut.eye, ramp(cut.distance(), 150, 600)
    for upper in (Layer.NFL, Layer.IPL, Layer.INL, Layer.OPL):
        ragged = (
            cut.between(0.8, 4) * (cut.waves(130) + cut.waves(420)) / (1 + (upper == Layer.NFL))
        )
        ragged = np.clip(ragged, -0.6 * thickness[upper], 0.6 * thickness[upper + 1])
        thickness[upper] += ragged
        thickness[upper + 1] -= ragged
    thickness[Layer.NFL] *= eye.uniform(0.6, 1.35) * (0.6 + 0.4 * outside_pit)
    thickness[Layer.OPL] *= eye.uniform(0.7, 1.15)
    if cut.chance(0.15):  # Glaucoma and ischaemia.
        thickness[Layer.NFL : Layer.INL] *= 1 - eye.uniform(0.2, 0.6) * cut.hill(2000, 3000)
    thickness[Layer.RPE] *= eye.uniform(0.95, 1.4)
    thickness[Layer.BRUCH] = eye.uniform(4, 7)
    thickness[Layer.ELLIPSOID] *= eye.uniform(0.9, 1.25)
    thickness[Layer.OUTER_SEGMENTS] *= eye.uniform(0.7, 1.15)


def vary_grey(cut: Cut, grey: np.ndarray) -> None:
    """The wider range of real eyes, whose inner layers are often hard to tell apart."""
    eye, outside_pit = cut.eye, ramp(cut.distance(), 150, 600)
    inner = grey[Layer.GCL : Layer.ONL]
    inner += np.clip(eye.uniform(0, 0.5) + 0.12 * cut.waves(2500), 0, 0.8) * (inner.mean(0) - inner)
    grey[Layer.NFL] *= eye.uniform(0.8, 1.1) * (0.85 + 0.15 * outside_pit)
    grey[Layer.ONL : Layer.ELLIPSOID] *= eye.uniform(0.85, 1.15)
    grey[Layer.ELM] *= eye.uniform(0.75, 1.1)
    grey[Layer.ELLIPSOID] *= eye.uniform(0.75, 1.15) * np.exp(0.06 * cut.waves(200))
    grey[Layer.OUTER_SEGMENTS] *= eye.uniform(0.85, 1.4)
    grey[Layer.RPE : Layer.CHOROID] *= eye.uniform(0.78, 1.08) * np.exp(0.04 * cut.waves(150))
    grey[Layer.BRUCH] *= eye.uniform(0.8, 1.05)
    grey[Layer.CHOROID :] *= eye.uniform(0.7, 1.2)


def carve_disc(cut: Cut, thickness: np.ndarray, nasal: int) -> tuple[np.ndarray, np.ndarray]:
    """Make room for the optic disc. Returns its columns and the depth of its cup in µm."""
    eye = cut.eye
    r = cut.distance(nasal * eye.uniform(4100, 4800), eye.normal(-200, 200)) / eye.uniform(700, 950)
    rim = eye.uniform(30, 200) * np.exp(-((r / eye.uniform(1.3, 2)) ** 2))
    thickness[Layer.NFL] += rim
    thickness[Layer.GCL : Layer.RPE] *= ramp(r, 0.85, eye.uniform(1.15, 1.6))
    thickness[Layer.RPE] *= ramp(r, 0.95, eye.uniform(1.02, 1.3))
    thickness[Layer.BRUCH : Layer.SCLERA] *= r > 1
    thickness[Layer.NFL] += 130 * ramp(r, 1.3, 0.85)
    bowl = ramp(r * np.exp(0.12 * cut.waves(900)), eye.uniform(0.5, 1), eye.uniform(0, 0.4))
    return r < 1, eye.uniform(50, 900) * bowl * (r < 1)


def edges_of(thickness: np.ndarray, bruch: np.ndarray, axial: float) -> np.ndarray:
    """Rows of each layer's upper edge and the last one's lower edge, given Bruch's membrane's."""
    edges = np.vstack([np.zeros_like(bruch), np.cumsum(thickness + 1e-3, 0) / axial])
    return edges - edges[Layer.CHOROID] + bruch


def depth_map(edges: np.ndarray, rows: int) -> np.ndarray:
    """Each pixel's layer, plus the fraction of it that lies above the pixel."""
    columns = edges.shape[1]
    # Columns laid end to end make one increasing table, and so need one interpolation.
    apart = np.arange(columns)[:, None] * (np.ptp(edges) + rows)
    depth = np.interp(
        np.arange(rows) + apart, (edges.T + apart).ravel(), np.tile(np.arange(len(edges)), columns)
    )
    return np.ascontiguousarray(np.minimum(depth.T, len(Layer) - 0.01), np.float32)
