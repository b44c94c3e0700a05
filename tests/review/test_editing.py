import errno
import subprocess
import sys
import time
from dataclasses import replace

import made_up
import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import edemap
from benchmarks._phantom import result_of
from edemap import Edit, Review, simulate
from edemap.cli import main
from edemap.errors import ReadError, StaleEditError, UsageError
from edemap.export.layer_map import layer_map, lines_of
from edemap.layers import BOUNDARIES
from edemap.result import Flag
from edemap.saving import refresh_result
from edemap.storage import folder as storage
from edemap.storage.folder import open_result, second_graders

SHAPE = 5, 160, 128


@pytest.fixture(scope="module")
def layered():
    eye = simulate.volume(3, shape=SHAPE)
    result = result_of(eye.scan, eye.labels, eye.ilm, eye.rpe)
    return replace(
        result,
        boundaries=eye.boundaries,
        confidence={kind: maps * 0.8 for kind, maps in result.confidence.items()},
        expected_error=np.arange(5, dtype=np.float32),
        disc=eye.ilm > 70,
    )


@pytest.fixture
def folder(layered, tmp_path):
    edemap.save(layered, tmp_path / "scan", center="scan", exports="nifti")
    return tmp_path / "scan"


def mark(pixels):
    labels = np.zeros(SHAPE[1:], np.uint8)
    labels[70, :pixels] = 3
    return labels


def test_a_stored_result_has_all_that_the_model_gave(layered, folder):
    stored = open_result(folder)[2]
    assert tuple(stored.boundaries) == BOUNDARIES
    for name in ("boundaries", "confidence", "detections"):
        for key, array in getattr(layered, name).items():
            np.testing.assert_allclose(getattr(stored, name)[key], array, atol=0.002)
    assert np.array_equal(stored.disc, layered.disc)
    assert np.array_equal(stored.expected_error, layered.expected_error)


def test_states_say_who_and_any_step_comes_back(folder):
    review = Review(folder)
    edits = [
        (Edit(seen=[1]), "unreviewed", False),
        (Edit(verdict="accept"), "accepted", True),
        (Edit({2: mark(40)}), "corrected", False),
        (Edit(center=(1, 50), ungradable={0: True}, verdict="accept"), "corrected", True),
        (Edit(scan_ungradable=True), "corrected", False),
        (Edit(verdict="reject", note="blink"), "rejected", True),
    ]
    records = [review.record]
    for edit, state, done in edits:
        records.append(review.apply(edit, by="Ann", revision=review.revision))
        assert (records[-1].review.state, records[-1].review.done) == (state, done)
        assert edemap.read_record(folder) == records[-1]
    assert (records[-1].review.by, records[-1].review.note) == ("Ann", "blink")
    assert records[4].measurements.bscans[0].px["CME"] is None and review.seen == [0, 1, 2]
    assert records[5].status == "ungradable" and records[5].measurements["cme_px"] is None
    for step, record in enumerate(records):
        restored = Review(folder).restore(step, by="Bob")
        assert restored.measurements == record.measurements
        assert restored.review.state == record.review.state
    assert [step.by for step in Review(folder).steps] == ["Ann"] * 6 + ["Bob"] * 7


def test_a_stale_edit_is_refused_and_a_repeated_one_counts_once(folder):
    ann, bob = Review(folder), Review(folder)
    start = bob.revision
    for _ in range(2):
        ann.apply(Edit({2: mark(40)}), by="Ann", revision=start, token="first")
    with pytest.raises(StaleEditError, match="Ann changed this scan at"):
        bob.apply(Edit({2: mark(9)}), by="Bob", revision=start)
    assert np.array_equal(bob.result.labels[2], mark(40)) and len(bob.steps) == 1


