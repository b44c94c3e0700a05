import numpy as np
import pytest
from PIL import Image

from edemap.errors import DatasetError
from edemap.learn.dataset import load_dataset, patient_groups, scoring_split
from edemap.readers.masks import read_mask
from edemap.scan import Spacing

LABELS = np.zeros((40, 50), np.uint8)
LABELS[5:10], LABELS[12:15], LABELS[20:25], LABELS[30:] = 1, 2, 3, 255
PAPERS = np.zeros((256, 3), np.uint8)
PAPERS[:4] = (255, 255, 255), (0, 0, 255), (255, 0, 0), (0, 255, 0)
TABLE = "image,mask,patient,split,labelled\n" + "".join(
    f"images/{name}.png,masks/{name}.png,{patient},{split},CME SRD\n"
    for name, patient, split in [("José", "007", "train"), ("b", "7", "train"), ("c", "NA", "test")]
)


def write(folder, **masks):
    for name, mask in masks.items():
        picture = mask if isinstance(mask, Image.Image) else Image.fromarray(mask)
        for kind, content in [("masks", picture), ("images", Image.new("L", (50, 40), 90))]:
            (folder / kind).mkdir(exist_ok=True)
            content.save(folder / kind / f"{name}.png")
    return folder


def tinted(labels, colours):
    picture = Image.fromarray(labels)
    picture.putpalette(np.asarray(colours, np.uint8).ravel().tolist())
    return picture


def masks_of(folder, **options):
    return [sample.read()[1][0] for sample in load_dataset(folder, **options)]


@pytest.mark.parametrize(
    "mask",
    [
        LABELS,
        LABELS.astype(np.uint16),
        np.dstack([LABELS] * 3),
        PAPERS[LABELS],
        Image.fromarray(PAPERS[LABELS]).convert("RGBA"),
        Image.fromarray(PAPERS[LABELS]).quantize(8),
        tinted(LABELS, [(0, 0, 0), (255, 0, 0), (0, 255, 0), (0, 0, 255)] + [(255,) * 3] * 252),
        tinted(LABELS, np.random.default_rng(0).integers(0, 256, (256, 3))),
    ],
    ids=["grey", "16-bit", "rgb-grey", "colours", "rgba", "quantised", "other-tints", "any-tints"],
)
def test_every_form_of_a_mask_reads_alike(tmp_path, mask):
    (sample,) = load_dataset(write(tmp_path, a=mask))
    scan, labels = sample.read()
    assert labels.shape == scan.pixels.shape
    assert sample.labelled == ("CME", "DRT", "SRD")
    np.testing.assert_array_equal(labels[0], LABELS)
    np.testing.assert_array_equal(read_mask(sample.mask), LABELS)


def test_black_and_white_among_colours_is_a_healthy_scan(tmp_path):
    healthy = np.where(LABELS == 255, LABELS, 0)
    write(tmp_path, a=PAPERS[LABELS], b=PAPERS[healthy])
    np.testing.assert_array_equal(masks_of(tmp_path)[1], healthy)


def test_colours_on_black_with_no_white_have_no_doubt(tmp_path):
    write(tmp_path, a=PAPERS[np.where(LABELS == 1, 1, 255)])
    np.testing.assert_array_equal(masks_of(tmp_path)[0], LABELS == 1)


@pytest.mark.parametrize("mask", [LABELS == 3, np.uint8(255) * (LABELS == 3)])
def test_black_and_white_masks_need_their_type_named(tmp_path, mask):
    write(tmp_path, a=mask)
    with pytest.raises(DatasetError, match="--mask-type"):
        load_dataset(tmp_path)
    assert load_dataset(tmp_path, mask_type="srd")[0].labelled == ("SRD",)
    np.testing.assert_array_equal(masks_of(tmp_path, mask_type="SRD")[0], 3 * (LABELS == 3))

    (tmp_path / "dataset.csv").write_text("image,mask,labelled\nimages/a.png,masks/a.png,SRD\n")
    np.testing.assert_array_equal(masks_of(tmp_path)[0], 3 * (LABELS == 3))


