import math
from dataclasses import replace

import nibabel
import numpy as np
import pytest
import scan_files
from hypothesis import given
from hypothesis import strategies as st

import edemap
from benchmarks._phantom import Phantom, result_of
from edemap.export import nifti
from edemap.measurement.etdrs import CIRCLES, SECTORS, lay_grid, strips
from edemap.measurement.schema import Center
from edemap.scan import Eye, Scan, Spacing

UNEVEN = np.cumsum([0] + [240] * 9 + [60] * 34 + [200] * 11)


def assert_exact(measurements, exact):
    assert {name: measurements[name] for name in exact} == pytest.approx(exact, rel=0.01, abs=0.01)


@pytest.fixture(scope="module", params=list(Eye))
def eye(request):
    phantom = Phantom.make(request.param)
    return phantom, phantom.exact()


@pytest.mark.parametrize("form", ["DICOM", "VOL", "XML", "E2E", "FDA", "NIfTI", "TIFF", "stack"])
def test_known_masks_measure_exactly_through_each_format(eye, form, tmp_path):
    phantom, exact = eye
    assert_exact(phantom.measured_through(scan_files.WRITERS[form], tmp_path), exact)


def test_uneven_positions_are_honoured():
    phantom = Phantom.make(shape=(len(UNEVEN), 150, 160), positions=UNEVEN)
    assert_exact(edemap.measure(phantom.result, phantom.center), phantom.exact())


@pytest.mark.parametrize(("side", "expected"), [(Eye.OD, "nasal"), (Eye.OS, "temporal")])
def test_the_right_of_the_picture_is_nasal_in_a_right_eye(side, expected):
    labels = np.zeros((61, 20, 61), np.uint8)
    labels[30, 5:15, 40] = 1  # 1 mm right of the middle
    labels[10, 5:15, 30] = 3  # 2 mm above it
    lines = np.full((61, 61), 2.0), np.full((61, 61), 17.0)
    result = result_of(Scan(labels, Spacing(10, 100, 100), side), labels, *lines)
    found = edemap.measure(result, "scan")
    in_sectors = {name: v for name, v in found.values.items() if name[7:] in SECTORS and v}
    assert in_sectors == {f"cme_nl_inner_{expected}": 1.0, "srd_nl_outer_superior": 1.0}
    assert found["center_involved"] is False


@given(
    steps=st.lists(st.floats(30, 480), min_size=2, max_size=30),
    lateral=st.floats(5, 90),
    offset=st.tuples(st.floats(-1, 2), st.floats(-1, 2)),
)
def test_sectors_tile_the_circles_and_never_exceed_a_cell(steps, lateral, offset):
    positions = np.cumsum(steps)
    x = (np.arange(80) - 80 * offset[0]) * lateral
    zones = lay_grid(positions, x, positions[-1] * offset[1], lateral, Eye.OS)
    tiled = zones["1mm"].cells + sum(zones[name].cells for name in SECTORS)
    assert np.allclose(tiled, zones["6mm"].cells, atol=0.01)
    starts, ends = strips(positions)
    assert (tiled <= (ends - starts)[:, None] * lateral + 0.01).all()
    assert all((zone.cells >= 0).all() for zone in zones.values())


@given(st.floats(-300, 300), st.floats(-300, 300), st.integers(15, 60), st.floats(-180, 180))
def test_a_field_that_holds_the_grid_covers_each_zone_exactly(x, y, count, angle):
    positions, columns = np.linspace(-3400, 3400, count), np.arange(-70, 71) * 50 + x
    zones = lay_grid(positions, columns, y, 50, Eye.OD, angle)
    assert all((zone.cells >= 0).all() for zone in zones.values())
    assert zones["6mm"].area == pytest.approx(math.pi * CIRCLES["6mm"] ** 2)
    for zone in zones.values():
        assert zone.cells.sum() == pytest.approx(zone.area, rel=1e-6)


def sloping(angle):
    """One retina, thicker towards the right and the top, as a raster turned by `angle` sees it."""
    down, across = (np.indices((61, 61)) - 30) * 110.0
    at = (across + 1j * down) * np.exp(1j * np.radians(angle))
    rows = (400 + 0.05 * at.real - 0.03 * at.imag + 1e-5 * at.real * at.imag) / 10
    pixels = np.zeros((61, 90, 61), np.uint8)
    pixels[:, 0, 0] = range(61)
    return Scan(pixels, Spacing(10, 110, 110), Eye.OD), 85 - rows, np.full_like(rows, 85)


def sectors(scan, ilm, rpe, center="scan"):
    found = edemap.measure(result_of(scan, np.zeros_like(scan.pixels), ilm, rpe), center)
    return [found[f"thickness_um_{name}"] for name in SECTORS]


def write_nifti(scan, path, angle):
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    affine = np.eye(4)
    affine[:3, :3] = np.array([[-cos, 0, sin], [0, -1, 0], [-sin, 0, -cos]]) * [0.11, 0.01, 0.11]
    nibabel.Nifti1Image(scan.pixels.T, affine).to_filename(path.with_suffix(".nii"))
    return path.with_suffix(".nii")


def write_exported(scan, path, angle):
    nifti.write_labels(scan.pixels, replace(scan, angle=angle), path.with_suffix(".nii.gz"))
    return path.with_suffix(".nii.gz")


@pytest.mark.parametrize(
    "write", [scan_files.write_vol, scan_files.write_dicom, write_nifti, write_exported]
)
@pytest.mark.parametrize("angle", [11, -20, 45, 90, -90, 100])
def test_a_turned_raster_has_the_sectors_of_a_level_one(angle, write, tmp_path):
    scan = edemap.read(write(sloping(angle)[0], tmp_path / "scan", angle=angle), eye="OD")
    assert scan.angle in (angle, angle + 180)
    turns = 0 if scan.angle == angle else 2
    assert np.array_equal(scan.pixels, np.rot90(sloping(angle)[0].pixels, turns, axes=(0, 2)))
    assert sectors(scan, *sloping(scan.angle)[1:]) == pytest.approx(sectors(*sloping(0)), abs=0.3)


def test_a_center_s_angle_turns_the_grid_on_top_of_the_tilt():
    scan, *lines = sloping(12)
    center = Center(bscan=30, column=30, method="registered", angle=-8)
    found = sectors(replace(scan, angle=4), *lines, center)
    assert found == pytest.approx(sectors(*sloping(0)), abs=0.3)
    assert found != pytest.approx(sectors(replace(scan, angle=4), *lines), abs=3)


def test_a_mirrored_scan_of_the_other_eye_measures_the_same(phantom):
    result, (bscan, column) = phantom.result, phantom.center
    mirrored = result_of(
        replace(result.scan, eye=Eye.OS),
        *(np.ascontiguousarray(a[..., ::-1]) for a in (result.labels, result.ilm, result.rpe)),
    )
    other = edemap.measure(mirrored, (bscan, result.labels.shape[2] - 1 - column))
    assert other.values == edemap.measure(result, phantom.center).values
