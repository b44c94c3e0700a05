"""Labelled B-scans, from a `dataset.csv` or from folders of images and masks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from edemap import readers
from edemap.edema import LABELS, TYPES
from edemap.errors import DatasetError, EdemapError, ReadError, UsageError
from edemap.learn.data.lines import read_lines
from edemap.learn.data.listing import Row, list_rows, split_name
from edemap.prepare import prepare
from edemap.readers.masks import Legend, choose_legend, codes_in, is_black_and_white, read_codes
from edemap.scan import Scan, Spacing

NORMAL = "NORMAL"
"""The diagnosis of a scan that is a true negative for every type."""


@dataclass(frozen=True)
class Sample:
    """One B-scan and what is known to be in it."""

    name: str
    """Unique in its dataset: the image's path below the images' common folder, less its suffix."""
    image: Path
    patient: str | None = None
    split: str | None = None
    diagnosis: str | None = None
    labelled: tuple[str, ...] = ()
    """The types that the mask speaks of. It says nothing for or against any other."""
    mask: Path | None = None
    spacing: Spacing | None = None
    legend: Legend | None = field(default=None, repr=False, compare=False)
    lines: dict[str, np.ndarray] = field(default_factory=dict, repr=False, compare=False)
    """Boundaries by name, as a float32 row for each column of the image. NaN is not known."""

    def read(self) -> tuple[Scan, np.ndarray]:
        """The scan, and its mask as uint8 label values of the same shape, (1, row, column)."""
        scan = readers.read(self.image, spacing=self.spacing)
        if self.mask and self.legend:
            return scan, self.legend.read(self.mask)[np.newaxis]
        return scan, np.zeros_like(scan.pixels)


def load_dataset(
    path: str | Path, *, split: str | None = None, mask_type: str | None = None
) -> list[Sample]:
    """Check a dataset and list its scans. One error names every problem in it.

    `split` keeps one split; a dataset that has none is all "train". `mask_type` names the one
    type that black and white masks outline.
    """
    path = Path(path)
    if mask_type and (mask_type := mask_type.upper()) not in TYPES:
        raise UsageError(f"the mask type must be one of {', '.join(TYPES)}, not {mask_type}")
    rows, problems = list_rows(path)
    wanted = _in_split(path, rows, split) if rows else []
    codes, lines, faults = _survey(rows, wanted)
    problems += faults

    outlined, faults = _outlined(path, rows, codes, mask_type)
    legends = {name: choose_legend(codes.values(), name) for name in {None, *outlined.values()}}
    problems += faults
    for row in wanted:
        try:
            if row.mask in codes:
                legends[outlined.get(row)].check(row.mask, codes[row.mask])
        except DatasetError as error:
            problems.append(str(error))

    def drawn(row: Row) -> set[str]:
        values = map(legends[outlined.get(row)].labels.get, codes.get(row.mask or Path(), ()))
        return {name for value in values for name in TYPES if LABELS[name] == value}

    problems += _mislabelled(rows, drawn)
    if len(problems) > 1:
        raise DatasetError("\n  ".join([f"{path} has {len(problems)} problems:", *problems]))
    if problems or not rows:
        raise DatasetError(problems[0] if problems else f"{path}: lists no scans")

    seen = set().union(*map(drawn, rows))
    found = tuple(name for name in TYPES if name in seen)

    def labelled(row: Row) -> tuple[str, ...]:
        if row.mask:
            return (outlined[row],) if row in outlined else row.labelled or found
        return TYPES if row.diagnosis == NORMAL else ()

    def known(row: Row) -> dict[str, Any]:
        legend = legends[outlined.get(row)]
        return {"labelled": labelled(row), "lines": lines.get(row, {}), "legend": legend}

    names = dict(zip(rows, _names([row.image for row in rows]), strict=True))
    return [Sample(names[row], **vars(row) | known(row)) for row in wanted]


def _outlined(
    path: Path, rows: list[Row], codes: dict[Path, set[int]], mask_type: str | None
) -> tuple[dict[Row, str], list[str]]:
    """Where masks hold only two values, the type that each row's outlines; and any faults."""
    masked = [row for row in rows if row.mask]
    if mask_type:
        others = [row for row in masked if mask_type not in (row.labelled or TYPES)]
        faults = [f"{row.mask}: not labelled for {mask_type}, the mask type" for row in others]
        return dict.fromkeys(masked, mask_type), faults[:1]
    single = {row: row.labelled[0] for row in masked if row.labelled and len(row.labelled) == 1}
    black_and_white = is_black_and_white(codes.values())
    if len(single) == len(masked) and (black_and_white or set().union(*codes.values()) <= {0, 1}):
        return single, []
    fault = f"{path}: the masks hold only 0 and 255, so name their type with --mask-type TYPE"
    return {}, [fault] * black_and_white


