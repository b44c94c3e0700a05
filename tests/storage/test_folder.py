import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from cohort_files import results, snapshot, summary
from PIL import Image

import edemap
from benchmarks._phantom import result_of
from edemap.errors import ReadError, UsageError
from edemap.measurement import NAMES
from edemap.measurement.etdrs import SECTORS, ZONES
from edemap.result import Status
from edemap.scan import Scan, Spacing
from edemap.storage.folder import open_result
from edemap.storage.record import COLUMNS, failed_row, summary_row

STORED = Path(__file__).parent / "format-1"
ALWAYS = {"result.json", "maps.png", "report.html", "thumbnail.jpg"}


def names(folder):
    return {path.name for path in folder.iterdir()}


def one_bscan(phantom, **scan):
    result = phantom.result
    parts = (array[7:8] for array in (result.labels, result.ilm, result.rpe))
    return result_of(Scan(result.scan.pixels[7:8], Spacing(16, 100), **scan), *parts)


def test_a_volume_comes_back_as_it_was_saved(small, tmp_path):
    record = edemap.save(small.result, tmp_path / "new" / "scan", center=small.center)
    folder, again, result = open_result(tmp_path / "new")
    assert names(folder) == ALWAYS | {"labels.nii.gz", "arrays.npz", "layers.csv"}
    assert again == record
    assert np.array_equal(result.labels, small.result.labels)
    assert np.array_equal(result.scan.pixels, small.result.scan.pixels)
    assert edemap.measure(result, small.center) == record.measurements


def test_a_bscan_gets_label_values_in_a_png(small, tmp_path):
    result = one_bscan(small, source=Path("caf\udce9 1\n 2.png"))
    edemap.save(result, tmp_path)
    assert np.array_equal(Image.open(tmp_path / "labels.png"), result.labels[0])
    stored = json.loads((tmp_path / "result.json").read_bytes())
    assert (stored["format_version"], stored["edemap_version"]) == (2, edemap.__version__)
    assert stored["model"]["sha256"] == result.model.sha256
    assert stored["scan"]["source"] == "caf\\udce9 1\n 2.png"


def test_nothing_outside_the_panel_is_stored(small, tmp_path):
    result = replace(one_bscan(small), panel=(slice(0, 72), slice(0, 64)))
    edemap.save(result, tmp_path)
    assert result.scan.pixels[:, 72:].all()
    assert not open_result(tmp_path)[2].scan.pixels[:, 72:].any()


def test_an_ungradable_scan_has_an_empty_row_and_keeps_no_pixels(small, tmp_path):
    result = one_bscan(small)
    result = result_of(result.scan, result.labels * 0, result.ilm * np.nan, result.rpe * np.nan)
    record = edemap.save(replace(result, status=Status.UNGRADABLE, reason="no retina"), tmp_path)
    row = summary_row(record)
    assert (row["status"], row["reason"]) == ("ungradable", "no retina")
    assert {row[name] for name in NAMES} == {None}
    assert names(tmp_path) == ALWAYS | {"labels.png"}
    with pytest.raises(UsageError, match="ungradable"):
        open_result(tmp_path)


def test_the_summary_has_the_promised_columns_and_says_what_is_missing(small, tmp_path):
    row = summary_row(edemap.save(small.with_scan(eye=None), tmp_path, center="scan"), "name")
    promised = {"source", "status", "reason", "cme_px", "drt_px", "srd_px", "cme_nl", "srd_nl"}
    assert promised | {"cst_um"} | {f"thickness_um_{sector}" for sector in SECTORS} <= set(row)
    assert tuple(row) == tuple(failed_row(Path("a"), "why")) == COLUMNS
    assert "(give --eye)" in row["not_measured"]


def test_the_manual_explains_every_column():
    manual = (Path(__file__).parents[2] / "docs" / "reference" / "outputs.md").read_text(
        encoding="utf-8"
    )
    for column in COLUMNS:
        general = re.sub(
            f"({'|'.join(ZONES)})$", "ZONE", re.sub("^(cme|drt|srd)_(?!h)", "TYPE_", column)
        )
        assert f"`{column}`" in manual or f"`{general}`" in manual


def test_an_export_that_does_not_suit_is_skipped_with_its_reason(small, tmp_path):
    record = edemap.save(small.result, tmp_path, exports="NIfTI, dicom")
    assert "image.nii.gz" in record.exports["nifti"]
    assert list(record.skipped_exports) == ["dicom"]


