import logging
import struct
import tracemalloc
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import mutations
import pytest
import scan_files as files

from edemap import read, read_all
from edemap.errors import InternalError, ReadError
from edemap.readers.formats import FORMATS

SCAN = files.example((4, 24, 32))
KINDS = [*files.WRITERS, *files.PICTURE_WRITERS]
SUFFIXES = [suffix for form in FORMATS for suffix in form.suffixes.split()]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    return mutations.originals(SCAN, tmp_path_factory.mktemp("originals"))


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".txt", ""])
@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no such file"), (b"", "empty"), (b"hello\n" * 99, "")]
)
def test_one_line_names_the_file_and_the_cause(suffix, content, cause, tmp_path):
    path = tmp_path / f"scan{suffix}"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(ReadError, match=cause or None) as raised:
        read(path)
    assert str(raised.value).startswith(f"{path}: ")
    assert "\n" not in str(raised.value)


def test_a_folder_without_scans(tmp_path):
    with pytest.raises(ReadError, match="no scan"):
        read(tmp_path)


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_off_file_never_gives_a_partial_scan(kind, originals, tmp_path):
    whole, refused = read(originals[kind], stack=True).pixels, 0
    for seed in range(20):
        mutations.mutant(originals[kind], tmp_path / str(seed), seed, [mutations.cut])
        try:
            (scan,) = read_all(tmp_path / str(seed), stack=True)
        except ReadError:
            refused += 1
        else:  # Only padding was lost.
            assert (scan.pixels == whole).all()
    assert refused >= 18


@pytest.mark.parametrize("kind", KINDS)
def test_damage_gives_a_scan_or_one_line_without_identity(kind, originals, tmp_path, capfd, caplog):
    caplog.set_level(logging.DEBUG)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        for seed in range(30):
            mutations.mutant(originals[kind], tmp_path / str(seed), seed)
            try:
                read_all(tmp_path / str(seed), stack=kind == "stack")
            except ReadError as error:
                assert len(str(error).splitlines()) == 1
                assert not isinstance(error, InternalError)
                assert not files.contains_identity(str(error).encode(errors="replace"))
    assert (warned, caplog.text, *capfd.readouterr()) == ([], "", "", "")


def test_our_own_mistake_is_not_called_damage(originals, monkeypatch, capsys):
    monkeypatch.setattr("edemap.readers.heidelberg.vol._HEADER_SIZE", None)
    with pytest.raises(InternalError, match=r"a fault in edemap: TypeError in vol\.py"):
        read(originals["VOL"])
    assert not capsys.readouterr().err
    monkeypatch.setenv("EDEMAP_TRACEBACK", "1")
    with pytest.raises(InternalError):
        read(originals["VOL"])
    shown = capsys.readouterr().err
    assert 'vol.py", line' in shown and shown.endswith("\nTypeError\n")


def patched(kind, find, offset, replacement):
    def write(folder):
        path = (files.WRITERS | files.PICTURE_WRITERS)[kind](SCAN, folder)
        data = bytearray(path.read_bytes())
        at = data.index(find) + offset
        data[at : at + len(replacement)] = replacement
        if kind == "PNG":
            data[29:33] = zlib.crc32(data[12:29]).to_bytes(4)
        path.write_bytes(data)
        return path

    return write


def peak_of_refusing(path, cause):
    with suppress(ReadError):
        read(path)  # Loads the libraries.
    tracemalloc.start()
    with pytest.raises(ReadError, match=cause):
        read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


OVERSIZED = {
    "PNG": patched("PNG", b"IHDR", 4, struct.pack(">2I", 9000, 9000)),
    "PNG, vast": patched("PNG", b"IHDR", 4, struct.pack(">2I", 90000, 90000)),
    "JPG": patched("JPG", b"\xff\xc0", 5, struct.pack(">2H", 30000, 2000)),
    "BMP": patched("BMP", b"BM", 18, struct.pack("<2I", 9000, 9000)),
    "VOL": patched("VOL", b"HSF", 16, struct.pack("<I", 10**6)),
    "FDA": patched("FDA", b"@IMG_JPEG", 22, struct.pack("<3I", 2000, 2000, 2000)),
    "E2E": patched("E2E", b"\x01\x02\x20\x02", 8, struct.pack("<2I", 9000, 9000)),
    "DICOM": patched("DICOM, JPEG 2000", b"\x28\0\x10\0US", 8, struct.pack("<H", 60000)),
    "MetaImage": patched("MetaImage", b"DimSize", 0, b"DimSize=3 2 99999"),
    "NIfTI": patched("NIfTI", b"", 42, struct.pack("<3h", 2000, 2000, 2000)),
    "JPEG-LS": patched("DICOM, JPEG-LS", b"\xff\xf7", 5, struct.pack(">2H", 40000, 40000)),
    "JPEG 2000": patched("FDA", b"\xff\x4f\xff\x51", 8, struct.pack(">2I", 9000, 9000)),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_a_size_is_refused_before_it_is_allocated(name, tmp_path):
    path = OVERSIZED[name](tmp_path)
    assert peak_of_refusing(path, "too large|too short|do not have the size") < 5e6


def test_a_field_s_length_is_not_allocated(tmp_path):
    path = patched("DICOM", b"\x02\0\x01\0OB", 8, b"\xff\xff\xff\x7f")(tmp_path)
    assert peak_of_refusing(path, "damaged") < 5e6


def test_a_deflated_file_is_measured_before_it_is_inflated(originals, monkeypatch):
    monkeypatch.setattr("edemap.readers.dicom.files.MAX_PIXELS", 1000)
    with pytest.raises(ReadError, match="too large"):
        read(originals["DICOM, deflated"])


def test_reading_in_threads_leaves_warnings_and_logs_as_they_were(originals):
    read(originals["PNG"])
    before = list(warnings.filters), logging.getLogger("pydicom").level
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(read, [originals["PNG"]] * 40))
    assert (warnings.filters, logging.getLogger("pydicom").level) == before
