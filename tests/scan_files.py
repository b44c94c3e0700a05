"""Writes a Scan in each format that edemap reads, the way a device would, identity included.

`WRITERS[name](scan, folder)` returns the path to read. None of this uses edemap's own code.
"""

import datetime
import gzip
import io
import struct
import zlib
from functools import partial
from itertools import count
from xml.sax.saxutils import escape

import imagecodecs
import numpy as np
import pydicom
import tifffile
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from edemap.scan import Eye, Pattern, Scan, Spacing

NAME, PATIENT_ID, BIRTH = "Zzyzx", "QX4711", "19510203"
IDENTITY = (NAME, PATIENT_ID, BIRTH)
DATE = datetime.date(2024, 3, 14)
_uids = (f"2.25.{number}" for number in count(10**12))


def example(shape=(5, 40, 48), spacing=(4.0, 12.0, 120.0), eye=Eye.OD, **fields):
    """A small scan that looks different along every axis and in every direction."""
    bscan, row, column = np.indices(shape)
    pixels = 20 + 90 * bscan / shape[0] + 80 * row / shape[1] + 50 * (column / shape[2]) ** 2
    return Scan(pixels.astype(np.uint8), spacing and Spacing(*spacing), eye, date=DATE, **fields)


def lines_of(scan, angle=0):
    """(start x, start y, end x, end y) per B-scan in mm, y downwards, turned by degrees."""
    bscans, _, columns = scan.pixels.shape
    half = columns * scan.spacing.lateral / 2000
    y = np.zeros(bscans) if scan.positions is None else scan.positions / 1000
    y = y - y.mean()
    turns = np.radians(angle) + np.arange(bscans) * np.pi / bscans * (
        scan.pattern == Pattern.RADIAL
    )
    ends = np.stack([-half + 1j * y, half + 1j * y], axis=1) * np.exp(1j * turns)[:, None]
    return (ends + 4.5 + 4.5j).view(float)


def _inferior_first(scan):
    indices = range(len(scan.pixels))
    return indices[::-1] if scan.pattern == Pattern.RASTER else indices


def _side(scan):
    return {Eye.OD: "R", Eye.OS: "L", None: ""}[scan.eye]


def _ticks(scan):
    days = (scan.date - datetime.date(1601, 1, 1)).days if scan.date else 0
    return days * 86400 * 10**7


def _encoded(frame, kind, **options):
    stream = io.BytesIO()
    Image.fromarray(frame).save(stream, kind, **options)
    return stream.getvalue()


INFRARED = (np.indices((90, 90)).sum(axis=0)).astype(np.uint8)
"""It covers 9 mm, with the middle of `lines_of` at its own."""
ZONES = ("C0", "N1", "N2", "S1", "S2", "T1", "T2", "I1", "I2")


def write_vol(scan, path, *, angle=0, pattern=None, grid=None):
    """`grid` is the centre in mm, and the thickness in mm of each of `ZONES`."""
    bscans, rows, columns = scan.pixels.shape
    spacing, size = scan.spacing, 256 + 8 * columns
    header = struct.pack(
        "<12s3i3d2i2did4sQ2i36x24s",
        *(b"HSF-OCT-103", columns, bscans, rows),
        *(spacing.lateral / 1000, (spacing.between or 0) / 1000, spacing.axial / 1000),
        *(90, 90, 0.1, 0.1, 30, 0.0, str(scan.eye or "").encode(), _ticks(scan)),
        pattern or {Pattern.LINE: 1, Pattern.RASTER: 3, Pattern.RADIAL: 5}[scan.pattern],
        *(size, PATIENT_ID.encode()),
    )
    lines = lines_of(scan, angle)
    layers = scan.device_lines or np.full((2, bscans, columns), np.finfo("f4").max)
    with path.open("wb") as file:
        file.write(header.ljust(2048, b"\0") + INFRARED.tobytes())
        for i in _inferior_first(scan):
            file.write(struct.pack("<12si4d2i200x", b"HSF-BS-103", size, *lines[i], 2, 256))
            file.write(np.array([layers[0][i], layers[1][i]], "<f4").tobytes())
            file.write(((scan.pixels[i] / 255) ** 4).astype("<f4").tobytes())
        if grid:
            file.write(struct.pack("<i5d12xf" + "f4x" * 9, 3, 1, 3, 6, *grid[0], 8.5, *grid[1]))
    return path


