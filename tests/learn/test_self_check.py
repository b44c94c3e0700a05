from edemap.learn.dataset import load_dataset
from edemap.learn.self_check import save_checked
from edemap.model import read_model


def test_a_model_that_finds_nothing_in_its_own_scans_says_so(simulated, tmp_path):
    (file, _), samples = read_model("texture"), load_dataset(simulated)[:4]
    assert save_checked(file, tmp_path / "sound", samples) == ()

    for detector in file.manifest.settings["detectors"]:
        detector["sure"] += 1e6 * (detector["type"] == "CME")
    (warning,) = save_checked(file, tmp_path / "blind", samples)
    assert "marks no CME" in warning
    assert read_model(tmp_path / "blind")[1].limits[0] == warning
