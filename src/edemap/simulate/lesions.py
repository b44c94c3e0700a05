"""Edema, as changes to the thickness and grey of the layers."""

from collections.abc import Collection
from dataclasses import dataclass, field

import cv2
import numpy as np

from edemap.simulate.fields import Cut, ramp
from edemap.simulate.layers import INNER, RETINA, Layer


@dataclass(frozen=True)
class Condition:
    """What a simulated eye has."""

    types: Collection[str]
    findings: Collection[str] = ()
    nasal: int = 1
    """The sign of x on the optic disc's side."""
    varied: bool = False
    """Also AMD, steep curves, faint layers and other devices' displays, by chance."""
    severity: float = 1
    """Multiplies the height of all edema, and changes nothing else."""


@dataclass(frozen=True)
class CystZone:
    """A stretch of one layer that is filled with cysts."""

    layer: Layer
    presence: np.ndarray
    """0..1 per column."""
    width: float
    """Typical cyst width, µm."""


@dataclass
class Lesions:
    thickness: np.ndarray
    """µm per (layer, column)."""
    gain: np.ndarray
    """Change of grey per (layer, column)."""
    diffuse: np.ndarray
    """µm of spongy swelling per column."""
    zones: list[CystZone] = field(default_factory=list)
    foveal_cyst: float = 0
    """Radius in µm of a cyst that takes up the fovea's whole height, if there is one."""

    @classmethod
    def none(cls, healthy: np.ndarray) -> Lesions:
        return cls(healthy.copy(), np.ones_like(healthy), np.zeros(healthy.shape[1]))


def add_edema(
    cut: Cut, lesions: Lesions, healthy: np.ndarray, condition: Condition, room: np.ndarray
) -> None:
    """`room` (0..1) is where edema may lie."""
    types, room = condition.types, room * condition.severity
    if "DRT" in types:
        swelling = cut.between(80, 280) * cut.hill(1100, cut.between(800, 2200)) * room
        lesions.diffuse = swelling
        lesions.thickness[Layer.ONL] += swelling
        lesions.thickness[Layer.GCL : Layer.ONL] *= 1 + swelling / 900
        lesions.gain[Layer.ONL] *= 1 + cut.eye.uniform(-0.12, 0.25) * ramp(swelling, 0, 100)
    if "CME" in types:
        _swell_with_cysts(cut, lesions, room)
    if "SRD" in types:
        _detach(cut, lesions, room, cut.fork().chance(0.35) and condition.varied)
    _drape(cut, lesions.thickness, healthy)
    if "CME" in types and condition.varied and cut.chance(0.3):
        _raise_fovea(cut, lesions, room)
    swollen = ramp((lesions.thickness - healthy)[INNER].sum(0), 30, 250)
    lesions.gain[Layer.ELLIPSOID] *= 1 - cut.eye.uniform(0, 0.55) * swollen
    lesions.gain[Layer.ELM :] *= 1 - cut.eye.uniform(0, 0.3) * swollen
    lesions.gain[Layer.GCL : Layer.ONL] *= 1 + cut.eye.uniform(-0.05, 0.2) * swollen
    if condition.varied:  # Swollen layers lose their contrast, and the outer bands break up.
        blurred = cut.eye.uniform(0, 1) * swollen
        lesions.gain[Layer.INL] *= 1 + 0.15 * blurred
        lesions.gain[Layer.OPL] *= 1 - 0.15 * blurred
        lesions.gain[Layer.ONL] *= 1 - cut.eye.uniform(0, 0.3) * swollen
        broken = cut.eye.uniform(0, 0.4) * swollen * ramp(cut.waves(500), -0.5, 1)
        lesions.gain[[Layer.ELM, Layer.ELLIPSOID]] *= 1 - broken


def _raise_fovea(cut: Cut, lesions: Lesions, room: np.ndarray) -> None:
    """Make room for a tall cyst, which pushes the inner layers aside."""
    radius = lesions.foveal_cyst = cut.between(90, 480)
    rise = radius * cut.eye.uniform(0.3, 1.1) * cut.hill(40, radius * cut.eye.uniform(1.2, 3))
    lesions.thickness[Layer.ONL] += rise * room
    lesions.thickness[Layer.GCL : Layer.ONL] *= ramp(cut.distance(), 0.3 * radius, 1.7 * radius)


