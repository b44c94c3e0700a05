from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.special import expit

import edemap
from edemap import simulate
from edemap.errors import DatasetError, MissingExtraError, UsageError
from edemap.learn import neural
from edemap.learn.dataset import load_dataset
from edemap.learn.neural.augmentation import restyle
from edemap.learn.neural.batches import Batches
from edemap.learn.neural.examples import Example, anatomy_of, edema_of, pack
from edemap.learn.neural.real import from_spectralis
from edemap.learn.neural.validation import hold_out
from edemap.model import read_model
from edemap.neural.engine import NeuralSettings
from edemap.neural.grid import Band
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


def test_a_target_keeps_doubt_and_unlabelled_types_unknown():
    mask = np.array([[0], [1], [255], [3], [0]], np.uint8)
    anatomy = anatomy_of(np.array([0.5]), np.array([3.5]), 5)
    example = Example(mask, pack(anatomy, edema_of(mask, ("CME", "SRD"))))
    assert example.anatomy.ravel().tolist() == [0, 1, 1, 1, 2]
    expected = [[0, 1, np.nan, 0, 0], [np.nan] * 5, [0, 0, np.nan, 1, 0]]
    np.testing.assert_array_equal(example.edema[..., 0], expected)


def test_unknown_pixels_add_nothing_to_the_loss(torch):
    from edemap.learn.neural.losses import segmenter_loss

    mask = np.zeros((32, 32), np.uint8)
    mask[4:8], mask[16:] = 1, 255
    target = torch.tensor(pack(np.full(mask.shape, 15), edema_of(mask, ("CME",))))
    anatomy, edema = (torch.zeros(4, n, 16, 16, requires_grad=True) for n in (4, 3))
    segmenter_loss(anatomy, edema, target.expand(4, 1, 32, 32), (1, 0)).backward()
    assert edema.grad[:, 0, :8].all()
    assert not (anatomy.grad.any() or edema.grad[:, 1:].any() or edema.grad[:, 0, 9:].any())


