import struct
from dataclasses import replace

import numpy as np
import pytest
import scan_files as files
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import edemap
from edemap import Eye, Spacing, read, read_all
from edemap.errors import ReadError
from edemap.measurement.device import against_device
from edemap.readers import NoScanError, read_contents
from edemap.readers.binary import Binary
from edemap.readers.heidelberg import vol
from edemap.scan import Infrared

SCAN = files.example()
GRID = (4.56, 4.62), [0.3, 0.31, 0.32, 0.33, 0.34, 0.35, 0.36, 0.37, 0]
WRITERS = {"a.vol": files.write_vol, "a.xml": files.write_xml}


@pytest.mark.parametrize("series_alone", [False, True])
@pytest.mark.parametrize("eye_on_images", [False, True])
def test_each_form_of_xml_is_one_scan(series_alone, eye_on_images, tmp_path):
    files.write_xml(
        SCAN, tmp_path / "a.xml", series_alone=series_alone, eye_on_images=eye_on_images
    )
    scan = read(tmp_path)
    assert np.array_equal(scan.pixels, SCAN.pixels)
    assert (scan.eye, scan.oriented, scan.positions[-1]) == (Eye.OD, True, pytest.approx(480))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_xml_as_an_editor_saves_it(encoding, tmp_path):
    path = files.write_xml(SCAN, tmp_path / "a.xml", series_alone=True)
    head = f'<?xml version="1.0" encoding="{encoding[:6].strip("-")}"?>\r\n<!-- <edited> -->\r\n'
    path.write_text(head + path.read_text("utf-8-sig"), encoding)
    assert np.array_equal(read(tmp_path).pixels, SCAN.pixels)


def test_eyes_that_disagree_are_unknown(tmp_path):
    path = files.write_xml(SCAN, tmp_path / "a.xml", eye_on_images=True)
    path.write_text(path.read_text().replace(">R<", ">L<", 1))
    assert read(path).eye is None


def test_rounded_scales_are_made_exact(tmp_path):
    exact = files.example((3, 20, 512), (3.87167, 11.348, 120))
    path = files.write_xml(exact, tmp_path / "a.xml")
    text = path.read_text().replace(str(3.87167 / 1000), "0.0039")
    path.write_text(text.replace(str(11.348 / 1000), "0.0113"))
    assert "0.0039<" in path.read_text() and "0.0113<" in path.read_text()
    assert read(path).pixel_um == pytest.approx((3.872, 11.348), abs=1e-3)


def test_renamed_pictures_are_said_to_be_and_converted_ones_are_found(tmp_path):
    path = files.write_xml(SCAN, tmp_path / "a.xml")
    for picture in list(tmp_path.glob("*.tif")):
        with Image.open(picture) as image:
            image.save(tmp_path / f"{picture.stem.lower()}.png")
        picture.unlink()
    assert np.array_equal(read(tmp_path).pixels, SCAN.pixels)
    for number, picture in enumerate(list(tmp_path.glob("*.png"))):
        picture.rename(tmp_path / f"{number}.png")
        with pytest.raises(ReadError, match="renamed"):
            read(path)


def test_a_damaged_series_of_an_xml_export_fails_alone(tmp_path):
    other = files.write_xml(replace(SCAN, eye=Eye.OS), tmp_path / "a.xml", series_alone=True)
    next(tmp_path.glob("*.tif")).write_bytes(b"II*\0")
    path = files.write_xml(SCAN, tmp_path / "b.xml")
    path.write_text(path.read_text().replace("<Series>", other.read_text("utf-8-sig") + "<Series>"))
    contents = read_contents(path)
    assert [each.series for each in (*contents.failed, *contents.scans)] == ["1", "2-OD"]
    with pytest.warns(UserWarning, match=r"series 1: \w+\.tif"):
        assert len(read_all(path)) == 1
    with pytest.raises(ReadError, match="series 1"):
        read(path)


@pytest.mark.parametrize("damage", ["a lost B-scan", "a short record", "a cut"])
def test_a_damaged_series_of_an_e2e_fails_alone(damage, tmp_path):
    bad = files.e2e_records(SCAN)
    bad = {"a lost B-scan": bad[:-2], "a short record": [*bad[:-1], (*bad[-1][:2], b"x")]}.get(
        damage, bad
    )
    path = files.write_e2e_records([files.e2e_records(SCAN), bad], tmp_path / "a.e2e")
    if damage == "a cut":
        path.write_bytes(path.read_bytes()[:-4200])
    contents = read_contents(path)
    assert [each.series for each in (*contents.scans, *contents.failed)] == ["1-OD", "2"]


