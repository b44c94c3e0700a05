import csv

import numpy as np
import pytest
from PIL import Image

import edemap
from edemap.cli import main


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main([str(argument) for argument in arguments])
    printed = capsys.readouterr()
    return stopped.value.code, printed.out + printed.err


def test_a_model_trained_on_own_labels_assesses_only_those(simulated, tmp_path, capsys):
    model = tmp_path / "own.edemap"
    code, text = run(capsys, "train", simulated, "-o", model, "--engine", "texture")
    assert code == 0
    assert "DRT is not assessed" in text
    assert "DRT" not in edemap.analyze(simulated / "0.png", model).confidence

    code, text = run(capsys, "evaluate", simulated, "-o", tmp_path / "scores", "--model", model)
    assert code == 0
    with (tmp_path / "scores/tables/scores.csv").open() as file:
        scores = {(row["metric"], row["of"]): float(row["value"]) for row in csv.DictReader(file)}
    assert scores["auc_against_normal", "DME"] > 0.8
    assert ("dice_pooled", "DRT") not in scores


def test_features_lie_in_the_retina_of_the_scans_own_grid(simulated, tmp_path, capsys):
    output = tmp_path / "features.csv"
    assert run(capsys, "features", simulated / "0.png", "-o", output, "--stride", 24)[0] == 0

    header, *rows = csv.reader(output.read_text().splitlines())
    assert header == ["row", "column", *edemap.FEATURE_NAMES]
    table = np.array(rows, float)
    assert len(table) > 10 and np.isfinite(table).all()
    row, column = table[:, :2].astype(int).T
    result = edemap.analyze(simulated / "0.png", "texture")
    assert np.all((row >= result.ilm[0, column] - 2) & (row <= result.rpe[0, column] + 2))


def test_a_blank_picture_has_no_features(tmp_path, capsys):
    Image.new("L", (256, 256)).save(tmp_path / "blank.png")
    code, text = run(capsys, "features", tmp_path / "blank.png", "-o", tmp_path / "out.csv")
    assert code == 1
    assert "no retina" in text
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("command", [("features", "0.png"), ("train", "", "--engine", "texture")])
def test_output_never_replaces_another_file(simulated, capsys, command):
    name, source, *options = command
    table = simulated / "dataset.csv"
    before = table.read_bytes()
    code, text = run(capsys, name, simulated / source, "-o", table, *options)
    assert code == 2
    assert "exists" in text
    assert table.read_bytes() == before


def test_an_option_of_the_other_engine_is_a_wrong_call(simulated, tmp_path, capsys):
    arguments = "train", simulated, "-o", tmp_path / "m", "--engine", "texture", "--steps", 5
    assert run(capsys, *arguments) == (2, "edemap: --steps does not apply to the texture engine\n")


@pytest.mark.parametrize("command", ["analyze", "evaluate", "train"])
def test_the_texture_engine_does_not_ignore_a_call_for_a_gpu(
    simulated, tmp_path, capsys, monkeypatch, command
):
    monkeypatch.setattr("edemap.runtime._GPU_PROVIDERS", ())
    source = simulated / "0.png" if command == "analyze" else simulated
    engine = "--engine" if command == "train" else "--model"
    options = engine, "texture", "--device", "gpu"
    code, text = run(capsys, command, source, "-o", tmp_path / "out", *options)
    assert code == 2 and "CPU" in text
