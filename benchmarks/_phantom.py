"""A lopsided eye of plain shapes, and its exact measurements, worked out independently."""

from dataclasses import dataclass, replace

import numpy as np

import edemap
from edemap.edema import LABELS
from edemap.model import ModelInfo
from edemap.result import Result
from edemap.scan import Eye, Scan, Spacing

MODEL = ModelInfo(
    name="truth", engine="neural", types=tuple(LABELS), outlines=True, sha256="0" * 64
)
_GREYS = np.array([10, 60, 210, 110, 160], np.uint8)
"""Of the background, CME, DRT, SRD and other retina."""
_BRUCH_UM = 1100
# Each is (x, y, height above Bruch's membrane) and three radii, in µm from the centre.
_ELLIPSOIDS = {
    "CME": ((250, -150, 290), (2100, 1900, 50)),
    "DRT": ((-200, 300, 180), (2600, 2300, 45)),
    "SRD": ((-300, -200, 75), (1300, 1100, 45)),
}


def result_of(scan, labels, ilm, rpe, model=MODEL):
    """A result that holds the given truth."""
    detections = {kind: labels == LABELS[kind] for kind in model.types}
    confidence = {kind: marked.astype(np.float32) for kind, marked in detections.items()}
    count, rows, columns = labels.shape
    panel = slice(0, rows), slice(0, columns)
    return Result(
        scan, model, labels, confidence, detections, {"ILM": ilm, "BM": rpe}, panel, ((),) * count
    )


def thickness_at(x, y):
    return 420 + 0.012 * x - 0.007 * y + 330 * np.exp(-((x - 200) ** 2 + (y + 100) ** 2) / 900**2)


@dataclass(frozen=True)
class Phantom:
    result: Result
    center: tuple[float, float]

    @classmethod
    def make(cls, eye=Eye.OD, shape=(53, 150, 160), spacing=(8.0, 40.0, 120.0), positions=None):
        count, rows, columns = shape
        axial, lateral, between = spacing
        positions = np.arange(count) * between if positions is None else np.array(positions, float)
        center = float(np.interp(positions[-1] / 2 - 70, positions, range(count))), columns / 2 + 1
        x = (np.arange(columns) - center[1]) * lateral
        y = positions[:, None] - (positions[-1] / 2 - 70)
        rpe = np.full((count, columns), _BRUCH_UM // axial + 0.5, np.float32)
        ilm = (rpe - thickness_at(x, y) / axial).astype(np.float32)
        height = (rpe[:, None] - np.arange(rows)[:, None]) * axial
        labels = np.zeros(shape, np.uint8)
        for kind, (middle, radii) in _ELLIPSOIDS.items():
            parts = zip((x, y[:, None], height), middle, radii, strict=True)
            labels[sum(((at - mid) / radius) ** 2 for at, mid, radius in parts) < 1] = LABELS[kind]
        retina = (height > 0) & (height < thickness_at(x, y)[:, None])
        pixels = _GREYS[np.where(retina & (labels == 0), 4, labels)]
        scan = Scan(pixels, Spacing(*spacing), eye, positions=positions)
        return cls(result_of(scan, labels, ilm, rpe), center)

    @staticmethod
    def seen_in(scan):
        """The labels and boundaries that the greys of a phantom's scan spell out."""
        shade = (
            np.abs(np.arange(256)[:, None] - _GREYS).argmin(axis=1).astype(np.uint8)[scan.pixels]
        )
        ilm = (shade > 0).argmax(axis=1).astype(np.float32) - 0.5
        return result_of(scan, shade % 4, ilm, ilm + (shade > 0).sum(axis=1, dtype=np.float32))

    def measured_through(self, write, folder):
        """Measure the file that `write(scan, folder)` makes, declaring only what it lacks."""
        known, path = self.result.scan, write(self.result.scan, folder)
        declared = {"stack": path.is_dir() and any(path.glob("*.png"))}
        bare = edemap.read(path, **declared)
        declared = {
            "spacing": None if bare.positions is not None else known.spacing,
            "eye": None if bare.eye else known.eye,
            "stack": declared["stack"],
            "order": None if bare.oriented else "superior-first",
        }
        return edemap.measure(self.seen_in(edemap.read(path, **declared)), self.center)

    def with_scan(self, **changes):
        return replace(self.result, scan=replace(self.result.scan, **changes))

    def exact(self):
        """Values by name, summed over a fine polar grid. Labels count as boxes around voxels."""
        scan, labels = self.result.scan, self.result.labels
        radius, angle = np.meshgrid(
            np.arange(2.5, 3000, 5), np.radians(np.arange(0.125, 360, 0.25))
        )
        area = radius * 5 * np.radians(0.25)
        x, y = radius * np.cos(angle), radius * np.sin(angle)
        down = y + np.interp(self.center[0], range(len(labels)), scan.positions)
        bscan = np.searchsorted((scan.positions[1:] + scan.positions[:-1]) / 2, down)
        column = np.rint(x / scan.spacing.lateral + self.center[1]).astype(int)
        right, left = ("nasal", "temporal") if scan.eye == Eye.OD else ("temporal", "nasal")
        quadrant = (np.degrees(angle) + 45) // 90 % 4
        zones = {"1mm": radius < 500, "3mm": radius < 1500, "6mm": radius < 3000}
        for number, side in enumerate((right, "inferior", left, "superior")):
            zones[f"inner_{side}"] = zones["3mm"] & ~zones["1mm"] & (quadrant == number)
            zones[f"outer_{side}"] = ~zones["3mm"] & (quadrant == number)
        values = {
            f"thickness_um_{name}": np.average(thickness_at(x, y), weights=area * zone)
            for name, zone in zones.items()
        }
        values["cst_um"] = values.pop("thickness_um_1mm")
        for kind, (_, radii) in _ELLIPSOIDS.items():
            values[f"{kind.lower()}_nl"] = 4 / 3 * np.pi * np.prod(radii) / 1e6
            heights = (labels == LABELS[kind]).sum(axis=1)[bscan, column] * scan.spacing.axial
            for name, zone in zones.items():
                values[f"{kind.lower()}_nl_{name}"] = (heights * area)[zone].sum() / 1e6
        return values
