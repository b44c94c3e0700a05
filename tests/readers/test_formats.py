import struct
from dataclasses import astuple, replace

import nibabel
import numpy as np
import pytest
import scan_files as files
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from edemap import Eye, Spacing, read, read_all
from edemap.errors import ReadError
from edemap.readers import NoScanError, read_contents
from edemap.readers.pattern import lay_out
from edemap.scan import Pattern

SCAN = files.example()
NO_SPACING = ("IMG", "stack")
NO_EYE_OR_DATE = ("NIfTI", "MetaImage", "TIFF", "stack")
NO_ORIENTATION = ("FDA", "FDS", "IMG", "TIFF", "stack")
WITH_POSITIONS = ["DICOM", "DICOM, lines on a photograph", "DICOM, a file a B-scan", "VOL", "XML"]


@pytest.mark.parametrize("eye", Eye)
@pytest.mark.parametrize("kind", files.WRITERS)
def test_each_format_gives_what_it_records_and_no_more(kind, eye, tmp_path):
    path = files.WRITERS[kind](replace(SCAN, eye=eye), tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    scan = read(path, stack=kind == "stack")
    pixels = scan.pixels[:, :40].astype(int)
    if kind == "FDS":
        assert np.corrcoef(pixels[SCAN.pixels > 130], SCAN.pixels[SCAN.pixels > 130])[0, 1] > 0.999
    else:
        assert np.abs(pixels - SCAN.pixels).max() <= (kind == "DICOM, JPEG")
    if kind in NO_SPACING:
        assert scan.spacing is None
    elif kind == "E2E":
        assert scan.spacing == Spacing(4, None)
    else:
        assert astuple(scan.spacing) == pytest.approx(astuple(SCAN.spacing))
    bare = kind.startswith(NO_EYE_OR_DATE)
    assert (scan.eye, scan.date) == ((None, None) if bare else (eye, files.DATE))
    assert scan.oriented is (None if kind in NO_ORIENTATION else True)
    assert (scan.pattern, scan.source, scan.series) == (Pattern.RASTER, path, None)
    assert not files.contains_identity(repr(vars(scan)).encode())
    assert before == {file: file.read_bytes() for file in tmp_path.iterdir()}


@pytest.mark.parametrize("kind", WITH_POSITIONS)
def test_uneven_positions(kind, tmp_path):
    uneven = replace(SCAN, positions=np.array([0.0, 60, 120, 360, 480]))
    assert read(files.WRITERS[kind](uneven, tmp_path)).positions == pytest.approx(uneven.positions)


@pytest.mark.parametrize("kind", [*WITH_POSITIONS, "E2E"])
def test_radial_scans_have_no_volume(kind, tmp_path):
    scan = read(files.WRITERS[kind](replace(SCAN, pattern=Pattern.RADIAL), tmp_path))
    assert (scan.pattern, scan.positions) == (Pattern.RADIAL, None)
    assert np.array_equal(scan.pixels, SCAN.pixels)


@pytest.mark.parametrize("write", [files.write_vol, files.write_dicom])
def test_rasters_at_an_angle(write, tmp_path):
    def at(angle):
        return read(write(SCAN, tmp_path / "scan", angle=angle))

    assert np.array_equal(at(180).pixels, SCAN.pixels[::-1, :, ::-1])
    assert [at(angle).angle for angle in (7, -20, 45, 90, -90)] == [7, -20, 45, 90, 90]
    assert at(45).spacing.between == pytest.approx(120)


@given(st.permutations(range(6)), st.lists(st.booleans(), min_size=6, max_size=6), st.floats(-9, 9))
def test_any_storage_order_gives_one_layout(order, backwards, angle):
    scan = files.example((6, 8, 10))
    lines, stored = files.lines_of(scan, angle)[order], scan.pixels[order]
    lines[backwards] = np.roll(lines[backwards], 2, axis=1)
    stored[backwards] = stored[backwards][..., ::-1]
    layout = lay_out(lines)
    assert np.array_equal(layout.restore(scan.pixels), stored)
    assert np.array_equal(layout.arrange(stored), scan.pixels)
    assert layout.offsets * 1000 == pytest.approx(scan.positions)


def test_repeats_of_one_line_and_crosses_are_no_raster():
    assert lay_out(np.array([[0.0, 1, 6, 1]] * 3)).pattern == Pattern.LINE
    assert lay_out(np.array([[0.0, 1, 6, 1], [0, 2, 6, 2], [3, 0, 3, 6]])).pattern == Pattern.LINE
    assert lay_out(np.zeros((3, 4))) is None


def test_device_lines_follow_their_bscans(tmp_path):
    ilm = np.arange(5 * 48, dtype="f4").reshape(5, 48) / 20 + 1
    scan = read(files.write_vol(replace(SCAN, device_lines=(ilm, ilm + 9)), tmp_path / "a.vol"))
    assert np.array_equal(scan.device_lines, (ilm, ilm + 9))


def test_a_vol_whose_distance_contradicts_its_positions(tmp_path):
    scan = replace(SCAN, spacing=Spacing(4, 12, 240))
    with pytest.raises(ReadError, match="inconsistent"):
        read(files.write_vol(scan, tmp_path / "a.vol"))


def test_each_series_of_an_e2e_keeps_its_own_eye(tmp_path):
    left = files.example((3, 20, 30), eye=Eye.OS)
    series = [
        files.e2e_records(SCAN),
        files.e2e_records(files.example((1, 20, 30)), circle=True),
        files.e2e_records(left),
        files.e2e_records(SCAN, modality="OCT-Angio"),
        [*files.e2e_records(SCAN), (0x4000275D, 0, bytes(20))],
        files.e2e_records(replace(left, eye=None)),
    ]
    path = files.write_e2e_records(series, tmp_path / "a.e2e")
    contents = read_contents(path)
    assert [(scan.series, scan.eye) for scan in contents.scans] == [
        ("1-OD", Eye.OD),
        ("3-OS", Eye.OS),
        ("4-OD", Eye.OD),
        ("5-OD", Eye.OD),
        ("6", None),
    ]
    assert np.array_equal(contents.scans[1].pixels, left.pixels)
    assert [(over.series, over.reason.split()[1]) for over in contents.passed_over] == [
        ("2", "circle"),
    ]
    with pytest.raises(ReadError, match="holds 5 scans"):
        read(path)


@pytest.mark.parametrize("lost", [1, 2])
def test_an_e2e_that_lost_a_bscan(lost, tmp_path):
    path = files.write_e2e_records([files.e2e_records(SCAN)[:-lost]], tmp_path / "a.e2e")
    with pytest.raises(ReadError, match="B-scans"):
        read(path)


@pytest.mark.parametrize(("mode", "pattern"), [(3, Pattern.RADIAL), (7, Pattern.LINE)])
def test_topcon_patterns(mode, pattern, tmp_path):
    scan = read(files.write_topcon(SCAN, tmp_path / "a.fda", mode=mode))
    assert (scan.pattern, scan.spacing.between) == (pattern, None)


@pytest.mark.parametrize("name", ["a.fda", "a.fds"])
def test_topcon_disc_scans_and_vertical_cubes(name, tmp_path):
    with pytest.raises(NoScanError, match="optic disc"):
        read(files.write_topcon(SCAN, tmp_path / name, fixation=1))
    square = files.example((4, 40, 40))
    scan = read(files.write_topcon(square, tmp_path / name, mode=6), order="superior-first")
    assert (scan.pattern, scan.spacing, scan.oriented) == (Pattern.RASTER, square.spacing, False)
    oblong = read(files.write_topcon(SCAN, tmp_path / name, mode=6))
    assert oblong.spacing == Spacing(4, None)


def test_the_structure_of_a_cirrus_angiography_scan_is_read_and_its_companions_are_not(tmp_path):
    for ending in ("cube_z.img", "cube_raw.img", "FlowCube_z.img", "lslo.img", "lslo.bmp"):
        name = f"P1_Angiography 3x3 mm_3-14-2024_9-5-1_OS_sn1_{ending}"
        (tmp_path / name).write_bytes(bytes(31 * 31 * 1024))
    (scan,) = read_all(tmp_path)
    assert scan.source.name.endswith("sn1_cube_z.img")
    assert (scan.pixels.shape, scan.spacing.between) == ((31, 1024, 31), 100)


def test_a_cirrus_export_is_one_scan_with_the_cube_s_spacing(tmp_path):
    for name in ("cube_z", "cube_raw", "hidef"):
        path = tmp_path / f"P1_Macular Cube 200x200_3-14-2024_9-5-1_OS_sn1_{name}.img"
        with path.open("wb") as file:
            file.truncate(200 * 200 * 1024)
    files.write_img(SCAN, tmp_path, protocol="Optic Disc Cube")
    (scan,) = read_all(tmp_path)
    assert scan.source.stem.endswith("cube_z")
    assert astuple(scan.spacing) == pytest.approx((1.955, 30.15, 30.15), rel=1e-3)
    renamed = read(scan.source.rename(tmp_path / "visit.img"))
    assert (renamed.pixels.shape, renamed.spacing, renamed.eye) == ((200, 1024, 200), None, None)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.mhd"])
def test_default_directions_and_spacing_are_not_taken_for_true(name, tmp_path):
    path = files.write_itk(replace(SCAN, spacing=None), tmp_path / name, oriented=False)
    scan = read(path)
    assert (scan.spacing, scan.oriented) == (None, None)
    assert np.array_equal(scan.pixels, SCAN.pixels)
    assert read(path, order="superior-first").oriented is True


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 1, 0), (1, 2, 0), (0, 2, 1)])
@pytest.mark.parametrize(("unit", "scale"), [("mm", 1e-3), ("micron", 1)])
def test_nifti_axes_in_any_order(axes, unit, scale, tmp_path):
    steps = np.array([120, 4, 12])[list(axes)] * scale
    image = nibabel.Nifti1Image(SCAN.pixels.transpose(axes), np.diag([*steps, 1]))
    image.header.set_xyzt_units(unit)
    image.to_filename(tmp_path / "a.nii")
    scan = read(tmp_path / "a.nii")
    assert np.array_equal(scan.pixels, SCAN.pixels)
    assert astuple(scan.spacing) == pytest.approx((4, 12, 120))
    assert scan.oriented is None


