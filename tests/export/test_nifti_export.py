from dataclasses import astuple, replace

import nibabel
import numpy as np
import pytest
import scan_files as files
import SimpleITK

from edemap import Eye, read
from edemap.errors import ReadError
from edemap.export import nifti

SCAN = files.example(eye=Eye.OS)
LABELS = np.random.default_rng(0).integers(0, 4, SCAN.pixels.shape, np.uint8)


def test_another_library_sees_one_anatomical_grid(tmp_path, result_of):
    result = result_of(read(files.WRITERS["DICOM"](SCAN, tmp_path)), LABELS, ("CME", "SRD"))
    nifti.export(result, None, tmp_path)
    expected = {"image": SCAN.pixels, "labels": LABELS}
    expected |= {f"confidence_{kind.lower()}": maps for kind, maps in result.confidence.items()}
    assert {path.name for path in tmp_path.glob("*.nii.gz")} == {f"{n}.nii.gz" for n in expected}
    for name, values in expected.items():
        path = tmp_path / f"{name}.nii.gz"
        image = SimpleITK.ReadImage(path)
        assert np.allclose(SimpleITK.GetArrayFromImage(image), values, atol=0.002)
        # Columns run to the patient's left, rows backwards and B-scans downwards.
        assert image.TransformIndexToPhysicalPoint((10, 10, 1)) == pytest.approx(
            (0.12, 0.04, -0.12)
        )
        assert nibabel.aff2axcodes(nibabel.load(path).affine) == ("L", "P", "I")
        assert not files.contains_identity(path.read_bytes())


def test_no_footer_and_no_confidence_for_edited_labels(tmp_path, result_of):
    result = replace(result_of(SCAN, LABELS, corrected=True), panel=(slice(0, 30), slice(0, 48)))
    nifti.export(result, None, tmp_path)
    pixels = read(tmp_path / "image.nii.gz").pixels
    assert np.array_equal(pixels[:, :30], SCAN.pixels[:, :30])
    assert not pixels[:, 30:].any()
    assert not list(tmp_path.glob("confidence*"))


@pytest.mark.parametrize(
    ("changes", "spacing"),
    [
        ({}, (4, 12, 120)),
        ({"oriented": None}, (4, 12, 120)),
        ({"spacing": None, "positions": None, "eye": None}, None),
        ({"positions": np.array([0.0, 60, 120, 360, 480])}, (4, 12, None)),
    ],
)
def test_only_what_was_known_reads_back(changes, spacing, tmp_path, result_of):
    scan = replace(SCAN, **changes)
    nifti.export(result_of(scan, LABELS), None, tmp_path)
    again = read(tmp_path / "image.nii.gz")
    assert np.array_equal(again.pixels, scan.pixels)
    assert (again.eye, again.oriented) == (scan.eye, scan.oriented)
    assert (again.spacing and astuple(again.spacing)) == pytest.approx(spacing)
    assert np.array_equal(nifti.read_labels(tmp_path / "labels.nii.gz", scan), LABELS)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.mha"])
@pytest.mark.parametrize("directions", ["LPI", "RPI", "RPS", "IPL", "PSR"])
def test_labels_take_the_grid_of_a_volume_file(name, directions, tmp_path):
    image = SimpleITK.ReadImage(files.write_itk(SCAN, tmp_path / name))
    image.SetOrigin((3, -2, 1))
    SimpleITK.WriteImage(SimpleITK.DICOMOrient(image, directions), tmp_path / name)
    source, scan = SimpleITK.ReadImage(tmp_path / name), read(tmp_path / name)
    assert np.array_equal(scan.pixels, SCAN.pixels)
    nifti.write_labels(scan.pixels % 4, scan, tmp_path / "labels.nii.gz")
    labels = SimpleITK.ReadImage(tmp_path / "labels.nii.gz")
    assert np.array_equal(*map(SimpleITK.GetArrayFromImage, (source % 4, labels)))
    for fact in ("GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(labels, fact)() == pytest.approx(getattr(source, fact)())
    assert np.array_equal(nifti.read_labels(tmp_path / "labels.nii.gz", scan), scan.pixels % 4)


@pytest.mark.parametrize("directions", ["LPI", "RAS", "SLP"])
def test_edited_labels_come_back_however_they_were_turned(directions, tmp_path):
    nifti.write_labels(LABELS, SCAN, tmp_path / "labels.nii.gz")
    image = SimpleITK.ReadImage(tmp_path / "labels.nii.gz", SimpleITK.sitkInt16)
    SimpleITK.WriteImage(SimpleITK.DICOMOrient(image, directions), tmp_path / "edited.nii")
    assert np.array_equal(nifti.read_labels(tmp_path / "edited.nii", SCAN), LABELS)


@pytest.mark.parametrize(
    ("labels", "cause"), [(LABELS, "keep its header"), (LABELS[1:], "48 × 40 × 4 voxels")]
)
def test_labels_of_another_grid_are_refused(labels, cause, tmp_path):
    nibabel.Nifti1Image(labels.T, np.eye(4)).to_filename(tmp_path / "edited.nii.gz")
    for scan in (SCAN, replace(SCAN, spacing=None, positions=None)):
        with pytest.raises(ReadError, match=cause):
            nifti.read_labels(tmp_path / "edited.nii.gz", scan)
