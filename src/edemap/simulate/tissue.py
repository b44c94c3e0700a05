"""Paints tissue and lesions into a noise-free B-scan."""

import cv2
import numpy as np

from edemap.edema import LABELS
from edemap.simulate.cysts import carve_cysts, carve_foveal_cysts
from edemap.simulate.fields import Cut, ramp
from edemap.simulate.layers import Layer
from edemap.simulate.lesions import Lesions
from edemap.simulate.vessels import vessels


def per_pixel(table: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """A (layer, column) table looked up at every pixel."""
    return np.take_along_axis(table.astype(np.float32), depth.astype(np.intp), 0)


def paint_healthy(cut: Cut, grey: np.ndarray, depth: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Layers with their texture and choroidal vessels, fading with depth."""
    eye, shape = cut.eye, depth.shape
    picture = per_pixel(grey, depth)
    # The inner layers shade into each other.
    soft = cv2.GaussianBlur(picture, (1, 0), 0.1, sigmaY=cut.between(3, 12) / cut.axial)
    np.copyto(picture, soft, where=(depth > Layer.GCL + 0.4) & (depth < Layer.ONL + 0.7))
    rows = np.arange(shape[0], dtype=np.float32)[:, None]
    below = np.maximum(rows - edges[Layer.CHOROID].astype(np.float32), 0) * cut.axial
    fine, coarse = cut.mottle(shape, 22, 55), cut.mottle(shape, cut.between(50, 110), 170)
    within = depth - Layer.CHOROID
    lumen = ramp(fine + within * (coarse - 0.7 * fine), -0.5, 1.3) * (within < 1)
    lumen *= ramp(within, 0, 0.2)
    picture *= (1 - eye.uniform(0.15, 0.55) * lumen) * np.exp(-below / cut.between(220, 700))
    picture *= 1 + cut.between(0.02, 0.07) * cut.mottle(shape, 8, 22)
    picture *= 1 + cut.between(0.01, 0.05) * cut.mottle(shape, 30, 70)
    return picture


def paint_vessels(cut: Cut, picture: np.ndarray, edges: np.ndarray, nasal: int) -> None:
    """Retinal vessels and their shadows."""
    rows = np.arange(len(picture))[:, None]
    for across, radii, shade, sunk in vessels(cut, nasal):
        hit = np.flatnonzero((np.abs(across) < radii) & (cut.distance() > 450))
        if not len(hit):
            continue
        radius = radii[hit]
        chord = np.sqrt(radius**2 - across[hit] ** 2)
        surface = edges[Layer.NFL, hit]
        under = (rows - surface - sunk * (edges[Layer.GCL, hit] - surface)) * cut.axial - radius
        inside = (np.abs(under) < chord) & (rows > surface)
        lumen = 1 - shade * radius / 160 * np.exp(-((under / (0.6 * radius)) ** 2))
        shadow = 1 - (0.1 + shade * (0.3 + radius / 180)) * chord / radius * ramp(under, 0, 150)
        picture[:, hit] = np.where(inside, (0.45 + 0.2 * sunk) * lumen, picture[:, hit]) * shadow


def paint_lesions(
    cut: Cut,
    picture: np.ndarray,
    lesions: Lesions,
    depth: np.ndarray,
    edges: np.ndarray,
    solid: np.ndarray,
    varied: bool,
) -> np.ndarray:
    """Paint `lesions` into `picture` and return the labels of fluid. No cyst lies in `solid`."""
    eye, shape = cut.eye, depth.shape
    layer = depth.astype(np.uint8)
    labels = np.zeros(shape, np.uint8)
    picture *= per_pixel(lesions.gain, depth)
    sponge = cut.mottle(shape, cut.between(8, 22), cut.between(18, 45))
    outer = layer == Layer.ONL
    spongy = outer * ramp(lesions.diffuse, 10, 90).astype(np.float32)
    deposits = (layer == Layer.UNDER_RPE) | (layer == Layer.SUBRETINAL_MATERIAL)
    picture *= 1 + sponge * (eye.uniform(0.04, 0.16) * spongy + np.float32(0.08) * deposits)
    if varied:  # Müller cells stand as upright strands in a swollen outer nuclear layer.
        strands = eye.uniform(0, 0.13) * cut.mottle(shape, 200, 28)
        picture *= 1 + strands * outer * ramp(lesions.thickness[Layer.ONL], 130, 260)

    # Light adds up before the display's fourth root, so fluid is blurred into its walls there.
    clear = eye.uniform(0.02, 0.2)
    cysts: list[tuple[np.ndarray, np.ndarray | float]] = []
    if lesions.foveal_cyst:
        tall = carve_foveal_cysts(cut, lesions.foveal_cyst, edges, shape[0]) & ~solid
        cysts.append((np.flatnonzero(tall), eye.random() ** 3))
        solid = solid | cv2.dilate(tall.view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)
    for zone in lesions.zones:
        fluid, turbid = carve_cysts(cut, zone, depth)
        free = ~solid.ravel()[fluid]
        cysts.append((fluid[free], turbid[free]))
    for fluid, turbidity in cysts:
        tissue = np.minimum(picture.ravel()[fluid], 0.33)
        if varied:  # Fluid is even, whichever layers it has pushed aside.
            tissue = np.minimum(0.7 * tissue + 0.08, 0.3)
        picture.ravel()[fluid] = tissue * (clear + (0.92 - clear) * turbidity**0.4)
        labels.ravel()[fluid] = LABELS["CME"]
    detached = (layer == Layer.SUBRETINAL_FLUID) & (lesions.thickness[Layer.SUBRETINAL_FLUID] > 0)
    picture[detached] = eye.uniform(0, 0.22) * (1 + 0.08 * sponge[detached])
    if varied and cut.chance(0.25):
        picture[detached] = eye.uniform(0.18, 0.3) * (1 + 0.12 * sponge[detached])
    labels[detached] = LABELS["SRD"]
    passed = np.cumsum(labels == LABELS["CME"], 0, dtype=np.float32) * cut.axial
    picture *= 1 + eye.uniform(0, 0.18) * np.minimum(passed / 200, 1)

    if cut.chance(0.6 if lesions.zones or lesions.diffuse.any() else 0.25 * varied):
        # Exudates and hyperreflective foci, with the shadows that they cast.
        rarity = eye.uniform(1.9, 2.7) - 1.2 * ramp(cut.waves(1800), 0.5, 2).astype(np.float32)
        spots = (cut.mottle(shape, 18, 30) > rarity) & (layer >= Layer.INL) & (layer <= Layer.ONL)
        spots &= (labels != LABELS["CME"]) & (cut.hill(900, 1800) > 0.3)
        picture[spots] = eye.uniform(0.55, 0.9)
        blocked = np.cumsum(spots, 0, dtype=np.float32) * cut.axial
        picture *= np.exp(-np.minimum(blocked / cut.between(90, 400), 1.2))
    return labels


def paint_detail(cut: Cut, picture: np.ndarray, depth: np.ndarray, edges: np.ndarray) -> None:
    """What real scans show within the layers, and how their slope and the pupil dim them."""
    eye, shape = cut.eye, depth.shape
    layer = depth.astype(np.uint8)
    within = depth - layer
    # A dark stripe parts the photoreceptors' tips from the RPE proper.
    stripe = np.clip(eye.uniform(-0.1, 0.3) + 0.05 * cut.waves(1500), 0, 1).astype(np.float32)
    picture *= 1 - (layer == Layer.RPE) * stripe * np.exp(-(((within - 0.47) / 0.2) ** 2))
    henle = np.maximum(eye.normal(0, 0.2) * np.tanh(cut.x / 400), 0) * cut.hill(0, 2000)
    picture *= 1 + (layer == Layer.ONL) * henle.astype(np.float32) * ramp(within, 0.6, 0.35)
    picture *= 1 + (layer == Layer.NFL) * eye.uniform(0, 0.12) * cut.mottle(shape, 14, 45)
    picture *= 1 + eye.uniform(0, 0.07) * cut.mottle(shape, 9, 16)
    # Light that the RPE scatters arrives late, as a glow under it.
    rows = np.arange(shape[0], dtype=np.float32)[:, None]
    below = (rows - edges[Layer.CHOROID].astype(np.float32)) * cut.axial
    glow = np.exp(-np.abs(below) / cut.between(6, 25)) * (below > 0)
    picture *= 1 + eye.uniform(0, 0.35) * glow
    slope = np.gradient(cv2.blur(edges[[Layer.NFL]], (15, 1))[0]) * cut.axial / cut.lateral
    steep = np.minimum(np.abs(slope), 0.8).astype(np.float32)
    picture *= 1 - (layer == Layer.NFL) * eye.uniform(0.1, 0.55) * steep
    picture *= 1 + eye.uniform(0, 0.05) * cut.waves(110).astype(np.float32) * (layer >= Layer.ELM)
    if cut.chance(0.3):
        picture *= 1 - eye.uniform(0.2, 0.6) * cut.hill(4000, cut.between(1000, 3000))


def paint_disc(cut: Cut, picture: np.ndarray, edges: np.ndarray, room: np.ndarray) -> None:
    """The nerve head is dimmer than the fibres that enter it, and streaked by vessels' shadows."""
    eye, shape = cut.eye, picture.shape
    head = (1 - room).astype(np.float32)
    sunk = (np.arange(shape[0])[:, None] - edges[Layer.NFL]).astype(np.float32) * cut.axial
    even = eye.uniform(0.3, 0.5) * np.exp(-np.abs(sunk) / cut.between(350, 1400))
    even *= 1 + eye.uniform(0.05, 0.2) * cut.mottle(shape, 700, 70) * ramp(sunk, 0, 200)
    even *= 1 + eye.uniform(0.03, 0.15) * cut.mottle(shape, 130, 200)
    picture += eye.uniform(0.4, 1) * head**2 * (even * (sunk > 0) - picture)
    # Where the RPE stops short of the disc, light reaches the sclera.
    bare = 4 * head * (1 - head) * (np.arange(shape[0])[:, None] > edges[Layer.CHOROID])
    picture *= 1 + eye.uniform(-0.1, 0.7) * bare
