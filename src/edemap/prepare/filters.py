"""Small filters on float32 B-scans and on the lines through them."""

import cv2
import numpy as np


def blur(image: np.ndarray, down: float, across: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigmaX=across, sigmaY=down)


def smooth(line: np.ndarray, sigma: float) -> np.ndarray:
    row = line[None].astype(np.float32)
    return cv2.GaussianBlur(row, (0, 1), sigma, borderType=cv2.BORDER_REPLICATE)[0]


def step(image: np.ndarray, reach: int) -> np.ndarray:
    """Mean of the `reach` rows below each pixel's lower edge, less that of those above it."""
    kernel = np.repeat([-1 / reach, 1 / reach], reach).astype(np.float32)[:, None]
    return cv2.filter2D(image, -1, kernel, anchor=(0, reach - 1), borderType=cv2.BORDER_CONSTANT)


def along(image: np.ndarray, line: np.ndarray, start: int, stop: int) -> np.ndarray:
    """The picture flattened to `line`, from `start` to `stop` rows below it; 0 outside it."""
    rows = (np.arange(start, stop)[:, None] + line).astype(np.float32)
    columns = np.broadcast_to(np.arange(len(line), dtype=np.float32), rows.shape)
    return cv2.remap(image, columns, rows, cv2.INTER_LINEAR, borderValue=0)


def runs(mask: np.ndarray) -> np.ndarray:
    """(start, stop) of each run of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
