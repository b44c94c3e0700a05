import subprocess
import sys
from dataclasses import replace

import pytest
import scan_files as files

from edemap import Eye
from edemap.cli import main

SCAN = files.example()


def info(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(["info", *map(str, arguments)])
    return ended.value.code, *capsys.readouterr()


def test_a_complete_volume_lacks_nothing_and_shows_no_identity(tmp_path, capsys):
    status, out, _ = info(capsys, files.WRITERS["DICOM"](SCAN, tmp_path))
    assert status == 0
    for fact in ("raster, 5 B-scans", "OD", "2024-03-14", "4 µm axial, 12 µm lateral, 120 µm"):
        assert fact in out
    assert "missing" not in out
    assert not files.contains_identity(out.encode())


def test_what_is_missing_for_which_measurement(tmp_path, capsys):
    _, out, _ = info(capsys, files.write_stack(SCAN, tmp_path), "--stack")
    missing = [line for line in out.splitlines() if line.startswith("  missing")]
    assert [line.split("give ")[1].strip(")").split()[0] for line in missing] == [
        "--spacing"
    ] * 2 + ["--order", "--eye"]
    assert "nasal and temporal" in missing[-1]


def test_each_fact_has_its_origin_and_skipped_files_their_line(tmp_path, capsys):
    files.write_tiff(SCAN, tmp_path / "a.tif")
    (tmp_path / "b.sdb").touch()
    _, out, _ = info(capsys, tmp_path, "--spacing", "2,6,60", "--order", "inferior-first")
    assert "120 µm between B-scans (origin: header)" in out
    assert "inferior-first (origin: user)" in out
    assert "eye          not known (origin: none)" in out
    assert "it keeps its own spacing" in out
    assert "b.sdb\n  passed over  a Heidelberg database file" in out


def test_series_are_told_apart_and_a_bad_file_stops_nothing(tmp_path, capsys):
    series = [files.e2e_records(replace(SCAN, eye=Eye.OS)), files.e2e_records(SCAN, circle=True)]
    files.write_e2e_records(series, tmp_path / "b.e2e")
    (tmp_path / "a.vol").touch()
    status, out, err = info(capsys, tmp_path)
    assert status == 1
    assert err == f"edemap: {tmp_path / 'a.vol'}: the file is empty\n"
    assert "series 1-OS" in out
    assert "passed over  series 2, a circle scan" in out


def test_a_picture_and_its_labels_load_no_other_format_s_library(tmp_path):
    script = (
        "import sys, edemap; edemap.save(edemap.analyze(sys.argv[1]), sys.argv[1] + '.out');"
        "print(*sorted({'nibabel', 'pydicom', 'tifffile', 'scipy.ndimage'} & set(sys.modules)))"
    )
    picture = files.write_picture(SCAN, tmp_path / "a.png")
    assert not subprocess.check_output([sys.executable, "-c", script, picture]).strip()