def listed(folder, labelled, **masks):
    write(folder, **masks)
    rows = [f"images/{n}.png,masks/{n}.png,{t}" for n, t in zip(masks, labelled, strict=True)]
    (folder / "dataset.csv").write_text("\n".join(["image,mask,labelled", *rows]))
    return folder


@pytest.mark.parametrize("mark", [1, 255])
def test_masks_of_two_values_outline_the_one_type_that_their_row_names(tmp_path, mark):
    mask = np.uint8(mark) * (LABELS == 3)
    masks = masks_of(listed(tmp_path, ["SRD", "CME", "DRT"], a=mask, b=mask, c=mask))
    np.testing.assert_array_equal(masks, [value * (LABELS == 3) for value in (3, 1, 2)])
    with pytest.raises(DatasetError, match="not labelled for SRD"):
        load_dataset(tmp_path, mask_type="SRD")


@pytest.mark.parametrize(
    ("labelled", "values", "message"),
    [
        ("SRD", (0, 1, 255), "holds CME .* no such mask holds SRD"),
        ("DRT SRD", (0, 1), "holds CME"),
        ("CME SRD", (0, 1, 2), "holds DRT .* no such mask holds SRD"),
    ],
)
def test_a_value_in_the_place_of_a_labelled_type_is_refused(tmp_path, labelled, values, message):
    with pytest.raises(DatasetError, match=message):
        load_dataset(listed(tmp_path, [labelled], a=np.resize(np.uint8(values), LABELS.shape)))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        *(("split", name) for name in ("set", "Splits", "spilt", "data split", "group", "")),
        *(("mask", name) for name in ("masks", "Mask path", "segmentation", "truth")),
        *(("patient", name) for name in ("Patient ID", "PatientID", "subject", "pateint")),
        *(("labelled", name) for name in ("labeled", "types")),
        *(("image", name) for name in ("images", "img_file")),
    ],
)
def test_a_header_that_nearly_matches_is_named(tmp_path, ours, theirs):
    write(tmp_path, José=LABELS, b=LABELS, c=LABELS)
    header, rows = TABLE.split("\n", 1)
    text = f"{header.replace(ours, theirs)},diagnosis\n{rows}"
    (tmp_path / "dataset.csv").write_text(text, "utf-8")
    with pytest.raises(DatasetError, match=f"column {theirs}.* and none named {ours}"):
        load_dataset(tmp_path)


def test_other_columns_are_ignored(tmp_path):
    write(tmp_path, a=LABELS)
    (tmp_path / "dataset.csv").write_text(
        "image,mask,Laterality,line,patient_age,site,type,mask_by,Axial (µm),Lateral (µm)\n"
        "images/a.png,masks/a.png,OD,12,61,2,raster,Ann,3.87,11.7\n",
        "utf-8",
    )
    assert load_dataset(tmp_path)[0].spacing == Spacing(3.87, 11.7)


def test_a_type_in_no_mask_is_not_labelled(tmp_path):
    write(tmp_path, a=np.uint8(LABELS == 1), b=0 * LABELS)
    samples = load_dataset(tmp_path)
    assert [sample.labelled for sample in samples] == [("CME",)] * 2
    assert patient_groups(samples).tolist() == [0, 1]


def test_folders_pair_by_name_whatever_the_extension(tmp_path):
    write(tmp_path, a=LABELS)
    (tmp_path / "images/a.png").unlink()
    Image.new("L", (50, 40), 90).save(tmp_path / "images/a.JPG")
    (tmp_path / "images/.DS_Store").touch()
    (tmp_path / "masks/Thumbs.db").touch()
    assert [(s.name, s.image.name) for s in load_dataset(tmp_path)] == [("a", "a.JPG")]


def test_all_problems_are_named_at_once(tmp_path):
    write(tmp_path, small=LABELS[:30], odd=LABELS + (LABELS == 3), lone=LABELS, cut=LABELS)
    (tmp_path / "masks/lone.png").unlink()
    (tmp_path / "images/cut.png").write_bytes(b"\x89PNG")
    with pytest.raises(DatasetError, match="4 problems") as caught:
        load_dataset(tmp_path)
    for part in ["small.png: 50×30", "odd.png: unknown mask value 4", "lone.png", "cut.png"]:
        assert part in str(caught.value)


