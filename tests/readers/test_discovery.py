import numpy as np
import pytest
import scan_files as files
from PIL import Image

from edemap import read_all
from edemap.errors import UsageError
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


def skipped(root, folder):
    lines = {}
    units = found(root, [folder], on_skip=lambda path, why: lines.update({path.name: why}))
    return units, lines


def test_no_file_is_left_out_without_a_word_but_litter(tmp_path):
    others = ["a.sdb", "b.OCT", "c.npy", "notes.txt", "README", "other.xml", ".d.png", "DICOMDIR"]
    touch(tmp_path, "1.png", *others, ".DS_Store", "._1.png", "Thumbs.db", "__MACOSX/1.png")
    files.WRITERS["MetaImage"](SCAN, tmp_path)
    units, lines = skipped(tmp_path, tmp_path)
    assert (units, lines.keys()) == (["scan.mhd", "1.png"], {*others})
    assert "HEYEX" in lines["a.sdb"] and "from_array" in lines["c.npy"]


def test_links_that_loop_end_the_search_and_no_scan_counts_twice(tmp_path):
    touch(tmp_path, "in/b/1.png", "beside/2.png", "elsewhere/3.png")
    links = {
        "b/up": "in",
        "b/above": ".",
        "self": "in/self",
        "self.png": "in/self.png",
        "a": "in/b",
        "b/0.png": "in/b/1.png",
    }
    try:
        for name, target in (links | {"out": "elsewhere", "gone.png": "gone.png"}).items():
            (tmp_path / "in" / name).symlink_to(tmp_path / target)
    except OSError:
        pytest.skip("links cannot be made here")
    units, lines = skipped(tmp_path, tmp_path / "in")
    assert units == ["in/gone.png", "in/b/1.png", "in/out/3.png"]
    assert lines.keys() == {name.removeprefix("b/") for name in links}


def test_a_bscan_that_an_xml_export_does_not_list_is_named(tmp_path):
    files.WRITERS["XML"](SCAN, tmp_path)
    Image.fromarray(SCAN.pixels[0]).convert("RGB").save(tmp_path / "extra.tif")
    units, lines = skipped(tmp_path, tmp_path)
    assert (units, list(lines)) == (["scan.xml"], ["extra.tif"])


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
    for scan in read_all(tmp_path, stack=True, spacing=(4, 12, 120)):
        assert np.array_equal(scan.pixels, SCAN.pixels)
        assert (scan.oriented, scan.positions[-1]) == (None, 1320)


def test_a_wildcard_stands_for_its_folder(tmp_path):
    pictures = sorted(files.write_stack(SCAN, tmp_path).iterdir())
    assert found(tmp_path, pictures, stack=True) == ["."]
    with pytest.raises(UsageError, match="only some"):
        found(tmp_path, pictures[1:], stack=True)
