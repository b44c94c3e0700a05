import numpy as np
import pytest
import scan_files as files
from PIL import Image

from edemap import read, read_all
from edemap.errors import ReadError, UsageError
from edemap.readers import discover, files_of

SCAN = files.example((12, 20, 30))


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"x")


def found(root, inputs=None, **options):
    return [path.relative_to(root).as_posix() for path in discover(inputs or [root], **options)]


def test_folders_in_natural_order_without_litter_or_output(tmp_path):
    touch(tmp_path, "10.png", "2.PNG", "b/1.vol", "b/c/1.nii.gz", "out/maps.png", "other.xml")
    touch(tmp_path, ".DS_Store", "._2.PNG", "Thumbs.db", "__MACOSX/1.png", "notes.txt", "README")
    assert found(tmp_path, exclude=tmp_path / "out") == [
        "2.PNG",
        "10.png",
        "b/1.vol",
        "b/c/1.nii.gz",
    ]


def test_named_files_come_once_whatever_they_are(tmp_path):
    touch(tmp_path, "a.png", "notes.txt")
    named = [tmp_path / name for name in ("a.png", "notes.txt", "gone.png", "a.png", ".")]
    assert found(tmp_path, named) == ["a.png", "notes.txt", "gone.png"]


def test_a_link_back_to_the_folder_is_followed_once(tmp_path):
    touch(tmp_path, "a/1.png")
    try:
        (tmp_path / "a/loop").symlink_to(tmp_path, target_is_directory=True)
    except OSError:
        pytest.skip("links cannot be made here")
    assert found(tmp_path) == ["a/1.png"]


@pytest.mark.parametrize("stack", [False, True])
def test_parts_are_no_scans_of_their_own(stack, tmp_path):
    xml, mhd = (files.WRITERS[kind](SCAN, tmp_path) for kind in ("XML", "MetaImage"))
    for inputs in ([tmp_path], sorted(tmp_path.iterdir())):
        assert sorted(found(tmp_path, inputs, stack=stack)) == ["scan.mhd", "scan.xml"]
    assert sorted(files_of(xml) + files_of(mhd)) == sorted(tmp_path.iterdir())


def test_pictures_are_separate_unless_stacked(tmp_path):
    files.write_stack(SCAN, tmp_path)
    touch(tmp_path, ".DS_Store", "._bscan1.png")
    files.write_tiff(SCAN, tmp_path / "volume.tif")
    assert len(read_all(tmp_path)) == 13
    assert found(tmp_path, stack=True) == [".", "volume.tif"]
    for scan in read_all(tmp_path, stack=True, spacing=(4, 12, 100)):
        assert np.array_equal(scan.pixels, SCAN.pixels)
        assert (scan.oriented, scan.positions[-1]) == (None, 1100)


def test_a_wildcard_stands_for_its_folder(tmp_path):
    pictures = sorted(files.write_stack(SCAN, tmp_path).iterdir())
    assert found(tmp_path, pictures, stack=True) == ["."]
    with pytest.raises(UsageError, match="only some"):
        found(tmp_path, pictures[1:], stack=True)


def test_a_stack_that_lost_a_picture(tmp_path):
    (files.write_stack(SCAN, tmp_path) / "bscan7.png").unlink()
    with pytest.raises(ReadError, match="number 7 is missing"):
        read(tmp_path, stack=True)


def test_a_stack_names_the_picture_that_does_not_fit(tmp_path):
    files.write_stack(SCAN, tmp_path)
    Image.new("L", (9, 9)).save(tmp_path / "infrared.png")
    with pytest.raises(ReadError, match=r"infrared\.png and bscan1\.png differ in size"):
        read(tmp_path, stack=True)
    touch(tmp_path, "bscan5.png")
    with pytest.raises(ReadError, match=r"bscan5\.png: it is not a picture"):
        read(tmp_path, stack=True)
