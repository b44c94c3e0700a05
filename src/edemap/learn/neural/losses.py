"""What the networks minimise. Unknown fields of a target count for nothing."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from edemap.learn.neural.examples import EDEMA_SHIFTS, UNKNOWN
from edemap.neural.grid import Anatomy

GROUP = 4
"""Crops that share one Dice term: few enough that small lesions matter beside large ones."""


def segmenter_loss(anatomy: Tensor, edema: Tensor, target: Tensor, corner: Sequence[int]) -> Tensor:
    """Cross-entropy on anatomy; cross-entropy and Dice on edema.

    The maps are half the target's size. They are interpolated at one `corner` (down, across) of
    each 2×2 block, which over many steps is the loss at full size for a quarter of the work.
    """
    down, across = corner
    target = target[..., down::2, across::2]
    logits = torch.cat([anatomy, edema], 1).float().contiguous()
    logits = functional.pad(logits, (1 - across, across, 1 - down, down), "replicate")
    logits = logits[..., :-1].lerp(logits[..., 1:], 0.75 - across / 2)
    logits = logits[..., :-1, :].lerp(logits[..., 1:, :], 0.75 - down / 2)
    anatomy, edema = logits.tensor_split([len(Anatomy)], 1)

    classes = torch.arange(len(Anatomy), device=target.device).view(1, -1, 1, 1)
    anatomy_loss = -((target & 15 == classes) * anatomy.log_softmax(1)).sum(1).mean()

    fields = torch.cat([(target >> shift) & 15 for shift in EDEMA_SHIFTS], 1)
    known = (fields != UNKNOWN).float()
    truth = known * fields / 14
    entropy = functional.binary_cross_entropy_with_logits(edema, truth, known)
    found = edema.sigmoid() * known

    def pooled(values: Tensor) -> Tensor:
        return values.sum((2, 3)).unflatten(0, (-1, GROUP)).sum(1)

    # The squared form is least where the found equals a soft truth, so it distils without bias.
    dice = pooled((found - truth) ** 2) / (pooled(found**2 + truth**2) + 75)
    return 2 * anatomy_loss + 12 * entropy + 0.5 * dice.mean()


def scout_loss(retina: Tensor, extent: Tensor, target: Tensor, true_extent: Tensor) -> Tensor:
    def share(pixels: Tensor) -> Tensor:
        return functional.avg_pool2d(pixels.float(), target.shape[2] // retina.shape[2])

    truth, known = share(target & 15 == Anatomy.RETINA), share(target & 15 != UNKNOWN)
    entropy = functional.binary_cross_entropy_with_logits(retina.float(), truth, known)
    shown = truth.mean((1, 2, 3))[:, None] > 0.02
    return 5 * entropy + (shown * (extent - true_extent).abs()).mean()
