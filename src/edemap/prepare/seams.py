"""Where one picture of a page ends and the next begins. These are only proposals."""

import cv2
import numpy as np

from edemap.prepare.filters import runs
from edemap.prepare.likeness import is_inverted, is_surely_bscan, likeness_of
from edemap.prepare.margins import SPECTRALIS_COLUMNS, SPECTRALIS_ROWS

_BANDS = 48
"""Rows of the outline in which seams are sought."""
_WHITE = 240
_SMALLEST = 64
_FLAT = 16
"""Grey levels by which a gutter may vary, as it does after JPEG."""
_RINGING = 8
"""Columns of a gutter that JPEG can spoil."""
_CURSOR = 3
"""Columns of the widest line that a viewer draws across a B-scan."""
_ABRUPT = 2.5
"""How many times more than usual two columns must differ, to be those of two pictures. The walls of
cysts and drusen reach 2."""
_LINES = np.ones((5, 5), np.uint8)
"""Wider than the lines that show a raster on an infrared image."""
_FAINTEST_SEAM = 5
"""Grey levels between the two sides of a seam, on average."""
_SEAM_WORTH = 30
"""Columns of a B-scan that the faintest seam is worth."""
_SQUARE_WORTH = 0.4
"""What a seam gains by leaving a square beside it, as infrared images are, in its sides."""


