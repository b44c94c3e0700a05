"""What Heidelberg's formats share."""

import datetime
from dataclasses import replace

import numpy as np

from edemap.scan import DeviceGrid, Infrared, Scan

ROW_UM = 3.87167
"""The height of a Spectralis row, as raw exports state it."""
ETDRS_MM = (1, 3, 6)
ZONES = {"C0": "1mm"} | {
    f"{side[0].upper()}{number}": f"{ring}_{side}"
    for side in ("nasal", "superior", "temporal", "inferior")
    for number, ring in enumerate(("inner", "outer"), 1)
}
"""Heidelberg's names for the ETDRS sectors, in its order, and edemap's."""


def display(linear: np.ndarray) -> np.ndarray:
    """Grey levels as HEYEX exports them: the fourth root of intensity, which runs from 0 to 1.

    Where there is no data, files hold a far larger value. That becomes black.
    """
    known = np.where((linear > 0) & (linear < 1.99), linear, 0)
    return (np.sqrt(np.sqrt(known.clip(max=1))) * 255 + 0.5).astype(np.uint8)


def exam_date(ticks: int) -> datetime.date | None:
    """The day of a Windows file time. Anonymisers set these to zero."""
    days = ticks // (86400 * 10**7)
    epoch = datetime.date(1601, 1, 1)
    return epoch + datetime.timedelta(days) if 389 * 365 < days < 600 * 365 else None


def device_lines(lines: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray] | None:
    """ILM and Bruch's membrane from (B-scan, 2, column), with NaN where they were not drawn."""
    drawn = np.where((lines > 0) & (lines <= rows), lines, np.nan).astype(np.float32)
    return (drawn[:, 0], drawn[:, 1]) if np.isfinite(drawn).any() else None


def infrared_of(pixels: np.ndarray, lines: np.ndarray) -> Infrared | None:
    """The image with its B-scans' lines in pixels, unless those do not lie on it."""
    middles = (lines[:, :2] + lines[:, 2:]) / 2
    inside = (middles >= 0).all() and (middles <= pixels.shape[::-1]).all()
    return Infrared(pixels, lines) if inside and (lines[:, :2] != lines[:, 2:]).any() else None


def with_grid(
    scan: Scan, center: np.ndarray, thickness_mm: dict[str, float], volume_mm3: float
) -> Scan:
    """A raster with the device's figures for a grid at (x, y) on its infrared image."""
    known = {ZONES[name]: round(mm * 1000, 1) for name, mm in thickness_mm.items() if 0 < mm < 3}
    if not (known and scan.infrared and scan.oriented and np.isfinite(center).all()):
        return scan
    bscan, column = map(float, scan.from_infrared(*center))
    volume = round(volume_mm3, 3) if 0 < volume_mm3 < 100 else None
    return replace(scan, device_grid=DeviceGrid((bscan, column), known, volume))
