import shutil
import subprocess
from dataclasses import replace

import highdicom
import numpy as np
import pydicom
import pytest
import scan_files as files

from edemap import Eye, read
from edemap.errors import UsageError
from edemap.export import dicom
from edemap.measurement import measure
from edemap.result import Status
from edemap.scan import Pattern

VOLUME = files.example((9, 24, 56), (4.0, 60.0, 400.0), Eye.OS)


def named(**options):
    return lambda scan, folder: files.write_dicom(scan, folder / "scan.dcm", **options)


def bare(scan, folder):
    """As anonymisers and converters leave a file: no geometry, no eye, few fields."""
    instance = files.opt_instance(replace(scan, eye=None), planes=False)
    for keyword in (
        "SharedFunctionalGroupsSequence",
        "PatientSex",
        "StudyID",
        "LossyImageCompression",
    ):
        del instance[keyword]
    return files.save_instance(instance, folder / "scan.dcm")


SOURCES = {
    "planes": (VOLUME, named()),
    "shuffled": (VOLUME, named(order=[3, 0, 8, 1, 2, 7, 4, 6, 5])),
    "right to left": (VOLUME, named(angle=180)),
    "tilted": (VOLUME, named(angle=11)),
    "vertical": (VOLUME, named(angle=90)),
    "uneven": (replace(VOLUME, positions=np.r_[0:1200:400, 1000:2200:200] * 1.0), named()),
    "no planes": (VOLUME, named(planes=False, locations=True)),
    "compressed": (VOLUME, named(syntax=pydicom.uid.JPEG2000Lossless)),
    "a file a B-scan": (VOLUME, files.write_dicom_series),
    "radial": (replace(VOLUME, pattern=Pattern.RADIAL), named()),
    "line": (files.example((1, 24, 56), (4.0, 60.0)), named()),
    "bare": (VOLUME, bare),
}


def labels_of(pixels):
    """Labels that follow from the pixels, so that any frame's can be told from its source."""
    return (pixels // 7 % 4).astype(np.uint8)


def exported(name, folder, result_of, **options):
    stored, write = SOURCES[name]
    (folder / "in").mkdir()
    scan = read(write(stored, folder / "in"))
    result = result_of(scan, labels_of(scan.pixels), **options)
    measurements = measure(result, "scan")
    dicom.export(result, measurements, folder)
    sources = [pydicom.dcmread(path) for path in (folder / "in").iterdir()]
    return {source.SOPInstanceUID: source for source in sources}, measurements


@pytest.mark.parametrize("name", SOURCES)
def test_each_frame_covers_the_source_frame_it_names(name, tmp_path, result_of):
    sources, _ = exported(name, tmp_path, result_of)
    segmentation = pydicom.dcmread(tmp_path / "segmentation.dcm")
    groups = segmentation.PerFrameFunctionalGroupsSequence
    assert len(groups) == 3 * len(SOURCES[name][0].pixels)
    for frame, group in zip(segmentation.pixel_array, groups, strict=True):
        reference = group.DerivationImageSequence[0].SourceImageSequence[0]
        source, index = (
            sources[reference.ReferencedSOPInstanceUID],
            reference.ReferencedFrameNumber - 1,
        )
        pixels = source.pixel_array.reshape(-1, *frame.shape)[index]
        number = group.SegmentIdentificationSequence[0].ReferencedSegmentNumber
        assert np.array_equal(frame, labels_of(pixels) == number)
        position = group.PlanePositionSequence[0].ImagePositionPatient
        if name in ("no planes", "radial", "line", "bare"):
            assert segmentation.FrameOfReferenceUID != source.get("FrameOfReferenceUID")
            assert position[2] == pytest.approx(index * (0.4 if name == "no planes" else 1))
        else:
            assert segmentation.FrameOfReferenceUID == source.FrameOfReferenceUID
            plane = source.PerFrameFunctionalGroupsSequence[index].PlanePositionSequence[0]
            assert np.allclose(position, plane.ImagePositionPatient)
    assert segmentation.StudyInstanceUID == source.StudyInstanceUID
    assert segmentation.PatientID == files.PATIENT_ID


@pytest.mark.parametrize("name", ["planes", "no planes"])
def test_highdicom_finds_the_frames_again(name, tmp_path, result_of):
    sources, _ = exported(name, tmp_path, result_of)
    ((uid, source),) = sources.items()
    segmentation = highdicom.seg.segread(tmp_path / "segmentation.dcm")
    labels = segmentation.get_pixels_by_source_frame(uid, range(1, 10), combine_segments=True)
    assert np.array_equal(labels, labels_of(source.pixel_array))
    assert segmentation.ImageLaterality == "L"


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="dicom3tools is not installed")
@pytest.mark.parametrize("name", SOURCES)
def test_the_validator_finds_no_error(name, tmp_path, result_of):
    exported(name, tmp_path, result_of)
    for file, kind in {"segmentation": "Segmentation", "measurements": "Comprehensive3DSR"}.items():
        said = subprocess.run(
            ["dciodvfy", tmp_path / f"{file}.dcm"], capture_output=True, text=True
        )
        lines = said.stderr.splitlines()
        assert kind in lines
        assert not [line for line in lines if "Error" in line]


