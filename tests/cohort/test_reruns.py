import errno
import os
import shutil
from pathlib import Path

import pytest
from cohort_files import picture, results, snapshot, summary

import edemap
from edemap import saving
from edemap.cohort import plan, refresh
from edemap.cohort.store import Store
from edemap.errors import UsageError
from edemap.model import read_model
from edemap.storage.record import read_record


def test_a_rerun_changes_nothing(run, analysed, scans, out):
    run(scans)
    before = snapshot(out)
    (scans / "a.png").touch()
    assert run(scans).reused == 2
    assert not analysed and snapshot(out) == before


def test_other_content_is_redone_even_with_the_same_size_and_time(run, analysed, tmp_path):
    source = picture(tmp_path / "a.bmp", 0)
    run(source)
    before = source.stat()
    picture(source, 1)
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert source.stat().st_size == before.st_size
    run(source)
    assert analysed == ["a.bmp"]


@pytest.mark.parametrize(
    "options",
    [
        {"model": "texture"},
        {"spacing": (12, 47)},
        {"eye": "OS"},
        {"center": "scan"},
        {"exports": "nifti"},
    ],
    ids=str,
)
def test_other_settings_are_redone_in_the_same_folder(run, analysed, scans, out, options):
    run(scans / "a.png")
    run(scans / "a.png", **options)
    assert analysed == ["a.png"] and results(out) == ["a"]


def test_the_overlap_reaches_the_texture_engine(run, scans, out):
    for overlap in (40, 45):
        run(scans / "a.png", model="texture", overlap=overlap)
        assert summary(out)[0]["model"].endswith(f"stride {61 - overlap}")


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"")])
@pytest.mark.parametrize("name", ["result.json", "maps.png"])
def test_a_result_that_is_not_whole_is_redone(run, analysed, scans, out, damage, name):
    run(scans)
    damage(out / "b" / name)
    run(scans)
    assert analysed == ["b.png"] and results(out) == ["a", "b"]
    assert (out / "b" / name).stat().st_size


def test_a_study_that_was_moved_is_not_redone_or_counted_twice(run, analysed, tmp_path):
    picture(tmp_path / "here" / "scans" / "a.png")
    run(tmp_path / "here" / "scans", tmp_path / "here" / "out")
    there = (tmp_path / "here").rename(tmp_path / "there")
    run(there / "scans", there / "out")
    assert not analysed
    assert [row["source"] for row in summary(there / "out")] == [str(there / "scans" / "a.png")]


def test_batches_add_up_and_equal_names_do_not_overwrite(run, tmp_path, out):
    (tmp_path / "broken.png").touch()
    run([picture(tmp_path / "right" / "a.png"), tmp_path / "broken.png"], eye="OD")
    assert run(tmp_path / "typo.png").failed == 1
    done = run(picture(tmp_path / "left" / "a.png", 1), eye="OS")
    assert (done.ok, done.failed) == (1, 0)
    rows = [(Path(row["source"]).name, row["name"], row["eye"]) for row in summary(out)]
    assert rows == [("a.png", "a", "OD"), ("broken.png", "", ""), ("a.png", rows[2][1], "OS")]


def test_a_scan_taken_out_of_the_input_leaves_the_summary(run, scans, out):
    run(scans)
    (scans / "a.png").unlink()
    run(scans)
    assert [row["name"] for row in summary(out)] == ["b"] and results(out) == ["a", "b"]


def test_a_rerun_that_fails_keeps_the_earlier_result_and_says_so(run, scans, out, capsys):
    run(scans)
    before = summary(out)
    (scans / "a.png").write_text("no picture")
    (scans / "b.png").unlink()
    assert run([scans / "a.png", scans / "b.png"], eye="OD").failed == 2
    assert "earlier result is kept for 2 scans" in capsys.readouterr().err
    for old, new in zip(before, summary(out), strict=True):
        assert "from an earlier run, since the last one failed" in new["reason"]
        assert new | {"reason": ""} == old


