import csv
from dataclasses import replace

import numpy as np
import pydicom
import pytest
import scan_files
import SimpleITK
from PIL import Image

import edemap
from benchmarks._phantom import MODEL, Phantom, result_of
from edemap import simulate
from edemap.cli import main
from edemap.errors import ReadError, UsageError
from edemap.scan import Scan, Spacing
from edemap.storage.folder import open_result


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def edit_in_itk(path, output, orientation=None):
    """Erase SRD, and save as another tool would."""
    image = SimpleITK.Cast(SimpleITK.ReadImage(path), SimpleITK.sitkUInt16) % 3
    SimpleITK.WriteImage(
        SimpleITK.DICOMOrient(image, orientation) if orientation else image, output
    )
    return output


@pytest.fixture
def bscan(tmp_path):
    labels = np.zeros((1, 60, 150), np.uint8)
    labels[0, 20:30, 10:30] = 1
    ilm = np.full((1, 150), 10, np.float32)
    model = MODEL.model_copy(update={"types": ("CME",)})
    result = result_of(Scan(labels + 99, Spacing(4, 10)), labels, ilm, ilm + 40, model)
    edemap.save(result, tmp_path / "scan", center=(0, 70))
    return tmp_path / "scan"


@pytest.mark.parametrize("orientation", [None, "RSA"])
def test_an_edited_volume_is_measured_and_the_original_is_kept(small, tmp_path, orientation):
    folder = tmp_path / "scan"
    before = edemap.save(small.result, folder, center=small.center).measurements
    files = contents(folder)
    edited = edit_in_itk(folder / "labels.nii.gz", tmp_path / "edited.nii", orientation)
    record = edemap.correct(folder, edited)
    after = record.measurements
    assert record.corrected
    assert record.correction.changed_px == before["srd_px"]
    assert (after["srd_nl"], after.center) == (0, before.center)
    assert all(after[name] == value for name, value in before.values.items() if "cme" in name)
    assert edemap.read_record(folder) == record
    assert contents(folder / "original") == files


def test_labels_in_the_voxel_order_of_their_source_come_back(small, tmp_path):
    image = SimpleITK.ReadImage(scan_files.WRITERS["NIfTI"](small.result.scan, tmp_path))
    image.SetOrigin((3, -2, 7))
    SimpleITK.WriteImage(SimpleITK.Flip(image, (True, False, True)), tmp_path / "flipped.nii")
    result = Phantom.seen_in(edemap.read(tmp_path / "flipped.nii"))
    edemap.save(result, tmp_path / "scan", center="scan")
    edemap.correct(
        tmp_path / "scan", edit_in_itk(tmp_path / "scan/labels.nii.gz", tmp_path / "e.nii")
    )
    assert np.array_equal(open_result(tmp_path / "scan")[2].labels, result.labels % 3)


def test_editing_in_place_twice_loses_nothing(bscan):
    files = contents(bscan)
    for row in (40, 45):
        labels = np.array(Image.open(bscan / "labels.png"))
        labels[row, 60:80] = 3
        Image.fromarray(labels).save(bscan / "labels.png")
        record = edemap.correct(bscan, bscan / "labels.png")
    assert contents(bscan / "original") == files
    counts = [
        edemap.read_record(bscan / name).measurements["srd_px"]
        for name in ("original", "correction-1", ".")
    ]
    assert counts == [None, 20, 40]
    assert (record.measurements["drt_px"], record.measurements["center_involved"]) == (None, True)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "I;16"])
def test_labels_as_picture_editors_save_them(bscan, tmp_path, mode):
    Image.open(bscan / "labels.png").convert(mode).save(tmp_path / "edited.png")
    assert edemap.correct(bscan, tmp_path / "edited.png").correction.changed_px == 0


def test_the_grid_can_be_moved(bscan):
    record = edemap.correct(bscan, bscan / "labels.png", center="0,55")
    assert record.measurements["center_involved"] is True


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.zeros((30, 75), np.uint8), "75 × 30 pixels, but the scan has 150 × 60"),
        (np.full((60, 150), 7, np.uint8), "unknown mask value 7"),
        (np.eye(60, 150, dtype=np.uint8) * 255, "unknown label 255"),
        (None, "no such file"),
    ],
)
def test_wrong_labels_change_nothing(bscan, tmp_path, labels, message):
    files = contents(bscan)
    if labels is not None:
        Image.fromarray(labels).save(tmp_path / "edited.png")
    with pytest.raises(ReadError, match=message):
        edemap.correct(bscan, tmp_path / "edited.png")
    assert {path.name for path in bscan.iterdir()} == set(files)
    assert contents(bscan) == files


