import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edemap.edema import LABELS
from edemap.scan import Spacing
from edemap.texture import voting
from edemap.texture.engine import Detector, TextureSettings, draw_maps
from edemap.texture.scale import resample, to_scale
from edemap.texture.windows import grid, inside, rectangles

SEEDS = st.integers(0, 2**32 - 1)


def ragged_retina(seed, shape=(30, 24)):
    random = np.random.default_rng(seed)
    ilm = random.uniform(-2, 12, shape[1])
    rpe = ilm + random.uniform(4, 25, shape[1])
    ilm[random.random(shape[1]) < 0.1] = np.nan
    return ilm, np.minimum(rpe, shape[0] - 1)


@given(SEEDS, st.integers(1, 12))
def test_a_window_shrinks_to_its_largest_rectangle_inside_the_retina(seed, size):
    ilm, rpe = ragged_retina(seed)
    retina, centers = inside(ilm, rpe, 30), grid(ilm, rpe, 7)
    assert retina[*centers.T].all()
    wholes = rectangles(centers, size, retina.shape)
    boxes = rectangles(centers, size, retina.shape, ilm, rpe)
    for (t, b, left, r), box in zip(wholes, boxes, strict=True):
        window = retina[t:b, left:r]
        spans = [(i, j) for i in range(r - left) for j in range(i + 1, r - left + 1)]
        largest = max(window[:, i:j].all(axis=1).sum() * (j - i) for i, j in spans)
        assert t <= box[0] < box[1] <= b and left <= box[2] < box[3] <= r
        assert retina[box[0] : box[1], box[2] : box[3]].sum() == largest
        assert (box[1] - box[0]) * (box[3] - box[2]) == largest


@given(SEEDS, st.integers(1, 12))
def test_confidence_is_the_share_of_covering_windows_that_are_positive(seed, size):
    centers = grid(*ragged_retina(seed), 3)
    positive = np.random.default_rng(seed).random(len(centers)) < 0.4
    votes, ballots = np.zeros((2, 30, 24))
    for (t, b, left, r), vote in zip(rectangles(centers, size, (30, 24)), positive, strict=True):
        votes[t:b, left:r] += vote
        ballots[t:b, left:r] += 1
    found = voting.confidence(centers, positive, size, (30, 24))
    np.testing.assert_allclose(found, votes / np.maximum(ballots, 1), atol=1e-6)


@given(SEEDS)
def test_each_pixel_takes_the_verdict_of_its_nearest_window(seed):
    ilm, rpe = ragged_retina(seed)
    centers, pixels = grid(ilm, rpe), np.argwhere(inside(ilm, rpe, 30))
    chosen = centers[voting.nearest(centers, (30, 24))[*pixels.T]]
    least = np.linalg.norm(pixels[:, None] - centers, axis=2).min(axis=1)
    np.testing.assert_allclose(np.linalg.norm(pixels - chosen, axis=1), least, rtol=0.03)


@pytest.mark.parametrize(
    ("name", "rows", "columns", "score", "labelled"),
    [
        ("CME", (40, 60), (40, 80), 2, True),
        ("SRD", (100, 120), (40, 80), 2, True),
        pytest.param("CME", (40, 60), (40, 80), 0.5, False, id="never sure"),
        pytest.param("CME", (40, 44), (40, 44), 2, False, id="speck"),
        pytest.param("SRD", (20, 36), (40, 80), 2, False, id="detachment under the ILM"),
    ],
)
def test_labels_are_the_detections_that_survive_clean_up(name, rows, columns, score, labelled):
    ilm, rpe = np.full(128, 20.0), np.full(128, 120.0)
    centers = grid(ilm, rpe)
    hit = np.all((centers >= (rows[0], columns[0])) & (centers < (rows[1], columns[1])), axis=1)
    settings = TextureSettings(detectors=[Detector(type=name, graph="", features=["any"], sure=1)])
    maps = draw_maps(settings, centers, np.where(hit, score, -1)[None], ilm, rpe, (140, 128))
    assert maps.detections[name][*centers.T].tolist() == hit.tolist()
    assert not maps.confidence[name][~inside(ilm, rpe, 140)].any()
    np.testing.assert_array_equal(maps.labels, maps.detections[name] * LABELS[name] * labelled)


@pytest.mark.parametrize(
    ("shape", "thickness", "spacing", "expected"),
    [
        pytest.param((496, 768), 75, None, (496, 768), id="Spectralis"),
        pytest.param((496, 512), 140, None, (496, 512), id="swollen"),
        pytest.param((180, 502), 75, None, (180, 502), id="cropped"),
        pytest.param((992, 1536), 150, None, (496, 768), id="enlarged"),
        pytest.param((248, 256), 30, None, (496, 512), id="reduced"),
        pytest.param((1024, 512), 200, Spacing(1.935, 11.7), (512, 512), id="fine rows"),
        pytest.param((496, 256), 75, Spacing(3.87, 24), (496, 512), id="coarse columns"),
    ],
)
def test_a_picture_is_rescaled_only_if_it_is_at_another_scale(shape, thickness, spacing, expected):
    ilm = np.full(shape[1], 20.0)
    pixels, top, bottom = to_scale(np.zeros(shape, np.uint8), ilm, ilm + thickness, spacing)
    assert pixels.shape == expected
    assert bottom - top == pytest.approx(np.full(expected[1], thickness * expected[0] / shape[0]))


def test_resampling_there_and_back_loses_nothing():
    labels = np.random.default_rng(0).integers(0, 4, (7, 9))
    np.testing.assert_array_equal(resample(resample(labels, (20, 31)), (7, 9)), labels)