def test_sixteen_bit_metaimage(tmp_path):
    import SimpleITK

    SimpleITK.WriteImage(
        SimpleITK.GetImageFromArray(SCAN.pixels * np.uint16(257)), tmp_path / "a.mhd"
    )
    assert np.array_equal(read(tmp_path).pixels, SCAN.pixels)


def test_tiff_calibrations(tmp_path):
    sizes = {
        "PhysicalSizeX": 12,
        "PhysicalSizeY": 4,
        "PhysicalSizeZ": 0.12,
        "PhysicalSizeZUnit": "mm",
    }
    tifffile.imwrite(tmp_path / "a.ome.tif", SCAN.pixels, metadata={"axes": "ZYX", **sizes})
    tifffile.imwrite(tmp_path / "b.tif", SCAN.pixels, imagej=True)
    assert read(tmp_path / "a.ome.tif").spacing == SCAN.spacing
    assert read(tmp_path / "b.tif").spacing is None


def test_the_real_line_scan(data):
    scan = read(data / "vendor-files/spectralis-macula-line.vol")
    assert (scan.pixels.shape, scan.eye, scan.date) == ((1, 496, 768), Eye.OD, None)
    assert (scan.spacing.axial, scan.spacing.lateral) == pytest.approx((3.872, 11.82), rel=1e-3)
    ilm, bruch = scan.device_lines
    assert 250 < np.nanmedian(bruch - ilm) * scan.spacing.axial < 330
    # The healthy pictures that HEYEX exported have their 90th and 99th percentiles here.
    assert np.percentile(scan.pixels, [90, 99]) == pytest.approx([87, 191], rel=0.1)


