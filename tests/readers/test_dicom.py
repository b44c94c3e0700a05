from dataclasses import replace

import numpy as np
import pytest
import scan_files as files
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate
from pydicom.fileset import FileSet

from edemap import Eye, Spacing, read, read_all
from edemap.errors import ReadError
from edemap.readers import NoScanError, discover
from edemap.scan import Pattern

SCAN = files.example()


def changed(path, scan=SCAN, syntax=uid.ExplicitVRLittleEndian, options=None, **fields):
    instance = files.opt_instance(scan, **options or {})
    instance.update(fields)
    return files.save_instance(instance, path, syntax)


def test_without_positions_the_order_is_kept_and_not_trusted(tmp_path):
    scan = read(files.write_dicom(SCAN, tmp_path / "a", planes=False))
    assert (scan.oriented, scan.spacing) == (None, Spacing(4, 12))
    assert np.array_equal(scan.pixels, SCAN.pixels[::-1])


@pytest.mark.parametrize(
    ("options", "between", "expected"),
    [
        ({}, 0.5, 120),
        ({"planes": False}, 0.25, 250),
        ({"planes": False}, None, None),
        ({"planes": False, "locations": True}, None, 120),
        ({"planes": False, "locations": True}, 0.014, 120),
    ],
)
def test_slice_thickness_is_no_distance(options, between, expected, tmp_path):
    instance = files.opt_instance(SCAN, **options)
    measures = instance.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    measures.update({"SliceThickness": 0.014, "SpacingBetweenSlices": between})
    scan = read(files.save_instance(instance, tmp_path / "a"))
    assert scan.spacing.between == pytest.approx(expected)


def test_spacing_in_each_frame_s_own_groups(tmp_path):
    instance = files.opt_instance(SCAN)
    for groups in instance.PerFrameFunctionalGroupsSequence:
        groups.update(instance.SharedFunctionalGroupsSequence[0])
    del instance.SharedFunctionalGroupsSequence
    assert read(files.save_instance(instance, tmp_path / "a")).spacing == SCAN.spacing


@pytest.mark.parametrize("cosines", [None, [1, 0, 0, 0, 0, -1]])
def test_planes_that_are_not_anatomical_give_only_distances(cosines, tmp_path):
    instance = files.opt_instance(SCAN, order=range(5))
    for index, groups in enumerate(instance.PerFrameFunctionalGroupsSequence):
        groups.PlanePositionSequence[0].ImagePositionPatient = [0, index / -10, 0]
        groups.PlaneOrientationSequence[0].ImageOrientationPatient = cosines
    scan = read(files.save_instance(instance, tmp_path / "a"))
    assert (scan.oriented, scan.spacing.between) == (None, pytest.approx(100))
    assert np.array_equal(scan.pixels, SCAN.pixels)


def test_placeholder_planes_and_spacing_are_unknown(tmp_path):
    instance = files.opt_instance(SCAN)
    instance.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].PixelSpacing = [1, 1]
    for groups in instance.PerFrameFunctionalGroupsSequence:
        groups.PlanePositionSequence[0].ImagePositionPatient = [0, 0, 0]
    scan = read(files.save_instance(instance, tmp_path / "a"))
    assert (scan.spacing, scan.oriented, scan.pattern) == (None, None, Pattern.RASTER)


@pytest.mark.parametrize(
    "syntax", [uid.ExplicitVRLittleEndian, uid.JPEG2000Lossless, uid.JPEGLSLossless]
)
@pytest.mark.parametrize("bits", [12, 16])
def test_deep_pixels(bits, syntax, tmp_path):
    words = (SCAN.pixels[::-1] * ((2**bits - 1) / 255)).round().astype("<u2")
    depth = {"BitsAllocated": 16, "BitsStored": bits, "HighBit": bits - 1}
    path = changed(tmp_path / "a", syntax=syntax, PixelData=words.tobytes(), **depth)
    assert np.array_equal(read(path).pixels, SCAN.pixels)


def test_a_window_and_white_as_zero(tmp_path):
    words = 20000 + 10 * (255 - SCAN.pixels[::-1].astype("<u2"))
    path = changed(
        tmp_path / "a",
        **{"BitsAllocated": 16, "BitsStored": 16, "HighBit": 15, "PixelData": words.tobytes()},
        **{"WindowCenter": 21275, "WindowWidth": 2550, "PhotometricInterpretation": "MONOCHROME1"},
    )
    assert np.array_equal(read(path).pixels, SCAN.pixels)


