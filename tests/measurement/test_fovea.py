from dataclasses import replace

import numpy as np
import pytest

import edemap
from benchmarks._phantom import result_of
from edemap import simulate
from edemap.measurement.reasons import Reason
from edemap.scan import Scan, Spacing

SHAPE = (33, 165, 128)


def truth(simulation, part=np.s_[:, :, :]):
    scan, lines = simulation.scan, part[::2]
    return result_of(
        Scan(scan.pixels[part], scan.spacing, scan.eye),
        *(simulation.labels[part], simulation.ilm[lines], simulation.rpe[lines]),
    )


def error_um(center, fovea, spacing):
    down, across = np.subtract((center.bscan, center.column), fovea)
    return np.hypot(down * (spacing.between or 0), across * spacing.lateral)


@pytest.fixture(scope="module")
def healthy():
    return simulate.volume(1, types=(), shape=SHAPE)


def test_the_fovea_is_found_in_swollen_maculae():
    errors = []
    for seed in range(5):
        simulation = simulate.volume(seed, shape=SHAPE)
        center = edemap.measure(truth(simulation)).center
        errors.append(
            error_um(center, simulation.fovea, simulation.scan.spacing) if center else 1e4
        )
    assert np.median(errors) < 100


def test_a_fovea_far_from_the_middle_is_found(healthy):
    center = edemap.measure(truth(healthy, np.s_[10:, :, 40:])).center
    assert error_um(center, np.subtract(healthy.fovea, (10, 40)), healthy.scan.spacing) < 100


def test_margins_and_polarity_do_not_move_it(healthy):
    plain = truth(healthy)
    pad = (0, 0), (20, 30), (100, 0)
    lines = (np.pad(a + 20, pad[::2], constant_values=np.nan) for a in (plain.ilm, plain.rpe))
    scan = replace(plain.scan, pixels=np.pad(255 - plain.scan.pixels, pad))
    framed = result_of(scan, np.pad(plain.labels, pad), *lines)
    framed = replace(framed, panel=(slice(20, 20 + SHAPE[1]), slice(100, 100 + SHAPE[2])))
    for choice in ("fovea", "scan"):
        one, other = (edemap.measure(result, choice).center for result in (plain, framed))
        assert (other.bscan, other.column - 100) == pytest.approx((one.bscan, one.column), abs=0.1)


def test_one_bscan_through_the_fovea(healthy):
    index = round(healthy.fovea[0])
    found = edemap.measure(truth(healthy, np.s_[index : index + 1, :, :]))
    assert error_um(found.center, (0, healthy.fovea[1]), healthy.scan.spacing) < 100
    assert 220 < found["central_thickness_um"] < 330


def test_no_fovea_is_guessed_in_a_featureless_retina():
    pixels = np.zeros((25, 100, 120), np.uint8)
    pixels[:, 30:60] = np.random.default_rng(0).integers(100, 140, (25, 30, 120))
    ilm = np.full((25, 120), 29.5, np.float32)
    found = edemap.measure(result_of(Scan(pixels, Spacing(10, 50, 250)), pixels * 0, ilm, ilm + 30))
    assert found.center is None
    assert found.reasons["cst_um"] == Reason.NO_FOVEA
    assert found["cme_nl"] == 0


def test_a_clear_pit_is_enough():
    y, x = np.mgrid[:25, :120]
    ilm = 29.5 + 10 * np.exp(-(((y - 11) * 250) ** 2 + ((x - 65) * 50) ** 2) / 500**2)
    rows = np.arange(100)[:, None]
    pixels = np.uint8(120) * ((rows > ilm[:, None]) & (rows < 62))
    scan = Scan(pixels, Spacing(10, 50, 250))
    center = edemap.measure(result_of(scan, pixels * 0, ilm, ilm * 0 + 61.5)).center
    assert error_um(center, (11, 65), scan.spacing) < 60


@pytest.mark.parametrize("spacing", [Spacing(0.004, 0.012, 0.12), Spacing(4e3, 12e3, 12e4)])
def test_spacing_in_the_wrong_unit_finds_no_fovea(healthy, spacing):
    result = replace(truth(healthy), scan=Scan(healthy.scan.pixels, spacing))
    assert edemap.measure(result).center is None


@pytest.mark.parametrize(
    ("file", "column"), [("spectralis-macula-line.vol", 377), ("topcon-cut-down.fda", None)]
)
def test_real_bscans_through_and_beside_the_fovea(data, file, column):
    center = edemap.measure(edemap.analyze(data / "vendor-files" / file, "texture")).center
    assert (center and center.column) == (column and pytest.approx(column, abs=10))


def with_layers(simulation, part=np.s_[:, :, :]):
    lines = {name: rows[part[::2]] for name, rows in simulation.boundaries.items()}
    return replace(truth(simulation, part), boundaries=lines)


@pytest.mark.parametrize("findings", [(), ("membrane",), ("hole",)])
def test_the_layers_show_a_fovea_that_has_no_pit_far_from_the_middle(findings):
    visit = simulate.Visit(shift=(900, -1000))
    made = simulate.volume(3, findings=findings, shape=(21, 100, 96), visit=visit)
    center = edemap.measure(with_layers(made)).center
    assert error_um(center, made.fovea, made.scan.spacing) < 150
    assert 0 < center.uncertainty_um < 250


def test_a_scan_beside_the_fovea_gets_no_grid(healthy):
    assert edemap.measure(with_layers(healthy, np.s_[:11, :, :])).center is None


def test_two_places_that_look_alike_give_no_grid(healthy):
    result = with_layers(healthy)
    for rows in result.boundaries.values():
        half = rows[:, round(healthy.fovea[1]) - 32 :][:, :64]
        rows[:] = np.hstack([half, half[:, ::-1]])
    assert edemap.measure(result).reasons["cst_um"] == Reason.NO_FOVEA
