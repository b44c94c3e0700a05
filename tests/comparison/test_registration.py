from dataclasses import replace

import made_up
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edemap
from benchmarks._pictures import infrared
from benchmarks._visits import compared, stored
from edemap.comparison.registration import Sighting, VesselMatch, grid, place
from edemap.comparison.registration.frames import RasterFrame, angle_of, moved, rigid
from edemap.comparison.registration.landmarks import find_landmarks
from edemap.comparison.registration.matching import Registration, _warped, register
from edemap.measurement.schema import Center
from edemap.scan import Infrared

DRIER = {"take": 1, "shift": (500, -400), "angle": 4, "severity": 0.4}
AGAIN = {"take": 2, "shift": (-150, 200), "angle": -2}


def with_pixels(result, pixels, **scan):
    return replace(result, scan=replace(result.scan, pixels=pixels, **scan))


def blank(result):
    return with_pixels(result, np.full_like(result.scan.pixels, 90))


def upside_down(result, **scan):
    turned = with_pixels(result, result.scan.pixels[::-1].copy(), **scan)
    lines = {name: rows[::-1] for name, rows in result.boundaries.items()}
    return replace(turned, labels=result.labels[::-1], boundaries=lines)


def miss(visit, fovea):
    """µm from a visit's grid to its true fovea."""
    center, scan = visit.measurements.center, visit.record.scan
    steps = scan.between_um, scan.spacing_um.lateral
    return np.hypot(*np.subtract((center.bscan, center.column), fovea) * steps)


@settings(max_examples=6)
@given(st.floats(-700, 700), st.floats(-700, 700), st.floats(-8, 8))
def test_any_move_of_the_landmarks_is_found(exact, right, down, angle):
    first, move = find_landmarks(exact(3)[0]), rigid(angle, (right, down))
    pictures = np.array([_warped(picture, move) for picture in first.pictures])
    found = register(first, replace(first, pictures=pictures, seen=_warped(first.seen, move)))
    assert found.match == VesselMatch.REGISTERED
    assert found.transform[:2, 2] == pytest.approx((right, down), abs=10)
    assert angle_of(found.transform) == pytest.approx(angle, abs=0.3)


def test_visits_share_one_fovea_and_only_real_change_is_beyond_noise(exact):
    results, foveas = zip(exact(3), exact(3, **DRIER), exact(3, **AGAIN), strict=True)
    found = compared(results)
    misses = [miss(visit, fovea) for visit, fovea in zip(found.visits, foveas, strict=True)]
    assert max(misses) < 200 and np.ptp(misses) < 40
    assert found.visits[1].placement.rotation_deg == pytest.approx(4, abs=1)
    assert found.changes["cst_um"].since_first[2] == pytest.approx(0, abs=8)
    for name in ("cst_um", "drt_nl", "drt_nl_3mm"):
        assert found.changes[name].beyond_noise == (None, True, False)
    assert np.nanmean(np.abs(found.change_map("thickness", 2))) < 5
    assert found.warnings == ()


def test_the_fovea_that_the_user_gives_one_visit_serves_all(exact):
    (first, fovea), (later, moved_fovea) = exact(3), exact(3, **DRIER)
    given_one = Center(bscan=moved_fovea[0], column=moved_fovea[1], method="given")
    wrong = Center(bscan=3, column=30, method="fovea")
    center = place([Sighting.of(first, wrong), Sighting.of(later, given_one)])[0].center
    assert center.method == "given"
    assert center.bscan == pytest.approx(fovea[0], abs=0.25)
    assert center.column == pytest.approx(fovea[1], abs=2.5)


def test_a_visit_with_no_sign_of_a_fovea_takes_it_from_another(exact):
    (first, fovea), (later, _) = exact(3), exact(3, **DRIER)
    silent = Sighting.of(first, None)
    silent = replace(
        silent, evidence=replace(silent.evidence, log_odds=0 * silent.evidence.log_odds)
    )
    center = place([silent, Sighting.of(later, edemap.measure(later).center)])[0].center
    assert np.hypot(*np.subtract((center.bscan, center.column), fovea) * (250, 23.4)) < 200