def test_a_second_reading_starts_from_the_model_and_stays_apart(layered, folder):
    first = Review(folder).apply(Edit({2: mark(40)}), by="Ann")
    refresh_result(folder)
    blind = Review(folder, "Bob Roe")
    assert np.array_equal(blind.result.labels, layered.labels) and not blind.steps
    blind.apply(Edit({1: mark(9)}, verdict="accept"), by="Bob Roe")
    assert edemap.read_record(folder).measurements == first.measurements
    assert Review(folder, " bob roe").seen == [1] and second_graders(folder) == ["Bob Roe"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (Edit({5: mark(1)}), "no B-scan 5"),
        (Edit({-1: mark(1)}), "no B-scan -1"),
        (Edit({0: mark(1)[:9]}), "128 × 9 pixels"),
        (Edit({0: mark(1) * 2}), "unknown label 6"),
        (Edit(lines={0: {"ELM": np.zeros(128)}}), "no line ELM"),
        (Edit(lines={0: {"ILM": np.zeros(3)}}), "each of 128 columns"),
        (Edit(lines={0: {"BM": np.full(128, np.inf)}}), "leaves the picture"),
        (Edit(lines={0: {"ILM": np.full(128, 9), "BM": np.full(128, 8)}}), "BM crosses"),
        (Edit(center=(9, 9)), "outside the scan"),
        (Edit(verdict="maybe"), "accept or reject"),
        (Edit(note="x" * 2001), "2,000 characters"),
    ],
)
def test_a_malformed_edit_changes_nothing(layered, edit, message, tmp_path_factory):
    folder = tmp_path_factory.getbasetemp() / "malformed"
    if not folder.exists():
        edemap.save(layered, folder, center="scan")
    review = Review(folder)
    with pytest.raises(UsageError, match=message):
        review.apply(edit, by="Ann")
    assert not review.steps and not list(folder.rglob("[0-9].*"))


def test_a_full_disk_changes_nothing_and_the_edit_can_be_sent_again(folder, monkeypatch):
    review = Review(folder)
    before = review.apply(Edit({2: mark(40)}), by="Ann")

    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(storage, "write_record", full)
        review.apply(Edit({2: mark(9)}), by="Ann", token="t")
    assert review.record == Review(folder).record == before
    review.apply(Edit({2: mark(9)}), by="Ann", token="t")
    assert np.array_equal(open_result(folder)[2].labels[2], mark(9))


def test_two_processes_that_are_killed_lose_no_acknowledged_edit(folder):
    code = """import sys, edemap
review = edemap.Review(sys.argv[1])
while True:
    print(review.apply(edemap.Edit(center=(2, 60)), by=sys.argv[2]).review.step, flush=True)"""
    line = [sys.executable, "-c", code, folder]
    graders = {by: subprocess.Popen([*line, by], stdout=subprocess.PIPE) for by in ("Ann", "Bob")}
    firsts = {by: process.stdout.readline() for by, process in graders.items()}
    time.sleep(0.1)
    for process in graders.values():
        process.kill()
    steps = Review(folder).steps
    for by, process in graders.items():
        numbers = (firsts[by] + process.communicate()[0]).split()
        assert {steps[int(number) - 1].by for number in numbers} == {by}


def test_lines_never_cross_and_those_given_stay(layered, tmp_path):
    edemap.save(layered, tmp_path, center="scan")
    review = Review(tmp_path)

    @given(st.sampled_from(BOUNDARIES), st.floats(0, 159))
    def move(name, row):
        review.apply(Edit(lines={2: {name: np.full(128, row)}}), by="Ann")
        lines = np.array([rows[2] for rows in review.result.boundaries.values()])
        assert (np.diff(lines, axis=0) >= 0).all()
        assert np.allclose(review.result.boundaries[name][2], row)

    move()


