"""What a neural model's manifest holds."""

from pydantic import BaseModel


class NeuralSettings(BaseModel):
    """Areas are in pixels of the working grid. The defaults are those of format 1."""

    widths: tuple[int, ...]
    """Channels per level of the segmenter, for fine-tuning."""
    levelled: bool = False
    """Whether the segmenter's graph begins by levelling the grey, also for fine-tuning."""
    layered: bool = False
    """Whether it traces all boundaries and outlines the findings, or traces two lines alone."""
    calibration: dict[str, tuple[float, float]] = {}
    """Slope and offset that turn a type's logit into that of its confidence."""
    detection_from: float = 0.2
    label_from: float = 0.35
    """Under 0.5, since Dice is highest where confidence is cut at about half the Dice."""
    peak_from: float = 0
    """Confidence that a region must reach somewhere to keep its label."""
    min_area: dict[str, float] = {"CME": 12, "DRT": 300, "SRD": 60}
    boundary_doubt: float = 4
    """Mean doubt of the ILM and Bruch's membrane, in rows, from which a B-scan is flagged."""
