import os
import subprocess
import sys

import numpy as np
import pytest
from cohort_files import picture, summary
from PIL import Image

from edemap.cli import app, main

HEAVY = {"matplotlib", "pandas", "sklearn", "torch", "pydicom", "nibabel", "distributed"}
HEAVY |= {"scipy.linalg", "PIL.PdfImagePlugin"}


def status(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


def imported_by(*arguments):
    line = [sys.executable, "-X", "importtime", "-m", "edemap", *arguments]
    log = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    return modules | {name.partition(".")[0] for name in modules}


def test_the_demo_says_that_it_is_simulated_and_can_be_run_again(out, capsys):
    for _ in range(2):
        assert status("demo", "-o", out, "--no-study") == 0
        assert "simulated" in capsys.readouterr().out.splitlines()[0]
    (row,) = summary(out)
    assert (row["status"], row["simulated"]) == ("ok", "true") and int(row["cme_px"]) > 0
    for name in ("result.json", "maps.png", "report.html", "labels.png"):
        assert (out / "simulated" / name).exists()


def test_options_reach_the_result(analysed, scans, out):
    options = ["--spacing", "12, 47,100", "--eye", "os", "--center", "1,60", "--export", "nifti"]
    assert status("analyze", scans, "-o", out, "--stack", "--device", "cpu", *options) == 0
    (row,) = summary(out)
    columns = "name", "bscans", "between_um", "eye", "center_column"
    assert [row[name] for name in columns] == ["scans", "2", "100.0", "OS", "60.0"]
    assert {"labels.nii.gz", "image.nii.gz"} <= {path.name for path in (out / "scans").iterdir()}


def test_files_that_were_not_analysed_are_counted(analysed, scans, out, capsys):
    (scans / "eye.sdb").touch()
    assert status("analyze", scans, "-o", out) == 0
    assert "1 file or series was passed over" in capsys.readouterr().out


def test_only_a_failed_scan_gives_status_1(analysed, scans, out):
    Image.fromarray(np.zeros((160, 128), np.uint8)).save(scans / "blank.png")
    assert status("analyze", scans, "-o", out) == 0
    assert status("analyze", scans, "missing.png", "-o", out) == 1


@pytest.mark.parametrize(
    "options",
    [
        ["--spacing", "fine"],
        ["--spacing", "3,87,11,7"],
        ["--model", "nerual"],
        ["--model", "texture", "--overlap", "61"],
    ],
    ids=" ".join,
)
def test_a_wrong_call_gives_one_line_and_status_2(scans, out, options, capsys):
    assert status("analyze", scans / "a.png", "-o", out, *options) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_an_output_that_is_a_file_is_a_wrong_call(scans):
    assert status("analyze", scans, "-o", scans / "a.png") == 2


@pytest.mark.parametrize("command", [command.name for command in app.registered_commands])
def test_each_command_has_help(command, capsys):
    assert status(command, "--help") == 0
    assert f"edemap {command}" in capsys.readouterr().out


def test_help_loads_no_library_for_arrays_or_records():
    assert not imported_by("--help") & {"numpy", "pydantic", "rich"}


def test_importing_edemap_turns_telemetry_off():
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    code = "import edemap, os; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    assert subprocess.check_output([sys.executable, "-c", code], env=env).strip() == b"1"


def test_one_picture_loads_nothing_that_it_does_not_need(tmp_path):
    assert not imported_by("analyze", picture(tmp_path / "a.png"), "-o", tmp_path / "out") & HEAVY
