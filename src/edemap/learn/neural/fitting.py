"""The training loop, with progress, checkpoints and resume."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from rich.console import Console
from rich.progress import track
from torch import Tensor, nn

from edemap.errors import UsageError
from edemap.files.drafts import draft_of
from edemap.learn.neural.batches import Batches
from edemap.learn.neural.losses import scout_loss, segmenter_loss
from edemap.learn.neural.optimizer import Optimizer
from edemap.runtime import Device

CROPS = ((160, 320), (256, 192), (320, 160))
"""Shapes that the segmenter trains on, so that it relies on none of them."""
CHECKPOINT_SECONDS = 60


def torch_device(device: Device) -> torch.device:
    if device == Device.GPU and not torch.cuda.is_available():
        raise UsageError("PyTorch finds no GPU here; install its CUDA build or use the CPU")
    return torch.device("cuda" if device != Device.CPU and torch.cuda.is_available() else "cpu")


def fit_segmenter(
    network: nn.Module,
    batches: Batches,
    steps: int,
    checkpoint: Path,
    *,
    rate: float = 6e-3,
    seed: int = 0,
) -> None:
    def loss(rng: Generator) -> Tensor:
        pixels, target = _beside(network, batches.crops(rng, CROPS[rng.integers(len(CROPS))]))
        return segmenter_loss(*forward(network, pixels), target, rng.integers(2, size=2).tolist())

    _fit(network, loss, steps, rate, checkpoint, seed)


def fit_scout(network: nn.Module, batches: Batches, steps: int, checkpoint: Path) -> None:
    def loss(rng: Generator) -> Tensor:
        pixels, target, true_extent = _beside(network, batches.thumbnails(rng))
        return scout_loss(*forward(network, pixels), target, true_extent)

    _fit(network, loss, steps, 5e-3, checkpoint, 0)


def forward(network: nn.Module, pixels: Tensor) -> tuple[Tensor, Tensor]:
    # bfloat16 is twice as quick where a CPU has it, and far slower where it is emulated.
    native = pixels.is_cuda or torch.cpu.get_capabilities().get("avx512_bf16", False)
    with torch.autocast(pixels.device.type, torch.bfloat16, enabled=native):
        return network(pixels)


def _beside(network: nn.Module, arrays: list[np.ndarray]) -> list[Tensor]:
    return [torch.as_tensor(array, device=next(network.parameters()).device) for array in arrays]


def _fit(
    network: nn.Module,
    loss: Callable[[Generator], Tensor],
    steps: int,
    rate: float,
    checkpoint: Path,
    seed: int,
) -> None:
    """Descend `loss` on the network's device, with warm-up and linear decay. Resumes."""
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimizer, done = Optimizer(network), 0
    if checkpoint.exists():
        done, state = torch.load(checkpoint, "cpu", weights_only=True)
        optimizer.restore(state)
    saved = time.monotonic()
    for step in track(range(done, steps), "Training", console=Console(stderr=True)):
        rng = np.random.default_rng([seed, step])  # A resumed run sees the same batches.
        progress = (step + 0.5) / steps
        optimizer.step(loss(rng), rate * min(progress / 0.04, (1 - progress) / 0.7, 1))
        if time.monotonic() - saved > CHECKPOINT_SECONDS or step + 1 == steps:
            with draft_of(checkpoint) as draft:
                torch.save((step + 1, optimizer.state()), draft)
            saved = time.monotonic()
    network.eval()