def test_another_model_file_or_version_is_noticed(run, analysed, scans, tmp_path, monkeypatch):
    model, _ = read_model("neural")
    model.save(tmp_path / "mine.edemap")
    run(scans / "a.png", model=tmp_path / "mine.edemap")
    model.manifest.scores = {"other": 1}
    model.save(tmp_path / "mine.edemap")
    assert not run(scans / "a.png", model=tmp_path / "mine.edemap").reused
    assert run(scans / "a.png", model=tmp_path / "mine.edemap").reused
    monkeypatch.setattr(plan, "__version__", "99.0")
    assert not run(scans / "a.png", model=tmp_path / "mine.edemap").reused


@pytest.mark.parametrize("name", ["summary.csv", "index.html"])
def test_a_users_table_or_page_is_never_replaced(run, scans, out, name):
    out.mkdir()
    (out / name).write_text("mine")
    with pytest.raises(UsageError, match=name):
        run(scans)
    assert [path.read_text() for path in out.iterdir()] == ["mine"]


def test_a_users_folders_files_and_edits_are_kept(run, scans, out):
    (out / "a").mkdir(parents=True)
    (out / "a" / "maps.png").write_text("mine")
    run(scans)
    shutil.copytree(out / "b", out / "b - Copy")
    copy = snapshot(out / "b - Copy")
    for path in ("scans_a/notes.txt", "b/labels.png", "summary.csv"):
        (out / path).write_text("mine")
    run(scans, eye="OD")
    for path in ("a/maps.png", "scans_a/notes.txt", "b.kept/labels.png", "summary.kept.csv"):
        assert (out / path).read_text() == "mine"
    assert snapshot(out / "b - Copy") == copy
    assert [(row["name"], row["eye"]) for row in summary(out)] == [("scans_a", "OD"), ("b", "OD")]


def test_a_correction_reaches_the_summary_and_outlasts_reruns(run, analysed, scans, out):
    run(scans)
    edemap.Review(out / "a").apply(edemap.Edit(center="scan"), by="Ann")
    refresh(out)
    assert [row["corrected"] for row in summary(out)] == ["true", "false"]
    assert run(scans).reused == 2
    run(scans, eye="OD")
    assert read_record(out / "a").corrected and results(out) == ["a", "b"]


def test_two_runs_cannot_share_a_folder(run, scans, out):
    with Store(out, print).opened(), pytest.raises(UsageError, match="another edemap run"):
        run(scans)


def test_a_full_disk_ends_the_run_and_loses_no_finished_scan(
    run, analysed, scans, out, monkeypatch
):
    run(scans, eye="OS")
    write = saving.write_record

    def write_until_full(record, draft):
        if record.scan.source.endswith("b.png"):
            raise OSError(errno.ENOSPC, "No space left on device")
        write(record, draft)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(saving, "write_record", write_until_full)
        run(scans, eye="OD")
    assert not (out / "summary.csv").exists()
    run(scans, eye="OD")
    assert analysed == ["b.png"]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("redo", [False, True])
def test_a_kill_before_any_change_to_the_folder_is_made_good(run, scans, out, monkeypatch, redo):
    """Stop at the first change, then at the second, and so on, until a run gets through."""
    source, start = scans / "a.png", out.with_name("start")
    run(source, start.with_name("unbroken"), eye="OD")
    start.mkdir()
    if redo:
        run(source, start)
        (start / "a" / "notes.txt").write_text("mine")
    allowed = changes = 0

    def counting(method):
        def change(path, *arguments, **options):
            nonlocal changes
            changes += any(".edemap" not in Path(p).parts for p in (path, *arguments))
            if changes > allowed:
                raise Killed
            return method(path, *arguments, **options)

        return change

    while True:
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(start, out)
        changes = 0
        with monkeypatch.context() as patch:
            for name in ("rename", "replace", "unlink"):
                patch.setattr(Path, name, counting(getattr(Path, name)))
            try:
                run(source, eye="OD")
                break
            except Killed:
                allowed += 1
        if results(out):
            assert all((out / "a" / name).exists() for name in ("maps.png", "report.html"))
        run(source, eye="OD")
        assert summary(out) == summary(start.with_name("unbroken"))
        assert results(out) == ["a"] and (out / "a" / "notes.txt").exists() == redo
    assert allowed >= 3