@pytest.mark.parametrize(
    "saved",
    [
        TABLE.encode("utf-8-sig"),
        TABLE.replace("é", "e\N{COMBINING ACUTE ACCENT}").replace(",7,", ",7.0,").encode(),
        TABLE.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
        TABLE.replace(",", "\t").encode("utf-16"),
        TABLE.replace("\n", "\r").replace("/", "\\").encode(),
        ("sep=,\nOur scans,,\n\n" + TABLE.replace(",", " , ") + ",,,,\n").encode(),
        TABLE.replace("image,", "Image,").replace("train", "Train").encode(),
        TABLE.replace("train", "Training").replace("test", "testing").encode(),
        TABLE.replace("CME SRD", '"srd, cme"').encode(),
    ],
)
def test_a_table_as_spreadsheets_save_it_reads_the_same(tmp_path, saved):
    table = write(tmp_path, José=LABELS, b=LABELS, c=LABELS) / "dataset.csv"
    table.write_text(TABLE, "utf-8")
    clean = load_dataset(tmp_path)
    assert [sample.patient for sample in clean] == ["007", "7", "na"]
    table.write_bytes(saved)
    assert load_dataset(table) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",7,", ",,", "line 3: no patient"),
        ("test,CME SRD", "test,IRF", "line 4: labelled holds IRF"),
        ("images/b", "images/c", "line 4: images/c.png is already on line 3"),
        ("masks/b", "masks/x", "x.png: no such file"),
        ("7,train", "7,trian", "line 2: the split is trian"),
        ("test,CME SRD", "test,CME, SRD", "line 4: more cells than the header"),
        ("image,", "file,", "not a CSV table"),
        ("split,", "patient,", "two columns named patient"),
    ],
)
def test_a_faulty_table_names_its_line(tmp_path, old, new, message):
    write(tmp_path, José=LABELS, b=LABELS, c=LABELS)
    (tmp_path / "dataset.csv").write_text(TABLE.replace(old, new), "utf-8")
    with pytest.raises(DatasetError, match=message):
        load_dataset(tmp_path)


def test_splits(tmp_path):
    write(tmp_path, José=LABELS, b=LABELS, c=LABELS)
    assert len(load_dataset(tmp_path, split="train")) == 3
    with pytest.raises(DatasetError, match="no split column"):
        load_dataset(tmp_path, split="test")
    (tmp_path / "dataset.csv").write_text(TABLE, "utf-8")
    assert [sample.name for sample in load_dataset(tmp_path, split="train")] == ["José", "b"]


def test_diagnoses_without_masks(tmp_path):
    write(tmp_path, a=LABELS, b=LABELS)
    (tmp_path / "dataset.csv").write_text(
        "image;diagnosis;axial_um;lateral_um\nimages/a.png;Normal;3,87;11.7\nimages/b.png;DME;NA;NA\n"
    )
    normal, diseased = load_dataset(tmp_path)
    assert (normal.labelled, diseased.labelled) == (("CME", "DRT", "SRD"), ())
    assert not normal.read()[1].any()
    assert (normal.read()[0].spacing, diseased.read()[0].spacing) == (Spacing(3.87, 11.7), None)


def test_the_real_training_split(data):
    samples = load_dataset(data / "labelled", split="train")
    assert (len(samples), len(set(patient_groups(samples)))) == (299, 121)
    assert {sample.labelled for sample in samples} == {("CME", "SRD")}


def test_scoring_defaults_to_test_and_warns_of_overlap_with_training(tmp_path):
    write(tmp_path, José=LABELS, b=LABELS, c=LABELS)
    assert scoring_split(tmp_path, None) == (None, [])
    (tmp_path / "dataset.csv").write_text(TABLE, "utf-8")
    assert scoring_split(tmp_path, None) == ("test", [])
    assert "include the train split" in scoring_split(tmp_path, "all")[1][0]
    (tmp_path / "dataset.csv").write_text(TABLE.replace(",NA,", ",7,"), "utf-8")
    assert "shares 1 of these patients" in scoring_split(tmp_path, None)[1][0]