def e2e_records(scan, *, modality="OCT", circle=False, infrared=False):
    """The (kind, B-scan number, content) records of one series."""
    bscans, rows, columns = scan.pixels.shape
    mantissa, exponent = np.frexp(np.maximum((np.arange(256) / 255) ** 4, 2.0**-63))
    words = (exponent + 62) * 1024 + ((2 * mantissa - 1) * 1024).astype(int)
    degrees = (lines_of(scan) - 4.5) / 0.29
    side = round(30 * 290 / scan.spacing.lateral) if infrared else 4
    records = [
        (11, -1, bytes(14) + _side(scan).encode().ljust(13, b"\0")),
        (9008, -1, struct.pack("<2I256s", 1, 256, modality.encode("utf-16-le"))),
        (0x40000000, -1, struct.pack(f"<5I{side**2}x", 0, 0x02010201, side**2, side, side)),
    ]
    for number, i in enumerate(_inferior_first(scan)):
        info = struct.pack(
            "<4x2I4f8xf24x3I12xQ",
            *(rows, columns, *degrees[i], scan.spacing.axial / 1000),
            *(bscans, number, 2 if circle else 1, _ticks(scan)),
        )
        image = struct.pack(
            "<5I", 20 + 2 * rows * columns, 0x02200201, rows * columns, rows, columns
        )
        records += [
            (10004, 2 * number, info.ljust(428, b"\0")),
            (0x40000000, 2 * number, image + words.astype("<u2")[scan.pixels[i]].tobytes()),
        ]
    return records


def write_e2e_records(series, path):
    """An E2E file from the records of each series, with a directory for every eight."""
    patient = struct.pack("31s66s5x25s", b"Ann", NAME.encode(), PATIENT_ID.encode())
    records = [((1, -1, -1, -1), 9, patient)] + [
        ((1, 1, 100 + index, number), kind, content)
        for index, records in enumerate(series)
        for kind, number, content in records
    ]
    data, previous = bytearray(88), 0
    for first in range(0, len(records), 8):
        directory = len(data)
        data += struct.pack("<12s24x4I", b"MDbDir", 8, directory, previous, 0) + bytes(8 * 44)
        for index, (ids, kind, content) in enumerate(records[first : first + 8]):
            entry, at = directory + 52 + 44 * index, len(data)
            struct.pack_into("<3I4x4i4xI", data, entry, entry, at, len(content), *ids, kind)
            data += struct.pack(
                "<12s4x3I4x4i4xI4x", b"MDbData", entry, at, len(content), *ids, kind
            )
            data += content
        previous = directory
    data[:88] = struct.pack("<36s36s4I", b"CMDb", b"MDbMDir", 8, previous, 0, 0)
    path.write_bytes(data)
    return path


def write_e2e(scan, path):
    return write_e2e_records([e2e_records(scan)], path)


def write_xml(scan, path, *, angle=0, series_alone=False, eye_on_images=False, grid=None):
    """`grid` is as for `write_vol`, and comes with the infrared image."""

    def tags(**contents):
        return "".join(f"<{tag}>{content}</{tag}>" for tag, content in contents.items())

    _, rows, columns = scan.pixels.shape
    images, lines = "", lines_of(scan, angle).round(4)
    side = tags(Laterality=_side(scan))
    if grid:
        Image.fromarray(INFRARED).save(path.parent / "infrared.tif")
        center = tags(Coord=tags(X=grid[0][0] / 0.1, Y=grid[0][1] / 0.1))
        zones = "".join(
            tags(Zone=tags(Name=name, AvgThickness=mm, ValidPixelPercentage=100 if mm else 60))
            for name, mm in zip(ZONES, grid[1], strict=True)
        )
        images = tags(
            ThicknessGrid=tags(Diameter3="6.00", CenterPos=center, TotalVolume=8.5) + zones,
            Image=tags(
                ImageType=tags(Type="LOCALIZER"),
                OphthalmicAcquisitionContext=tags(Width=90, Height=90, ScaleX=0.1, ScaleY=0.1),
                ImageData=tags(ExamURL="infrared.tif"),
            ),
        )
    for i in _inferior_first(scan):
        name = f"{zlib.crc32(f'{path.name}{i}'.encode()):08X}.tif"
        Image.fromarray(scan.pixels[i]).convert("RGB").save(path.parent / name)
        context = tags(
            Width=columns,
            Height=rows,
            ScaleX=scan.spacing.lateral / 1000,
            ScaleY=scan.spacing.axial / 1000,
            Start=tags(Coord=tags(X=lines[i, 0], Y=lines[i, 1])),
            End=tags(Coord=tags(X=lines[i, 2], Y=lines[i, 3])),
        )
        url = escape(f"file:///C:\\exports\\{NAME}\\{name}")
        images += tags(
            Image=side * eye_on_images
            + tags(
                ImageType=tags(Type="OCT"),
                OphthalmicAcquisitionContext=context,
                ImageData=tags(ExamURL=url),
            )
        )
    day = scan.date and tags(Year=scan.date.year, Month=scan.date.month, Day=scan.date.day)
    series = tags(Type="Volume", NumImages=len(scan.pixels)) + side * (not eye_on_images) + images
    if series_alone:
        path.write_text(tags(Series=series), encoding="utf-8-sig")
        return path
    study = tags(StudyDate=tags(Date=day), Series=series)
    patient = tags(PatientID=PATIENT_ID, LastName=NAME, Study=study)
    path.write_text(tags(HEDX=tags(BODY=tags(Patient=patient))), encoding="utf-8")
    return path


