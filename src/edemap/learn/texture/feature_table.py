"""The texture features of every window in a B-scan's retina, as a table."""

from pathlib import Path

import numpy as np

from edemap.errors import ReadError, UsageError
from edemap.export.tables import write_csv
from edemap.learn.destination import check_table_path
from edemap.prepare import prepare
from edemap.retina.gradient import find_retina
from edemap.retina.quality import has_retina
from edemap.scan import Scan
from edemap.texture.features import FEATURE_SETS, extract
from edemap.texture.windows import SIZE, STRIDE, grid


def write_features(
    scan: Scan, path: Path, *, names: str = "cysts", size: int = SIZE, stride: int = STRIDE
) -> int:
    """Write a row per window, with its centre in the scan's own pixels, and give their number."""
    if len(scan.pixels) > 1:
        raise UsageError(f"{scan.source}: holds {len(scan.pixels)} B-scans; give a single one")
    check_table_path(path, b"row,column,")
    prepared = prepare(scan)
    ilm, rpe, _ = find_retina(prepared)
    if not has_retina(ilm, rpe)[0]:
        raise ReadError(f"{scan.source}: no retina was found in the picture")
    centers, features = grid(ilm[0], rpe[0], stride), FEATURE_SETS[names]
    table = extract(prepared.pixels[0], centers, size=size, ilm=ilm[0], rpe=rpe[0], names=features)
    places = centers + np.array([side.start for side in prepared.panel])
    columns = ("row", "column", *features)
    rows = (
        dict(zip(columns, (*place, *values), strict=True))
        for place, values in zip(places, table, strict=True)
    )
    write_csv(rows, path, columns)
    return len(centers)
