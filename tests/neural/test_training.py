from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.special import expit

import edemap
from edemap import simulate
from edemap.edema import TYPES
from edemap.errors import DatasetError, MissingExtraError, UsageError
from edemap.learn import neural
from edemap.learn.dataset import load_dataset
from edemap.learn.neural.data.augmentation import restyle
from edemap.learn.neural.data.batches import Batches
from edemap.learn.neural.data.carving import with_hole
from edemap.learn.neural.data.examples import Example, classes_between, edema_of, pack
from edemap.learn.neural.data.real import Knowledge
from edemap.model import read_model
from edemap.neural.grid import Anatomy, Band
from edemap.neural.settings import NeuralSettings
from edemap.runtime import open_graph

ROOT = Path(__file__).parents[2]


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    for seed in range(3):
        made = simulate.bscan(seed, types=("SRD",), shape=(496, 512))
        for name, picture in ("images", made.scan.pixels), ("masks", made.labels):
            (folder / name).mkdir(exist_ok=True)
            Image.fromarray(picture[0]).save(folder / name / f"{seed}.png")
    return load_dataset(folder)


def any_class(shape):
    return np.zeros(shape, np.uint8), np.full(shape, Anatomy.NONE, np.uint8)


def test_a_target_keeps_doubt_and_unlabelled_types_unknown():
    mask = np.array([[0], [1], [255], [3], [0]], np.uint8)
    classes = classes_between(np.array([[0.5], *[[3.5]] * 7]), 5)
    example = Example(mask, pack(classes, classes, edema_of(mask, ("CME", "SRD"))))
    assert example.classes[0].ravel().tolist() == [0, 1, 1, 1, Anatomy.BELOW]
    expected = [[0, 1, np.nan, 0, 0], [np.nan] * 5, [0, 0, np.nan, 1, 0]]
    np.testing.assert_array_equal(
        [example.chance(t)[:, 0] for t in ("CME", "DRT", "SRD")], expected
    )


def test_unknown_pixels_add_nothing_to_the_loss(torch):
    from edemap.learn.neural.losses import segmenter_loss

    mask = np.zeros((32, 32), np.uint8)
    mask[4:8], mask[16:] = 1, 255
    target = torch.tensor(pack(*any_class(mask.shape), edema_of(mask, ("CME",))))
    anatomy, edema, findings = (torch.zeros(4, n, 16, 16, requires_grad=True) for n in (10, 3, 3))
    segmenter_loss((anatomy, edema, findings), target.expand(4, 1, 32, 32), (1, 0)).backward()
    assert edema.grad[:, 0, :8].all() and anatomy.grad.abs().max() < 1e-9
    assert not (findings.grad.any() or edema.grad[:, 1:].any() or edema.grad[:, 0, 9:].any())


def test_a_grader_s_line_outranks_the_model_s(samples):
    found = edemap.analysis.load_model().predict(Knowledge.of(samples[0]).prepared)
    known = Knowledge.of(replace(samples[0], lines={"ILM": found.ilm[0] - 10}))
    known.fill_in(found)
    assert np.array_equal((known.outermost == 0).sum(0), np.floor(found.ilm[0] - 10) + 1)
    assert np.abs((known.innermost < Anatomy.BELOW).sum(0) - found.rpe[0]).max() <= 2


@given(st.integers(0, 2**32))
def test_a_carved_hole_is_no_fluid_and_opens_to_the_vitreous(seed):
    classes = classes_between(np.linspace(90, 190, 8)[:, None] + np.zeros(256), 240)
    cysts = {"CME": classes == Anatomy.ONL, "membrane": 0}
    host = Example(np.uint8(120) * (classes > 0), pack(classes, classes, cysts))
    holed = with_hole(np.random.default_rng(seed), host)
    assert not holed.chance("CME")[holed.pixels < 30].any()
    deepest = (holed.classes[1] == Anatomy.VITREOUS).sum(0).max()
    assert (deepest > 170) == ("hole" in holed.shows) and deepest > 95