def test_an_e2e_alone_gives_thickness_and_no_volume(small, tmp_path):
    scan = read(files.WRITERS["E2E"](small.result.scan, tmp_path))
    found = edemap.measure(small.seen_in(scan))
    assert found["srd_height_um"] == edemap.measure(small.result)["srd_height_um"]
    assert "only the axial spacing" in found.reasons["cme_nl"]
    assert edemap.save(small.seen_in(scan), tmp_path / "out").scan.spacing_um == scan.spacing


@pytest.mark.parametrize(
    ("name", "flow"),
    [("P_0_Angio", 1), ("PAngio0", 1), ("angio", 1), ("Angiolini_0", 0), ("Angio_structure", 0)],
)
def test_a_flow_vol_is_told_by_its_name(name, flow, tmp_path):
    contents = read_contents(files.write_vol(SCAN, tmp_path / f"{name}.vol"))
    assert (len(contents.passed_over), len(contents.scans)) == (flow, 1 - flow)


def test_a_vol_of_the_disc_is_passed_over(tmp_path):
    with pytest.raises(NoScanError, match="optic disc"):
        read(files.write_vol(SCAN, tmp_path / "a.vol", pattern=6))


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(("angle", "center"), [(0, (3, 28.5)), (180, (3, 28.5)), (90, (1.5, 33.5))])
def test_the_infrared_image_and_the_device_s_grid(name, angle, center, tmp_path):
    scan = read(WRITERS[name](SCAN, tmp_path / name, angle=angle, grid=GRID))
    assert np.array_equal(scan.infrared.pixels, files.INFRARED)
    assert scan.to_infrared(2, 23.5) == pytest.approx((45, 45))
    assert scan.device_grid.center == pytest.approx(center)
    thickness = scan.device_grid.thickness_um
    assert [thickness.get(f"outer_{side}") for side in ("nasal", "superior", "inferior")] == [
        320,
        340,
        None,
    ]
    assert (thickness["1mm"], scan.device_grid.volume_mm3, scan.device) == (300, 8.5, "Spectralis")


def test_a_lost_infrared_image_costs_only_itself(tmp_path):
    path = files.write_xml(SCAN, tmp_path / "a.xml", grid=GRID)
    (tmp_path / "infrared.tif").unlink()
    assert (read(path).infrared, read(path).device_grid, read(path).eye) == (None, None, Eye.OD)


@pytest.mark.parametrize("shift", [None, 7])
def test_the_infrared_image_of_an_e2e(shift, tmp_path):
    records = files.e2e_records(replace(SCAN, spacing=Spacing(4, 29, 120)), infrared=True)
    if shift:
        records.append((10025, -1, struct.pack("<32x6f", 1, 0, shift, 0, 1, 0)))
    scan = read(files.write_e2e_records([records], tmp_path / "a.e2e"))
    assert scan.to_infrared(0, -0.5) == pytest.approx((150 - 24 - (shift or 0), 150 - 240 / 29))
    assert read(files.write_e2e(SCAN, tmp_path / "another field.e2e")).infrared is None


@given(st.floats(-90, 90), st.floats(-9, 14), st.floats(-50, 99))
def test_places_go_to_the_infrared_image_and_back(angle, bscan, column):
    uneven = replace(SCAN, positions=np.array([0.0, 60, 120, 360, 480]))
    scan = replace(uneven, infrared=Infrared(files.INFRARED, files.lines_of(uneven, angle) * 10))
    back = scan.from_infrared(*scan.to_infrared(bscan, column))
    assert back == pytest.approx((bscan, column), abs=1e-6)


def test_the_device_s_thickness_is_compared_on_its_own_grid(small, tmp_path):
    known = small.result.scan
    there = edemap.measure(small.seen_in(known), (7.5, 36.5))
    mm = [there["cst_um"] / 1000, there["thickness_um_inner_nasal"] / 800, *[0] * 7]
    scan = read(files.write_vol(known, tmp_path / "a.vol", grid=((5, 4.98), mm)))
    compared = against_device(small.seen_in(scan))
    assert compared.ours_um["1mm"] == pytest.approx(compared.device_um["1mm"], abs=0.1)
    assert compared.differing == ["inner_nasal"]
    assert against_device(small.result) is None


def test_the_real_line_scan_lies_across_its_infrared_image_and_its_grid(data):
    path = data / "vendor-files/spectralis-macula-line.vol"
    scan = read(path)
    assert scan.infrared.lines[0] == pytest.approx([0, 384, 768, 384], abs=0.01)
    with path.open("rb") as file:
        _, mm, _ = vol._grid(Binary(file), path.stat().st_size - 132)
    ilm, bruch = np.array(scan.device_lines)[:, 0] * scan.spacing.axial / 1000
    assert (bruch - ilm)[426:511].mean() == pytest.approx(mm["N1"], rel=0.02)