def _mislabelled(rows: list[Row], drawn: Callable[[Row], set[str]]) -> Iterator[str]:
    """Masks that never hold a type which they are labelled for, but hold another in its place."""
    for labelled in dict.fromkeys(row.labelled for row in rows if row.labelled):
        alike = {row: drawn(row) for row in rows if row.labelled == labelled}
        missing = sorted({*labelled}.difference(*alike.values()))
        odd = [(row, name) for row in alike for name in sorted(alike[row]) if name not in labelled]
        if missing and odd:
            (row, name), meant = odd[0], missing[0]
            yield (
                f"{row.mask}: holds {name} ({LABELS[name]}), but is labelled for "
                f"{' '.join(labelled)}, and no such mask holds {meant} ({LABELS[meant]}); "
                f"change those pixels to {meant} if they are that, or else add {name} to labelled"
            )


def scoring_split(path: str | Path, asked: str | None) -> tuple[str | None, list[str]]:
    """The split to score on, or None for all scans, and warnings about what training shares."""
    rows, _ = list_rows(Path(path))
    if asked == "all" or not any(row.split for row in rows):
        split = None if asked == "all" else asked
    else:
        split = split_name(asked or "test")
    training = [row for row in rows if row.split == "train"]
    if training and split in (None, "train"):
        return split, ["These scans include the train split, which a model may have learnt from."]
    shared = {row.patient for row in training} & {row.patient for row in rows if row.split == split}
    if count := len(shared - {None}):
        return split, [f"The train split shares {count} of these patients, which flatters a model."]
    return split, []


class Described(Protocol):
    """What is known of a scan without opening it."""

    @property
    def patient(self) -> str | None: ...
    @property
    def diagnosis(self) -> str | None: ...
    @property
    def labelled(self) -> tuple[str, ...]: ...


def patient_groups(samples: Sequence[Described]) -> np.ndarray:
    """A number per sample that is the same within a patient. With no patients, each is its own."""
    numbers: dict[str | int, int] = {}
    keys = [sample.patient or index for index, sample in enumerate(samples)]
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def _in_split(path: Path, rows: list[Row], split: str | None) -> list[Row]:
    if split is None:
        return rows
    kept = [row for row in rows if (row.split or "train") == split_name(split)]
    if not kept:
        splits = ", ".join(sorted({row.split for row in rows if row.split}))
        has = f"its splits are {splits}" if splits else "it has no split column"
        raise DatasetError(f"{path}: no scan is in the split {split}; {has}")
    return kept


def _survey(
    rows: list[Row], wanted: list[Row]
) -> tuple[dict[Path, set[int]], dict[Row, dict[str, np.ndarray]], list[str]]:
    """The codes in every mask, since all splits share one legend; wanted lines; and faults."""
    codes, lines, problems = {}, {}, []
    checked = set(wanted)
    for row in rows:
        shapes, faults = [], []
        try:
            if row in checked:
                shapes.append(_image_shape(row.image))
                if row.lines:
                    lines[row] = read_lines(row.lines, shapes[0])
        except EdemapError as error:
            faults.append(str(error))
        try:
            if row.mask:
                mask = read_codes(row.mask)
                codes[row.mask] = codes_in(mask)
                shapes.append(mask.shape)
        except DatasetError as error:
            faults.append(str(error))
        if len(set(shapes)) > 1:
            image_size, mask_size = (f"{columns}×{height}" for height, columns in shapes)
            faults.append(f"{row.mask}: {mask_size} pixels, but its image is {image_size}")
        if row in checked:
            problems += faults
    return codes, lines, problems


def _image_shape(path: Path) -> tuple[int, ...]:
    scan = readers.read(path)
    pixels = scan.pixels
    if len(pixels) > 1:
        raise DatasetError(f"{path}: holds {len(pixels)} B-scans, but a dataset lists single ones")
    try:
        prepare(scan)
    except ReadError as error:
        raise DatasetError(f"{path}: {error}") from None
    return pixels.shape[1:]


def _names(images: list[Path]) -> list[str]:
    levels = zip(*(image.absolute().parent.parts for image in images), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    paths = [Path(*image.absolute().parts[shared:]) for image in images]
    bare = [path.with_suffix("").as_posix() for path in paths]
    return bare if len(set(bare)) == len(bare) else [path.as_posix() for path in paths]
