"""Membranes, full-thickness holes and the optic disc, from the network's maps of them."""

import numpy as np

from edemap.layers import BOUNDARIES
from edemap.neural.grid import FINDINGS, PIXEL, Band

_MEMBRANE_UM, _DISC_UM = 1000, 250
"""The least length along a B-scan."""
_HOLE_CELLS = 40
_HOLE_FLOOR = 10
"""Working rows. At some point of a full-thickness hole, no more than this lies on the RPE."""


def read_findings(logits: np.ndarray, lines: np.ndarray, band: Band) -> dict[str, np.ndarray]:
    """bool per column of the source, for each of `FINDINGS`."""
    membrane, hole, disc = logits > 0
    by_column = np.array([membrane.any(0), hole.any(0), disc.mean(0) > 0.5])
    found = dict(zip(FINDINGS, band.lines_to_source(by_column) > 0.5, strict=True))
    row, column = 2 / band.cell
    # A hyaloid or a bright nerve fibre layer passes for a membrane here and there.
    found["membrane"] &= found["membrane"].sum() * column * PIXEL[1] >= _MEMBRANE_UM
    found["disc"] &= found["disc"].sum() * column * PIXEL[1] >= _DISC_UM
    tissue = (lines[BOUNDARIES.index("RPE_INNER")] - lines[0])[found["hole"]] * row
    found["hole"] &= hole.sum() >= _HOLE_CELLS and (tissue < _HOLE_FLOOR).any()
    return found
