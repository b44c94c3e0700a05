import shutil

import numpy as np
import pytest
import scan_files as files
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edemap import read
from edemap.errors import ReadError
from edemap.readers import read_contents

SCAN = files.example((12, 20, 30))


def write(folder, names):
    for name, frame in zip(names, SCAN.pixels, strict=False):
        Image.fromarray(frame).save(folder / name)
    return folder


@pytest.mark.parametrize(
    "name",
    [
        lambda n: f"{n}.png",
        lambda n: f"P12_OD_2024-03-14_{n:03}.tif",
        lambda n: f"scan ({n + 1}).png",
        lambda n: f"P12_{chr(ord('a') + n)}.png",
        lambda n: f"{120000 - 37 * n}_bscan{n}_512x496.png",
        lambda n: f"{'Scan' if n % 2 else 'scan'}{n:0{n % 3}}.{'bmp' if n == 4 else 'png'}",
    ],
)
def test_pictures_go_by_their_running_number(name, tmp_path):
    scan = read(write(tmp_path, map(name, range(12))), stack=True)
    assert np.array_equal(scan.pixels, SCAN.pixels)


@given(st.sets(st.integers(2, 11), min_size=1))
def test_any_gap_is_named(tmp_path_factory, lost):
    names = [f"{number}.png" for number in range(1, 13) if number not in lost]
    with pytest.raises(ReadError, match=rf"numbers? {min(lost)}\b.*\b{max(lost)}\b|{min(lost)} is"):
        read(write(tmp_path_factory.mktemp("gap"), names), stack=True)


@pytest.mark.parametrize(("first", "count"), [(101, 12), (2, 19), (26, 25)])
def test_a_late_start_is_noted_where_nothing_need_be_lost(first, count, tmp_path):
    for number, frame in enumerate(files.example((count, 20, 30)).pixels, first):
        Image.fromarray(frame).save(tmp_path / f"{number}.png")
    assert f"start at {first}" in read(tmp_path, stack=True).provenance.notes[0]


@pytest.mark.parametrize(("first", "lost"), [(2, "number 1 is"), (8, "numbers 1 to 7 are")])
def test_lost_first_pictures_are_named(first, lost, tmp_path):
    with pytest.raises(ReadError, match=lost):
        read(write(tmp_path, [f"{number}.png" for number in range(first, 14)]), stack=True)


@pytest.mark.parametrize(
    "name",
    ["bscan7 - Copy.png", "bscan7 (1).png", "Copy of bscan7.png", "bscan07.png", "bscan7.bmp"],
)
def test_a_copy_is_left_out_and_named(name, tmp_path):
    Image.open(files.write_stack(SCAN, tmp_path) / "bscan7.png").save(tmp_path / name)
    contents = read_contents(tmp_path)
    assert np.array_equal(contents.scans[0].pixels, SCAN.pixels)
    (left_out,) = contents.passed_over
    assert name in left_out.reason and "a copy of" in left_out.reason


@pytest.mark.parametrize("name", ["bscan8.png", "bscan13.png"])
def test_a_copy_with_a_number_of_its_own_is_refused(name, tmp_path):
    shutil.copy(files.write_stack(SCAN, tmp_path) / "bscan7.png", tmp_path / name)
    with pytest.raises(ReadError, match=f"{name} is the same picture as bscan7.png"):
        read(tmp_path, stack=True)


def test_a_picture_with_no_number_is_left_out_and_named(tmp_path):
    Image.new("L", (9, 9)).save(files.write_stack(SCAN, tmp_path) / "infrared.png")
    contents = read_contents(tmp_path)
    assert np.array_equal(contents.scans[0].pixels, SCAN.pixels)
    assert "infrared.png" in contents.passed_over[0].reason


@pytest.mark.parametrize(
    "names",
    [
        [f"{eye}_{number}.png" for eye in ("OD", "OS") for number in range(6)],
        [f"visit{visit}_{number}.png" for visit in (1, 2) for number in range(6)],
        ["scan.png", "scan (2).png", "scan (3).png"],
        ["1.png", "2.png", "3.png", "2 edited.png"],
        ["2C5C85A3.tif", "B555D419.tif", "C252E48F.tif"],
        ["top.png", "middle.png", "bottom.png"],
    ],
)
def test_names_that_leave_the_order_in_doubt_are_refused(names, tmp_path):
    with pytest.raises(ReadError, match=r"running number|without a gap"):
        read(write(tmp_path, names), stack=True)


def test_the_picture_that_does_not_fit_is_named(tmp_path):
    Image.new("L", (9, 9)).save(files.write_stack(SCAN, tmp_path) / "bscan13.png")
    with pytest.raises(ReadError, match=r"bscan13\.png and bscan1\.png differ in size"):
        read(tmp_path, stack=True)
    (tmp_path / "bscan5.png").write_bytes(b"x")
    with pytest.raises(ReadError, match=r"bscan5\.png: it is not a picture"):
        read(tmp_path, stack=True)
