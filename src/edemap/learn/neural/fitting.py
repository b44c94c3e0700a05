"""The training loop, with progress, checkpoints and resume."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from rich.console import Console
from rich.progress import track
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from edemap.errors import UsageError
from edemap.files.drafts import draft_of
from edemap.learn.neural.data.batches import Batches
from edemap.learn.neural.losses import scout_loss, segmenter_loss
from edemap.learn.neural.optimizer import Optimizer
from edemap.runtime import Device, thread_count

CROPS = ((128, 352), (160, 288), (192, 256), (256, 192))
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
    def draw(rng: Generator) -> list[np.ndarray]:
        return batches.crops(rng, CROPS[rng.integers(len(CROPS))])

    def loss(step: int, pixels: Tensor, target: Tensor) -> Tensor:
        return segmenter_loss(forward(network, pixels), target, divmod(step % 4, 2))

    _fit(network, _Steps(draw, seed), loss, steps, rate, checkpoint)


def fit_scout(network: nn.Module, batches: Batches, steps: int, checkpoint: Path) -> None:
    def loss(_: int, pixels: Tensor, target: Tensor, true_extent: Tensor) -> Tensor:
        retina, extent = forward(network, pixels)
        return scout_loss(retina, extent, target, true_extent)

    _fit(network, _Steps(batches.thumbnails, 0), loss, steps, 5e-3, checkpoint)


def forward(network: nn.Module, pixels: Tensor) -> tuple[Tensor, ...]:
    # bfloat16 is twice as quick where a CPU has it, and far slower where it is emulated.
    native = pixels.is_cuda or torch.cpu.get_capabilities().get("avx512_bf16", False)
    with torch.autocast(pixels.device.type, torch.bfloat16, enabled=native):
        return network(pixels)


@dataclass(frozen=True)
class _Steps(Dataset):
    """Each step's batch, which is the same in a resumed run."""

    draw: Callable[[Generator], list[np.ndarray]]
    seed: int

    def __getitem__(self, step: int) -> list[np.ndarray]:
        return self.draw(np.random.default_rng([self.seed, step]))


def _fit(
    network: nn.Module,
    batches: _Steps,
    loss: Callable[..., Tensor],
    steps: int,
    rate: float,
    checkpoint: Path,
) -> None:
    """Descend `loss` on the network's device, with warm-up and linear decay. Resumes."""
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimizer, done, device = Optimizer(network), 0, next(network.parameters()).device
    if checkpoint.exists():
        done, state = torch.load(checkpoint, "cpu", weights_only=True)
        optimizer.restore(state)
    # One core cannot keep a GPU fed. Forked workers share the examples, which take gigabytes.
    workers = thread_count() - 1 if device.type == "cuda" and sys.platform == "linux" else 0
    if workers:
        cv2.setNumThreads(0)  # Its pool of threads does not survive a fork.
    loader = DataLoader(
        batches,
        batch_size=None,
        sampler=range(done, steps),
        num_workers=workers,
        pin_memory=bool(workers),
        multiprocessing_context="fork" if workers else None,
    )
    saved = time.monotonic()
    for step, batch in enumerate(track(loader, "Training", console=Console(stderr=True)), done):
        progress = (step + 0.5) / steps
        value = loss(step, *(part.to(device, non_blocking=True) for part in batch))
        optimizer.step(value, rate * min(progress / 0.04, (1 - progress) / 0.7, 1))
        if time.monotonic() - saved > CHECKPOINT_SECONDS or step + 1 == steps:
            with draft_of(checkpoint) as draft:
                torch.save((step + 1, optimizer.state()), draft)
            saved = time.monotonic()
    network.eval()
