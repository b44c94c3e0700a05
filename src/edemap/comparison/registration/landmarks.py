"""What stays the same in an eye while its swelling changes, seen from the front.

Vessels are bright under the ILM and shade the RPE and the choroid, which has a pattern of its own.
Only detail of about a vessel's width is kept, of thickness too, so a dome of edema does not show.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from edemap.comparison.registration.frames import RasterFrame, remap, square
from edemap.result import Result
from edemap.scan import Scan

STEP_UM = 30.0
SIDE = 240
"""Landmarks lie on a square of 7.2 mm in the scan's own frame."""

_BANDS_UM = (("BM", -64, 8), ("BM", 14, 140), ("ILM", 12, 100))
"""The RPE, the choroid and the inner retina, as depths under a boundary."""
_WEIGHTS = 1.0, 0.7, 0.7, 0.4
"""Of those bands and of thickness, in a match."""
_DEPTH_STEP_UM = 6
_MARGIN_UM = 80.0
_VESSEL_UM = 12.0, 70.0
_SURROUNDINGS_UM = 300.0
_REFLEX_UM = 600.0
_STEEPEST = 1.5
"""The flattest vessel that is followed between B-scans runs this far along them for 1 across."""


@dataclass(frozen=True, eq=False)
class Landmarks:
    frame: RasterFrame
    pictures: np.ndarray
    """float32 (kind, SIDE, SIDE), weighted, and 0 where nothing was seen. The last is infrared."""
    seen: np.ndarray
    """float32 (SIDE, SIDE): 1 where the B-scans show retina."""
    clarity: float
    """1 if no vessel can be followed between B-scans. Near that, a mismatch means nothing."""


