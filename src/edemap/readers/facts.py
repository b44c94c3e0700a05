"""Settles spacing, eye, order and date, from what a file records and what the user declares.

A reader only reports what its file says. The user's word fills in what is unknown, and replaces
a header only where they overrule it.
"""

import datetime
import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from enum import StrEnum

from edemap.errors import ReadError, UsageError
from edemap.readers.contents import AXIAL_UM, BETWEEN_UM, LATERAL_UM, is_swapped, noted
from edemap.scan import STEPS, Eye, Order, Pattern, Scan, Spacing, Steps

SpacingLike = Spacing | Iterable[float | str | None] | str | None
OVERRULABLE = ("spacing", "eye", "order", "date")

_SAME_SPACING = 0.02
_SAME_PROTOCOL = 0.15
"""One protocol's steps vary by less than this from eye to eye."""
_LATERAL_OVER_BETWEEN = 1.5
"""The densest rasters have B-scans about as close together as their columns."""
_TALL_UM, _TALL_OVER_WIDE = 9500, 1.5
"""No raster is both this tall and this much taller than it is wide."""
_FORM = "spacing is AXIAL,LATERAL or AXIAL,LATERAL,BETWEEN in µm, as in 3.87,11.7,122"


@dataclass(frozen=True)
class Declared:
    """What the user says of a scan."""

    spacing: Steps | None = None
    eye: Eye | None = None
    order: Order | None = None
    date: datetime.date | None = None
    overrule: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        spacing: SpacingLike = None,
        eye: Eye | str | None = None,
        order: Order | str | None = None,
        date: datetime.date | None = None,
        overrule: str | Iterable[str] = (),
    ) -> Declared:
        """Check each as a user gives it. Raises `UsageError` with the cause."""
        words = overrule.split(",") if isinstance(overrule, str) else overrule
        named = {word.strip().lower() for word in words} - {""}
        if unknown := sorted(named - set(OVERRULABLE)):
            raise UsageError(f"{', '.join(OVERRULABLE)} can be overruled, not {unknown[0]!r}")
        return cls(
            _as_steps(spacing, on_purpose="spacing" in named),
            _one_of(Eye, eye, "eye"),
            _one_of(Order, order, "order"),
            date,
            tuple(name for name in OVERRULABLE if name in named),
        )


def settle(scan: Scan, declared: Declared) -> Scan:
    """A scan as its reader reported it, with what the user declares."""
    overrule = declared.overrule
    if declared.eye and scan.eye not in (None, declared.eye) and "eye" not in overrule:
        raise ReadError(
            f"it records the eye as {scan.eye}, but {declared.eye} was given; "
            "if the file is wrong, add --overrule eye"
        )
    for name in ("eye", "date"):
        own, given = getattr(scan, name), getattr(declared, name)
        if given and given != own:
            if own is None or name in overrule:
                scan = _from_user(replace(scan, **{name: given}), [name], own and f"{name}, {own}")
            else:
                scan = _kept(scan, name, str(own))
    if declared.order and scan.pattern == Pattern.RASTER:
        scan = _with_order(scan, declared.order, "order" in overrule)
    if declared.spacing:
        scan = _with_spacing(scan, declared.spacing, "spacing" in overrule)
        _check_field(scan)
    return scan


def _check_field(scan: Scan) -> None:
    """Refuse a sparser protocol's step, or two volumes taken for one."""
    known, (count, _, columns) = scan.provenance, scan.pixels.shape
    if scan.positions is None or not scan.pixel_um or "between" not in known.given:
        return
    tall, wide = scan.positions[-1], columns * scan.pixel_um[1]
    if tall > max(_TALL_UM, _TALL_OVER_WIDE * wide) and not known.insisted:
        raise ReadError(
            f"with that spacing its {count} B-scans would span {tall / 1000:.1f} mm, and each only "
            f"{wide / 1000:.1f} mm; check the distance between them, and that they are one volume "
            "(if you are sure of both, add --overrule spacing)"
        )


def contradict(scan: Scan) -> Scan:
    """A scan whose spacing the picture contradicts: with the user's spare one, or else none."""
    wrong, known = scan.spacing, scan.provenance
    assert wrong
    given = {"axial", "lateral"} & set(known.given)
    whose = "the spacing that was given" if given else "its own spacing"
    cure = " (if you are sure of it, add --overrule spacing)" * known.spacing_typed
    provenance = replace(
        known,
        given=tuple(name for name in known.given if name not in STEPS),
        contradicted=None if known.spare and known.spare[0] else wrong,
        spare=None,
        notes=(
            *(note for note in known.notes if not note.startswith(_keeps("spacing"))),
            f"the picture contradicts {whose}, {wrong}, which is not used{cure}",
        ),
    )
    scan = replace(scan, spacing=None, positions=None, provenance=provenance)
    return _with_spacing(scan, known.spare, overrule=False) if known.spare else scan