@pytest.mark.parametrize("corner", [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_each_corner_is_scored_where_the_engine_interpolates_it(torch, corner):
    from edemap.learn.neural.losses import segmenter_loss

    edema = torch.tensor(np.random.default_rng(0).normal(0, 2, (3, 16, 16)).astype(np.float32))
    band, whole = Band((32, 32), (32, 32), 0, 32), np.s_[0:32, 0:32]
    painted = expit([band.map_to_source(each.numpy(), whole) for each in edema])
    target = torch.tensor(pack(np.full((32, 32), 15), painted)).expand(4, 1, 32, 32)

    def pull(target):
        logits = edema.repeat(4, 1, 1, 1).requires_grad_()
        segmenter_loss(torch.zeros(4, 4, 16, 16), logits, target, corner).backward()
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
def test_every_look_is_a_picture(seed, foreign, gain):
    grey = gain * np.random.default_rng(seed).random((64, 48), np.float32)
    look = restyle(np.random.default_rng(seed), grey, foreign)
    assert (look.shape, look.dtype) == (grey.shape, np.float32)
    assert 0 <= look.min() <= look.max() <= 1


def test_crops_keep_pixels_and_targets_in_register():
    mask = np.kron(np.random.default_rng(0).integers(2, size=(8, 10)), np.ones((50, 50), int))
    example = Example((255 * mask).astype(np.uint8), pack(mask * 0 + 1, edema_of(mask, ("CME",))))
    batches = Batches({"one": [example]}, {"one": 8}, augmented=False)
    pixels, target = batches.crops(np.random.default_rng(0), (96, 96))
    inside = target & 15 == 1
    assert ((pixels > 0.5) == (target >> 4 & 15 == 14))[inside].mean() > 0.998


def test_the_onnx_graphs_match_the_trained_networks(torch):
    from edemap.learn.neural.network import Scout, Segmenter, to_onnx

    torch.manual_seed(0)
    for network in Segmenter((8, 16, 24)), Scout():
        network(torch.rand(2, 1, 128, 128))  # Moves the batch norms off their starting values.
        pixels = torch.rand(3, 1, 128, 160)
        stored = open_graph(to_onnx(network)).run(None, {"pixels": pixels.numpy()})
        for theirs, ours in zip(stored, network.eval()(pixels), strict=True):
            np.testing.assert_allclose(theirs, ours.detach(), atol=1e-4)


@pytest.mark.parametrize("model", ["neural", ROOT / "tests/core/format-1/neural.edemap"])
def test_a_stored_graph_loads_back_into_the_same_network(torch, model):
    from edemap.learn.neural.network import Segmenter, from_onnx

    file, _ = read_model(model)
    settings = NeuralSettings(**file.manifest.settings)
    graph = file.graphs["segmenter"]
    pixels = simulate.bscan(1).scan.pixels[None, :, 192:384, 256:512] / np.float32(255)
    ours = from_onnx(graph, Segmenter(settings.widths, settings.levelled))(torch.tensor(pixels))
    for stored, loaded in zip(open_graph(graph).run(None, {"pixels": pixels}), ours, strict=True):
        np.testing.assert_allclose(stored, loaded.detach(), atol=2e-3)


def test_an_interrupted_run_resumes_to_the_same_model(torch, samples, tmp_path, monkeypatch):
    from edemap.learn.neural import fitting

    monkeypatch.setattr(fitting, "CROPS", ((96, 96),))
    manifest = neural.train(samples, tmp_path / "whole/model", steps=3, device="cpu")
    assert manifest.types == ("SRD",) and "CME is not assessed" in manifest.limits[0]
    scan, mask = samples[0].read()
    result = edemap.analyze(scan, tmp_path / "whole/model")
    assert list(result.confidence) == ["SRD"] and (result.labels[mask == 3] == 3).mean() > 0.5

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


@pytest.fixture
def train(data):
    return [s for name in ("labelled", "graded") for s in load_dataset(data / name, split="train")]


def test_the_held_out_patients_are_a_quarter_of_the_patients_and_of_the_fluid(train):
    kept, held = hold_out(train)
    assert not {s.patient for s in kept} & {s.patient for s in held}
    assert len({s.patient for s in held}) == len({s.patient for s in train}) // 4
    masks = {s: s.read()[1] for s in train if s.mask}
    for value in 1, 3:
        here, everywhere = (
            sum((masks[s] == value).sum() for s in part if s.mask) for part in (held, train)
        )
        assert 0.15 < here / everywhere < 0.35


def test_the_review_names_train_scans_alone_and_overrules_a_mask(train, tmp_path):
    lines = (ROOT / "labels/review/verdicts.csv").read_text().splitlines()[1:]
    verdicts, by_name = dict(line.split(",") for line in lines), {s.image.name: s for s in train}
    assert set(verdicts) <= set(by_name)
    assert set(verdicts.values()) == {"SRD", "no SRD", "SRD unclear", "leave out"}
    given, overruled = (
        from_spectralis(by_name["DME-778975-30.jpg"], tmp_path, no) for no in (False, True)
    )
    assert (given.fluid, overruled.fluid) == ({"CME", "SRD"}, {"CME"})
    assert not overruled.edema[2].any()
    assert np.array_equal(np.isnan(overruled.edema[0]), given.edema[2] == 1)


@pytest.mark.parametrize("text", ["image,verdict\n0.png,none", "image;verdict\n0.png;no SRD"])
def test_a_review_that_would_be_ignored_is_refused(torch, samples, tmp_path, text):
    from edemap.learn.neural.recipe import Recipe

    (tmp_path / "review.csv").write_text(text)
    with pytest.raises(DatasetError, match="each verdict one of"):
        Recipe(samples, tmp_path, tmp_path, torch.device("cpu"), tmp_path / "review.csv").finished()


def test_the_recipe_builds_a_model_without_the_held_out_patients(torch, train, tmp_path):
    from edemap.learn.neural.recipe import Recipe

    wanted = {
        "DME-5000180-7",
        "DME-3608465-33",
        "DRUSEN-3325823-31",
        "NORMAL-1989796-1",
        "DME-269181-1",
    }
    few = [s for s in train if s.name in wanted | {"DME-30521-46"}]
    steps = dict.fromkeys(["scout_steps", "teacher_steps", "student_steps", "final_steps"], 1)
    recipe = Recipe(few, tmp_path, tmp_path, torch.device("cpu"), synthetic=10, **steps)
    assert recipe.finished().manifest.data["scans"] == 6
    assert read_model(tmp_path / "held-out.edemap")[0].manifest.data["scans"] == 5
    with np.load(tmp_path / "student.npz") as taught:
        assert {name.split(".")[0] for name in taught} == wanted