def test_another_eye_is_named_and_gets_no_change(exact):
    found = compared([exact(5)[0], exact(3, **DRIER)[0], exact(3, **AGAIN)[0]])
    assert [visit.match for visit in found.visits] == [None, *[VesselMatch.DIFFERENT_EYE] * 2]
    assert {gain for change in found.changes.values() for gain in change.since_first} == {None}
    assert found.changes["cst_um"].since_previous[2] > 30
    assert found.change_map("thickness") is None
    assert "Visit 1 matches no later visit" in found.warnings[0]
    assert "probably different eyes" in found.warnings[1]


def test_a_saccade_does_not_make_it_another_eye(exact):
    first = find_landmarks(exact(3)[0])
    pictures = first.pictures.copy()
    pictures[:, 120:] = np.roll(pictures[:, 120:], 20, axis=2)
    assert register(first, replace(first, pictures=pictures)).match != VesselMatch.DIFFERENT_EYE


def test_with_no_vessels_only_totals_are_compared(tmp_path):
    for name, found in {"a": ("CME",), "b": ("CME", "DRT")}.items():
        edemap.save(made_up.volume(found=found), tmp_path / name, center="scan")
    found = edemap.compare([tmp_path / "a", tmp_path / "b"])
    assert (
        found.visits[1].match == VesselMatch.FAILED and "No change by sector" in found.warnings[0]
    )
    assert found.changes["drt_nl"].since_first[1] == 50
    assert found.changes["drt_nl"].beyond_noise[1] is None
    for name in ("cst_um", "macular_volume_mm3", "drt_nl_3mm", "drt_nl_inner_nasal"):
        assert None not in found.changes[name].values
        assert found.changes[name].since_first[1] is None


def test_a_wrong_order_of_bscans_is_named_and_an_unknown_one_is_found(exact):
    first, later = exact(3)[0], exact(3, **AGAIN)[0]
    found = compared([first, upside_down(later)])
    assert found.visits[1].match == VesselMatch.FAILED and "upside down" in found.warnings[0]
    found = compared([first, upside_down(later, oriented=None)])
    assert found.changes["cst_um"].since_first[1] == pytest.approx(0, abs=8)


def test_the_infrared_image_registers_what_the_bscans_cannot(small):
    fundus, count = infrared(768), len(small.result.flags)

    def scanned_at(left, top):
        y = top + np.arange(count) * 40.0
        lines = np.column_stack([0 * y + left, y, 0 * y + left + 6400 / 12, y])
        flat = replace(
            blank(small.result),
            boundaries={"ILM": 0 * small.result.ilm + 5, "BM": 0 * small.result.ilm + 40},
        )
        return find_landmarks(with_pixels(flat, flat.scan.pixels, infrared=Infrared(fundus, lines)))

    found = register(scanned_at(120, 120), scanned_at(100, 150))
    assert found.match == VesselMatch.REGISTERED
    assert found.transform[:2, 2] == pytest.approx((240, -360), abs=15)


def test_a_visit_is_registered_through_one_after_it(exact, monkeypatch):
    takes = exact(3), exact(3, **DRIER), exact(3, **AGAIN)
    sightings = [Sighting.of(result, None) for result, _ in takes]

    def but_not_directly(one, other):
        direct = one is sightings[0].landmarks and other is sightings[1].landmarks
        return (
            Registration(VesselMatch.FAILED, 1, np.eye(3), "no") if direct else register(one, other)
        )

    monkeypatch.setattr(grid, "register", but_not_directly)
    first, second, _ = place(sightings)
    assert (second.match, second.grid) == (VesselMatch.REGISTERED, first.grid)
    foveas = [RasterFrame(result.scan).point(*fovea) for result, fovea in takes]
    carried = moved(second.to_scan @ np.linalg.inv(first.to_scan), *foveas[0])
    assert carried == pytest.approx(foveas[1], abs=60)


def test_edema_that_moves_out_of_view_is_no_change(exact, tmp_path):
    whole, _ = exact(3)
    cut = replace(
        with_pixels(whole, whole.scan.pixels[10:], positions=None),
        labels=whole.labels[10:],
        confidence={kind: maps[10:] for kind, maps in whole.confidence.items()},
        detections={kind: maps[10:] for kind, maps in whole.detections.items()},
        boundaries={name: rows[10:] for name, rows in whole.boundaries.items()},
        flags=whole.flags[10:],
    )
    drt = edemap.compare([stored(whole, tmp_path / "a"), stored(cut, tmp_path / "b")]).changes[
        "drt_nl"
    ]
    assert drt.since_first[1] < -0.2 * drt.values[0]
    assert drt.beyond_noise[1] is False
