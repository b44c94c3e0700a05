"""From a scan to its maps."""

from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from pathlib import Path

import numpy as np

from edemap import readers
from edemap.model import Model, Prediction, locate, read_model
from edemap.prepare import Prepared, prepare
from edemap.readers.facts import contradict
from edemap.result import Flag, Result, Status
from edemap.retina.quality import center_hidden, cut_off, has_retina, shows_macula, weak_signal
from edemap.runtime import Device
from edemap.scan import Scan

_FINDINGS = {"hole": Flag.MACULAR_HOLE, "membrane": Flag.MEMBRANE}
_RETINA_UM = 110, 1100
"""Beyond the median thickness of any scan, from the worst atrophy to the worst edema."""


def load_model(model: str | Path = "neural", device: Device | str = Device.AUTO) -> Model:
    """Load "neural", "texture" or a model file. An unchanged file is loaded once."""
    path = locate(model)
    return _load(model, Device(device), path.stat().st_mtime_ns if path.is_file() else 0)


@lru_cache(maxsize=4)
def _load(model: str | Path, device: Device, _modified: int) -> Model:
    file, info = read_model(model)
    return import_module(f"edemap.{info.engine}.engine").load(file, info, device)


def analyze(
    scan: Scan | str | Path | np.ndarray,
    model: str | Path | Model = "neural",
    *,
    device: Device | str = Device.AUTO,
) -> Result:
    """Map CME, DRT and SRD in a scan, a file, or a 2-D or 3-D array.

    A picture with no retina in it gives a result whose status is "ungradable". A spacing that
    the picture contradicts is dropped from the result's scan.
    """
    if isinstance(model, str | Path):
        model = load_model(model, device)
    if isinstance(scan, np.ndarray):
        scan = readers.from_array(scan)
    elif not isinstance(scan, Scan):
        scan = readers.read(scan)
    prepared = prepare(scan)
    found = model.predict(prepared)
    while _contradicts(found, scan):
        scan = contradict(scan)
        spacing, typed = scan.spacing if scan.pixel_um else None, scan.provenance.spacing_typed
        prepared = replace(prepared, spacing=spacing, positions=scan.positions, spacing_typed=typed)
        found = model.predict(prepared)
    gradable, reason = has_retina(found.ilm, found.rpe), "no retina was found in the picture"
    if (
        gradable.any()
        and found.has_layers
        and not shows_macula(found.boundaries, found.findings["disc"])
    ):
        gradable[:], reason = (
            False,
            "the scan shows the optic disc or its surroundings, not the macula",
        )
    for maps in (found.labels, *found.confidence.values(), *found.detections.values()):
        maps[~gradable] = 0
    for line in found.boundaries.values():
        line[~gradable] = np.nan

    def in_grid(maps: np.ndarray) -> np.ndarray:
        if maps.shape == scan.pixels.shape:
            return maps
        whole = np.zeros(scan.pixels.shape, maps.dtype)
        whole[:, *prepared.panel] = maps
        return whole

    def by_column(values: np.ndarray, beside: float) -> np.ndarray:
        whole = np.full(scan.pixels.shape[::2], beside, values.dtype)
        whole[:, prepared.panel[1]] = values
        return whole

    top, disc = prepared.panel[0].start, found.findings.get("disc")
    return Result(
        scan=scan,
        model=model.info,
        labels=in_grid(found.labels),
        confidence={name: in_grid(maps) for name, maps in found.confidence.items()},
        detections={name: in_grid(maps) for name, maps in found.detections.items()},
        boundaries={name: by_column(at + top, np.nan) for name, at in found.boundaries.items()},
        panel=prepared.panel,
        flags=_flags(prepared, found, gradable),
        status=Status.OK if gradable.any() else Status.UNGRADABLE,
        reason="" if gradable.any() else reason,
        expected_error=found.expected_error,
        disc=None if disc is None else by_column(disc, False),
    )


def _contradicts(found: Prediction, scan: Scan) -> bool:
    """Whether the model finds the spacing wrong, or no retina could be that thick or thin."""
    heights = (found.rpe - found.ilm)[has_retina(found.ilm, found.rpe)]
    if not (scan.spacing and heights.size):
        return False
    thickness = np.nanmedian(heights) * scan.spacing.axial
    return found.spacing_contradicted or not _RETINA_UM[0] < thickness < _RETINA_UM[1]


def _flags(
    prepared: Prepared, found: Prediction, gradable: np.ndarray
) -> tuple[tuple[Flag, ...], ...]:
    raised = {
        Flag.WEAK_SIGNAL: weak_signal(prepared, found.ilm, found.rpe),
        Flag.CUT_OFF: cut_off(prepared, found.ilm, found.rpe),
        Flag.BOUNDARIES_IN_DOUBT: found.boundaries_in_doubt | prepared.panel_in_doubt,
        Flag.MODEL_UNSURE: found.unsure,
        Flag.CENTER_HIDDEN: center_hidden(found.ilm, found.findings.get("disc")),
        **{flag: found.findings[n].any(1) for n, flag in _FINDINGS.items() if n in found.findings},
    }
    return tuple(
        tuple(flag for flag, on in raised.items() if on[index]) if seen else (Flag.NO_RETINA,)
        for index, seen in enumerate(gradable)
    )
