"""The rules between the network's maps and the labels, on maps that are drawn here."""

import numpy as np
import pytest

from edemap.edema import TYPES
from edemap.layers import BOUNDARIES
from edemap.model import Prediction
from edemap.neural.doubt import drop_specks, judge
from edemap.neural.findings import read_findings
from edemap.neural.grid import Band
from edemap.neural.labelling import label_bscan, near_hole
from edemap.neural.settings import NeuralSettings

SHAPE = 192, 256
BAND, SETTINGS = Band(SHAPE, SHAPE, 0, 192), NeuralSettings(widths=(), peak_from=0.5)
SWOLLEN = np.array([20, 30, 50, 60, 70, 150, 158, 166], np.float32)


def blank(count=1, rows=SWOLLEN):
    shape = (count, *SHAPE)
    return Prediction(
        labels=np.zeros(shape, np.uint8),
        confidence={name: np.zeros(shape, np.float32) for name in TYPES},
        detections={name: np.zeros(shape, bool) for name in TYPES},
        boundaries=dict(zip(BOUNDARIES, rows[:, None, None] + np.zeros(shape[::2]), strict=True)),
        boundaries_in_doubt=np.zeros(count, bool),
        unsure=np.zeros(count, bool),
        expected_error=np.zeros(count, np.float32),
        findings={"hole": np.zeros(shape[::2], bool)},
    )


def labelled(found, drawn, positions=None):
    """`drawn` holds (B-scan, type, cells, logit)."""
    logits = np.full((len(found.labels), 3, 96, 128), -9, np.float32)
    for index, name, cells, logit in drawn:
        logits[index, TYPES.index(name)][cells] = logit
    cuff = near_hole(found, positions, 11.7)
    amounts = {
        i: label_bscan(found, i, each, BAND, cuff[i], SETTINGS) for i, each in enumerate(logits)
    }
    drop_specks(found, amounts, SETTINGS)
    judge(found, amounts, np.ones((2, *found.ilm.shape)), 256, SETTINGS)
    return found


@pytest.mark.parametrize(
    ("name", "rows"), [("CME", (20, 158)), ("DRT", (50, 150)), ("SRD", (70, 166))]
)
def test_each_type_stays_in_its_layers(name, rows):
    marked = labelled(blank(), [(0, name, np.s_[:], 5)]).labels[0].any(1)
    assert tuple(np.flatnonzero(marked)[[0, -1]]) == rows


def test_thick_nerve_fibres_are_no_drt():
    rows = np.array([20, 110, 120, 126, 132, 150, 158, 166], np.float32)
    assert not labelled(blank(rows=rows), [(0, "DRT", np.s_[:], 5)]).labels.any()


def test_the_cuff_of_a_hole_is_no_srd_in_its_own_bscan_or_beside_it():
    found = blank(4)
    found.findings["hole"][0, 100:120] = True
    drawn = [(index, "SRD", np.s_[72:78, 45:65], 5) for index in range(4)]
    found = labelled(found, drawn, np.arange(4) * 250.0)
    assert found.labels.any((1, 2)).tolist() == [False, False, False, True]


def test_a_faint_speck_counts_only_in_a_volume_that_has_plain_fluid():
    speck, cyst = (2, "CME", np.s_[30:34, 30:34], 1), (5, "CME", np.s_[40:50, 60:70], 5)
    alone = labelled(blank(9), [speck])
    assert not alone.labels.any() and alone.detections["CME"][2].any() and not alone.unsure.any()
    assert labelled(blank(9), [speck, cyst]).labels[2].any()
    assert labelled(blank(), [(0, *speck[1:])]).labels.any()


def test_the_flag_needs_doubt_that_is_large_beside_the_amount_and_names_where_it_is():
    plain, vague = (0, "CME", np.s_[30:70, 10:120], 8), (1, "CME", np.s_[30:50, 30:60], -0.3)
    assert labelled(blank(2), [vague]).unsure.tolist() == [False, True]
    found = labelled(blank(2), [plain, vague])
    assert not found.unsure.any() and found.expected_error[1] > 3 * found.expected_error[0]


@pytest.mark.parametrize(("surface", "hole"), [(156, True), (120, False)])
def test_a_hole_needs_a_floor_with_no_retina_on_it(surface, hole):
    logits, lines = np.full((3, 96, 128), -9.0), SWOLLEN[:, None] + np.zeros(256)
    logits[1, 20:78, 60:70], lines[0, 125:135] = 5, surface
    assert read_findings(logits, lines, BAND)["hole"].any() == hole