@pytest.mark.parametrize("corner", [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_each_corner_is_scored_where_the_engine_interpolates_it(torch, corner):
    from edemap.learn.neural.losses import segmenter_loss

    edema = torch.tensor(np.random.default_rng(0).normal(0, 2, (3, 16, 16)).astype(np.float32))
    band, whole = Band((32, 32), (32, 32), 0, 32), np.s_[0:32, 0:32]
    painted = expit([band.map_to_source(each.numpy(), whole) for each in edema])
    target = torch.tensor(
        pack(*any_class((32, 32)), dict(zip(TYPES, painted, strict=True)))
    ).expand(4, 1, 32, 32)

    def pull(target):
        logits = edema.repeat(4, 1, 1, 1).requires_grad_()
        segmenter_loss((torch.zeros(4, 4, 16, 16), logits), target, corner).backward()
        return logits.grad.norm()

    shifts = [(0, 1), (0, -1), (1, 0), (-1, 0)]
    assert all(5 * pull(target) < pull(target.roll(shift, (2, 3))) for shift in shifts)


@given(st.floats(0.7, 1.2), st.floats(0, 0.3))
def test_levelling_undoes_a_display_s_gain_and_background(gain, floor):
    torch = pytest.importorskip("torch")
    from edemap.learn.neural.network import level

    grey = torch.tensor(np.linspace(0.1, 0.7, 96)[:, None] ** 2).expand(1, 1, 96, 64)
    shown, padded = floor + gain * grey, (0, 32, 0, 16)
    assert torch.allclose(level(shown), level(grey), atol=0.002)
    padded = level(torch.nn.functional.pad(shown, padded))[..., :96, :64]
    assert torch.allclose(padded, level(grey), atol=0.002)


@given(st.integers(0, 2**32), st.booleans(), st.sampled_from([0, 0.5, 1]))
def test_every_augmentation_is_a_picture(seed, foreign, gain):
    grey = gain * np.random.default_rng(seed).random((64, 48), np.float32)
    look = restyle(np.random.default_rng(seed), grey, foreign)
    assert (look.shape, look.dtype) == (grey.shape, np.float32)
    assert 0 <= look.min() <= look.max() <= 1


def test_crops_keep_pixels_and_targets_in_register(monkeypatch):
    monkeypatch.setattr("edemap.learn.neural.data.batches.restyle", lambda rng, grey, _: grey)
    monkeypatch.setattr("edemap.learn.neural.data.batches._shaded", lambda rng, grey, _: grey)
    mask = np.kron(np.random.default_rng(0).integers(2, size=(8, 10)), np.ones((50, 50), int))
    classes = np.ones_like(mask)
    example = Example(np.uint8(255 * mask), pack(classes, classes, edema_of(mask, ("CME",))))
    batches = Batches({"one": [example]}, {"one": 1}, 8)
    pixels, target = batches.crops(np.random.default_rng(0), (96, 96))
    inside = target & 15 == 1
    assert ((pixels > 0.5) == (target >> 8 & 15 == 14))[inside].mean() > 0.998


def test_the_onnx_graphs_match_the_trained_networks(torch):
    from edemap.learn.neural.graphs import to_onnx
    from edemap.learn.neural.network import Scout, Segmenter

    torch.manual_seed(0)
    for network in Segmenter((8, 16, 24)), Scout():
        network(torch.rand(2, 1, 128, 128))  # Moves the batch norms off their starting values.
        pixels = torch.rand(3, 1, 128, 160)
        stored = open_graph(to_onnx(network)).run(None, {"pixels": pixels.numpy()})
        for theirs, ours in zip(stored, network.eval()(pixels), strict=True):
            np.testing.assert_allclose(theirs, ours.detach(), atol=1e-4)


@pytest.mark.parametrize("model", ["neural", ROOT / "tests/core/format-1/neural.edemap"])
def test_a_stored_graph_loads_back_into_the_same_network(torch, model):
    from edemap.learn.neural.graphs import from_onnx
    from edemap.learn.neural.network import Segmenter

    file, _ = read_model(model)
    settings = NeuralSettings(**file.manifest.settings)
    graph = file.graphs["segmenter"]
    pixels = simulate.bscan(1).scan.pixels[None, :, 192:384, 256:512] / np.float32(255)
    network = from_onnx(graph, Segmenter(settings.widths, settings.levelled, settings.layered))
    stored = open_graph(graph).run(None, {"pixels": pixels})
    for theirs, ours in zip(stored, network(torch.tensor(pixels)), strict=True):
        if settings.layered:  # The stored graph rounds its activations to 8 bits.
            assert np.abs(expit(theirs) - expit(ours.detach().numpy())).mean() < 0.02
        else:
            np.testing.assert_allclose(theirs, ours.detach(), atol=2e-3)


def test_an_interrupted_run_resumes_to_the_same_model(torch, samples, tmp_path, monkeypatch):
    from edemap.learn.neural import fitting

    monkeypatch.setattr(fitting, "CROPS", ((96, 96),))
    manifest = neural.train(samples, tmp_path / "whole/model", steps=3, device="cpu")
    assert manifest.types == TYPES and "CME is as the starting model" in manifest.limits[0]
    assert "It was not checked" in manifest.limits[-1]

    losses, loss = [], fitting.segmenter_loss

    def interrupted_once(*arguments):
        losses.append(loss(*arguments))
        if len(losses) == 3:
            raise KeyboardInterrupt
        return losses[-1]

    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(fitting, "segmenter_loss", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        neural.train(samples, tmp_path / "resumed/model", steps=3, device="cpu")
    neural.train(samples, tmp_path / "resumed/model", steps=3, device="cpu")
    assert len(losses) == 4
    assert [path.name for path in (tmp_path / "resumed").iterdir()] == ["model"]
    assert read_model(tmp_path / "resumed/model")[1] == read_model(tmp_path / "whole/model")[1]


@pytest.mark.parametrize("start", ["neural", ROOT / "tests/core/format-1/neural.edemap"])
def test_fine_tuning_on_one_type_keeps_the_others_and_the_lines(torch, samples, tmp_path, start):
    patients = [replace(samples[i % 3], name=f"{i}", patient=f"{i}") for i in range(4)]
    manifest = neural.train(patients, tmp_path / "model", start=start, steps=4, device="cpu")
    assert (manifest.data["scans"], manifest.scores["held_out_patients"]) == (3, 1)
    assert min(manifest.scores["before_and_after"]["SRD Dice"]) > 0.5
    assert "held-out patients" in manifest.limits[-1]
    scan = simulate.bscan(1).scan
    old, new = (edemap.analyze(scan, model) for model in (start, tmp_path / "model"))
    assert {1, 3} <= set(np.unique(old.labels)) <= set(np.unique(new.labels))
    for name, rows in old.boundaries.items():
        assert np.nanmean(np.abs(new.boundaries[name] - rows)) < 1


def test_a_fresh_start_gives_another_network_with_the_same_scout(torch, samples, tmp_path):
    neural.train(samples, tmp_path / "fresh", start=None, steps=1, device="cpu")
    fresh, shipped = (read_model(model)[0] for model in (tmp_path / "fresh", "neural"))
    assert fresh.manifest.data["fine_tuned_from"] is None
    assert fresh.graphs["scout"] == shipped.graphs["scout"]
    assert fresh.graphs["segmenter"] != shipped.graphs["segmenter"]


def test_what_cannot_be_trained_is_refused(torch, samples, tmp_path):
    with pytest.raises(UsageError, match="only a neural one"):
        neural.train(samples, tmp_path / "model", start="texture")
    with pytest.raises(DatasetError, match="no type is outlined"):
        neural.train(samples[:1], tmp_path / "model")


def test_a_missing_extra_prints_its_install_command(samples, tmp_path, monkeypatch):
    monkeypatch.setattr(neural, "find_spec", lambda name: None)
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[train\]"'):
        neural.train(samples, tmp_path / "model")
