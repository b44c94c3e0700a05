"""A person's work belongs to the scan's pixels, whatever happens to paths, options and runs."""

import shutil
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from cohort_files import picture, results, summary
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from PIL import Image

import edemap
from edemap import Edit, Review, saving, simulate
from edemap.cohort.rows import read_rows
from edemap.storage.folder import second_graders

SHAPE = 160, 128


def mark(pixels):
    labels = np.zeros(SHAPE, np.uint8)
    labels[70, :pixels] = 3
    return labels


@pytest.fixture(scope="module")
def volume():
    return simulate.volume(3, shape=(5, *SHAPE)).scan.pixels


@pytest.fixture
def stack(volume, tmp_path):
    (tmp_path / "stack").mkdir()
    for number, bscan in enumerate(volume):
        Image.fromarray(bscan).save(tmp_path / f"stack/{number}.png")
    return tmp_path / "stack"


def test_a_correction_is_measured_again_with_new_options(run, scans, out):
    run(scans)
    edemap.correct(out / "a", mark(50), grader="Ann", note="checked")
    (before, _) = summary(out)
    run(scans, spacing=(12, 47), exports="nifti")
    (row, _) = summary(out)
    assert (row["srd_px"], float(row["srd_mm2"])) == ("50", pytest.approx(50 * 12 * 47e-6))
    same = "review", "reviewed_by", "reviewed_at", "review_note", "corrected"
    assert [row[name] for name in same] == [before[name] for name in same]
    assert np.array_equal(Image.open(out / "a/labels.png"), mark(50))
    assert "labels.nii.gz" in edemap.read_record(out / "a").exports["nifti"]
    assert results(out) == ["a", "b"] and run(scans, spacing=(12, 47), exports="nifti").reused == 2


def test_an_accepted_result_outlasts_another_model_which_is_then_step_0(run, scans, out):
    run(scans)
    accepted = edemap.correct(out / "a", grader="Ann")
    kept = accepted.measurements.values | {"expected_error": None}
    run(scans, model="texture", overlap=40)
    review = Review(out / "a")
    assert review.record.measurements.values == kept
    assert (review.record.model, review.record.review.state) == (accepted.model, "accepted")
    assert review.restore(0, by="Ann").model.engine == "texture"
    assert review.restore(1, by="Ann").measurements.values == kept


def test_each_reading_follows_its_bscans_when_the_order_is_declared(run, stack, out):
    run(stack, stack=True)
    review = Review(out / "stack")
    ilm = np.full(SHAPE[1], 20.0)
    edit = Edit({1: mark(30)}, {1: {"ILM": ilm}}, (1.5, 60), {0: True}, verdict="accept")
    review.apply(edit, by="Ann")
    before, stale = review.result, review.revision
    Review(out / "stack", "Bob").apply(Edit({0: mark(9)}), by="Bob")
    run(stack, stack=True, order="inferior-first")
    with pytest.raises(edemap.errors.StaleEditError, match="analysed again"):
        review.apply(Edit({1: mark(1)}), by="Ann", revision=stale)
    assert np.array_equal(review.result.labels, before.labels[::-1])
    assert np.array_equal(review.result.ilm, before.ilm[::-1], equal_nan=True)
    assert (review.record.measurements.center.bscan, review.ungradable) == (2.5, [4])
    assert review.seen == [3, 4] and second_graders(out / "stack") == ["Bob"]
    assert np.array_equal(Review(out / "stack", "Bob").result.labels[4], mark(9))


def test_a_stack_that_gains_a_picture_keeps_its_edits_but_is_no_longer_accepted(run, stack, out):
    first = (stack / "0.png").rename(stack.parent / "0.png")
    run(stack, stack=True)
    Review(out / "stack").apply(Edit({0: mark(30)}, verdict="accept"), by="Ann")
    first.rename(stack / "0.png")
    run(stack, stack=True)
    review = Review(out / "stack")
    assert np.array_equal(review.result.labels[1], mark(30)) and not review.record.review.done


def test_a_correction_never_passes_to_other_pixels_and_returns_with_its_own(run, scans, out):
    run(scans)
    edemap.correct(out / "a", mark(50))
    picture(scans / "a.png", 2)
    run(scans)
    assert [row["corrected"] for row in summary(out) if row["name"] == "a"] == ["false"]
    picture(scans / "back.bmp", 0)
    run(scans)
    assert [row["srd_px"] for row in summary(out) if row["corrected"] == "true"] == ["50"]


def test_a_copy_of_a_corrected_scan_has_the_correction(run, scans, out):
    run(scans)
    edemap.correct(out / "a", mark(50))
    shutil.copy(scans / "a.png", scans / "c.png")
    run(scans)
    assert [row["corrected"] for row in summary(out)] == ["true", "false", "true"]


def test_a_renamed_file_is_not_analysed_and_its_old_name_leaves_the_report(run, analysed, tmp_path):
    source = picture(tmp_path / "scans/Jane Doe.png")
    (folder,) = run(source).folders
    assert "Jane Doe" in (folder / "report.html").read_text()
    assert run(source.rename(tmp_path / "0017.png")).folders == [folder] and not analysed
    assert "Jane Doe" not in (folder / "report.html").read_text()