@pytest.mark.skipif(not shutil.which("segimage2itkimage"), reason="dcmqi is not installed")
@pytest.mark.parametrize("name", SOURCES)
def test_dcmqi_loads_every_labelled_pixel(name, tmp_path, result_of):
    import SimpleITK

    exported(name, tmp_path, result_of)
    options = ["--inputDICOM", tmp_path / "segmentation.dcm", "--outputDirectory", tmp_path]
    subprocess.run(["segimage2itkimage", *options], capture_output=True, check=True)
    loaded = [SimpleITK.ReadImage(path) for path in tmp_path.glob("*.nrrd")]
    count = sum(np.count_nonzero(SimpleITK.GetArrayFromImage(image)) for image in loaded)
    assert count == np.count_nonzero(labels_of(SOURCES[name][0].pixels))


def test_labels_follow_the_frames_of_a_source_whose_order_was_declared(tmp_path, result_of):
    path = files.write_dicom(VOLUME, tmp_path / "scan.dcm", planes=False)
    scan = read(path, order="inferior-first", spacing=(None, None, 400))
    result = result_of(scan, labels_of(scan.pixels))
    dicom.export(result, measure(result, "scan"), tmp_path)
    source, segmentation = (
        pydicom.dcmread(path),
        highdicom.seg.segread(tmp_path / "segmentation.dcm"),
    )
    labels = segmentation.get_pixels_by_source_frame(
        source.SOPInstanceUID, range(1, 10), combine_segments=True
    )
    assert np.array_equal(labels, labels_of(source.pixel_array))
    assert segmentation.get_volume().spacing == pytest.approx((0.4, 0.004, 0.06))


def test_the_report_holds_what_was_measured_and_nothing_else(tmp_path, result_of):
    _, measurements = exported("planes", tmp_path, result_of, types=("CME", "SRD"))
    content = highdicom.sr.srread(tmp_path / "measurements.dcm").content
    segments = content.get_volumetric_roi_measurement_groups()
    assert [group.finding_type.value for group in segments] == ["CME", "SRD"]
    reported = {
        item[0].ContentSequence[0].TextValue: item.value
        for group in (*segments, *content.get_image_measurement_groups())
        for item in group.get_measurements()
    }
    assert {"cme_nl", "srd_nl_1mm", "cst_um", "thickness_um_inner_nasal"} <= reported.keys()
    (thickness,) = content.get_image_measurement_groups()
    loinc = [item for item in thickness.get_measurements() if item.name.scheme_designator == "LN"]
    assert [(item.name.value, item.value) for item in loinc] == [("57109-1", reported["cst_um"])]
    assert "thickness_um_outer_nasal" not in reported
    assert reported == {name: pytest.approx(measurements[name]) for name in reported}


def test_a_name_in_another_alphabet_survives(tmp_path, result_of):
    instance = files.opt_instance(VOLUME)
    instance.update({"SpecificCharacterSet": "ISO_IR 192", "PatientName": "Ωμέγα^Ζωή"})
    scan = read(files.save_instance(instance, tmp_path / "scan.dcm"))
    result = result_of(scan, np.zeros_like(scan.pixels))
    dicom.export(result, measure(result, "scan"), tmp_path)
    for name in ("segmentation", "measurements"):
        assert pydicom.dcmread(tmp_path / f"{name}.dcm").PatientName == "Ωμέγα^Ζωή"


@pytest.mark.parametrize(
    ("kind", "status", "cause"),
    [("VOL", Status.OK, "read from DICOM"), ("DICOM", Status.UNGRADABLE, "ungradable")],
)
def test_nothing_is_written_where_it_cannot_be_right(kind, status, cause, tmp_path, result_of):
    path = files.WRITERS[kind](VOLUME, tmp_path)
    result = result_of(read(path), np.zeros_like(VOLUME.pixels), status=status)
    with pytest.raises(UsageError, match=cause):
        dicom.export(result, measure(result, "scan"), tmp_path)
    assert list(tmp_path.iterdir()) == [path]
