"""One volume from a picture for each B-scan."""

import hashlib
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np

from edemap.errors import ReadError
from edemap.readers.contents import PassedOver, check_size, noted
from edemap.readers.formats import identify
from edemap.readers.guard import reading
from edemap.scan import Scan

_NUMBER = re.compile(r"\d+")
_RENUMBER = "name the pictures alike, with one running number"
_PROTOCOLS = {19, 25, 31, 37, 49, 61, 73, 97, 121, 128, 145, 193, 200, 241, 256}
"""The numbers of B-scans in the usual rasters."""


def stack_folder(files: list[Path]) -> tuple[Scan, list[PassedOver]]:
    """The volume that a folder's pictures make by their numbers, and those that are left out."""
    if len(files) == 1:
        return Scan(stack_pictures(files)), []
    check_size(len(files), 1, 1)
    run, strays = _numbered(files)
    scan = Scan(stack_pictures(list(run.values())), oriented=None)
    names = _names_by_content(list(run.values()), scan.pixels)
    left_out = [_left_out(file, next(iter(run.values())), names) for file in strays]
    return _from_the_start(scan, min(run)), left_out


def _from_the_start(scan: Scan, first: int) -> Scan:
    """A late start is a loss, unless the raster is whole or the numbers run on from others'."""
    count = len(scan.pixels)
    if first <= 1:
        return scan
    if count in _PROTOCOLS or first > 2 * count:
        return noted(scan, f"its pictures' numbers start at {first}; any before are missing")
    lost = "number 1 is" if first == 2 else f"numbers 1 to {first - 1} are"
    raise ReadError(
        f"picture {lost} missing, with any edema there; "
        "restore what is lost, or number the pictures from 1"
    )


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


def _numbered(files: list[Path]) -> tuple[dict[int, Path], list[Path]]:
    """The unbroken run of pictures by number, and the others."""
    stems = _lettered(files) or {file: file.stem.lower() for file in files}
    forms = {file: _NUMBER.sub("0", stem) for file, stem in stems.items() if _NUMBER.search(stem)}
    counts = Counter(forms.values())
    usual = min(counts, key=lambda form: (-counts[form], len(form)), default=None)
    alike = [file for file, form in forms.items() if form == usual]
    if len(alike) < 2:
        raise ReadError(f"its pictures' names do not give their order; {_RENUMBER}")
    fields = zip(*(map(int, _NUMBER.findall(stems[file])) for file in alike), strict=True)
    # Names may also hold a time or a size. The running number varies most, in the smallest steps.
    numbers = min(fields, key=lambda field: (-len(set(field)), max(field) - min(field)))
    run = dict(sorted(dict(zip(numbers[::-1], alike[::-1], strict=True)).items()))
    gaps = [(low + 1, high - 1) for low, high in pairwise(run) if high > low + 1]
    if gaps:
        spans = [f"{low} to {high}" if high > low else str(low) for low, high in gaps]
        listed = ", ".join(spans[:8]) + (" and more" if len(spans) > 8 else "")
        lost = f"number {listed} is" if listed.isdigit() else f"numbers {listed} are"
        raise ReadError(
            f"picture {lost} missing, which would misplace the B-scans that follow; "
            "restore what is lost, or number the pictures without a gap"
        )
    kept = set(run.values())
    return run, [file for file in files if file not in kept]


def _lettered(files: list[Path]) -> dict[Path, str]:
    """Each picture's place in the alphabet, if their names differ only in their last letter."""
    stems = [file.stem.lower() for file in files]
    if len({stem[:-1] for stem in stems}) > 1 or not all("a" <= s[-1] <= "z" for s in stems):
        return {}
    return {file: str(ord(s[-1]) - ord("a") + 1) for file, s in zip(files, stems, strict=True)}


def _names_by_content(files: list[Path], pixels: np.ndarray) -> dict[bytes, str]:
    """Refuses a picture that came twice under two numbers: one of them has no place."""
    digests = [_digest(frame) for frame in pixels]
    names = {digest: file.name for digest, file in zip(digests[::-1], files[::-1], strict=True)}
    # A volume that is mostly repeats was made so on purpose.
    if 2 * len(names) >= len(files):
        for digest, file, frame in zip(digests, files, pixels, strict=True):
            if names[digest] != file.name and np.ptp(frame):
                raise ReadError(
                    f"{file.name} is the same picture as {names[digest]}; remove the copy, or "
                    "restore the B-scan whose place it took"
                )
    return names


def _left_out(file: Path, first: Path, names: dict[bytes, str]) -> PassedOver:
    """A picture outside the run is a copy, or is named as no B-scan is. Any other is in doubt."""
    words = [re.sub(r"[\W\d_]", "", each.stem.lower()) for each in (file, first)]
    if not _NUMBER.search(file.stem) and words[0] != words[1]:
        return PassedOver(f"{file.name}, which has no number in the stack")
    if original := names.get(_digest(_picture(file))):
        return PassedOver(f"{file.name}, a copy of {original}")
    raise ReadError(
        f"{file.name} has no place in the run that starts with {first.name}; "
        f"keep one volume in a folder, and {_RENUMBER}"
    )


def _digest(frame: np.ndarray) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(frame).data).digest()


def _picture(path: Path) -> np.ndarray:
    with reading(path.name):
        form = identify(path)
        found = list(form.module.read(path)) if form.is_picture else []
        if len(found) != 1 or not isinstance(found[0], Scan) or len(found[0].pixels) != 1:
            raise ReadError("it is not a picture of one B-scan")
    return found[0].pixels[0]