def write_topcon(scan, path, *, mode=2, fixation=2):
    """FDA or FDS, by the suffix."""
    bscans, rows, columns = scan.pixels.shape
    spacing = scan.spacing
    extent = columns * spacing.lateral / 1000, bscans * (spacing.between or 0) / 1000
    day = scan.date.timetuple()[:3] if scan.date else (0, 0, 0)
    chunks = {
        "PATIENT_INFO_02": struct.pack("32s32x32s519x", PATIENT_ID.encode(), NAME.encode()),
        "CAPTURE_INFO_02": struct.pack("<B105x3H6x", scan.eye == Eye.OS, *day),
        "PARAM_SCAN_04": struct.pack("<3xB8x3d25x", fixation, *extent, spacing.axial),
    }
    if path.suffix == ".fda":
        streams = [_encoded(frame, "JPEG2000", no_jp2=True) for frame in scan.pixels]
        chunks["IMG_JPEG"] = struct.pack("<B8x3I4x", mode, columns, rows, bscans) + b"".join(
            struct.pack("<I", len(stream)) + stream for stream in streams
        )
    else:
        words = (scan.pixels.astype("<u2") * 140 + 13000).tobytes()
        chunks["IMG_SCAN_03"] = (
            struct.pack("<B4IxI", mode, columns, rows, 16, bscans, len(words)) + words
        )
    with path.open("wb") as file:
        file.write(b"FOCT" + path.suffix[1:].upper().encode() + struct.pack("<2I", 1, 1001))
        for name, content in chunks.items():
            file.write(bytes([len(name) + 1]) + f"@{name}".encode())
            file.write(struct.pack("<I", len(content)) + content)
        file.write(b"\0")
    return path


def write_img(scan, folder, *, protocol="Macular Cube", ending="cube_z"):
    """A Cirrus export, whose B-scans always have 1024 rows."""
    bscans, rows, columns = scan.pixels.shape
    path = folder / f"P1_{protocol} {columns}x{bscans}_3-14-2024_9-5-1_{scan.eye}_sn1_{ending}.img"
    np.pad(scan.pixels, ((0, 0), (0, 1024 - rows), (0, 0)))[::-1, ::-1, ::-1].tofile(path)
    return path


def dataset(**values):
    item = Dataset()
    item.update(values)
    return item


def code(value, scheme, meaning):
    return [dataset(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning)]


def _decimals(*values):
    return [f"{value:.8g}" for value in values]


