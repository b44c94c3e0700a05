"""The Types paper's five-panel figure (its section 2.5), and a thumbnail for the index."""

from pathlib import Path

import cv2
import numpy as np

from edemap import __version__
from edemap.edema import FULL_NAMES, LABELS, TYPES
from edemap.errors import UsageError
from edemap.files.pictures import encode_jpeg, encode_png
from edemap.plot.palettes import (
    COLOUR_BLIND_SAFE,
    PAPERS,
    Palette,
    merged,
    on_scale,
    overlay,
    to_levels,
)
from edemap.plot.sheet import GREY, WHITE, Box, Sheet, resize
from edemap.plot.view import View, key_bscan, retina_rows, row_height, view
from edemap.prepare.filters import runs
from edemap.result import Flag, Result

__all__ = ["COLOUR_BLIND_SAFE", "PAPERS", "Palette", "draw_figure", "overlay", "write_figure"]

THUMBNAIL = "thumbnail.jpg"

_THUMBNAIL_SIZE = (240, 120)
_WIDTH = 1680
"""Every length here is for a figure of this many pixels."""
_WIDTHS = range(600, 8001)
_MARGIN = 24
_GAP = 22
_HEADING = 46
_LEGEND = 172
_LARGE, _SMALL = 26, 21
_BOUNDARY = (255, 200, 90)
_FLUID_GREY = 60
_SCALE_BAR_UM = 200

Maps = dict[str, np.ndarray]


def write_figure(
    result: Result,
    path: Path,
    *,
    bscan: int | None = None,
    palette: Palette = PAPERS,
    width: int = _WIDTH,
) -> None:
    """Write the figure as PNG. For a volume it shows `bscan`, or the one that matters most."""
    sheet = draw_figure(result, bscan=bscan, palette=palette, width=width)
    Path(path).write_bytes(encode_png(sheet.pixels))


def draw_figure(
    result: Result, *, bscan: int | None = None, palette: Palette = PAPERS, width: int = _WIDTH
) -> Sheet:
    """Merged confidence, detections and each type's confidence, over one B-scan."""
    if width not in _WIDTHS:
        raise UsageError(f"a figure is {_WIDTHS[0]} to {_WIDTHS[-1]} pixels wide, not {width}")
    index = key_bscan(result) if bscan is None else range(len(result.labels))[bscan]
    shown = _framed(result, index, shape=0.42)
    rows, columns = shown.pixels.shape
    shape = float(np.clip(rows * row_height(result.scan.spacing) / columns, 0.3, 0.55))
    first, second, *small = boxes = _lay_out(shape)
    bottom = second.y + second.height
    sheet = Sheet(_WIDTH, bottom + _LEGEND, width / _WIDTH)
    _paint_panels(sheet, boxes, shown, result.corrected, palette)

    if Flag.NO_RETINA in result.flags[index]:
        for box in boxes:
            _stamp(sheet, box, "Ungradable: no retina found")
    else:
        _trace(sheet, second, shown)
        for name, box in zip(TYPES, small, strict=True):
            if name not in result.types:
                _stamp(sheet, box, "Not assessed by this model")
        if result.scan.pixel_um:
            _scale_bars(sheet, first, shown, *result.scan.pixel_um)
    if result.scan.simulated:
        sheet.tag("Simulated scan", first.x + first.width, first.y - 24, _SMALL, align=1)

    _legend(sheet, first._replace(y=bottom), small[0]._replace(y=bottom), result, palette)
    sheet.text(_caption(result, index), _MARGIN, bottom + _LEGEND - 32, _SMALL, GREY)
    return sheet


def write_thumbnail(result: Result, path: Path) -> None:
    """Write a small JPEG of the B-scan that matters most, with its labels."""
    picture = labelled_picture(result, key_bscan(result), *_THUMBNAIL_SIZE)
    Path(path).write_bytes(encode_jpeg(picture, quality=80))