def test_save_replaces_nothing_and_leaves_nothing_half_written(small, tmp_path):
    with pytest.raises(UsageError, match="unknown export"):
        edemap.save(small.result, tmp_path, exports=["pdf"])
    assert not names(tmp_path)
    (tmp_path / "maps.png").write_text("mine")
    with pytest.raises(UsageError, match="not empty"):
        edemap.save(small.result, tmp_path)
    assert names(tmp_path) == {"maps.png"}


@pytest.mark.parametrize(("name", "labels"), [("volume", "labels.nii.gz"), ("bscan", "labels.png")])
def test_results_of_format_1_still_open(name, labels, tmp_path):
    """These folders were written once, from simulated scans. Never write them again."""
    copy = shutil.copytree(STORED / name, tmp_path / name)
    stored = json.loads((copy / "result.json").read_bytes())["measurements"]["values"]
    assert stored["cme_px"] > 0
    assert stored.items() <= summary_row(edemap.read_record(copy)).items()
    corrected = edemap.correct(copy, copy / labels)
    assert corrected.correction.changed_px == 0
    numbers = {key: value for key, value in stored.items() if value is not None}
    assert {key: corrected.measurements[key] for key in numbers} == pytest.approx(numbers, rel=0.01)
    comparison = edemap.compare([STORED / name, copy], tmp_path / "change")
    assert comparison.changes["cme_px"].since_first == (None, 0)


@pytest.fixture
def corrected(tmp_path):
    """A run of 0.2.0 on one picture, corrected twice, less its pages. Never write it again."""
    return shutil.copytree(STORED / "corrected", tmp_path / "study")


def srd_by_step(review):
    steps = range(len(review.steps) + 1)
    return [np.count_nonzero(review.result_at(step).labels == 3) for step in steps]


def test_corrections_of_format_1_are_a_history(corrected):
    folder = corrected / "output/a"
    before, model = snapshot(folder), edemap.read_record(folder / "original").measurements
    review = edemap.Review(folder)
    assert srd_by_step(review) == [model["srd_px"], 50, 70] and snapshot(folder) == before
    assert (review.record.review.state, review.record.measurements.center.column) == (
        "corrected",
        60,
    )
    assert edemap.correct(folder, restore=0).measurements["cme_px"] == model["cme_px"]
    assert edemap.correct(folder, restore=2).measurements.center.column == 60
    shutil.rmtree(folder / "original")
    assert srd_by_step(edemap.Review(folder)) == [model["srd_px"], 50, 70, model["srd_px"], 70]


def test_a_correction_of_format_1_outlasts_its_original(corrected):
    shutil.rmtree(corrected / "output/a/original")
    shutil.rmtree(corrected / "output/a/correction-1")
    assert edemap.correct(corrected / "output/a", center="scan").measurements["srd_px"] == 70
    with pytest.raises(UsageError, match="model's result is gone"):
        edemap.correct(corrected / "output/a", restore=0)


def test_a_correction_of_format_1_outlasts_an_upgrade_a_move_and_a_spacing(corrected):
    output = corrected / "output"
    (folder,) = edemap.analyze_cohort(corrected / "inputs", output, spacing=(12, 47)).folders
    (row,) = summary(output)
    assert (row["review"], row["center_column"]) == ("corrected", "60.0")
    assert float(row["srd_mm2"]) == pytest.approx(70 * 12 * 47e-6)
    assert srd_by_step(edemap.Review(folder))[1:] == [50, 70, 70] and results(output) == ["a"]


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("result.json", lambda _: b'{"format_version": 3}', "format 3 is from a later edemap"),
        ("result.json", lambda data: data[:500], "damaged"),
        ("result.json", lambda data: data.replace(b'"OD"', b'"left"'), "damaged"),
        ("result.json", lambda data: data.replace(b'"cme_px"', b'"other"'), "damaged"),
        ("result.json", None, "not a result folder"),
        ("arrays.npz", lambda data: data[:-500], "damaged"),
        ("arrays.npz", lambda data: data[:900] + bytes(50) + data[950:], "damaged"),
        ("arrays.npz", lambda _: b"", "damaged"),
        ("arrays.npz", lambda _: (STORED / "bscan/arrays.npz").read_bytes(), "another result"),
        ("arrays.npz", None, "copy the whole result folder"),
    ],
)
def test_a_result_that_cannot_be_opened_names_the_cause(file, change, message, tmp_path):
    path = shutil.copytree(STORED / "volume", tmp_path / "volume") / file
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    with pytest.raises(ReadError, match=message):
        open_result(path.parent)
