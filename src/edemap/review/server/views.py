"""What the page is told."""

from functools import cache
from typing import Any

import numpy as np
from jinja2 import ChoiceLoader, Environment, PackageLoader

from edemap.errors import UsageError
from edemap.measurement import Measurements
from edemap.measurement.maps import label_counts
from edemap.report.findings import describe
from edemap.report.frames import exact_picture, pack_maps
from edemap.report.overhead import front_maps, place_maps
from edemap.report.pages import environment
from edemap.report.viewer import describe_scan
from edemap.result import Result, Status
from edemap.review.editing import Review
from edemap.review.queue import stops
from edemap.review.server.desk import Desk
from edemap.scan import Pattern


def page(desk: Desk, nonce: str) -> str:
    return _templates().get_template("review.html").render(desk=desk, nonce=nonce)


def scan(
    review: Review, desk: Desk, *, first: bool = False, changed: list[int] | None = None
) -> dict[str, Any]:
    """A scan as it now is, with the B-scan to show `first`, or the maps of those that `changed`."""
    result, record, steps = review.result, review.record, review.steps
    measurements, counts = record.measurements, label_counts(result)
    places = stops(result, measurements, counts)
    findings = describe(result, measurements, counts)
    if first:
        frames = {places[0][0]: frame(result, places[0][0])}
    else:
        frames = {index: pack_maps(result, index, confidence=False) for index in changed or ()}
    return {
        "revision": review.revision,
        "viewer": describe_scan(result, measurements, places[0][0]),
        "frames": frames,
        "stops": places,
        "headline": findings.headline,
        "notes": findings.notes,
        "flags": [(flag.value, flag.detail, flag.bscan) for flag in findings.flagged],
        "numbers": [(tile.name, tile.value, tile.detail, tile.present) for tile in findings.tiles],
        "status": record.model_dump(mode="json", include={"review"})["review"],
        "blank": np.flatnonzero(np.isnan(review.result_at(0).ilm).all(axis=1)).tolist(),
        "seen": review.seen,
        "ungradable": {"scan": bool(steps and steps[-1].state.scan_ungradable)}
        | {"bscans": review.ungradable},
        "steps": [
            step.model_dump(mode="json", include={"number", "by", "at", "action", "note", "bscans"})
            for step in steps
        ],
        "back": desk.way_back(steps),
    }


def frame(result: Result, index: int) -> dict[str, Any]:
    """A B-scan with no loss. The stored pixels were redacted when they were written."""
    if index >= len(result.labels):
        raise UsageError(f"there is no B-scan {index + 1}")
    picture = exact_picture(result.scan.pixels[index][result.panel])
    return {"picture": picture, **pack_maps(result, index, confidence=False)}


def maps(result: Result, measurements: Measurements) -> str:
    """The maps from the front, as HTML."""
    if result.status != Status.OK or result.scan.pattern != Pattern.RASTER:
        return ""
    placement, _ = place_maps(result, measurements)
    drawn = front_maps(result, measurements, label_counts(result), placement)
    front_map = _templates().get_template("front.html").module.front_map  # type: ignore[attr-defined]
    return "".join(front_map(each, placement, position=True) for each in drawn)


@cache
def _templates() -> Environment:
    shared = environment()
    assert shared.loader
    return shared.overlay(loader=ChoiceLoader([PackageLoader(__package__, "page"), shared.loader]))
