"""Maps and cuts of different visits in the same place."""

import cv2
import numpy as np

from edemap.comparison.registration import Placement
from edemap.comparison.registration.frames import RasterFrame, moved, square
from edemap.comparison.schema import CUTS_UM, MAP_PIXELS, MAP_UM_PER_PIXEL
from edemap.measurement import height_maps, thickness_map
from edemap.plot.view import key_bscan, retina_rows, view
from edemap.redaction import redacted
from edemap.result import Result

_CUT_COLUMNS, _CUT_UM_PER_COLUMN = 480, 12.5
_CUT_UM_PER_ROW = 5.0
_ABOVE_UM, _BELOW_UM, _TALLEST_UM = 60, 160, 1800


def aligned_maps(result: Result, placement: Placement | None) -> dict[str, np.ndarray]:
    """A raster's thickness and heights as `ComparedVisit.maps`. Other scans have none."""
    thickness = thickness_map(result)
    if placement is None or thickness is None:
        return {}
    frame, at = (
        RasterFrame(result.scan),
        moved(placement.to_scan, *square(MAP_PIXELS, MAP_UM_PER_PIXEL)),
    )
    maps = {"thickness": thickness, **height_maps(result)}
    return {name: frame.sample(values, *at) for name, values in maps.items()}


def aligned_cuts(
    result: Result, placement: Placement | None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """`ComparedVisit.cuts`. A cut is made of the nearest A-scans, levelled on Bruch's membrane.

    So it shows the same tissue at each visit, however the eye was turned or tilted.
    """
    if placement is None:
        index = key_bscan(result)
        shown = view(result, index, retina_rows(result, index))
        return [(shown.pixels.copy(), shown.labels.copy())]
    frame = RasterFrame(result.scan)
    tallest = min(np.nanmax(result.rpe - result.ilm, initial=0) * frame.axial, _TALLEST_UM)
    heights = np.arange(_BELOW_UM, -tallest - _ABOVE_UM, -_CUT_UM_PER_ROW)[::-1] / frame.axial
    x = (np.arange(_CUT_COLUMNS) - (_CUT_COLUMNS - 1) / 2) * _CUT_UM_PER_COLUMN
    rows, columns = result.panel
    pixels, labels = redacted(result), result.labels[:, rows, columns]
    cuts = []
    for y in CUTS_UM:
        at = moved(placement.to_scan, x, y)
        bscan, column = (np.rint(index).astype(np.intp) for index in frame.indices(*at))
        column = np.clip(column, columns.start, columns.stop - 1)
        floor = np.where(frame.covers(*at), result.rpe[bscan, column] - rows.start, np.nan)
        # One row of this map for each A-scan. What was not seen falls outside, and is black.
        depths = np.nan_to_num(floor[:, None] + heights, nan=-9).astype(np.float32)
        ascans = np.indices(depths.shape, np.float32)[0]
        grey, marks = (
            cv2.remap(volume[bscan, :, column - columns.start], depths, ascans, method).T.copy()
            for volume, method in ((pixels, cv2.INTER_LINEAR), (labels, cv2.INTER_NEAREST))
        )
        cuts.append((grey, marks))
    return cuts
