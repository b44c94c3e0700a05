"""Headers in a dataset's table that were meant as ours. To ignore one changes what is learnt."""

import difflib
import re
from collections.abc import Iterator

from edemap.files.tables import InputTable

COLUMNS = {
    "image": "img picture scan bscan b_scan oct",
    "mask": "label seg segmentation annotation gt ground_truth target",
    "patient": "subject participant person case pid pt pat mrn",
    "split": "set subset partition train train_test",
    "labelled": "",
    "diagnosis": "dx",
    "axial_um": "axial",
    "lateral_um": "lateral",
    "lines": "boundaries",
}
"""Each column, and what else people call it."""
_FILLER = r"\b(id|no|nr|num|number|code|path|file|name|filename|png|data|is|mm|spacing)s?\b"
_TELLTALES = {
    "mask": r"mask.*\.(png|tiff?|bmp)$",
    "split": r"(?s)\A(?=.*^train(ing)?$)(?=.*^test(ing)?$)",
    "labelled": r"\A(\W*(cme|drt|srd))+\W*\Z",
    "diagnosis": r"(?s)\A(?=.*^normal$)(?=.*^dme$)",
    "lines": r"\.npz$",
}
"""What gives a column away under any header, in its distinct cells with one on each line."""
_FILES = ("mask", "lines")


def meant_as(name: str) -> list[str]:
    """The columns that a header is, or could have been meant as."""
    bare = "_".join(re.sub(_FILLER, " ", name.replace("_", " ")).split())
    bare = re.sub(r"(?<=[a-z]{4})(id|path|file)$", "", bare)
    return [
        column
        for column, others in COLUMNS.items()
        if {bare, bare.removesuffix("s")} & {*others.split()}
        or difflib.get_close_matches(bare, [column], cutoff=0.8)
    ]


def header_problems(table: InputTable) -> Iterator[str]:
    """Repeated headers, and each other header that could be a column which the table lacks."""
    for name in table.repeated(COLUMNS):
        yield f"has two columns named {name}"
    for name, title in zip(table.columns, table.titles, strict=True):
        if name in COLUMNS:
            continue
        cells = "\n".join({row.get(name, "").lower() for row in table.rows.values()})
        meant = [column for column, sign in _TELLTALES.items() if re.search(sign, cells, re.M)]
        meant += [column for column in meant_as(name) if column not in _FILES or "." in cells]
        if absent := [column for column in meant if column not in table.columns]:
            yield (
                f"has a column {title or 'with no header'} and none named {absent[0]}; "
                f"head it {absent[0]} if it is that, or else take it out"
            )
