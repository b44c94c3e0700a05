"""A result in words: what was found, how much and where, and how far to trust it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edemap.edema import TYPES
from edemap.measurement import Measurements
from edemap.measurement.etdrs import SECTORS
from edemap.measurement.reasons import Reason
from edemap.measurement.schema import amount_name
from edemap.report.pages import format_number
from edemap.result import Flag, Result, ReviewState, Status
from edemap.scan import Eye, Pattern

FLAG_WORDS = {
    Flag.NO_RETINA: "No retina",
    Flag.WEAK_SIGNAL: "Weak signal",
    Flag.CUT_OFF: "Retina cut off",
    Flag.BOUNDARIES_IN_DOUBT: "Boundaries in doubt",
    Flag.MODEL_UNSURE: "Model unsure",
    Flag.CENTER_HIDDEN: "Centre hidden",
    Flag.MACULAR_HOLE: "Full-thickness macular hole",
    Flag.MEMBRANE: "Epiretinal membrane",
}

FLAG_NOTES = {
    Flag.CENTER_HIDDEN: "A shadow or a blank hides part of the middle, and any edema under it.",
    Flag.MACULAR_HOLE: (
        "The hole is open to the vitreous, so it is not counted as fluid; cysts in its walls are. "
        "Thickness there does not measure edema."
    ),
    Flag.MEMBRANE: (
        "A membrane can thicken the retina with no edema. Pockets under it do not count as fluid."
    ),
}
"""What a flag means for the numbers, where its name does not say."""

EYES = {Eye.OD: "Right eye (OD)", Eye.OS: "Left eye (OS)", None: "Eye not known"}

UNITS = {"nl": "nl", "mm2": "mm²", "px": "px"}
"""The units of an amount of edema, best first, as they are named and as they are written."""

_CENTERS = {
    "fovea": "the fovea",
    "scan": "the scan’s middle",
    "given": "the given centre",
    "registered": "the fovea that the visits share",
}
_OTHERS = {
    "Macular volume, in the 6 mm circle": {"macular_volume_mm3": "mm³"},
    "Cysts in the inner nuclear layer": {"cme_inl_nl": "nl", "cme_inl_mm2": "mm²"},
    "Cysts in the outer retina": {"cme_outer_nl": "nl", "cme_outer_mm2": "mm²"},
    "Number of cysts": {"cyst_count": ""},
    "Largest cyst": {"largest_cyst_nl": "nl", "largest_cyst_mm2": "mm²"},
    "SRD height": {"srd_height_um": "µm"},
    "PED and drusen": {"ped_nl": "nl", "ped_mm2": "mm²"},
}
"""Further measurements, each in the first of its units that could be measured."""
_MAX_RUNS = 3


@dataclass(frozen=True)
class Finding:
    """One tile of the first screen."""

    name: str
    value: str
    detail: str = ""
    present: bool = False
    bscan: int | None = None
    """The B-scan that shows it best."""


@dataclass(frozen=True)
class Findings:
    title: str
    facts: list[str]
    headline: str
    review: str
    types: list[Finding]
    thickness: Finding
    fluid: list[Finding]
    """For a raster: the total, and whether the centre is involved."""
    flagged: list[Finding]
    notes: list[str]

    @property
    def tiles(self) -> list[Finding]:
        return [self.thickness, *self.fluid, *self.types]


def describe(result: Result, measurements: Measurements, counts: dict[str, np.ndarray]) -> Findings:
    """What a reader needs first, given `label_counts`. What was not assessed is never "none"."""
    types = [_type(name, counts.get(name), result, measurements) for name in TYPES]
    return Findings(
        title=_title(result),
        facts=_facts(result),
        headline=_headline(types, result, measurements),
        review=_review(result),
        types=types,
        thickness=_thickness(result, measurements),
        fluid=_fluid(measurements) if result.scan.pattern == Pattern.RASTER else [],
        flagged=[_flagged(flag, result) for flag in measurements.flags],
        notes=[FLAG_NOTES[flag] for flag in measurements.flags if flag in FLAG_NOTES],
    )


def other_measurements(measurements: Measurements) -> list[Finding]:
    """What the tiles leave out. What is empty, or none, has no line."""
    found = []
    if kinds := measurements.values.get("dme_type"):
        found.append(Finding("DME type", str(kinds).replace("+", " + ")))
    for name, units in _OTHERS.items():
        amounts = ((measurements.values.get(key), unit) for key, unit in units.items())
        written = (
            f"{format_amount(float(value), unit)} {unit}" for value, unit in amounts if value
        )
        if value := next(written, ""):
            found.append(Finding(name, value.strip()))
    if center := measurements.center:
        doubt = f", ± {center.uncertainty_um:.0f} µm" if center.uncertainty_um else ""
        found.append(Finding("Centre", _CENTERS[center.method] + doubt))
    return found


def format_amount(value: float | None, unit: str, sign: str = "") -> str:
    """A value to the precision that suits its unit, and never 0 for what is merely small."""
    digits = (
        {"nl": 1 if abs(value or 0) < 9.95 else 0, "mm²": 3, "mm³": 2}.get(unit, 0) if value else 0
    )
    if value and digits and not round(value, digits):
        return "≈0" if sign else f"<{10**-digits}"
    return format_number(value, digits, sign=sign)


def name_bscans(indices: Sequence[int]) -> str:
    """Such as "B-scans 3, 7–12", counted from 1."""
    numbers = np.asarray(indices) + 1
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    if len(runs) > _MAX_RUNS:
        return f"{len(numbers)} B-scans from {numbers[0]} to {numbers[-1]}"
    spans = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)
    return f"B-scans {spans}" if len(numbers) > 1 else f"B-scan {spans}"


def _title(result: Result) -> str:
    scan = result.scan
    name = scan.source.name if scan.source else "Simulated scan" if scan.simulated else "Scan"
    return f"{name}, series {scan.series}" if scan.series else name


def _facts(result: Result) -> list[str]:
    scan = result.scan
    count = len(scan.pixels)
    facts = [
        EYES[scan.eye],
        scan.date.isoformat() if scan.date else "",
        f"{count} B-scans, {scan.pattern}" if count > 1 else "One B-scan",
    ]
    if scan.spacing and scan.spacing.lateral:
        lengths = [len(result.ilm[0, result.panel[1]]) * scan.spacing.lateral]
        lengths += [] if scan.positions is None else [np.ptp(scan.positions)]
        facts.append(" × ".join(f"{length / 1000:.1f}" for length in lengths) + " mm")
    return [fact for fact in facts if fact]


def _review(result: Result) -> str:
    """Such as "Accepted by Ann, 2027-01-05 14:30 UTC"."""
    status = result.review
    if status.state == ReviewState.UNREVIEWED:
        return "Corrected" if result.corrected else "Unreviewed"
    by = f" by {status.by}" if status.by else ""
    at = f", {status.at:%Y-%m-%d %H:%M} UTC" if status.at else ""
    return f"{status.state.capitalize()}{by}{at}{'' if status.done else ', not yet accepted'}"


def _listed(names: list[str], word: str) -> str:
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _headline(types: list[Finding], result: Result, measurements: Measurements) -> str:
    if result.status == Status.UNGRADABLE:
        return f"Ungradable: {result.reason}. This does not mean that there is no edema."
    found = [finding.name for finding in types if finding.present]
    assessed = [name for name in TYPES if name in result.types]
    left_out = [name for name in TYPES if name not in assessed]
    gradable = sum(Flag.NO_RETINA not in flags for flags in result.flags)
    if found:
        words = f"{_listed(found, 'and')} found"
    elif not _center_seen(measurements):
        words = "The centre was not seen, so edema cannot be ruled out"
    else:
        words = f"No {_listed(assessed, 'or') if left_out else 'edema'} found"
        if gradable < len(result.flags):
            words += f" in the {gradable} of {len(result.flags)} B-scans that show retina"
    if found and (involved := measurements["center_involved"]) is not None:
        words += f", with {'' if involved else 'no '}fluid in the central 1 mm"
    return f"{words}. {_listed(left_out, 'and')} not assessed." if left_out else f"{words}."


def _center_seen(measurements: Measurements) -> bool:
    reasons = measurements.reasons
    covered = reasons.get("center_involved") != Reason.NOT_COVERED
    return covered and Reason.CENTER_HIDDEN not in reasons.values()


def _type(
    name: str, counts: np.ndarray | None, result: Result, measurements: Measurements
) -> Finding:
    if counts is None or result.status == Status.UNGRADABLE:
        return Finding(name, "Not assessed")
    if not counts.any():
        if _center_seen(measurements):
            return Finding(name, "None found")
        return Finding(name, "Not ruled out", "None in what was seen")
    amount, unit = next(
        (amount, unit)
        for key, unit in UNITS.items()
        if (amount := measurements.number(amount_name(name, key))) is not None
    )
    value = f"{format_amount(amount, unit)} {unit}"
    where = _where(name, counts, result, measurements)
    return Finding(name, value, where, present=True, bscan=int(counts.sum(axis=1).argmax()))


def _where(name: str, counts: np.ndarray, result: Result, measurements: Measurements) -> str:
    if len(counts) == 1:
        columns = np.count_nonzero(counts)
        if result.scan.spacing and result.scan.spacing.lateral and result.model.outlines:
            words = f"Across {columns * result.scan.spacing.lateral / 1000:.2f} mm"
        else:
            share = columns / np.count_nonzero(np.isfinite(result.ilm) | (counts > 0))
            words = f"Across {max(share, 0.01):.0%} of the retina’s width"
        center = measurements.center
        central = center and center.method == "fovea" and counts[0, round(center.column)]
        return f"{words}, also at the fovea" if central else words
    words = name_bscans(np.flatnonzero(counts.any(axis=1)).tolist())
    amounts = {
        zone: measurements.number(amount_name(name, "nl", zone)) or 0 for zone in ("1mm", *SECTORS)
    }
    most = max(amounts, key=amounts.__getitem__)
    # The largest sector is named only if all that lies outside measured sectors could not beat it.
    total = measurements.number(amount_name(name, "nl"))
    if total and amounts[most] > total - sum(amounts.values()):
        words += f" · largest share {'central' if most == '1mm' else most.replace('_', ' ')}"
    return words


def _thickness(result: Result, measurements: Measurements) -> Finding:
    raster = result.scan.pattern == Pattern.RASTER
    key = "cst_um" if raster else "central_thickness_um"
    name = "Central subfield thickness" if raster else "Central thickness"
    if measurements[key] is None:
        return _missing(name, key, measurements)
    center = measurements.center
    return Finding(
        name,
        format_number(measurements.number(key), unit="µm"),
        f"ILM to BM, around {_CENTERS[center.method]}" if center else "",
        present=True,
        bscan=round(center.bscan) if center else None,
    )


def _fluid(measurements: Measurements) -> list[Finding]:
    total, involved = measurements.number("fluid_nl"), measurements["center_involved"]
    center = measurements.center
    return [
        _missing("Total fluid", "fluid_nl", measurements)
        if total is None
        else Finding(
            "Total fluid", f"{format_amount(total, 'nl')} nl", "CME and SRD", present=True
        ),
        _missing("Centre involved", "center_involved", measurements)
        if involved is None or center is None
        else Finding(
            "Centre involved",
            "Yes" if involved else "No",
            f"{'Fluid' if involved else 'No fluid'} in the central 1 mm",
            present=True,
            bscan=round(center.bscan),
        ),
    ]


def _missing(name: str, key: str, measurements: Measurements) -> Finding:
    reason = measurements.reasons[key]
    return Finding(name, "Not measured", reason[0].upper() + reason[1:])


def _flagged(flag: Flag, result: Result) -> Finding:
    indices = [index for index, flags in enumerate(result.flags) if flag in flags]
    where = name_bscans(indices) if len(result.flags) > 1 else ""
    return Finding(flag, FLAG_WORDS[flag], where, present=True, bscan=indices[0])