def opt_instance(scan, *, planes=True, locations=False, order=None, angle=0):
    """An Ophthalmic Tomography instance that holds the B-scans `order`, by default inferior first.

    `planes` gives it a frame of reference and plane positions; `locations`, lines on a photograph.
    """
    order = list(_inferior_first(scan) if order is None else order)
    _, rows, columns = scan.pixels.shape
    day = f"{scan.date or DATE:%Y%m%d}"
    retina = code("5665001", "SCT", "Retina")
    measures = dataset(
        PixelSpacing=_decimals(scan.spacing.axial / 1000, scan.spacing.lateral / 1000)
    )
    if scan.spacing.between:
        measures.SliceThickness = _decimals(scan.spacing.between / 1000)
    frames = []
    for number, (x0, y0, x1, y1) in enumerate(lines_of(scan, angle)[order], 1):
        frame = dataset(FrameContentSequence=[dataset(InStackPositionNumber=number, StackID="1")])
        if planes:
            along = np.array([x1 - x0, 0, y0 - y1]) / np.hypot(x1 - x0, y1 - y0)
            frame.PlanePositionSequence = [dataset(ImagePositionPatient=_decimals(x0, 0, -y0))]
            frame.PlaneOrientationSequence = [
                dataset(ImageOrientationPatient=_decimals(*along, 0, 1, 0))
            ]
        if locations:
            location = dataset(
                ReferenceCoordinates=[float(mm / 0.0117) for mm in (y0, x0, y1, x1)],
                OphthalmicImageOrientation="LINEAR",
            )
            frame.OphthalmicFrameLocationSequence = [location]
        frames.append(frame)
    instance = dataset(
        SOPClassUID=uid.OphthalmicTomographyImageStorage,
        SOPInstanceUID=next(_uids),
        StudyInstanceUID=next(_uids),
        SeriesInstanceUID=next(_uids),
        PatientName=f"{NAME}^Ann",
        PatientID=PATIENT_ID,
        PatientBirthDate=BIRTH,
        PatientSex="F",
        StudyDate=day,
        StudyTime="090501",
        StudyID="1",
        AccessionNumber="",
        ReferringPhysicianName="",
        Modality="OPT",
        Manufacturer="Test",
        SeriesNumber=1,
        InstanceNumber=1,
        ImageType=["ORIGINAL", "PRIMARY"],
        AcquisitionDateTime=f"{day}090501",
        ImageLaterality=_side(scan),
        AnatomicRegionSequence=retina,
        NumberOfFrames=len(order),
        Rows=rows,
        Columns=columns,
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        BitsAllocated=8,
        BitsStored=8,
        HighBit=7,
        PixelRepresentation=0,
        LossyImageCompression="00",
        SharedFunctionalGroupsSequence=[dataset(PixelMeasuresSequence=[measures])],
        PerFrameFunctionalGroupsSequence=frames,
        PixelData=scan.pixels[order].tobytes(),
    )
    if planes:
        instance.update({"FrameOfReferenceUID": next(_uids), "PositionReferenceIndicator": ""})
    instance.file_meta = pydicom.dataset.FileMetaDataset()
    instance.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return instance


def _lossless_jpeg(frame):
    """JPEG's lossless process with the first predictor, and a four-bit code for every size."""
    values = frame.astype(int)
    predicted = np.roll(values, 1, axis=1)
    predicted[:, 0] = [128, *values[:-1, 0]]
    codes = {}
    for difference in range(-255, 256):
        size = abs(difference).bit_length()
        extra = (difference - (difference < 0)) % 2**size
        codes[difference] = f"{size << size | extra:0{4 + size}b}"
    bits = "".join(map(codes.get, (values - predicted).ravel().tolist()))
    bits += "1" * (-len(bits) % 8)
    return b"".join(
        [
            b"\xff\xd8\xff\xc3" + struct.pack(">HB2H4B", 11, 8, *frame.shape, 1, 1, 0x11, 0),
            b"\xff\xc4" + struct.pack(">H4xB12x9B", 28, 9, *range(9)),
            b"\xff\xda" + struct.pack(">H6B", 8, 1, 1, 0, 1, 0, 0),
            int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0") + b"\xff\xd9",
        ]
    )


_ENCODERS = {
    uid.JPEGBaseline8Bit: partial(_encoded, kind="JPEG", quality=95),
    uid.JPEG2000Lossless: partial(_encoded, kind="JPEG2000", no_jp2=True),
    uid.JPEGLosslessSV1: _lossless_jpeg,
    uid.JPEGLSLossless: lambda frame: bytes(imagecodecs.jpegls_encode(frame)),
}


def save_instance(instance, path, syntax=uid.ExplicitVRLittleEndian):
    if syntax in _ENCODERS:
        frames = instance.pixel_array.reshape(-1, instance.Rows, instance.Columns)
        instance.PixelData = encapsulate([_ENCODERS[syntax](frame) for frame in frames])
        instance["PixelData"].VR = "OB"
    elif syntax.is_compressed:
        instance.compress(syntax, generate_instance_uid=False)
    instance.file_meta.TransferSyntaxUID = syntax
    instance.save_as(path, enforce_file_format=True)
    return path