@pytest.mark.parametrize("left_behind", ["nothing", ".*"])
def test_correct_in_a_copied_output_folder_updates_that_copy(run, scans, out, left_behind):
    run(scans)
    before = summary(out)
    copy = shutil.copytree(out, out.with_name("copy"), ignore=shutil.ignore_patterns(left_behind))
    edemap.correct(copy / "a", mark(50), grader="Ann")
    assert summary(copy)[0]["srd_px"] == "50" and summary(copy)[1] == before[1]
    assert '"Ann"' in (copy / "index.html").read_text() and summary(out) == before
    run(scans, copy, eye="OD")
    assert [row["corrected"] for row in summary(copy)] == ["true", "false"]


def test_a_lost_record_loses_no_correction(run, scans, out):
    run(scans)
    edemap.correct(out / "a", mark(50))
    (out / "a/result.json").unlink()
    run(scans)
    assert summary(out)[0]["srd_px"] == "50"


class Killed(BaseException):
    pass


@contextmanager
def killed_after(changes):
    """From that change to the disk on, none happens, not even in the code that cleans up."""
    left = [changes]

    def mortal(function):
        def change(*arguments, **options):
            left[0] -= 1
            if left[0] < 0:
                raise Killed
            return function(*arguments, **options)

        return change

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        for owner, name in [(Path, "rename"), (Path, "replace"), (shutil, "rmtree")]:
            patch.setattr(owner, name, mortal(getattr(owner, name)))
        yield


def test_any_sequence_keeps_every_correction_and_one_row_per_scan(run, tmp_path, monkeypatch):
    for name in ("write_report", "write_figure", "write_thumbnail"):
        monkeypatch.setattr(saving, name, lambda *_, **__: None)
    scans = st.sampled_from([0, 1])
    kills = st.none() | st.integers(0, 24)

    class Study(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.home = Path(tempfile.mkdtemp(dir=tmp_path))
            self.inputs, self.out = self.home / "scans", self.home / "out"
            self.files = {seed: f"{seed}.png" for seed in (0, 1)}
            for seed, name in self.files.items():
                picture(self.inputs / name, seed)
            self.options, self.broken, self.moves = {}, {}, 0
            self.marks = {}
            """The pixel counts that a scan may have: two after a kill during a correction."""
            self.analyse(None)

        @rule(kill=kills)
        def analyse(self, kill):
            self.names = {}
            with killed_after(10**6 if kill is None else kill):
                run(self.inputs, self.out, **self.options)
                self.check()

        def check(self):
            rows = {row["source"]: row for row in summary(self.out)}
            assert len(summary(self.out)) == len(self.files)
            for seed, name in self.files.items():
                row = rows[str(self.inputs / name)]
                self.names[seed] = row["name"]
                found = int(row["srd_px"]) if row["corrected"] == "true" else None
                assert found in self.marks.get(seed, [None])
                self.marks[seed] = [found]
                if found and seed not in self.broken:
                    assert bool(row["srd_mm2"]) == ("spacing" in self.options)
                    labels = Image.open(self.out / row["name"] / "labels.png")
                    assert np.array_equal(labels, mark(found))

        @precondition(lambda self: self.names)
        @rule(seed=scans, pixels=st.integers(1, 99), kill=kills, by_page=st.booleans())
        def correct(self, seed, pixels, kill, by_page):
            self.marks[seed] = [*self.marks[seed], pixels]
            with killed_after(10**6 if kill is None else kill):
                folder = self.out / self.names[seed]
                if by_page:
                    Review(folder).apply(Edit({0: mark(pixels)}), by="Ann")
                else:
                    edemap.correct(folder, mark(pixels))
                self.marks[seed] = [pixels]
                assert pixels in [row["srd_px"] for row in read_rows(self.out)]

        @rule(
            options=st.fixed_dictionaries(
                {}, optional={"spacing": st.just((12, 47)), "exports": st.just("nifti")}
            ),
            kill=kills,
        )
        def change_options(self, options, kill):
            self.options = options
            self.analyse(kill)

        @precondition(lambda self: not self.broken)
        @rule(seed=scans, how=st.sampled_from(["rename", "swap", "inputs", "all"]))
        def move(self, seed, how):
            self.moves += 1
            new = f"moved-{self.moves}"
            if how == "inputs":
                self.inputs = self.inputs.rename(self.home / new)
            elif how == "all":
                self.home = self.home.rename(f"{self.home}-{new}")
                self.inputs, self.out = self.home / self.inputs.name, self.home / "out"
            else:
                old, other = self.files[seed], 1 - seed
                self.files[seed] = f"{new}.png"
                (self.inputs / old).rename(self.inputs / self.files[seed])
                if how == "swap":
                    (self.inputs / self.files[other]).rename(self.inputs / old)
                    self.files[other] = old

        @rule(seed=scans)
        def break_or_mend(self, seed):
            path = self.inputs / self.files[seed]
            if seed in self.broken:
                path.write_bytes(self.broken.pop(seed))
                return
            # Nothing could tell which scan a file is that has moved and broken since the last run.
            self.analyse(None)
            self.broken[seed] = path.read_bytes()
            path.write_bytes(self.broken[seed][:500])

        def teardown(self):
            self.analyse(None)
            assert self.names

    limits = settings(max_examples=20, stateful_step_count=10, suppress_health_check=[*HealthCheck])
    run_state_machine_as_test(Study, settings=limits)
