import subprocess
import sys
from dataclasses import replace

import cv2
import made_up
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edemap.plot import draw_figure, labelled_picture, write_figure, write_thumbnail
from edemap.plot.palettes import COLOUR_BLIND_SAFE, PAPERS, merged, on_scale, overlay
from edemap.plot.sheet import Sheet
from edemap.plot.view import key_bscan, view
from edemap.result import Flag
from edemap.scan import Spacing

CHANNEL = {"DRT": 0, "SRD": 1, "CME": 2}


@pytest.fixture
def words_on(monkeypatch):
    written, text = [], Sheet.text

    def noting(self, words, *arguments, **options):
        written.append(words)
        return text(self, words, *arguments, **options)

    def words_on(result, **options):
        written.clear()
        draw_figure(result, **options)
        return "\n".join(written)

    monkeypatch.setattr(Sheet, "text", noting)
    return words_on


def panels(picture):
    """The dark rectangles of the figure, left column first."""
    _, _, boxes, _ = cv2.connectedComponentsWithStats((picture.min(axis=2) < 250).view(np.uint8))
    large = sorted(tuple(box[:4]) for box in boxes[1:] if box[2] > 400 and box[3] > 120)
    return [picture[y : y + height, x : x + width].astype(int) for x, y, width, height in large]


@pytest.mark.parametrize("width", [1200, 2400])
def test_five_panels_show_each_type_in_its_colour_and_place(tmp_path, width):
    write_figure(made_up.volume(), tmp_path / "maps.png", bscan=12, width=width)
    assert Image.open(tmp_path / "maps.png").width == width
    confidence, detections, *single = panels(np.asarray(Image.open(tmp_path / "maps.png")))

    def place(mask):
        return np.nonzero(mask)[1].mean() / mask.shape[1] * made_up.COLUMNS

    for (name, column), own in zip([("CME", 40), ("DRT", 170), ("SRD", 128)], single, strict=True):
        assert place(np.ptp(own, axis=2) > 30) == pytest.approx(column, abs=2)
        for panel in confidence, detections:
            lead = panel[..., CHANNEL[name]] - np.median(panel, axis=2)
            solid = cv2.erode((lead > 25).view(np.uint8), np.ones((7, 7)))
            assert place(solid) == pytest.approx(column, abs=2)


def test_the_figure_says_what_a_reader_must_know(words_on):
    plain = words_on(made_up.bscan())
    notices = {
        "Simulated scan": made_up.bscan(simulated=True),
        "Not assessed": made_up.bscan(assessed=("CME", "SRD")),
        "Ungradable": made_up.ungradable(made_up.bscan()),
        "Corrected labels": replace(made_up.bscan(), corrected=True),
        "Flagged: weak signal": made_up.flagged(made_up.bscan(), Flag.WEAK_SIGNAL, 0),
        "B-scan 10 of 25": made_up.volume(),
    }
    for notice, result in notices.items():
        assert notice in words_on(result)
        assert notice not in plain
    assert "onfidence" not in words_on(notices["Corrected labels"])
    assert "0.2 mm" in plain
    assert "mm" not in words_on(made_up.bscan(spacing=None))


def test_the_key_bscan_has_most_fluid_else_most_drt_else_is_central():
    assert key_bscan(made_up.volume()) in (7, 8, 9)
    assert key_bscan(made_up.volume(found=("DRT", "SRD")), center=0) == 12
    assert key_bscan(made_up.volume(found=("DRT",)), center=0) == 10
    healthy = made_up.volume(found=())
    assert key_bscan(healthy) == 12
    healthy.ilm[:13] = np.nan
    assert key_bscan(healthy) == 13


def test_nothing_outside_the_panel_is_shown(tmp_path, report_of):
    result = made_up.cut(made_up.volume(), np.s_[6:14, 50:150, :])
    dark, light = made_up.framed(result, 0), made_up.framed(result, 255)
    assert np.array_equal(draw_figure(light).pixels, draw_figure(result).pixels)
    assert report_of(dark).read_bytes() == report_of(light).read_bytes()
    write_thumbnail(light, tmp_path / "light.jpg")
    write_thumbnail(result, tmp_path / "plain.jpg")
    assert (tmp_path / "light.jpg").read_bytes() == (tmp_path / "plain.jpg").read_bytes()


def test_text_in_an_ungradable_picture_cannot_be_read():
    def with_name(name):
        result = made_up.ungradable(made_up.bscan())
        cv2.putText(result.scan.pixels[0], name, (20, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.4, 255)
        return result

    def sharpness(pixels):
        return np.abs(np.diff(pixels[:50].astype(int), axis=1)).max()

    result = with_name("DOE, JANE 1950-01-01")
    assert sharpness(result.scan.pixels[0]) > 150
    assert sharpness(view(result, 0).pixels) < 12


@given(
    rows=st.integers(1, 200),
    columns=st.integers(1, 256),
    spacing=st.none() | st.builds(Spacing, st.floats(0.1, 100), st.floats(0.1, 100)),
    gap=st.slices(256),
)
def test_any_shape_and_spacing_gives_a_figure(rows, columns, spacing, gap):
    result = made_up.cut(made_up.bscan(spacing=spacing), np.s_[:, :rows, :columns])
    result.ilm[:, gap] = result.rpe[:, gap] = np.nan
    assert len(panels(draw_figure(result).pixels)) == 5
    assert labelled_picture(result, 0, 60, 30).shape == (30, 60, 3)


@pytest.mark.parametrize("palette", [PAPERS, COLOUR_BLIND_SAFE])
def test_maps_leave_the_scan_as_it_is_where_they_are_zero(palette):
    pixels = np.random.default_rng(0).integers(0, 256, (20, 30), np.uint8)
    labels = np.zeros_like(pixels)
    labels[5:15, 5:15], labels[:, 20:] = 1, 255
    marked = labels == 1
    for picture in (
        overlay(pixels, labels, palette),
        merged(pixels, {"CME": marked}, palette),
        on_scale(pixels, marked.astype(np.float32), palette),
    ):
        assert (picture[~marked] == pixels[~marked, None]).all()
        assert (np.ptp(picture[marked], axis=1) > 30).all()


def test_colours_add_where_types_overlap():
    black, everywhere = np.zeros((8, 8), np.uint8), np.ones((8, 8), bool)
    cme, drt = (merged(black, {name: everywhere}) for name in ("CME", "DRT"))
    assert np.array_equal(merged(black, {"CME": everywhere, "DRT": everywhere}), cme + drt)


def test_writing_pages_imports_no_slow_library():
    code = "import sys, edemap.report.scan_page, edemap.report.index; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "edemap.plot" in loaded.split()
    assert not {"matplotlib", "pandas", "scipy"} & set(loaded.split())
