"""What Heidelberg's formats share."""

import datetime

import numpy as np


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
