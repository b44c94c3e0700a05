"""Training neural models. This needs PyTorch, from the `train` extra."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from edemap.errors import MissingExtraError
from edemap.learn.dataset import Sample
from edemap.model import Manifest
from edemap.runtime import Device


def train(
    samples: Sequence[Sample],
    output: Path,
    *,
    start: str | Path | None = "neural",
    steps: int | None = None,
    device: Device = Device.AUTO,
    seed: int = 0,
) -> Manifest:
    """Fine-tune the model `start` on `samples`, or train afresh if it is None, and save it.

    One patient in four is held out, and the manifest has their scores before and after. What the
    samples do not label stays as the starting model finds it. An interrupted run resumes from a
    checkpoint beside `output`.
    """
    if not find_spec("torch"):
        otherwise = ", or anywhere: pip install torch"
        raise MissingExtraError("Training a neural model", "train", otherwise)
    from edemap.learn.neural.tuning import tune

    return tune(samples, Path(output), start, steps, Device(device), seed)