def test_files_follow_later_and_spare_labels_that_were_edited_in_place(layered, folder):
    image = nibabel.load(folder / "labels.nii.gz")
    nibabel.save(
        nibabel.Nifti1Image(np.ones(image.shape, "u1"), image.affine), image.get_filename()
    )
    mine = (folder / "labels.nii.gz").read_bytes()
    review = Review(folder)
    review.apply(Edit({2: mark(40)}), by="Ann")
    assert (folder / "confidence_cme.nii.gz").exists()
    refresh_result(folder)
    assert (folder / "labels.kept.nii.gz").read_bytes() == mine
    assert not (folder / "confidence_cme.nii.gz").exists()
    assert edemap.correct(folder, folder / "labels.nii.gz").correction.changed_px == 0
    edemap.correct(folder, restore=0)
    assert (folder / "confidence_cme.nii.gz").exists() and len(list(folder.glob("*kept*"))) == 1
    assert np.array_equal(open_result(folder)[2].labels, layered.labels)


def test_whether_the_centre_was_seen_follows_the_lines(layered, tmp_path):
    dry = replace(layered, labels=np.zeros(SHAPE, np.uint8), disc=None)
    edemap.save(dry, tmp_path / "dry", center="scan")
    review, shadowed = Review(tmp_path / "dry"), layered.ilm.copy()
    shadowed[:, 50:80] = np.nan
    edit = Edit(lines={bscan: {"ILM": rows} for bscan, rows in enumerate(shadowed)})
    record = review.apply(edit, by="Ann")
    assert "center_hidden" in record.measurements.flags and record.measurements["dme_type"] is None
    assert review.restore(0, by="Ann").measurements["cme_px"] == 0


def test_the_layer_map_gives_the_lines_back_within_half_a_pixel(layered):
    for name, rows in lines_of(layer_map(layered)).items():
        np.testing.assert_allclose(rows, layered.boundaries[name], atol=0.5)


@pytest.mark.parametrize("form", ["dict", "npz", "csv", "map"])
def test_correct_takes_lines_in_each_form(layered, folder, tmp_path, form):
    ilm = layered.ilm.copy()
    ilm[2, 10:12] = 20.5
    if form == "npz":
        np.savez(lines := tmp_path / "lines.npz", ILM=ilm)
    elif form == "csv":
        (lines := tmp_path / "lines.csv").write_text("BScan;Column;ilm\n2;10;20,5\n2;11;20,5\n")
    elif form == "map":
        layers = layer_map(replace(layered, boundaries=layered.boundaries | {"ILM": ilm}))
        edemap.export.nifti.write_labels(layers, layered.scan, lines := folder / "layers.nii.gz")
    else:
        lines = {"ILM": ilm}
    assert edemap.correct(folder, lines=lines).corrected
    review = Review(folder)
    assert np.array_equal(review.result.ilm, ilm) and review.seen == [2]
    assert np.array_equal(review.result.rpe, layered.rpe) and not list(folder.glob("*kept*"))


def test_a_file_that_holds_no_lines_is_refused(folder, tmp_path):
    Image.new("L", (9, 9)).save(tmp_path / "lines.png")
    for path in (tmp_path / "lines.png", folder / "image.nii.gz"):
        with pytest.raises(ReadError, match=r"needs the columns|no layer map"):
            edemap.correct(folder, lines=path)


def test_the_command_rejects_lists_and_restores(folder, capsys):
    def status(*options):
        with pytest.raises(SystemExit) as stop:
            main(["correct", str(folder), *options])
        return stop.value.code

    assert status() == status("--restore", "7") == status("--accept", "--history") == 2
    assert status("--ungradable", "0,1", "--grader", "Ann") == 0
    assert status("--reject", "--note", "wrong eye", "--grader", "Bob") == 0
    assert status("--restore", "1") == status("--history") == 0
    assert "Bob  rejected  wrong eye" in capsys.readouterr().out
    assert (Review(folder).record.review.state, Review(folder).ungradable) == ("corrected", [0, 1])


def test_a_hidden_centre_leaves_every_type_assessed(tmp_path):
    edemap.save(made_up.flagged(made_up.bscan(8), Flag.CENTER_HIDDEN, 0), tmp_path)
    assert Review(tmp_path).result.types == ("CME", "DRT", "SRD")
