"""A result in a notebook: shown without scripts, and as a pandas table."""

from typing import TYPE_CHECKING, Literal

from edemap.edema import TYPES
from edemap.errors import UsageError
from edemap.measurement import NAMES, measure
from edemap.measurement.maps import label_counts
from edemap.measurement.schema import amount_name
from edemap.plot import draw_figure
from edemap.report.findings import describe
from edemap.report.pages import picture_uri, render
from edemap.result import Result
from edemap.storage.record import make_record, summary_row

if TYPE_CHECKING:
    import pandas as pd


def to_html(result: Result) -> str:
    """The findings and the five-panel figure."""
    return render(
        "notebook.html",
        findings=describe(result, measure(result), label_counts(result)),
        figure=picture_uri(draw_figure(result).pixels, quality=88),
    )


def to_dataframe(
    result: Result, per: Literal["scan", "bscan"], center: str | tuple[float, float]
) -> pd.DataFrame:
    """The scan's row of summary.csv, or a row per B-scan. What cannot be measured is NaN."""
    import pandas as pd

    if per not in ("scan", "bscan"):
        raise UsageError(f'per must be "scan" or "bscan", not {per!r}')
    measurements = measure(result, center)
    if per == "scan":
        table = pd.DataFrame([summary_row(make_record(result, measurements))])
        return table.astype(
            dict.fromkeys(NAMES, float) | {"center_involved": "boolean", "dme_type": "string"}
        )
    rows = [
        {
            **{amount_name(name, "px"): bscan.px[name] for name in TYPES},
            **{amount_name(name, "mm2"): bscan.mm2[name] for name in TYPES},
            "central_thickness_um": bscan.central_thickness_um,
        }
        for bscan in measurements.bscans
    ]
    flags = [" ".join(bscan.flags) for bscan in measurements.bscans]
    return pd.DataFrame(rows, dtype=float).assign(flags=flags).rename_axis("bscan")
