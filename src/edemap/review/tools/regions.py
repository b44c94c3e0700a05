"""Which pixels of a B-scan a click or a stroke means. Points are (column, row)."""

import cv2
import numpy as np

type Point = tuple[float, float]

_SUBPIXEL_BITS = 3


def region_at(labels: np.ndarray, at: Point) -> np.ndarray | None:
    """The connected region of one type that a point lies in."""
    column, row = round(at[0]), round(at[1])
    value = labels[row, column]
    return connected(labels == value, column, row) if value else None


def lies_in(labels: np.ndarray, region: np.ndarray, value: int) -> bool:
    """Whether most of what surrounds a region has that label."""
    around = cv2.dilate(region.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool) & ~region
    return bool(3 * np.count_nonzero(labels[around] == value) > 2 * np.count_nonzero(around))


def continuation(labels: np.ndarray, region: np.ndarray, value: int) -> np.ndarray:
    """The regions of a type that go on from `region`, which lies in the B-scan beside `labels`."""
    _, numbered = cv2.connectedComponents((labels == value).view(np.uint8))
    sizes, shared = np.bincount(numbered.ravel()), np.bincount(numbered[region])
    # A large region that a speck happens to touch is not the speck's continuation.
    going_on = np.flatnonzero(shared > 0.2 * sizes[: len(shared)])
    return np.isin(numbered, going_on[going_on > 0])


def stroke(shape: tuple[int, ...], points: list[Point], radius: float, tall: float) -> np.ndarray:
    """What a round brush covers on a screen where a pixel is `tall` times as tall as wide."""
    rows, columns = shape
    # Drawn three times finer, since OpenCV's lines have whole widths.
    fine = np.zeros((round(3 * rows * tall), 3 * columns), np.uint8)
    path = ((np.array([points[0], *points]) + 0.5) * (3, 3 * tall) - 0.5) * 2**_SUBPIXEL_BITS
    width = max(round(6 * radius), 3)
    cv2.polylines(fine, [np.rint(path).astype(np.int32)], False, 1, width, shift=_SUBPIXEL_BITS)
    return cv2.resize(fine, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT).view(bool)


def connected(mask: np.ndarray, column: int, row: int, ways: int = 8) -> np.ndarray:
    """The part of a mask that joins a pixel, by sides and corners or, in 4 `ways`, by sides."""
    flooded = mask.astype(np.uint8)
    cv2.floodFill(flooded, None, (column, row), 2, flags=ways)
    return flooded == 2