@pytest.mark.parametrize(
    ("fields", "eye"),
    [
        ({"Laterality": "L"}, None),
        ({"ImageLaterality": "B"}, None),
        ({"ImageLaterality": "", "Laterality": "L"}, Eye.OS),
    ],
)
def test_the_eye_is_known_only_if_its_fields_agree(fields, eye, tmp_path):
    assert read(changed(tmp_path / "a", **fields)).eye == eye


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"SOPClassUID": uid.OphthalmicPhotography8BitImageStorage}, "a photograph"),
        ({"SOPClassUID": uid.EncapsulatedPDFStorage}, "a report"),
        ({"SOPClassUID": uid.SegmentationStorage}, "Segmentation"),
        ({"SOPClassUID": uid.RawDataStorage, "Manufacturer": "Carl Zeiss Meditec"}, r"\.img"),
        ({"SeriesDescription": "Macula 6x6 OCTA, flow"}, "flow"),
        (
            {"SOPClassUID": uid.OphthalmicOpticalCoherenceTomographyBscanVolumeAnalysisStorage},
            "flow",
        ),
        ({"SeriesDescription": "OCTA 6x6", "ImageType": ["DERIVED", "SECONDARY"]}, "flow"),
        ({"Modality": "OP"}, "a photograph"),
        ({"ProtocolName": "Optic Disc Cube 200x200"}, "optic disc"),
        ({"ScanPatternTypeCodeSequence": files.code("128284", "DCM", "Circle")}, "circle"),
    ],
)
def test_what_is_no_macular_scan_is_passed_over(fields, reason, tmp_path):
    with pytest.raises(NoScanError, match=reason):
        read(changed(tmp_path / "other", **fields))
    scan = files.write_dicom(SCAN, tmp_path / "1.2.840.3")
    assert read(tmp_path).source == scan


@pytest.mark.parametrize("name", ["Macula 6x6 OCTA", "Angiography 3x3 mm", "Flow scan, structural"])
def test_the_structure_of_an_angiography_scan_is_read(name, tmp_path):
    assert read(changed(tmp_path / "a", SeriesDescription=name)).spacing == SCAN.spacing


@pytest.mark.parametrize("white", [100, 255])
def test_a_converter_s_geometry_is_unknown_and_can_be_supplied(white, tmp_path):
    instance = files.opt_instance(replace(SCAN, spacing=Spacing(2, 2, 4)), order=range(5))
    del instance.FrameOfReferenceUID
    words = (SCAN.pixels * (white / 255)).round().astype("<u2")
    depth = {"BitsAllocated": 16, "BitsStored": 16, "HighBit": 15, "PixelData": words.tobytes()}
    instance.update({"ImageType": ["DERIVED", "SECONDARY"], **depth})
    for index, groups in enumerate(instance.PerFrameFunctionalGroupsSequence):
        groups.PlanePositionSequence[0].ImagePositionPatient = [0, 0, index / 250]
    path = files.save_instance(instance, tmp_path / "a")
    bare = read(path)
    assert (bare.spacing, bare.oriented, bare.eye) == (None, None, Eye.OD)
    assert "converter" in bare.provenance.notes[0]
    scan = read(path, spacing=(4, 12, 120), order="superior-first")
    assert (scan.spacing, scan.oriented) == (SCAN.spacing, True)
    assert np.abs(scan.pixels.astype(int) - SCAN.pixels).max() <= 1


def test_a_derived_file_with_a_frame_of_reference_keeps_its_geometry(tmp_path):
    scan = read(changed(tmp_path / "a", ImageType=["DERIVED", "SECONDARY"]))
    assert (scan.spacing, scan.oriented) == (SCAN.spacing, True)


@pytest.mark.parametrize("name", ["a.dcm", "IM0001"])
@pytest.mark.parametrize(
    ("syntax", "meta"),
    [
        *((s, m) for s in (uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian) for m in (0, 1)),
        *((s, 1) for s in (uid.JPEG2000Lossless, uid.RLELossless)),
    ],
)
def test_a_file_with_no_preamble(syntax, meta, name, tmp_path):
    large = files.example((5, 120, 130))  # So that its pixels are read on demand.
    data = files.write_dicom(large, tmp_path / name, syntax).read_bytes()
    start = 132 if meta else 144 + int.from_bytes(data[140:144], "little")
    (tmp_path / name).write_bytes(data[start:])
    scan = read(tmp_path)
    assert np.array_equal(scan.pixels, large.pixels)
    assert (scan.spacing, scan.eye) == (large.spacing, Eye.OD)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.JPEG2000Lossless])
