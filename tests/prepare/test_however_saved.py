"""One scan gives one answer, in the grid of the picture as it was saved."""

from functools import cache

import numpy as np
import pytest

import edemap
from benchmarks import _pictures as saved
from edemap import simulate
from edemap.result import Flag, Status


@cache
def original(model):
    image = simulate.bscan(2, shape=(496, 512)).scan.pixels[0]
    return image, fluid(edemap.analyze(image, model))


def fluid(result):
    return np.isin(result.labels[0], (1, 3))


@pytest.mark.parametrize("model", ["neural", "texture"])
@pytest.mark.parametrize("way", saved.WAYS)
def test_same_fluid(model, way):
    image, expected = original(model)
    picture, top, left = saved.WAYS[way](image)
    found = fluid(edemap.analyze(picture, model))
    assert found.shape == picture.shape
    found = found[::2, ::2] if way == "enlarged" else found
    assert expected.sum() > 1000
    assert found.sum() == pytest.approx(expected.sum(), rel=0.1)
    assert found[top : top + 496, left : left + 512][expected].mean() > 0.8


@pytest.mark.parametrize("model", ["neural", "texture"])
@pytest.mark.parametrize("name", saved.NOT_BSCANS)
def test_no_retina_is_ungradable(model, name):
    result = edemap.analyze(saved.NOT_BSCANS[name](), model)
    assert result.status == Status.UNGRADABLE
    assert result.flags == ((Flag.NO_RETINA,),)
    assert not result.labels.any()
