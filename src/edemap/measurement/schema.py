"""What is measured in a scan. A value has one name, in Python, result.json and summary.csv."""

from typing import Literal, cast

from pydantic import BaseModel, Field

from edemap.result import Flag

Value = bool | int | float | str


def thickness_name(zone: str) -> str:
    return "cst_um" if zone == "1mm" else f"thickness_um_{zone}"


def amount_name(kind: str, unit: str, zone: str | None = None) -> str:
    """Such as "cme_px", "srd_nl" or "drt_nl_inner_nasal"."""
    return "_".join([kind.lower(), unit, zone] if zone else [kind.lower(), unit])


def rounded(value: Value) -> Value:
    """Five significant digits, so that a small amount never becomes zero."""
    return float(f"{value:.5g}") if isinstance(value, float) else value


class Center(BaseModel):
    """The centre of the ETDRS grid. Indices count from 0, and may fall between B-scans."""

    bscan: float
    column: float
    method: Literal["fovea", "scan", "given", "registered"]
    angle: float = 0.0
    """Degrees by which the grid is turned clockwise on the fundus, from the true directions."""
    uncertainty_um: float | None = None
    """For a fovea that was found: the root mean square of its expected error."""


class BScan(BaseModel):
    """One B-scan's quality and amounts. What cannot be measured is None."""

    flags: tuple[Flag, ...]
    px: dict[str, int | None]
    """Labelled pixels per type."""
    mm2: dict[str, float | None]
    """Area per type."""
    center: Center | None
    """For line and radial scans, in which each B-scan has its own."""
    central_thickness_um: float | None
    """The mean over the millimetre around that centre."""


class Measurements(BaseModel):
    """`measurements["cst_um"]` is a value, or None; then `reasons["cst_um"]` says why."""

    center: Center | None
    values: dict[str, Value | None]
    reasons: dict[str, str]
    bscans: list[BScan] = Field(repr=False)
    thickness_map_um: list[list[float | None]] | None = Field(repr=False)
    """ILM to Bruch's membrane, as (B-scan, column)."""
    layers: dict[str, dict[str, float | None]] = Field(default={}, repr=False)
    """Mean µm of each of `edemap.layers.LAYERS` in each zone of the grid."""
    layer_reasons: dict[str, str] = Field(default={}, repr=False)
    """For each zone in which those are None."""

    def __getitem__(self, name: str) -> Value | None:
        return self.values[name]

    def number(self, name: str) -> float | None:
        """As `[name]`, for a measurement that is a number."""
        return cast(float | None, self.values[name])

    @property
    def flags(self) -> list[Flag]:
        """Every flag that any B-scan has."""
        return [flag for flag in Flag if any(flag in bscan.flags for bscan in self.bscans)]
