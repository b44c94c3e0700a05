"""One eye, saved in each way that can mislead, in one mixed folder: the right number or none."""

import csv
import shutil
from dataclasses import replace

import nibabel
import numpy as np
import pytest
import scan_files as files
import tifffile
from cohort_files import summary
from PIL import Image

import edemap
from edemap import Spacing, simulate
from edemap.measurement.reasons import Reason

SPACING = Spacing(7.74, 6000 / 192, 750)
UPPER, LOWER = "thickness_um_inner_superior", "thickness_um_inner_inferior"
WITHOUT_SPACING = ["converted", "beam-width", "rows-first", "inferior-first", "copy"]
WITH_SPACING = ["calibrated", "visits_1", "visits_2", "angiography", "bare", "tilted"]
WITH_SPACING += ["series_export", "images_export"]


def write_dicoms(scan, folder):
    files.write_dicom(scan, folder / "clean.dcm")
    files.write_dicom(scan, folder / "tilted.dcm", angle=11)
    (folder / "bare").write_bytes((folder / "clean.dcm").read_bytes()[132:])
    converted = files.opt_instance(replace(scan, spacing=Spacing(2, 2, 4), positions=None))
    del converted.FrameOfReferenceUID
    converted.ImageType = ["DERIVED", "SECONDARY"]
    beam = files.opt_instance(scan, planes=False)
    beam.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SliceThickness = 0.014
    structure, flow = files.opt_instance(scan), files.opt_instance(scan)
    structure.SeriesDescription, flow.SeriesDescription = "Macula 6x6 OCTA", "Macula 6x6 OCTA flow"
    named = {"converted": converted, "beam-width": beam, "angiography": structure, "flow": flow}
    for name, instance in named.items():
        files.save_instance(instance, folder / f"{name}.dcm")


def write_others(scan, folder):
    def made(name):
        (folder / name).mkdir()
        return folder / name

    files.write_xml(scan, made("series") / "export.xml", series_alone=True)
    files.write_xml(scan, made("images") / "export.xml", eye_on_images=True)
    scan = replace(scan, pixels=scan.pixels[::-1])
    files.write_tiff(scan, folder / "calibrated.tif")
    tifffile.imwrite(
        folder / "visits.tif",
        np.stack([scan.pixels] * 2),
        imagej=True,
        resolution=(1 / SPACING.lateral, 1 / SPACING.axial),
        metadata={"axes": "TZYX", "unit": "um", "spacing": SPACING.between},
    )
    rows_first = nibabel.Nifti1Image(scan.pixels.transpose(1, 2, 0), np.eye(4))
    rows_first.to_filename(folder / "rows-first.nii.gz")
    for name in ("inferior-first", "copy", "gap"):
        files.write_stack(scan, made(name))
    shutil.copy(folder / "copy" / "bscan7.png", folder / "copy" / "bscan7 - Copy.png")
    (folder / "gap" / "bscan5.png").unlink()
    for name in ("eye.sdb", "eye.OCT", "eye.npy"):
        (folder / name).write_bytes(b"unread")


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    scan = simulate.volume(3, shape=(9, 248, 192), spacing=SPACING).scan
    write_dicoms(scan, folder)
    write_others(scan, folder)
    return folder


def rows_of(inputs, output, **options):
    edemap.analyze_cohort(inputs, output, stack=True, center="scan", jobs=1, quiet=True, **options)
    return {row["name"] or "failed": row for row in summary(output)}


@pytest.fixture(scope="module")
def told(archive, tmp_path_factory):
    output = tmp_path_factory.mktemp("told")
    return output, rows_of(archive, output, spacing=SPACING, order="inferior-first", eye="OD")


@pytest.mark.parametrize("name", WITH_SPACING + WITHOUT_SPACING)
def test_each_has_the_numbers_of_the_clean_file(name, told):
    row, clean = told[1][name], told[1]["clean"]
    for column in ("fluid_nl", "cst_um"):
        assert float(row[column]) == pytest.approx(float(clean[column]), rel=0.002)
    lopsided = [float(each[UPPER]) - float(each[LOWER]) for each in (row, clean)]
    assert lopsided[0] == pytest.approx(lopsided[1], rel=0.7 if name == "tilted" else 0.02)
    assert float(clean["fluid_nl"]) > 10 and abs(lopsided[1]) > 5


def test_nothing_else_is_a_scan_and_nothing_is_left_out_in_silence(told):
    output, rows = told
    assert rows.keys() == {"clean", "failed", *WITH_SPACING, *WITHOUT_SPACING}
    assert "number 5 is missing" in rows["failed"]["reason"]
    with (output / "passed-over.csv").open(encoding="utf-8-sig") as file:
        lines = [" ".join(line) for line in csv.reader(file)][1:]
    names = ["eye.sdb", "eye.OCT", "eye.npy", "flow.dcm", "bscan7 - Copy.png"]
    assert [sum(name in line for line in lines) for name in names] == [1] * len(lines)


def test_what_nobody_has_stated_is_empty_with_its_reason(archive, tmp_path):
    names = ["converted.dcm", "beam-width.dcm", "calibrated.tif"]
    rows = rows_of([archive / name for name in names], tmp_path)
    for name, column, reason in [
        ("converted", "fluid_nl", Reason.NO_SPACING),
        ("beam-width", "fluid_nl", Reason.NO_BETWEEN),
        ("calibrated", UPPER, Reason.NOT_ORIENTED),
    ]:
        assert rows[name][column] == "" and reason in rows[name]["not_measured"]


def test_a_spacing_for_other_files_changes_no_number(archive, told, tmp_path):
    inputs = [archive / "calibrated.tif", archive / "beam-width.dcm"]
    rows = rows_of(inputs, tmp_path, spacing=(3.87, 11.7, 122), order="inferior-first")
    assert rows["calibrated"]["fluid_nl"] == told[1]["calibrated"]["fluid_nl"]
    assert rows["beam-width"]["fluid_nl"] == ""
    assert all("keeps its own spacing" in row["notes"] for row in rows.values())


def test_a_shadow_over_the_edema_is_never_no_edema(tmp_path):
    pixels = simulate.bscan(3, types=["SRD"]).scan.pixels[0].copy()
    pixels[:, 230:540] = np.random.default_rng(0).integers(0, 12, (len(pixels), 310))
    Image.fromarray(pixels).save(tmp_path / "shadow.png")
    (row,) = rows_of(tmp_path / "shadow.png", tmp_path / "out").values()
    assert "center_hidden" in row["flags"]
    assert row["dme_type"] != "none" and row["srd_px"] != "0"