def test_a_file_that_starts_with_the_mark(syntax, tmp_path):
    large = files.example((5, 120, 130))
    path = files.write_dicom(large, tmp_path / "IM0001", syntax)
    path.write_bytes(path.read_bytes()[128:])
    assert np.array_equal(read(tmp_path).pixels, large.pixels)


def test_a_damaged_series_costs_the_one_beside_it_nothing(tmp_path):
    damaged = files.write_dicom_series(SCAN, tmp_path)
    damaged.write_bytes(damaged.read_bytes()[:-99])
    (tmp_path / "other").mkdir()
    files.write_dicom_series(SCAN, tmp_path / "other")
    for file in list((tmp_path / "other").iterdir()):
        file.rename(tmp_path / file.name.replace("IM", "OT"))
    first, second = discover([tmp_path])
    with pytest.raises(ReadError, match="cut off"):
        read(first)
    assert np.array_equal(read(second).pixels, SCAN.pixels)


def test_scrambled_cirrus_pixels_name_the_export_to_use(tmp_path):
    instance = files.opt_instance(SCAN)
    instance.update(
        {"Manufacturer": "Carl Zeiss Meditec", "PixelData": encapsulate([b"Z" * 99] * 5)}
    )
    instance.file_meta.TransferSyntaxUID = uid.JPEG2000
    instance.save_as(tmp_path / "a", enforce_file_format=True)
    with pytest.raises(ReadError, match=r"scrambled.*raw export"):
        read(tmp_path / "a")


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.JPEG2000Lossless])
@pytest.mark.parametrize("count", [4, 6])
def test_a_wrong_number_of_frames(count, syntax, tmp_path):
    instance = files.opt_instance(SCAN)
    files.save_instance(instance, tmp_path / "a", syntax)
    instance.update({"NumberOfFrames": count, "PerFrameFunctionalGroupsSequence": []})
    instance.save_as(tmp_path / "a", enforce_file_format=True)
    with pytest.raises(ReadError, match="inconsistent"):
        read(tmp_path / "a")


def test_a_dicomdir_and_its_folder_give_each_scan_once(tmp_path):
    disc = FileSet()
    for number, scan in enumerate([SCAN, replace(SCAN, eye=Eye.OS), SCAN]):
        instance = files.opt_instance(scan)
        if number == 2:
            instance.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
        disc.add(instance)
    disc.write(tmp_path)
    (tmp_path / "VERSION").write_text("1")
    for path in (tmp_path, tmp_path / "DICOMDIR"):
        assert sorted(scan.eye for scan in read_all(path)) == [Eye.OD, Eye.OS]
    assert len(list(discover([tmp_path / "DICOMDIR", tmp_path]))) == 3


def test_the_files_of_a_series_are_one_unit(tmp_path):
    files.write_dicom_series(SCAN, tmp_path)
    (unit,) = discover([tmp_path])
    assert all(list(discover([file])) == [unit] for file in tmp_path.iterdir())


def test_a_concatenation(tmp_path):
    def part(number, order):
        fields = {"InConcatenationNumber": number, "InConcatenationTotalNumber": 2}
        return changed(
            tmp_path / f"{number}", options={"order": order}, ConcatenationUID="2.25.1", **fields
        )

    with pytest.raises(ReadError, match="only 1 of its 2 files"):
        read(part(1, [0, 1, 2]))
    assert np.array_equal(read(part(2, [3, 4])).pixels, SCAN.pixels)


def test_a_series_that_lost_a_file(tmp_path):
    first = files.write_dicom_series(SCAN, tmp_path)
    (tmp_path / "IM3C0C8EA1").unlink()
    with pytest.raises(ReadError, match="only 4 of its 5 files"):
        read(first)


@pytest.mark.parametrize("planes", [True, False])
def test_every_other_file_of_a_series_is_placed_or_refused(planes, tmp_path):
    first = files.write_dicom_series(SCAN, tmp_path, planes=planes)
    for file in list(tmp_path.iterdir()):
        if dcmread(file).InstanceNumber % 2 == 0:
            file.unlink()
    if planes:
        assert read(first).positions == pytest.approx([0, 240, 480])
    else:
        with pytest.raises(ReadError, match="only 3 of its 5 files"):
            read(first)
