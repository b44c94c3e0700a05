"""Centre-involved edema as the DRCR trials define it: by CST, sex and device."""

from collections.abc import Mapping
from typing import Any

from edemap.scan import Scanner

_WOMEN = ("f", "female", "w", "woman")
_MEN = ("m", "male", "man")
THRESHOLDS_UM = dict.fromkeys(_WOMEN, 305) | dict.fromkeys(_MEN, 320)
"""On a Spectralis, from the ILM to Bruch's membrane (Chalam et al., IOVS 53:8154, 2012)."""


def by_thickness(row: Mapping[str, Any]) -> dict[str, object]:
    """The cells that a row of the summary gains from the list's `sex`, if the list has one."""
    sexes = [row[name] for name in ("sex", "gender") if name in row]
    if not sexes or row["status"] != "ok":
        return {}
    threshold = THRESHOLDS_UM.get((sexes[0] or "").lower())
    # Pictures do not say what took them, but the list may.
    device = row["device"] or row.get("list_device") or ""
    if Scanner.SPECTRALIS.lower() not in device.lower():
        reason = "the CST threshold holds only for a Spectralis"
    elif threshold is None:
        reason = "the CST threshold needs the sex as F or M"
    else:
        involved = None if row["cst_um"] is None else row["cst_um"] >= threshold
        return {"center_involved_cst": involved, "cst_threshold_um": threshold}
    return {"not_measured": "; ".join(filter(None, [row["not_measured"], reason]))}
