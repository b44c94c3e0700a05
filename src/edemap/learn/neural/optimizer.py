"""One step of gradient descent: Muon for the inner convolutions, and AdamW for the rest."""

from typing import Any

import torch
from torch import Tensor, nn

_DECAY = 0.05
_NARROW = 8
"""Kernels with fewer channels than this on either side read the picture or write the outputs."""
_MOMENTUM = 0.95


class Optimizer:
    """PyTorch's own Muon computes in bfloat16, which takes most CPUs longer than the network."""

    def __init__(self, network: nn.Module) -> None:
        self._network = network
        self._momenta = {
            weight: torch.zeros_like(weight)
            for weight in network.parameters()
            if weight.ndim == 4 and min(weight.shape[:2]) >= _NARROW
        }
        rest = [weight for weight in network.parameters() if weight not in self._momenta]
        self._adam = torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0, fused=True)

    def step(self, loss: Tensor, rate: float) -> None:
        self._network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), 2)
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        with torch.no_grad():
            for weight, momentum in self._momenta.items():
                assert weight.grad is not None
                ahead = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
                update = _orthogonal(ahead.flatten(1))
                size = 0.2 * max(update.shape) ** 0.5  # That of a step of AdamW.
                weight.mul_(1 - rate * _DECAY).sub_(update.view_as(weight), alpha=rate * size)

    def state(self) -> list[Any]:
        return [self._network.state_dict(), self._adam.state_dict(), [*self._momenta.values()]]

    def restore(self, state: list[Any]) -> None:
        self._network.load_state_dict(state[0])
        self._adam.load_state_dict(state[1])
        for momentum, saved in zip(self._momenta.values(), state[2], strict=True):
            momentum.copy_(saved)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near 1 (Jordan et al., Muon, 2024)."""
    matrix = matrix / matrix.norm().clamp_min(1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(
            gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix
