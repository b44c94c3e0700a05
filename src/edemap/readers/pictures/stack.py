"""One volume from a picture for each B-scan."""

import re
from pathlib import Path

import numpy as np

from edemap.errors import ReadError
from edemap.readers.contents import check_size
from edemap.readers.formats import identify
from edemap.readers.guard import reading


def stack_folder(files: list[Path]) -> np.ndarray:
    """A folder's pictures, unless their numbers show that a few of a run were lost."""
    names = [re.fullmatch(r"(.*?)(\d+)(\D*)", file.stem) for file in files]
    numbers = {int(name[2]) for name in names if name}
    if len(numbers) == len(files) >= 8 and len({name and name.group(1, 3) for name in names}) == 1:
        run = range(min(numbers), max(numbers) + 1)
        if len(files) < run.stop - run.start <= 1.25 * len(files):
            raise ReadError(
                f"picture number {min(set(run) - numbers)} is missing, which would misplace the "
                "B-scans after it; restore it, or number the pictures without a gap"
            )
    return stack_pictures(files)


def stack_pictures(files: list[Path]) -> np.ndarray:
    check_size(len(files), 1, 1)
    first = _picture(files[0])
    check_size(len(files), *first.shape)
    pixels = np.empty((len(files), *first.shape), np.uint8)
    for index, file in enumerate(files):
        frame = _picture(file) if index else first
        if frame.shape != first.shape:
            raise ReadError(
                f"its pictures are not one volume: {file.name} and {files[0].name} differ in size"
            )
        pixels[index] = frame
    return pixels


def _picture(path: Path) -> np.ndarray:
    with reading(path.name):
        form = identify(path)
        scan = next(form.module.read(path)) if form.is_picture else None
        if not scan or len(scan.pixels) != 1:
            raise ReadError("it is not a picture of one B-scan")
    return scan.pixels[0]