def _drape(cut: Cut, thickness: np.ndarray, healthy: np.ndarray) -> None:
    """The surface is stiffer than what lifts it, so the inner layers take up sharp changes."""
    rise = (thickness - healthy)[Layer.GCL : RETINA.stop].sum(0)
    smooth = cv2.GaussianBlur(rise[None], (0, 0), cut.between(130, 330) / cut.lateral, sigmaY=0.1)
    inner = thickness[Layer.GCL : Layer.ELM]
    inner *= 1 + 0.55 * np.tanh((smooth[0] - rise) / (0.55 * inner.sum(0) + 1))


def _swell_with_cysts(cut: Cut, lesions: Lesions, room: np.ndarray) -> None:
    eye = cut.eye
    severity = eye.random() if cut.chance(0.8) else 0.0
    patch = cut.hill(900 - 500 * severity, cut.between(500, 1300) * (0.7 + 1.2 * severity)) * room
    off_pit = ramp(cut.distance(), 100, 500)
    inner = patch * off_pit * np.clip(0.8 + 0.3 * cut.waves(2500), 0, 1)
    outer = patch * cut.hill(500, cut.between(700, 2500))
    central = cut.hill(100, cut.between(250, 600) * (1 + 0.6 * severity)) * room
    choices = (
        (0.8, Layer.INL, inner, 12 + 130 * severity, 60 + 90 * severity),
        (0.3 + 0.6 * severity, Layer.ONL, outer, 15 + 330 * severity**1.5, 100 + 250 * severity),
        (0.45, Layer.ONL, central, 30 + 230 * severity, 160 + 380 * severity),
        (0.08, Layer.GCL, inner, 40 * severity, 70),
    )
    for probability, layer, presence, rise, width in choices:
        if cut.chance(probability) or (layer == Layer.GCL and not lesions.zones):
            # Where two zones share a layer, the first one's cysts give way.
            for zone in lesions.zones:
                if zone.layer == layer:
                    zone.presence[:] *= 1 - ramp(presence, 0.05, 0.3)
            lesions.thickness[layer] += rise * eye.uniform(0.6, 1.3) * presence
            lesions.zones.append(CystZone(layer, presence.copy(), width * cut.between(0.6, 1.7)))
            if layer == Layer.ONL:  # Stretched Müller cells make the walls brighter than the layer.
                lesions.gain[layer] *= 1 + eye.uniform(0, 0.3) * ramp(presence, 0.1, 0.5)


def _detach(cut: Cut, lesions: Lesions, room: np.ndarray, shallow: bool) -> None:
    eye, thickness = cut.eye, lesions.thickness
    lift = np.zeros_like(cut.x)
    for index in range(eye.choice([1, 1, 2, 3])):
        radius = cut.between(250, 2200)
        height = np.clip(radius * cut.between(0.04, 0.4), 25, 380)
        height = 18 + height / 7 if shallow else height
        lift = np.maximum(lift, height * cut.dome(1400 if index else 450, radius))
    # The retina drapes over whatever already lifts it, and fluid fills the space that is left.
    raised = thickness[Layer.UNDER_RPE] + thickness[Layer.SUBRETINAL_MATERIAL]
    fluid = np.maximum(lift * room - eye.uniform(0.3, 1) * raised, 0)
    detached = ramp(fluid, 0, 35)
    shag = np.clip(eye.uniform(0, 28) + eye.uniform(0, 6) * cut.waves(140), 0, 45)
    thickness[Layer.SUBRETINAL_FLUID] = fluid
    thickness[Layer.OUTER_SEGMENTS] += detached * shag
    thickness[Layer.RPE] *= 1 - 0.25 * detached
    lesions.gain[Layer.ELLIPSOID] *= 1 - eye.uniform(0.15, 0.45) * detached
    lesions.gain[Layer.OUTER_SEGMENTS] *= 1 + eye.uniform(-0.3, 0.2) * detached
