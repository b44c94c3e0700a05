"""Finding the B-scans of a page: inside margins, beside an infrared image, beside one another."""

from collections.abc import Iterator

import numpy as np

from edemap.prepare.likeness import MIN_LIKENESS, has_layers, is_surely_bscan, likeness_of
from edemap.prepare.margins import (
    SPECTRALIS_COLUMNS,
    SPECTRALIS_ROWS,
    Panel,
    enclosing,
    whole,
    within,
    without_page,
)
from edemap.prepare.seams import beside_infrared, cut_across, cut_down, layers_break

_INFRARED_SIDES = (496, 768)
_SMALLEST = 100
"""Pixels a side of the smallest second B-scan that is looked for."""


def find_panels(image: np.ndarray) -> list[Panel]:
    """The rows and columns of each B-scan. If there is none, those of whatever is on the page."""
    if len(image) == SPECTRALIS_ROWS and image.shape[1] in SPECTRALIS_COLUMNS[:3]:
        return [without_page(image, whole(image))]  # It has no room for a second picture.
    found = _heyex_panels(image) or _search(image, whole(image), {})
    if len(found) == 1:
        return found
    found.sort(key=lambda panel: -image[panel].size)
    sure: list[Panel] = []
    for panel in found:
        if not any(_overlap(panel, other) for other in sure) and is_surely_bscan(image[panel]):
            sure.append(panel)
    if len(sure) == 2 and (
        detached := _as_detachment(image, *sorted(sure, key=lambda p: p[0].start))
    ):
        return [detached]
    return sure or [max(found, key=lambda panel: likeness_of(image[panel]))]


def holds_another_picture(image: np.ndarray) -> bool:
    """Whether a panel still ends in a lit square that is much less like a B-scan than the rest."""
    rows, columns = image.shape
    if columns < 1.7 * rows or (rows == SPECTRALIS_ROWS and columns in SPECTRALIS_COLUMNS):
        return False
    for turned in (image, image[:, ::-1]):
        square, rest = (np.ascontiguousarray(part) for part in np.hsplit(turned, [rows]))
        is_lit = abs(float(np.median(square[::4, ::4])) - np.median(rest[::4, ::4])) > 10
        if is_lit and likeness_of(square) < likeness_of(rest) / 3:
            return True
    return False


def _as_detachment(image: np.ndarray, upper: Panel, lower: Panel) -> Panel | None:
    """Both as one, if they are a retina and the bare RPE under it, parted by black fluid."""
    if not _overlap((upper[1],) * 2, (lower[1],) * 2) or has_layers(image[lower]):
        return None
    return enclosing([upper, lower])


def _overlap(one: Panel, other: Panel) -> bool:
    return all(a.start < b.stop and b.start < a.stop for a, b in zip(one, other, strict=True))


def _heyex_panels(image: np.ndarray) -> list[Panel]:
    """The B-scan of a picture that has HEYEX's own layout to the pixel, and what lies under it."""
    rows = slice(0, SPECTRALIS_ROWS)
    scored = [
        (likeness_of(image[rows, bscan]), likeness_of(image[rows, infrared]), bscan, infrared)
        for bscan, infrared in _heyex_places(*image.shape)
    ]
    if not scored:
        return []
    score, beside, columns, infrared = max(scored, key=lambda place: place[0] - place[1])
    seam = max(columns.start, infrared.start)
    is_square = infrared.stop - infrared.start == SPECTRALIS_ROWS
    differs = (is_square and layers_break(image[rows], seam - 1, seam + 1) > 0.3) or (
        score > (4 if is_surely_bscan(image[rows, infrared]) else 1.5) * beside
    )
    if score < 3 * MIN_LIKENESS or not differs:
        return []
    page = without_page(image, whole(image))[0]
    if page.start > 0 or page.stop < 0.9 * SPECTRALIS_ROWS:  # Dark last rows can pass for page.
        return []
    under = _around((slice(0, infrared.stop - infrared.start), whole(image)[1]), whole(image))
    return [(rows, columns), *(panel for area in under for panel in _search(image, area, {}))]


def _heyex_places(rows: int, columns: int) -> Iterator[tuple[slice, slice]]:
    """The columns of the B-scan and of the infrared image, where HEYEX could have put them."""
    for side in _INFRARED_SIDES:
        if rows >= side and (width := columns - side) in SPECTRALIS_COLUMNS:
            yield slice(side, columns), slice(0, side)
            yield slice(0, width), slice(width, columns)


def _search(image: np.ndarray, area: Panel, known: dict[Panel, list[Panel]]) -> list[Panel]:
    """The main pictures in an area, and any others that are large enough to be B-scans.

    Areas overlap, so a busy page reaches each by many ways. `known` holds those already searched.
    """
    if area in known:
        return known[area]
    panel = without_page(image, area)
    found = _divided(image, panel, known)
    if len(found) == 1 and (columns := beside_infrared(image[panel])):
        inside = without_page(image, (panel[0], within(panel[1], columns)))
        if likeness_of(image[inside]) >= MIN_LIKENESS:
            panel, found = inside, _divided(image, inside, known)
    found += [other for part in _around(panel, area) for other in _search(image, part, known)]
    return known.setdefault(area, list(dict.fromkeys(found)))


def _around(panel: Panel, area: Panel) -> list[Panel]:
    """The parts of an area that lie above, below, left and right of a panel, unless too small."""
    (rows, columns), (down, across) = area, panel
    parts = (
        (slice(rows.start, down.start), columns),
        (slice(down.stop, rows.stop), columns),
        (rows, slice(columns.start, across.start)),
        (rows, slice(across.stop, columns.stop)),
    )
    return [part for part in parts if min(side.stop - side.start for side in part) > _SMALLEST]


def _divided(image: np.ndarray, panel: Panel, known: dict[Panel, list[Panel]]) -> list[Panel]:
    """The B-scans that share a panel, one above the other or side by side; else the panel."""
    for axis, cut in enumerate((cut_across, cut_down)):
        if not (at := cut(image[panel])):
            continue
        side = panel[axis]
        halves = slice(side.start, side.start + at), slice(side.start + at, side.stop)
        areas = [(panel[0], half) if axis else (half, panel[1]) for half in halves]
        found = [_search(image, area, known) for area in areas]
        if all(any(is_surely_bscan(image[p]) and has_layers(image[p]) for p in ps) for ps in found):
            return found[0] + found[1]
    return [panel]