def beside_infrared(image: np.ndarray) -> slice | None:
    """The B-scan's columns, if seams part it from other kinds of picture.

    The sharpest edge will not do: that may be a line of the raster, or the side of a wedge. So the
    B-scan is the stretch whose columns hold the same greys as its surest part, and that ends best.
    """
    rows, columns = image.shape
    if rows < _SMALLEST or columns < 0.9 * rows + _SMALLEST:
        return None
    outline = _outline(cv2.morphologyEx(image, cv2.MORPH_CLOSE, _LINES))
    worth = _worth_of_seams(_steps(outline), rows)
    if np.isinf(worth[1:-1]).all():
        return None
    width = rows // 2
    cores = [
        slice(at, at + width) for at in range(0, columns - width + 1, max(width, columns // 12))
    ]
    core = max(cores, key=lambda core: likeness_of(image[:, core]))
    if is_inverted(image[:, core]):
        outline = _outline(cv2.morphologyEx(255 - image, cv2.MORPH_OPEN, _LINES))
    start, stop = _best_stretch(_kinship(outline, core), worth)

    # The edge of a shadow is a seam too, but the same layers, or nothing, lie beyond it.
    def parts(seam: int, beyond: np.ndarray) -> bool:
        if not beyond.size or beyond.mean() < _FLAT / 2 or is_surely_bscan(beyond):
            return False
        if min(abs(seam - rows), abs(columns - seam - rows)) > 0.03 * rows:
            return likeness_of(beyond) < likeness_of(image[:, core]) / 2 and is_broken(seam)
        return is_broken(seam)

    def is_broken(seam: int) -> bool:
        return layers_break(image, seam - 1, seam + 1) > 0.15

    start = start if parts(start, image[:, max(start - rows, 0) : start]) else 0
    stop = stop if parts(stop, image[:, stop : stop + rows]) else columns
    return None if (start, stop) == (0, columns) else slice(start, stop)


def _outline(image: np.ndarray, bands: int = _BANDS) -> np.ndarray:
    """Every column as a few means."""
    return cv2.resize(image, (image.shape[1], bands), interpolation=cv2.INTER_AREA)


def _without_white(outline: np.ndarray) -> np.ndarray:
    """The outline with wedges and white paper at 0."""
    white = cv2.dilate((outline >= _WHITE).view(np.uint8), np.ones((3, 1), np.uint8))
    return outline * (white == 0)


def _steps(outline: np.ndarray) -> np.ndarray:
    """At the left of each column and the right of the last, the mean step in grey across it."""
    greys = np.pad(outline.astype(np.float32), ((0, 0), (2, 2)), "edge")
    pairs = (greys[:, 1:] + greys[:, :-1]) / 2
    return np.abs(pairs[:, 2:] - pairs[:, :-2]).mean(axis=0)


def _worth_of_seams(steps: np.ndarray, rows: int) -> np.ndarray:
    """What it is worth to end a B-scan at each place, in columns of B-scan."""
    strength = steps / max(2.5 * float(np.median(steps)), _FAINTEST_SEAM)
    worth = np.where(
        strength >= 1, _SEAM_WORTH * np.minimum(strength, 2) + np.sqrt(strength), -np.inf
    )
    for square in {rows, len(steps) - 1 - rows}:
        worth[max(square - 1, 0) : square + 2] += _SQUARE_WORTH * rows
    worth[: rows // 3] = worth[-(rows // 3) :] = -np.inf
    worth[[0, -1]] = 2 * _SEAM_WORTH + 10
    return worth


def _kinship(outline: np.ndarray, core: slice) -> np.ndarray:
    """Per column: up to 1 if its greys are those of the core, and down to -3 if it is lit all over.

    A shadow and a wedge say nothing either way.
    """
    ranked = np.sort(_without_white(outline), axis=0).astype(np.float32)
    usual = np.median(ranked[:, core], axis=1, keepdims=True)
    ground = slice(_BANDS // 4, 2 * _BANDS // 3)
    band = (ranked[-3:].mean(axis=0) - ranked[_BANDS * 2 // 3]) / (
        usual[-3:].mean() - usual[_BANDS * 2 // 3] + 1
    )
    excess = (ranked - usual)[ground].mean(axis=0) / (usual[-3:].mean() - usual[ground].mean() + 1)
    return (np.clip(2 * band - 0.8, -0.1, 1) - 8 * np.maximum(excess - 0.1, 0)).clip(-3, 1)


def _best_stretch(gains: np.ndarray, ends: np.ndarray) -> tuple[int, int]:
    """Start and stop of the stretch whose gains and two ends are worth the most."""
    total = np.r_[0, np.cumsum(gains)]
    starts = ends - total
    sums = (ends + total)[_SMALLEST:] + np.maximum.accumulate(starts)[:-_SMALLEST]
    stop = int(np.argmax(sums))
    return int(np.argmax(starts[: stop + 1])), stop + _SMALLEST


def cut_across(image: np.ndarray) -> int | None:
    """A row in a gutter of the page, or in the dark between two bright bands.

    Cysts part the inner retina from the outer in the same way, so the two must lie far apart for
    their thickness, or have the edge of a picture between them.
    """
    if len(image) < 3 * _SMALLEST:
        return None
    for start, stop in _gutters(image.T):
        if image[start].min() > 2 * _FLAT:
            return (start + stop) // 2
    small = cv2.resize(image[::2, ::4], (16, _BANDS), interpolation=cv2.INTER_AREA)
    small = 255 - small if small.mean() > 90 and is_inverted(image) else small
    lit = _without_white(small) - np.float32(np.quantile(small, 0.15))
    bright = lit > 0.3 * lit.max(axis=0)
    above, below = bright.cumsum(axis=0), bright[::-1].cumsum(axis=0)[::-1]
    between = runs(((above > 0) & (below > 0) & ~bright).mean(axis=1) >= 0.6)
    if not len(between):
        return None
    start, stop = max(between.tolist(), key=lambda run: run[1] - run[0])
    thickness = np.median(np.maximum(above[start], below[start]))
    top, bottom = (at * len(image) // _BANDS for at in (start, stop))
    if stop - start >= max(thickness, _BANDS / 8):
        return (top + bottom) // 2
    top = max(top - len(image) // 6, 0)
    gap = cv2.blur(image[top : bottom + 2], (15, 1))[:, ::8].astype(np.int16)
    steps = np.abs(np.diff(gap, axis=0))
    edges, usual = np.quantile(steps, (0.25, 0.5), axis=1)
    row = int(np.argmax(edges))
    beside = np.r_[usual[max(row - 4, 0) : max(row - 1, 0)], usual[row + 2 : row + 5], 1]
    return top + 1 + row if edges[row] > 8 + 3 * np.median(beside) else None


def cut_down(image: np.ndarray) -> int | None:
    """A column in a gutter of the page, or one at which every layer breaks off."""
    rows, columns = image.shape
    if columns < max(1.2 * rows, 3 * _SMALLEST) or rows < _SMALLEST:
        return None
    is_frame = rows == SPECTRALIS_ROWS and columns in SPECTRALIS_COLUMNS
    least = max(0.95 * rows if is_frame else 0.5 * min(rows, SPECTRALIS_ROWS), 2 * _SMALLEST)
    for start, stop in _gutters(image):
        if stop - start <= _CURSOR and image[:, start].min() > 2 * _FLAT:
            # A cursor is as light as a gutter. Only a seam between its two sides makes it one.
            at = cut_down(np.delete(image, np.s_[start:stop], 1))
            return at and at + (stop - start) * (at > start)
        # A blink is as black as a gutter, but leaves no two frames, and the layers run on past it.
        sides = np.array([start, columns - stop])
        framed = (np.abs(sides[:, np.newaxis] - SPECTRALIS_COLUMNS).min(axis=1) <= _RINGING).all()
        unlike = 0.1 if np.ptp(sides) <= 2 * _RINGING else np.inf if is_frame else 0.4
        is_blank = stop - start < 0.12 * columns and image[:, (start + stop) // 2].mean() < 2
        paired = framed or (
            is_blank and _lit_break(image, start - _RINGING, stop + _RINGING) > unlike
        )
        if (paired and sides.min() > least) or image[:, start].min() > 2 * _FLAT:
            return (start + stop) // 2
    return _seam(image, int(least))


def _seam(image: np.ndarray, margin: int) -> int | None:
    """Where lit layers break off from one column to the next, as no lesion or shadow makes them."""
    columns = image.shape[1]
    if columns <= 2 * margin:
        return None
    steps = np.abs(np.diff(_outline(image, 24).astype(np.float32))).mean(axis=0)
    strongest = margin + int(steps[margin - 1 : -margin].argmax())
    for at, unlike, abrupt in ((columns // 2, 0.15, _ABRUPT), (strongest, 0.4, 1.5 * _ABRUPT)):
        if steps[at - 2 : at + 1].max() > abrupt * np.median(steps[at - 24 : at + 24]) and all(
            _lit_break(image, at - reach, at + reach) > unlike for reach in (2, 5)
        ):
            return at
    return None


def _lit_break(image: np.ndarray, left: int, right: int) -> float:
    """`layers_break`, but 0 if either side lies in a shadow."""
    peaks = [_without_white(_outline(image[:, at : at + 2])).max() for at in (left - 6, right + 4)]
    return layers_break(image, left, right) if min(peaks) > 0.55 * max(peaks) else 0


def _gutters(image: np.ndarray) -> list[list[int]]:
    """Start and stop of each run of columns of one grey that has room for a picture either side."""
    sample = image[:: len(image) // _SMALLEST + 1]
    found = runs(sample.max(axis=0) - sample.min(axis=0) <= _FLAT)
    return found[(found[:, 0] > _SMALLEST) & (found[:, 1] < image.shape[1] - _SMALLEST)].tolist()


def layers_break(image: np.ndarray, left: int, right: int) -> float:
    """One less the correlation of the layers that end at `left` and that start at `right`."""
    sides = [image[:, left - 4 : left], image[:, right : right + 4]]
    one, other = (cv2.resize(s, (1, 2 * _BANDS), interpolation=cv2.INTER_AREA) for s in sides)
    if any(np.ptp(side) <= _FLAT and side.min() > 2 * _FLAT for side in (one, other)):
        return 1  # A light gutter.
    return 1 - float(cv2.matchTemplate(one, other, cv2.TM_CCOEFF_NORMED)[0, 0])
