import contextlib
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import edemap
from edemap.analysis import load_model
from edemap.errors import ModelError
from edemap.model import Manifest, ModelFile, read_model

MANIFEST = Manifest(name="tiny", engine="neural", types=("CME",), outlines=True)
TINY = ModelFile(MANIFEST, {"scout": b"one", "segmenter": b"two"})


def test_a_model_file_reads_back_whole_with_a_steady_hash(tmp_path):
    for name in "ab":
        TINY.save(tmp_path / name)
    (first, info), (_, again) = read_model(tmp_path / "a"), read_model(tmp_path / "b")
    assert first == TINY
    assert info == again and info.types == ("CME",)


@pytest.mark.parametrize(
    ("engine", "sums"),
    [("neural", {"CME": 2538, "DRT": 2890, "SRD": 1793}), ("texture", {"CME": 7888, "SRD": 5719})],
)
def test_models_of_format_1_still_give_the_same_maps(engine, sums):
    """These files were written once, from simulated scans. Never write them again."""
    folder = Path(__file__).parent / "format-1"
    scan = edemap.read(folder / "simulated.png", spacing=edemap.Spacing(3.87, 11.7))
    confidence = edemap.analyze(scan, folder / f"{engine}.edemap").confidence
    assert {name: maps.sum() for name, maps in confidence.items()} == pytest.approx(sums, rel=0.02)


LABELLED_PIXELS = {"0.3.0": {"neural": [458, 0, 1022], "texture": [5715, 0, 5226]}}
"""By release, the pixels of each type that the two frozen models give."""


@pytest.mark.parametrize("engine", ["neural", "texture"])
def test_other_labels_come_with_a_new_version(engine):
    """Reruns notice a new model file or a new version. Never edit the line of a released one."""
    folder = Path(__file__).parent / "format-1"
    scan = edemap.read(folder / "simulated.png", spacing=edemap.Spacing(3.87, 11.7))
    labels = edemap.analyze(scan, folder / f"{engine}.edemap").labels
    pixels = [int((labels == label).sum()) for label in (1, 2, 3)]
    assert pixels == pytest.approx(LABELLED_PIXELS[edemap.__version__][engine], abs=3)


def test_a_later_format_says_to_upgrade(tmp_path):
    with zipfile.ZipFile(tmp_path / "later", "w") as archive:
        archive.writestr("manifest.json", '{"format_version": 99}')
    with pytest.raises(ModelError, match="format 99 is from a later edemap"):
        read_model(tmp_path / "later")


def test_missing_models_and_broken_graphs_are_named(tmp_path):
    with pytest.raises(edemap.EdemapError, match="nueral: no such model"):
        load_model("nueral")
    settings = {"settings": {"widths": [8]}}
    for manifest in MANIFEST, MANIFEST.model_copy(update=settings):
        ModelFile(manifest, TINY.graphs).save(tmp_path / "broken")
        with pytest.raises(ModelError, match="damaged"):
            load_model(tmp_path / "broken")


@given(st.integers(0, len(TINY.to_bytes()) - 1), st.integers(1, 255), st.booleans())
def test_damage_is_refused_or_harmless(tmp_path_factory, at, flip, cut):
    content = bytearray(TINY.to_bytes())
    content[at] ^= flip
    path = tmp_path_factory.mktemp("model") / "damaged"
    path.write_bytes(content[:at] if cut else content)
    with contextlib.suppress(ModelError):
        file, _ = read_model(path)
        assert file.manifest == MANIFEST
        assert set(file.graphs.values()) <= set(TINY.graphs.values())