def write_dicom(scan, path, syntax=uid.ExplicitVRLittleEndian, **options):
    return save_instance(opt_instance(scan, **options), path, syntax)


def write_dicom_series(scan, folder, **options):
    """A file for each B-scan, with no suffix and with names that give no order."""
    paths, shared = [], ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")
    instances = [opt_instance(scan, order=[i], **options) for i in _inferior_first(scan)]
    for number, instance in enumerate(instances, 1):
        instance.update({key: instances[0].get(key) for key in shared if key in instance})
        instance.InstanceNumber = number
        paths.append(save_instance(instance, folder / f"IM{zlib.crc32(bytes([number])):08X}"))
    return paths[0]


def write_itk(scan, path, *, oriented=True, compress=False):
    """NIfTI or MetaImage by SimpleITK: with true directions, or with ITK's default ones."""
    import SimpleITK

    image = SimpleITK.GetImageFromArray(scan.pixels)
    if spacing := scan.spacing:
        image.SetSpacing(
            [um / 1000 for um in (spacing.lateral, spacing.axial, spacing.between or 1000)]
        )
    if oriented:
        image.SetDirection((1, 0, 0, 0, 1, 0, 0, 0, -1))
    SimpleITK.WriteImage(image, path, useCompression=compress)
    return path


def write_tiff(scan, path):
    """As ImageJ saves a calibrated stack."""
    spacing = scan.spacing
    metadata = {"unit": "um", "spacing": spacing.between or 1, "axes": "ZYX"}
    resolution = 1 / spacing.lateral, 1 / spacing.axial
    tifffile.imwrite(path, scan.pixels, imagej=True, resolution=resolution, metadata=metadata)
    return path


def write_stack(scan, folder, suffix=".png"):
    for number, frame in enumerate(scan.pixels, 1):
        Image.fromarray(frame).save(folder / f"bscan{number}{suffix}")
    return folder


def write_picture(scan, path):
    Image.fromarray(scan.pixels[len(scan.pixels) // 2]).save(path)
    return path


def contains_identity(data):
    """Whether bytes, gzipped or not, hold anything that these files say about the patient."""
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    return any(word.encode() in data for word in IDENTITY)


def _named(write, name, **options):
    return lambda scan, folder: write(scan, folder / name, **options)


WRITERS = {
    "DICOM": _named(write_dicom, "scan.dcm"),
    "DICOM, lines on a photograph": _named(write_dicom, "scan.dcm", planes=False, locations=True),
    "DICOM, implicit": _named(write_dicom, "scan.dcm", syntax=uid.ImplicitVRLittleEndian),
    "DICOM, deflated": _named(write_dicom, "scan.dcm", syntax=uid.DeflatedExplicitVRLittleEndian),
    "DICOM, JPEG": _named(write_dicom, "scan.dcm", syntax=uid.JPEGBaseline8Bit),
    "DICOM, lossless JPEG": _named(write_dicom, "scan.dcm", syntax=uid.JPEGLosslessSV1),
    "DICOM, JPEG-LS": _named(write_dicom, "scan.dcm", syntax=uid.JPEGLSLossless),
    "DICOM, JPEG 2000": _named(write_dicom, "scan.dcm", syntax=uid.JPEG2000Lossless),
    "DICOM, RLE": _named(write_dicom, "scan.dcm", syntax=uid.RLELossless),
    "DICOM, a file a B-scan": write_dicom_series,
    "VOL": _named(write_vol, "scan.vol"),
    "XML": _named(write_xml, "scan.xml"),
    "E2E": _named(write_e2e, "scan.E2E"),
    "FDA": _named(write_topcon, "scan.fda"),
    "FDS": _named(write_topcon, "scan.fds"),
    "IMG": write_img,
    "NIfTI": _named(write_itk, "scan.nii"),
    "NIfTI, gzipped": _named(write_itk, "scan.nii.gz"),
    "MetaImage": _named(write_itk, "scan.mhd"),
    "MetaImage, compressed": _named(write_itk, "scan.mha", compress=True),
    "TIFF": _named(write_tiff, "scan.tif"),
    "stack": write_stack,
}
PICTURE_WRITERS = {
    kind: _named(write_picture, f"scan.{kind.lower()}") for kind in ("PNG", "JPG", "BMP")
}