def test_the_real_circle_scan(data):
    with pytest.raises(NoScanError, match="circle scan"):
        read(data / "vendor-files/spectralis-disc-circle.vol")


def test_the_real_topcon_files(data):
    fda, fds = (read(data / f"vendor-files/topcon-cut-down.{kind}") for kind in ("fda", "fds"))
    assert (fda.pixels.shape, fda.spacing) == ((1, 650, 512), Spacing(3.5, 6000 / 512))
    assert (fds.pixels.shape, fds.spacing) == ((4, 3, 2), None)
    assert (fda.eye, str(fda.date)) == (fds.eye, str(fds.date)) == (Eye.OS, "2010-07-09")


def test_the_real_e2e_is_cut_off_but_its_records_are_read(data, tmp_path):
    path = data / "vendor-files/spectralis-cut-down.E2E"
    with pytest.raises(ReadError, match=r"cut off.*export it again"):
        read(path)
    content = path.read_bytes()
    info = struct.pack("<64xI28x", 1)
    records = [(11, -1, content[148:175]), (0x40000000, 0, content[408:]), (10004, 0, info)]
    scan = read(files.write_e2e_records([records], tmp_path / "a.e2e"))
    assert (scan.pixels.shape, scan.eye) == ((1, 496, 512), Eye.OS)
    assert 240 < scan.pixels[0].mean(axis=1).argmax() < 260


def test_the_same_volume_as_vol_and_as_xml(data):
    vol, xml = (read(data / f"vendor-files/eyepy-dummy{end}") for end in (".vol", "-xml"))
    assert np.abs(vol.pixels.astype(int) - xml.pixels).mean() < 1
    assert (vol.spacing, vol.eye, vol.date) == (xml.spacing, xml.eye, xml.date)
    assert vol.positions == pytest.approx(xml.positions)