def _with_spacing(scan: Scan, given: Steps, overrule: bool) -> Scan:
    own = astuple(scan.spacing) if scan.spacing else (None, None, None)
    given = given if scan.pattern == Pattern.RASTER else (*given[:2], None)
    apart = max((abs(a / b - 1) for a, b in zip(given, own, strict=True) if a and b), default=0)
    differs = apart > _SAME_SPACING
    taken = {
        name: value
        for name, value, recorded in zip(STEPS, given, own, strict=True)
        if value and (overrule or not recorded)
    }
    if differs and not overrule:
        held = str(scan.spacing)
        # In a mixed folder, steps that were meant for other scans must not complete this one's.
        if taken and apart > _SAME_PROTOCOL:
            held += f", and takes no {' or '.join(taken)} spacing from one so unlike it"
            taken = {}
        scan = _kept(scan, "spacing", held)
        scan = replace(scan, provenance=replace(scan.provenance, spare=given))
    axial, lateral, between = (taken.get(n, step) for n, step in zip(STEPS, own, strict=True))
    if not (taken and axial):
        return scan
    positions = scan.positions
    if positions is not None and between and own[2]:
        positions = positions * (between / own[2])
    spaced = replace(
        scan,
        spacing=Spacing(axial, lateral, between),
        positions=positions,
        provenance=replace(scan.provenance, insisted=overrule),
    )
    return _from_user(spaced, taken, overrule and differs and f"spacing, {scan.spacing}")


def _with_order(scan: Scan, order: Order, overrule: bool) -> Scan:
    if scan.oriented is False:
        return noted(scan, "its B-scans are vertical, so the order that was given is not used")
    turn = scan.reversed != (order == Order.INFERIOR_FIRST)
    recorded = Order.INFERIOR_FIRST if scan.reversed else Order.SUPERIOR_FIRST
    if scan.oriented and not (turn and overrule):
        return _kept(scan, "order", recorded) if turn else scan
    ordered = replace(_reverse(scan) if turn else scan, oriented=True)
    return _from_user(ordered, ["order"], scan.oriented and f"order, {recorded}")


def _reverse(scan: Scan) -> Scan:
    """The B-scans from last to first. What rests on their recorded places goes with the order."""
    lines, positions, grid = scan.device_lines, scan.positions, scan.grid
    return replace(
        scan,
        pixels=scan.pixels[::-1],
        reversed=not scan.reversed,
        positions=None if positions is None else positions[-1] - positions[::-1],
        device_lines=lines and (lines[0][::-1], lines[1][::-1]),
        grid=grid and replace(grid, flipped=tuple(sorted({*grid.flipped} ^ {0}))),
        infrared=None,
        device_grid=None,
    )


def _from_user(scan: Scan, names: Iterable[str], replaced: object) -> Scan:
    """`replaced` is the header's word that was overruled, as "name, value", if one was."""
    known = scan.provenance
    known = replace(known, given=tuple(dict.fromkeys((*known.given, *names))))
    if not replaced:
        return replace(scan, provenance=known)
    known = replace(known, overruled=(*known.overruled, str(replaced).partition(",")[0]))
    return noted(replace(scan, provenance=known), f"its own {replaced}, was overruled")


def _keeps(name: str) -> str:
    return f"it keeps its own {name}"


def _kept(scan: Scan, name: str, value: str) -> Scan:
    return noted(scan, f"{_keeps(name)}, {value} (--overrule {name} uses the one given)")


def _one_of[T: StrEnum](kind: type[T], word: str | None, name: str) -> T | None:
    if word is None:
        return None
    spelled = str(word).strip().lower().replace("_", "-").replace(" ", "-")
    if member := next((member for member in kind if member.lower() == spelled), None):
        return member
    raise UsageError(f"the {name} is {' or '.join(kind)}, not {word!r}")


def _as_steps(spacing: SpacingLike, on_purpose: bool) -> Steps | None:
    if spacing is None:
        return None
    try:
        if isinstance(spacing, Spacing):
            parts: Iterable[float | str | None] = astuple(spacing)
        else:
            parts = spacing.split(",") if isinstance(spacing, str) else spacing
        numbers = [None if part is None or not str(part).strip() else float(part) for part in parts]
        axial, lateral, between = numbers if len(numbers) != 2 else (*numbers, None)
    except TypeError, ValueError:
        raise UsageError(f"{_FORM}, with decimal points; not {spacing}") from None
    steps = axial, lateral, between
    for name, value, (low, high) in zip(
        STEPS, steps, (AXIAL_UM, LATERAL_UM, BETWEEN_UM), strict=True
    ):
        if value is None or low < value <= high:
            continue
        if not (math.isfinite(value) and value > 0):
            raise UsageError(f"{name} spacing must be a positive number of µm, not {value}")
        if value <= low:
            raise UsageError(
                f"{name} spacing {value:g} looks like mm; give it in µm, as {value * 1000:g}"
            )
        swapped = "" if name == "between" else "; the axes may be swapped"
        raise UsageError(f"no OCT scan has {name} spacing of {value:g} µm{swapped}: {_FORM}")
    if not on_purpose:
        _check_axes(axial, lateral, between)
    return steps if any(steps) else None


def _check_axes(axial: float | None, lateral: float | None, between: float | None) -> None:
    if axial and lateral and is_swapped(axial, lateral):
        cause = f"rows {axial:g} µm apart and columns {lateral:g}"
    elif lateral and between and lateral > _LATERAL_OVER_BETWEEN * between:
        cause = f"columns {lateral:g} µm apart and B-scans {between:g}"
    else:
        return
    raise UsageError(
        f"the spacing's axes look swapped, with {cause}: {_FORM}. "
        "If the scan was resized to that, add --overrule spacing"
    )
