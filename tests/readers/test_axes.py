from itertools import permutations

import nibabel
import numpy as np
import pytest
import tifffile

from edemap import Spacing, from_array, read, read_all, simulate
from edemap.errors import ReadError, UsageError
from edemap.readers import NoScanError

PIXELS = simulate.volume(3, shape=(9, 62, 80)).scan.pixels
LATER = PIXELS[:, :, ::-1]
MASK = (PIXELS > 150).astype(np.uint8)
SIZES = {"PhysicalSizeY": 31, "PhysicalSizeX": 75, "PhysicalSizeZ": 750}
KINDS = {"imagej": {"imagej": True}, "ome": {"ome": True}, "shaped": {}}


def saved(path, values, axes, kind="imagej"):
    tifffile.imwrite(path, values, photometric="minisblack", metadata={"axes": axes}, **KINDS[kind])
    return path


@pytest.mark.parametrize(
    ("kind", "axes"), [("imagej", "TZYX"), ("ome", "TZYX"), ("ome", "ZTYX"), ("shaped", "TZYX")]
)
def test_time_points_are_separate_scans(kind, axes, tmp_path):
    values = np.stack([PIXELS, LATER], axes.index("T"))
    scans = read_all(saved(tmp_path / "a.tif", values, axes, kind))
    assert [scan.series for scan in scans] == ["1", "2"]
    assert np.array_equal([scan.pixels for scan in scans], [PIXELS, LATER])


def test_a_film_of_one_line_is_no_volume(tmp_path):
    scans = read_all(saved(tmp_path / "a.tif", PIXELS, "TYX"))
    assert np.array_equal([scan.pixels[0] for scan in scans], PIXELS)


def test_each_image_of_an_ome_file_has_its_own_spacing(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=True) as file:
        file.write(PIXELS, metadata={"axes": "ZYX"})
        file.write(LATER[:5], metadata={"axes": "ZYX", **SIZES})
    found = [(len(scan.pixels), scan.spacing) for scan in read_all(tmp_path / "a.tif")]
    assert found == [(9, None), (5, Spacing(31, 75, 750))]


def test_pages_that_were_written_one_at_a_time_are_one_volume(tmp_path):
    for frame in PIXELS:
        tifffile.imwrite(tmp_path / "a.tif", frame, append=True)
    assert np.array_equal(read(tmp_path / "a.tif").pixels, PIXELS)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "channels", [[PIXELS] * 2, [PIXELS] * 3, [MASK, PIXELS], [PIXELS, MASK * 255, MASK * 0]]
)
def test_channels_are_not_bscans(kind, channels, tmp_path):
    path = saved(tmp_path / "a.tif", np.stack(channels, 1), "ZCYX", kind)
    assert np.array_equal(read(path).pixels, PIXELS)


def test_channels_that_differ_or_axes_with_no_names_are_refused(tmp_path):
    values = np.stack([PIXELS, LATER], 1)
    with pytest.raises(ReadError, match="2 channels"):
        read(saved(tmp_path / "a.tif", values, "ZCYX"))
    tifffile.imwrite(tmp_path / "b.tif", values)
    with pytest.raises(ReadError, match="axes"):
        read(tmp_path / "b.tif")


@pytest.mark.parametrize(
    ("axes", "steps"),
    [
        *((axes, (1, 1, 1)) for axes in permutations(range(3))),
        *((axes, (0.02, 0.008, 0.5)) for axes in [(2, 1, 0), (1, 2, 0)]),
    ],
)
def test_an_array_in_nifti_is_read_right_whatever_its_axes(axes, steps, tmp_path):
    voxels = PIXELS.transpose(axes)
    nibabel.Nifti1Image(voxels, np.diag([*steps, 1])).to_filename(tmp_path / "a.nii.gz")
    scan = read(tmp_path / "a.nii.gz")
    assert np.array_equal(scan.pixels, PIXELS)
    assert np.array_equal(scan.grid.to_file(scan.pixels), voxels)
    assert (scan.spacing is not None) == (axes == (2, 1, 0) and steps != (1, 1, 1))


@pytest.mark.parametrize("axes", [(1, 2, 0), (0, 2, 1), (1, 0, 2), (2, 0, 1), (2, 1, 0)])
def test_other_arrays_are_refused_with_their_axes(axes, tmp_path):
    with pytest.raises(UsageError, match=r"axes are not \(B-scan, row, column\)"):
        from_array(PIXELS.transpose(axes))
    tifffile.imwrite(tmp_path / "a.tif", PIXELS.transpose(axes))
    with pytest.raises(ReadError, match="axes are not"):
        read(tmp_path / "a.tif")


@pytest.mark.parametrize("mask", [MASK, MASK * 255, PIXELS // 64, MASK.astype("f4")])
def test_a_label_map_beside_a_scan_is_passed_over(mask, tmp_path):
    nibabel.Nifti1Image(mask.T, np.eye(4)).to_filename(tmp_path / "reference.nii")
    tifffile.imwrite(tmp_path / "mask.tif", mask)
    with pytest.raises(NoScanError, match="a label map"):
        read(tmp_path)
