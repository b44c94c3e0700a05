"""From files, folders and arrays to scans."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from edemap.errors import ReadError, UsageError
from edemap.readers.contents import Contents, NoScanError, PassedOver, Series, check_size
from edemap.readers.discovery import discover, files_of
from edemap.readers.formats import identify, is_index
from edemap.readers.guard import reading
from edemap.readers.pictures.stack import stack_folder
from edemap.readers.pixels import to_grey
from edemap.scan import Eye, Scan, Spacing

__all__ = [
    "Contents",
    "NoScanError",
    "as_eye",
    "as_spacing",
    "discover",
    "files_of",
    "from_array",
    "read",
    "read_all",
    "read_contents",
]

SpacingLike = Spacing | tuple[float, ...] | None
_SAME_SPACING = 0.02


def read(
    path: str | Path,
    *,
    spacing: SpacingLike = None,
    eye: Eye | str | None = None,
    stack: bool = False,
) -> Scan:
    """The one scan in a file or folder. See `read_all` for the options."""
    scans = read_all(path, spacing=spacing, eye=eye, stack=stack)
    if len(scans) > 1:
        hint = ", or stack=True for pictures of one volume" if Path(path).is_dir() else ""
        raise ReadError(f"{path}: it holds {len(scans)} scans; use edemap.read_all{hint}")
    return scans[0]


def read_all(
    path: str | Path,
    *,
    spacing: SpacingLike = None,
    eye: Eye | str | None = None,
    stack: bool = False,
) -> list[Scan]:
    """Every macular scan in a file or folder. Raises `NoScanError` if there is none.

    `spacing` (axial, lateral and, for a volume, between B-scans, in µm) and `eye` supply what
    the file lacks; to contradict a device's own record is an error. `stack` says that the
    pictures of a folder, or the frames of a file that records no orientation, are one volume:
    superior first, each B-scan running left to right as on a fundus photograph.
    """
    path = Path(path)
    units = discover([path], stack=stack) if path.is_dir() or is_index(path) else [path]
    found = [read_contents(unit, spacing=spacing, eye=eye, stack=stack) for unit in units]
    if scans := [scan for contents in found for scan in contents.scans]:
        return scans
    reasons = dict.fromkeys(over.reason for contents in found for over in contents.passed_over)
    raise NoScanError(f"{path}: it holds {'; '.join(reasons) or 'no scan that edemap reads'}")


def read_contents(
    path: Path, *, spacing: SpacingLike = None, eye: Eye | str | None = None, stack: bool = False
) -> Contents:
    """The format, the scans and the series passed over of one path from `discover`."""
    spacing, eye = as_spacing(spacing), as_eye(eye)
    with reading(path):
        if path.is_dir():
            name, from_device = "stack of pictures", False
            found: list[Series] = [Scan(stack_folder(files_of(path)))]
        else:
            form = identify(path)
            name, from_device = form.name, form.from_device
            found = list(form.module.read(path)) or [PassedOver("no OCT series")]
        scans, passed_over = [], []
        for number, series in enumerate(found, 1):
            label = str(number) if len(found) > 1 else None
            if isinstance(series, PassedOver):
                passed_over.append(replace(series, series=label))
                continue
            scan = replace(
                series,
                source=path,
                series=f"{label}-{series.eye}" if label and series.eye else label,
                oriented=True if stack and series.oriented is None else series.oriented,
            )
            scans.append(_with_spacing(_with_eye(scan, eye), spacing, from_device))
    return Contents(name, scans, passed_over)


def from_array(
    array: np.ndarray, *, spacing: SpacingLike = None, eye: Eye | str | None = None
) -> Scan:
    """A scan from a B-scan (row, column) or a volume (B-scan, row, column), superior first.

    Either may have a last axis of up to four colour channels, and be of any numeric type.
    """
    array = np.asarray(array)
    has_channels = array.ndim > 2 and array.shape[-1] <= 4
    if array.ndim - has_channels not in (2, 3) or not array.size:
        raise UsageError(f"an array of shape {array.shape} is neither a B-scan nor a volume")
    frames = array[np.newaxis] if array.ndim - has_channels == 2 else array
    try:
        check_size(*frames.shape[:3])
        pixels = np.ascontiguousarray(to_grey(frames))
    except ReadError as error:
        raise UsageError(f"the array cannot be analysed: {error}") from None
    return Scan(pixels, as_spacing(spacing), as_eye(eye))


def _with_eye(scan: Scan, eye: Eye | None) -> Scan:
    if eye and scan.eye and eye != scan.eye:
        raise ReadError(f"it records the eye as {scan.eye}, but {eye} was given")
    return replace(scan, eye=scan.eye or eye)


def _with_spacing(scan: Scan, spacing: Spacing | None, from_device: bool) -> Scan:
    if not spacing:
        return scan
    own = scan.spacing
    if not (own and from_device):
        between = spacing.between or (own.between if own else None)
        return replace(scan, spacing=replace(spacing, between=between), positions=None)
    for name, given in vars(spacing).items():
        recorded = getattr(own, name)
        if given and recorded and abs(given / recorded - 1) > _SAME_SPACING:
            raise ReadError(
                f"the device recorded its {name} spacing as {recorded:.4g} µm, "
                f"but {given:.4g} was given; leave the spacing out for this file"
            )
    return replace(scan, spacing=replace(own, between=own.between or spacing.between))


def as_spacing(spacing: SpacingLike) -> Spacing | None:
    """Check a spacing as a user gives it."""
    if spacing is None or isinstance(spacing, Spacing):
        return spacing
    if np.shape(spacing) not in ((2,), (3,)):
        raise UsageError("spacing is (axial, lateral) or (axial, lateral, between), in µm")
    return Spacing(*spacing)


def as_eye(eye: Eye | str | None) -> Eye | None:
    """Check an eye as a user gives it."""
    if eye is not None and str(eye).upper() not in Eye.__members__:
        raise UsageError(f"the eye is OD or OS, not {eye!r}")
    return Eye(eye.upper()) if eye else None