def labelled_picture(result: Result, index: int, width: int, height: int) -> np.ndarray:
    """The retina of one B-scan with its labels, as RGB of that size."""
    shown = _framed(result, index, shape=height / width)
    labels = cv2.resize(shown.labels, (width, height), interpolation=cv2.INTER_NEAREST)
    return overlay(resize(shown.pixels, width, height), labels)


def _framed(result: Result, index: int, shape: float) -> View:
    """The retina, with enough rows around it to be drawn `shape` times as tall as wide."""
    columns = len(result.ilm[index, result.panel[1]])
    at_least = shape * columns / row_height(result.scan.spacing)
    return view(result, index, retina_rows(result, index, at_least))


def _paint_panels(
    sheet: Sheet, boxes: list[Box], shown: View, corrected: bool, palette: Palette
) -> None:
    """The five pictures and their titles. Edited labels have no confidence."""
    areas = [sheet.area(*box) for box in boxes]
    masks = {name: shown.labels == value for name, value in LABELS.items()} if corrected else {}
    maps = _levels(masks or shown.confidence)
    large, (first, second) = _resized(areas[0], shown, maps, _levels(shown.detections))
    small, (each,) = _resized(areas[-1], shown, maps)
    if corrected:
        titles = ["Corrected labels", "Outlines", *(f"{name}, corrected" for name in TYPES)]
    else:
        titles = ["Confidence", "Detections", *(f"{name} confidence" for name in TYPES)]
    areas[0][:] = merged(large, first, palette)
    areas[1][:] = merged(large, {} if corrected else second, palette, opacity=0.5)
    for name, area in zip(TYPES, areas[2:], strict=True):
        own = {name: each[name]} if name in each else {}
        is_scaled = own and not corrected
        area[:] = on_scale(small, own[name], palette) if is_scaled else merged(small, own, palette)
    for letter, title, box in zip("abcde", titles, boxes, strict=True):
        sheet.text(f"({letter})  {title}", box.x, box.y - 22, _LARGE)


def _levels(maps: Maps) -> Maps:
    """Those that are not empty, as uint8."""
    levels = {name: to_levels(values) for name, values in maps.items()}
    return {name: each for name, each in levels.items() if cv2.hasNonZero(each)}


def _resized(area: np.ndarray, shown: View, *groups: Maps) -> tuple[np.ndarray, list[Maps]]:
    size = area.shape[1], area.shape[0]
    # In speckle, no eye misses the two lowest bits, and they are a third of a PNG file.
    pixels = resize(shown.pixels, *size) & np.uint8(0xFC)
    return pixels, [{name: resize(each, *size) for name, each in maps.items()} for maps in groups]


def _lay_out(shape: float) -> list[Box]:
    """Two large boxes beside three small ones, all of that shape, with their edges in line."""
    room = _WIDTH - 2 * _MARGIN - _GAP
    width = round((3 * room + _HEADING / shape) / 5)
    small = round((room - width) * shape)
    large = (3 * small + _HEADING) // 2
    top = _HEADING + 12
    total = 3 * small + 2 * _HEADING
    return [
        Box(_MARGIN, top, width, large),
        Box(_MARGIN, top + total - large, width, large),
        *(
            Box(_MARGIN + width + _GAP, top + row * (small + _HEADING), room - width, small)
            for row in range(3)
        ),
    ]