def find_landmarks(result: Result) -> Landmarks:
    """The landmarks of a raster with known spacing."""
    frame = RasterFrame(result.scan)
    margin = np.ones((1, 2 * round(_MARGIN_UM / frame.lateral) + 1), np.uint8)
    retina = (result.rpe > result.ilm).view(np.uint8)
    seen = cv2.erode(retina, margin, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    maps = [_band(result, *band, frame.axial) for band in _BANDS_UM]
    maps.append(np.nan_to_num(result.rpe - result.ilm) * frame.axial / 1000)
    details = np.array([_detail(each, seen.astype(np.float32), frame) for each in maps])

    x, y = square(SIDE, STEP_UM)
    covered = np.nan_to_num(frame.sample(seen, x, y))
    pictures = [
        _filled(each, frame) * covered * weight**0.5
        for each, weight in zip(details, _WEIGHTS, strict=True)
    ]
    pictures.append(_infrared(result.scan, frame))
    return Landmarks(frame, np.array(pictures), covered, _clarity(details, frame))


def _band(result: Result, boundary: str, top: float, bottom: float, axial: float) -> np.ndarray:
    """The logarithm of the mean grey between two depths."""
    depths = np.arange(top, bottom, _DEPTH_STEP_UM, dtype=np.float32)[:, None] / axial
    columns = np.arange(result.ilm.shape[1], dtype=np.float32)
    means = [
        remap(pixels, columns, line + depths).mean(axis=0, dtype=np.float32)
        for pixels, line in zip(
            result.scan.pixels, np.nan_to_num(result.boundaries[boundary]), strict=True
        )
    ]
    return np.log(np.array(means) + 10)


def _detail(values: np.ndarray, seen: np.ndarray, frame: RasterFrame) -> np.ndarray:
    """Filtered along each B-scan, since brightness jumps from one to the next."""

    def mean(scale_um: float) -> np.ndarray:
        pair = np.dstack([values * seen, seen]).astype(np.float32)
        sums = cv2.GaussianBlur(pair, (0, 1), scale_um / frame.lateral, sigmaY=0.1)
        return sums[..., 0] / (sums[..., 1] + 1e-6)

    fine = float(np.hypot(_VESSEL_UM[0], 0.1 * frame.between))
    detail = (mean(fine) - mean(max(_VESSEL_UM[1], 2.5 * fine, frame.lateral))) * seen
    # What every B-scan has in the same column belongs to the device.
    detail = (detail - np.median(detail, axis=0)) * seen
    return _levelled(detail, (_SURROUNDINGS_UM / frame.lateral, _SURROUNDINGS_UM / frame.between))


def _levelled(detail: np.ndarray, reach: tuple[float, float]) -> np.ndarray:
    """Equal contrast everywhere, so that neither cysts nor one large vessel decide a match."""
    power = cv2.GaussianBlur(detail * detail, (0, 0), reach[0], sigmaY=reach[1])
    usual = np.median(power[detail != 0]) if detail.any() else 0
    return 2.5 * np.tanh(detail / (2.5 * np.sqrt(power + 0.5 * usual + 1e-7)))


def _filled(detail: np.ndarray, frame: RasterFrame) -> np.ndarray:
    """Interpolate between B-scans along the slope at which they agree, which joins up vessels."""
    bscan, column = frame.indices(*square(SIDE, STEP_UM))
    above = np.floor(bscan)
    way = bscan - above
    count = min(round(_STEEPEST * frame.between / STEP_UM), 12) or 1
    total, weights = np.zeros((2, SIDE, SIDE), np.float32)
    for slope in np.linspace(-_STEEPEST, _STEEPEST, 2 * count + 1).tolist():
        run = slope * frame.between / frame.lateral
        upper = remap(detail, column - way * run, above)
        lower = remap(detail, column + (1 - way) * run, above + 1)
        agreement = cv2.GaussianBlur(upper * lower, (0, 0), 1, sigmaY=frame.between / STEP_UM / 2)
        weight = np.exp(4 * agreement - slope**2 / 2)
        total += weight * (upper + way * (lower - upper))
        weights += weight
    return total / weights


def _clarity(details: np.ndarray, frame: RasterFrame) -> float:
    """How much more streaks run on through three B-scans than they do by chance."""
    width = max(round(details.shape[2] * frame.lateral / STEP_UM), 1)
    planes = np.array(
        [cv2.resize(d, (width, len(d)), interpolation=cv2.INTER_AREA) for d in details]
    )
    reach = min(round(_STEEPEST * frame.between / STEP_UM), 12)

    def streaks(planes: np.ndarray) -> float:
        best = np.zeros_like(planes[0, 2:])
        for run in range(-reach, reach + 1):
            above, here, below = (
                np.roll(planes[:, at : at + len(best)], (1 - at) * run, axis=2) for at in range(3)
            )
            best = np.maximum(
                best, np.tensordot(_WEIGHTS, here * (above + below) + above * below, 1)
            )
        return float(np.square(best).sum())

    scrambled = np.stack(
        [np.roll(line, 7 * n * n, axis=1) for n, line in enumerate(planes.swapaxes(0, 1))], 1
    )
    return streaks(planes) / (streaks(scrambled) + 1e-9)


def _infrared(scan: Scan, frame: RasterFrame) -> np.ndarray:
    """The infrared image's detail, also beyond the B-scans. Blank if there is none."""
    if scan.infrared is None:
        return np.zeros((SIDE, SIDE), np.float32)
    x, y = square(SIDE, STEP_UM)
    bscan = (y - frame.y[0]) / np.ptp(frame.y) * (len(frame.y) - 1)
    bscan = np.where((y > frame.y[0]) & (y < frame.y[-1]), frame.indices(0, y)[0], bscan)
    at = np.array(scan.to_infrared(*np.broadcast_arrays(bscan, frame.indices(x, 0)[1]))) - 0.5
    step = float(np.hypot(*(at[:, 0, 1] - at[:, 0, 0])))
    pixels = cv2.GaussianBlur(np.log(scan.infrared.pixels + np.float32(10)), (0, 0), step / 2 + 0.1)
    grey = remap(pixels, *at)
    # Its rim, and the black beyond it, lie in the same place in every eye.
    columns, rows = at.astype(np.float32)
    shown = cv2.remap(scan.infrared.pixels, columns, rows, cv2.INTER_NEAREST) > 0
    inside = cv2.erode(shown.view(np.uint8), np.ones((13, 13), np.uint8))
    # So does the reflex of the lens, in its middle.
    middle = np.array(pixels.shape[::-1])[:, None, None] / 2
    inside *= np.hypot(*(at - middle)) > step * _REFLEX_UM / STEP_UM
    detail = (grey - cv2.GaussianBlur(grey, (0, 0), _VESSEL_UM[1] / STEP_UM)) * inside
    return _levelled(detail, (_SURROUNDINGS_UM / STEP_UM,) * 2)
