"""Diseases other than edema that change the layers, above all AMD."""

import numpy as np

from edemap.simulate.fields import Cut, ramp
from edemap.simulate.layers import Layer
from edemap.simulate.lesions import Lesions


def add_degeneration(cut: Cut, lesions: Lesions, room: np.ndarray) -> None:
    """Drusen, pigment epithelial detachments, subretinal material, atrophy and infarcts."""
    eye, thickness, gain = cut.eye, lesions.thickness, lesions.gain
    raised = np.zeros_like(cut.x)
    if cut.chance(0.45):
        lumps = np.maximum(cut.waves(cut.between(450, 1300)) - eye.uniform(-0.3, 0.8), 0)
        raised = cut.between(15, 70) * lumps**0.8 * cut.hill(500, 2000)
        thickness[Layer.ONL] -= np.minimum(0.6 * raised, 0.7 * thickness[Layer.ONL])
        # Thin deposits join the drusen, and are often nearly as bright as the RPE above them.
        raised += cut.between(2, 22) * cut.hill(500, 2500) * ramp(cut.waves(600), -1.5, 1)
        gain[Layer.UNDER_RPE] = eye.uniform(0.85, 1.3) + eye.uniform(0, 0.7) * ramp(raised, 50, 5)
        thickness[Layer.OUTER_SEGMENTS] += eye.uniform(0, 14) * ramp(cut.waves(260), 0.5, 2)
    for _ in range(eye.choice([0, 0, 0, 1, 2])):
        radius, serous = cut.between(250, 1500), cut.chance(0.45)
        dome = min(radius * cut.between(0.1, 0.55), 420) * cut.dome(900, radius) ** 0.8
        dome *= np.exp((0.02 if serous else 0.15) * cut.waves(700))
        grey = eye.uniform(0, 0.5) if serous else eye.uniform(0.7, 1.4)
        gain[Layer.UNDER_RPE, dome > raised] = grey
        raised = np.maximum(raised, dome)
    thickness[Layer.UNDER_RPE] = raised * room
    lifted = ramp(raised * room, 5, 60)
    thickness[Layer.OUTER_SEGMENTS] *= 1 - 0.7 * lifted
    gain[Layer.ELLIPSOID] *= 1 - 0.4 * lifted
    gain[Layer.BRUCH] *= 1 - eye.uniform(0.05, 0.45) * lifted
    gain[Layer.RPE] *= 1 - lifted * eye.uniform(0, 0.3) * ramp(cut.waves(350), -1.5, 1.5)
    thickness[Layer.RPE] *= 1 - eye.uniform(0, 0.35) * lifted
    gain[Layer.BRUCH :] *= 1 - eye.uniform(0, 0.65) * ramp(raised * room, 40, 300)
    if cut.chance(0.2):
        material = cut.between(30, 220) * cut.dome(600, cut.between(400, 1500)) * room
        thickness[Layer.SUBRETINAL_MATERIAL] = material * np.exp(0.15 * cut.waves(600))
        gain[Layer.SUBRETINAL_MATERIAL] = eye.uniform(0.65, 1.3)
        thickness[Layer.ONL : Layer.ELLIPSOID] *= 1 - eye.uniform(0, 0.6) * ramp(material, 0, 80)
        gain[Layer.RPE] *= 1 - eye.uniform(0, 0.25) * ramp(material, 10, 80)
        gain[Layer.ELLIPSOID] *= 1 - 0.45 * ramp(material, 0, 30)
        gain[Layer.RPE :] *= 1 - eye.uniform(0.1, 0.4) * ramp(material, 10, 150)
    if cut.chance(0.12):
        lost = ramp(cut.hill(1200, cut.between(400, 1400)), 0.3, 0.6)
        thickness[Layer.ONL : Layer.SUBRETINAL_FLUID] *= 1 - 0.85 * lost
        thickness[Layer.RPE] *= 1 - 0.7 * lost
        gain[Layer.ELM : Layer.RPE] *= 1 - 0.35 * lost
        gain[Layer.CHOROID :] *= 1 + lost * (0.45 + 0.1 * cut.waves(120))
    if cut.chance(0.1):  # Infarcts and haemorrhages swell the inner retina, with no fluid.
        infarct = cut.hill(1800, cut.between(200, 900))
        thickness[Layer.NFL] += cut.between(30, 180) * infarct
        gain[Layer.GCL :] *= 1 - eye.uniform(0.1, 0.55) * infarct
