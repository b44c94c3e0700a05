"""Boundaries as an image of layers, and back."""

import numpy as np

from edemap.layers import BOUNDARIES, LAYERS
from edemap.result import Result


def layer_map(result: Result) -> np.ndarray:
    """uint8 (B-scan, row, column): the layer, from 1, in which each pixel's centre lies, or 0."""
    count, height, width = result.labels.shape
    layers = np.zeros((count, height + 1, width), np.uint8)
    lines = np.stack([result.boundaries[name] for name in BOUNDARIES])
    bscans, columns = np.nonzero(np.isfinite(lines).all(axis=0))
    first_rows = np.ceil(lines[:, bscans, columns]).clip(0, height).astype(np.intp)
    # Each line adds 1 from its row down, and the last takes all away again.
    for rows in first_rows[:-1]:
        layers[bscans, rows, columns] += 1
    layers[bscans, first_rows[-1], columns] -= len(LAYERS)
    return np.cumsum(layers[:, :-1], axis=1, dtype=np.uint8)


def lines_of(layers: np.ndarray) -> dict[str, np.ndarray]:
    """The boundaries of a layer map, at the edges of its pixels. NaN where a column is empty."""
    inside = layers > 0
    top = np.where(inside.any(axis=1), inside.argmax(axis=1) - 0.5, np.nan)
    heights = [np.count_nonzero(layers == number, axis=1) for number in range(1, len(LAYERS) + 1)]
    return dict(zip(BOUNDARIES, np.cumsum([top, *heights], axis=0, dtype=np.float32), strict=True))
