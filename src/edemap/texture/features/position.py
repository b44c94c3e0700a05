"""Where a window's centre lies in the retina, and the retina's shape there. In neither paper."""

import numpy as np

from edemap.texture.features.family import Family, Part, Patch

_NAMES = (
    "depth",
    "below_ilm",
    "above_rpe",
    "off_centre",
    "thickness",
    "relative_thickness",
    "bulge",
    "rpe_lift",
    "log_below_ilm",
    "log_above_rpe",
    "log_thickness",
)
_REACH = 40


def _compute(frame: Patch) -> np.ndarray:
    row, column = frame.centers.T
    (ilm, rpe), seen = frame.lines, frame.seen
    below, above = row - ilm[column], rpe[column] - row
    thickness = np.maximum(rpe - ilm, 1)
    before, after = np.clip([column - _REACH, column + _REACH], seen[0], seen[-1])

    def rise(line: np.ndarray) -> np.ndarray:
        return line[column] - (line[before] + line[after]) / 2

    return np.column_stack(
        [
            below / thickness[column],
            below,
            above,
            np.abs(2 * column / max(len(ilm) - 1, 1) - 1),
            thickness[column],
            thickness[column] / np.quantile(thickness[seen], 0.25),
            rise(thickness),
            -rise(rpe),
            *np.log1p(np.maximum([below, above, thickness[column]], 0)),
        ]
    )


POSITION = Family.of_parts(
    "Position", Part([f"position_{name}" for name in _NAMES], _compute), needs_retina=True
)
