import numpy as np
import pytest
from PIL import Image

from edemap.errors import DatasetError
from edemap.learn.dataset import load_dataset

FLAT = np.ones(80)


@pytest.fixture
def dataset(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (64, 80), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    (tmp_path / "dataset.csv").write_text("image,diagnosis,Lines\na.png,NORMAL,a.npz\n")
    return tmp_path


def test_lines_come_from_the_top_down_and_keep_what_is_unknown(dataset):
    np.savez(dataset / "a.npz", BM=40 * FLAT, ilm=np.where(np.arange(80) < 5, np.nan, 10.5))
    (sample,) = load_dataset(dataset)
    assert list(sample.lines) == ["ILM", "BM"]
    np.testing.assert_array_equal(sample.lines["ILM"][4:6], [np.nan, 10.5])


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ({"RPE": FLAT}, "has a line RPE"),
        ({"ILM": FLAT[1:]}, "each of 80 columns"),
        ({"ILM": 300 * FLAT}, "leaves the image"),
        ({"ILM": 40 * FLAT, "BM": 10 * FLAT}, "BM crosses"),
        (None, "a.npz"),
    ],
)
def test_unfit_lines_are_refused_with_the_cause(dataset, lines, cause):
    if lines:
        np.savez(dataset / "a.npz", **lines)
    with pytest.raises(DatasetError, match=cause):
        load_dataset(dataset)