def test_mixed_up_folders_are_refused(bscan, tmp_path):
    edemap.correct(bscan, bscan / "labels.png")
    result = open_result(bscan)[2]
    edemap.save(replace(result, scan=replace(result.scan, series="2")), tmp_path / "other")
    with pytest.raises(UsageError, match="another scan"):
        edemap.correct(bscan, tmp_path / "other/labels.png")
    with pytest.raises(UsageError, match="kept as it was"):
        edemap.correct(bscan / "original", bscan / "labels.png")
    assert edemap.correct(bscan, bscan / "original/labels.png").correction.outside_retina_px == 0


def test_labels_outside_the_retina_get_a_warning(bscan, tmp_path, capsys):
    Image.fromarray(np.eye(5, 150, dtype=np.uint8)).crop((0, 0, 150, 60)).save(tmp_path / "e.png")
    with pytest.raises(SystemExit):
        main(["correct", str(bscan), str(tmp_path / "e.png")])
    assert "5 labelled pixels lie outside the retina" in capsys.readouterr().err


def test_no_export_of_the_old_labels_stays_beside_the_new(small, tmp_path):
    source = scan_files.WRITERS["DICOM"](small.result.scan, tmp_path)
    folder, result = tmp_path / "scan", replace(small.result, scan=edemap.read(source))
    exported = set(edemap.save(result, folder, center="scan", exports="dicom").exports["dicom"])
    edited = edit_in_itk(folder / "labels.nii.gz", tmp_path / "edited.nii.gz")
    assert set(edemap.correct(folder, edited).exports["dicom"]) == exported
    source.unlink()
    assert "dicom" in edemap.correct(folder, edited).skipped_exports
    assert exported <= contents(folder / "correction-1").keys() - contents(folder).keys()


def test_the_command_updates_the_summary_and_a_rerun_keeps_the_correction(tmp_path):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        assert stop.value.code == 0
        with (tmp_path / "out/summary.csv").open(encoding="utf-8") as file:
            return [(row["corrected"], row["cme_px"]) for row in csv.DictReader(file)]

    Image.fromarray(simulate.bscan(shape=(248, 256)).scan.pixels[0]).save(tmp_path / "a.png")
    Image.fromarray(np.eye(248, 256, dtype=np.uint8)).save(tmp_path / "edited.png")
    analyze = "analyze", tmp_path / "a.png", "-o", tmp_path / "out"
    assert run(*analyze)[0][0] == "false"
    assert run("correct", tmp_path / "out/a", tmp_path / "edited.png") == [("true", "248")]
    assert run(*analyze) == [("true", "248")]


def test_exports_say_who_reviewed_them_and_outlast_their_source_while_true(small, tmp_path):
    source = scan_files.WRITERS["DICOM"](small.result.scan, tmp_path)
    folder, result = tmp_path / "scan", replace(small.result, scan=edemap.read(source))
    edemap.save(result, folder, center="scan", exports="dicom")
    said = f"accepted {edemap.correct(folder, grader='Zoë').review.at:%Y-%m-%d} by Zo?"
    assert pydicom.dcmread(folder / "segmentation.dcm").ContentDescription == said
    assert SimpleITK.ReadImage(folder / "labels.nii.gz").GetMetaData("descrip").endswith(said)
    source.unlink()
    assert "dicom" in edemap.correct(folder, grader="Ann").exports
    assert (folder / "measurements.dcm").exists()


def test_without_highdicom_an_export_is_refused_but_a_correction_goes_on(
    small, tmp_path, monkeypatch
):
    source = scan_files.WRITERS["DICOM"](small.result.scan, tmp_path)
    folder, result = tmp_path / "scan", replace(small.result, scan=edemap.read(source))
    edemap.save(result, folder, center="scan", exports="dicom")
    monkeypatch.setattr("edemap.saving.find_spec", lambda name: None)
    with pytest.raises(ImportError, match="--no-deps highdicom"):
        edemap.save(result, tmp_path / "other", exports="dicom")
    assert "dicom" in edemap.correct(folder, grader="Ann").exports
