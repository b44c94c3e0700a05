"""One step of gradient descent: Muon for the inner convolutions, and AdamW for the rest."""

from typing import Any

import torch
from torch import Tensor, nn

_DECAY = 0.05
_NARROW = 8
"""Kernels with fewer channels than this on either side read the picture or write the outputs."""


class Optimizer:
    """For a network in channels-last layout, whose kernels are then matrices without a copy."""

    def __init__(self, network: nn.Module) -> None:
        self._network = network
        self._kernels = {
            weight: _matrix(weight.detach())
            for weight in network.parameters()
            if weight.ndim == 4 and min(weight.shape[:2]) >= _NARROW
        }
        rest = [weight for weight in network.parameters() if weight not in self._kernels]
        self._optimizers = (
            torch.optim.Muon(
                self._kernels.values(), weight_decay=_DECAY, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0, fused=True),
        )

    def step(self, loss: Tensor, rate: float) -> None:
        self._network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), 2)
        for weight, matrix in self._kernels.items():
            assert weight.grad is not None
            matrix.grad = _matrix(weight.grad)
        for optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()

    def state(self) -> list[dict[str, Any]]:
        return [self._network.state_dict(), *(each.state_dict() for each in self._optimizers)]

    def restore(self, state: list[dict[str, Any]]) -> None:
        self._network.load_state_dict(state[0])
        for optimizer, saved in zip(self._optimizers, state[1:], strict=True):
            optimizer.load_state_dict(saved)


def _matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