def _stamp(sheet: Sheet, box: Box, words: str) -> None:
    sheet.tag(words, box.x + box.width // 2, box.y + box.height // 2, _LARGE, align=0.5)


def _trace(sheet: Sheet, box: Box, shown: View) -> None:
    """Draw ILM, RPE and the outlines of the labels, and their key above the box."""
    rows, columns = shown.pixels.shape

    def on_sheet(points: np.ndarray) -> np.ndarray:
        inside = np.clip(points, 0, (columns - 1, rows - 1))
        return (inside + 0.5) * (box.width / columns, box.height / rows) + (box.x, box.y)

    for line in (shown.ilm, shown.rpe):
        points = np.column_stack([np.arange(columns), line])
        points = on_sheet(points)
        sheet.lines([points[start:stop] for start, stop in runs(np.isfinite(line))], _BOUNDARY)
    for value in LABELS.values():
        mask = (shown.labels == value).view(np.uint8)
        outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        closed = [np.concatenate([outline, outline[:1]]).reshape(-1, 2) for outline in outlines]
        sheet.lines([on_sheet(outline) for outline in closed], WHITE)

    x, y = box.x + box.width - 346, box.y - 22
    for words, colour in (("final labels", WHITE), ("ILM and RPE", _BOUNDARY)):
        sheet.fill(x, y - 9, 36, 18, (_FLUID_GREY,) * 3)
        sheet.fill(x + 4, y - 1, 28, 2, colour)
        x = sheet.text(words, x + 44, y, _SMALL, GREY) + 24


def _scale_bars(sheet: Sheet, box: Box, shown: View, axial: float, lateral: float) -> None:
    rows, columns = shown.pixels.shape
    across = round(_SCALE_BAR_UM / lateral * box.width / columns)
    down = round(_SCALE_BAR_UM / axial * box.height / rows)
    if max(across, down) > box.height // 2:
        return
    x, y = box.x + 16, box.y + box.height - 16
    sheet.darken(x - 8, y - max(down, 34) - 8, max(across, 88) + 16, max(down, 34) + 16)
    sheet.fill(x, y - 3, across, 3, WHITE)
    sheet.fill(x, y - down, 3, down, WHITE)
    sheet.text(f"{_SCALE_BAR_UM / 1000} mm", x + 12, y - 20, _SMALL, WHITE)


def _legend(sheet: Sheet, left: Box, right: Box, result: Result, palette: Palette) -> None:
    """Colour bars, painted as the panels paint dark tissue."""
    ramp = np.arange(256, dtype=np.uint8)[None]
    tissue = np.full(ramp.shape, _FLUID_GREY, np.uint8)
    step = (left.width + _GAP) // len(TYPES)
    for place, name in enumerate(TYPES):
        box = left._replace(x=left.x + place * step, width=step - _GAP)
        assessed = name in result.types
        meaning = FULL_NAMES[name] if assessed else "not assessed"
        sheet.text(f"{name}: {meaning}", box.x, box.y + 32, _SMALL)
        if assessed and result.corrected:
            sheet.fill(box.x, box.y + 50, box.width, 22, palette.colours[name])
        elif assessed:
            _colour_bar(sheet, box, merged(tissue, {name: ramp}, palette))
    if not result.corrected:
        sheet.text("Confidence in (c) to (e)", right.x, right.y + 32, _SMALL)
        _colour_bar(sheet, right, on_scale(tissue, ramp, palette))


def _colour_bar(sheet: Sheet, box: Box, bar: np.ndarray) -> None:
    area = sheet.area(box.x, box.y + 50, box.width, 22)
    area[:] = cv2.resize(bar, (area.shape[1], 1))
    for value in (0, 0.5, 1):
        x = box.x + round(value * (box.width - 2))
        sheet.fill(x, box.y + 72, 2, 6, GREY)
        sheet.text(f"{value}", x + 1, box.y + 92, _SMALL, GREY, align=value)


def _caption(result: Result, index: int) -> str:
    """What is shown and what made it. It names no file, since figures get published."""
    count = len(result.labels)
    flags = [flag.replace("_", " ") for flag in result.flags[index]]
    sentences = [
        "Simulated scan, not a patient" if result.scan.simulated else "",
        f"B-scan {index + 1} of {count}" if count > 1 else "",
        result.scan.eye,
        "Edited after analysis" if result.corrected else "Colours add where types overlap",
        f"Flagged: {', '.join(flags)}" if flags else "",
        f"edemap {__version__}, {result.model.engine} model {result.model.sha256[:8]}",
    ]
    return "  ".join(f"{sentence}." for sentence in sentences if sentence)
