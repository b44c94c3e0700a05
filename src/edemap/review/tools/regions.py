"""Which pixels of a B-scan a click or a stroke means. Points are (column, row)."""

import cv2
import numpy as np

type Point = tuple[float, float]

_SPECKLE_PX = 1.2
_LEVELS = 20
_MIN_RIM_CONTRAST = 9
"""Grey levels by which the wall of a pocket must outshine its inside."""
_SUBPIXEL_BITS = 3
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_NARROWEST = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


def region_at(labels: np.ndarray, at: Point, reach: float) -> np.ndarray | None:
    """The connected region of one type that is nearest to a point, if one is within `reach`."""
    rows, columns = np.nonzero(labels)
    distances = np.hypot(columns - at[0], rows - at[1])
    if distances.min(initial=np.inf) > reach + 0.75:
        return None
    nearest = distances.argmin()
    row, column = int(rows[nearest]), int(columns[nearest])
    return _connected(labels == labels[row, column], column, row)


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


def pocket_at(pixels: np.ndarray, free: np.ndarray, at: Point) -> np.ndarray | None:
    """The dark pocket round a point, among the `free` pixels, or None if it has no wall.

    The grey level is raised from that of the point, and the pocket is what it floods when its
    rim is sharpest. Beyond that it leaks through the wall, and takes in flat tissue.
    """
    column, row = round(at[0]), round(at[1])
    if not free[row, column]:
        return None
    rows = np.flatnonzero(free.any(axis=1))
    band = slice(max(rows[0] - 4, 0), rows[-1] + 5)
    smooth = cv2.GaussianBlur(pixels[band].astype(np.float32), (0, 0), _SPECKLE_PX)
    inside, row = free[band], row - band.start
    slope = cv2.magnitude(
        *[cv2.Sobel(smooth, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1))]
    )
    floor = smooth[row, column] + 1
    ceiling = max(np.percentile(smooth[inside], 75), floor + 20)
    best, found = 0.0, None
    for level in np.linspace(floor, ceiling, _LEVELS):
        pocket = _flood((smooth < level) & inside, column, row)
        if pocket.sum() > inside.sum() / 2:
            break
        rim = cv2.morphologyEx(pocket.view(np.uint8), cv2.MORPH_GRADIENT, _CROSS).view(bool)
        # A wall is as good as its weakest quarter, and a doubtful pocket had better be small.
        sharpness = float(np.percentile(slope[rim], 25) * pocket.sum() ** -0.2)
        if sharpness > best and pocket.sum() > 8:
            best, found = sharpness, pocket
    if found is None:
        return None
    wall = cv2.dilate(found.view(np.uint8), _CROSS, iterations=3).view(bool) & ~found
    if smooth[wall].mean() - smooth[found].mean() < _MIN_RIM_CONTRAST:
        return None
    whole = np.zeros_like(free)
    whole[band] = cv2.dilate(found.view(np.uint8), _CROSS).view(bool) & inside
    return whole


def _flood(dark: np.ndarray, column: int, row: int) -> np.ndarray:
    """The dark pixels that join a point, short of thin leaks, and with bright specks filled in."""
    wide = cv2.morphologyEx(dark.view(np.uint8), cv2.MORPH_OPEN, _NARROWEST).view(bool)
    pocket = _connected(wide if wide[row, column] else dark, column, row).view(np.uint8)
    outlines, _ = cv2.findContours(pocket, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(pocket, outlines, -1, 1, cv2.FILLED).view(bool)


def _connected(mask: np.ndarray, column: int, row: int) -> np.ndarray:
    flooded = mask.astype(np.uint8)
    cv2.floodFill(flooded, None, (column, row), 2, flags=8)
    return flooded == 2
