"""What the networks minimise. Unknown fields of a target count for nothing."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from edemap.learn.neural.data.examples import MAPS, SHIFTS, UNKNOWN
from edemap.neural.grid import Anatomy

GROUP = 4
"""Crops that share one Dice term: few enough that small lesions matter beside large ones."""
_WEIGHTS = {
    "CME": (5, 0.35),
    "DRT": (1.5, 0.08),
    "SRD": (5, 0.2),
    "membrane": (2, 0.06),
    "hole": (3, 0.06),
    "disc": (0.4, 0),
}
"""Of each map's cross-entropy and Dice terms."""


def segmenter_loss(outputs: Sequence[Tensor], target: Tensor, corner: Sequence[int]) -> Tensor:
    """Cross-entropy on anatomy; cross-entropy and Dice on edema and findings.

    The outputs are half the target's size, and are held to one `corner` (down, across) of each 2×2
    block. Over many steps, a class's probability becomes its share of the block, which places a
    line to a fraction of a row. The other maps are interpolated at the corner, as in analysis.
    """
    down, across = corner
    target = target[..., down::2, across::2].contiguous()
    logits = torch.cat(list(outputs[1:]), 1).contiguous().float()
    logits = functional.pad(logits, (1 - across, across, 1 - down, down), "replicate")
    logits = logits[..., :-1].lerp(logits[..., 1:], 0.75 - across / 2)
    logits = logits[..., :-1, :].lerp(logits[..., 1:, :], 0.75 - down / 2)

    names = MAPS[: logits.shape[1]]
    fields = torch.cat([target >> SHIFTS[name] & 15 for name in names], 1)
    known = (fields != UNKNOWN).float()
    truth = known * fields / 14
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, known, reduction="none")
    found = logits.sigmoid() * known

    def pooled(values: Tensor) -> Tensor:
        return values.sum((2, 3)).unflatten(0, (-1, GROUP)).sum(1)

    # The squared form is least where the found equals a soft truth, so it distils without bias.
    dice = pooled((found - truth) ** 2) / (pooled(found**2 + truth**2) + 75)
    terms = torch.stack([entropy.mean((0, 2, 3)), dice.mean(0)], 1)
    weights = torch.tensor([_WEIGHTS[name] for name in names]).to(terms.device, non_blocking=True)
    return 2 * _anatomy_loss(outputs[0], target) + (weights * terms).sum()


def _anatomy_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy of the classes that a pixel may have, taken together."""
    innermost, outermost = target & 15, target >> 4 & 15
    if logits.shape[1] < len(Anatomy):  # All layers are one class.
        innermost, outermost = (
            (each > Anatomy.VITREOUS) + (each - Anatomy.RPE).clamp_min(0)
            for each in (innermost, outermost)
        )
    classes = torch.arange(logits.shape[1], device=target.device).view(1, -1, 1, 1)
    allowed = (classes >= innermost) & (classes <= outermost)
    chances = logits.contiguous().float().softmax(1)
    return -((chances * allowed).sum(1) + 1e-12).log().mean()


def scout_loss(retina: Tensor, extent: Tensor, target: Tensor, true_extent: Tensor) -> Tensor:
    def share(pixels: Tensor) -> Tensor:
        return functional.avg_pool2d(pixels.float(), target.shape[2] // retina.shape[2])

    innermost, outermost = target & 15, target >> 4 & 15
    inside = (innermost > Anatomy.VITREOUS) & (outermost < Anatomy.BELOW)
    outside = (outermost == Anatomy.VITREOUS) | (innermost >= Anatomy.BELOW)
    known = share(inside | outside)
    truth = share(inside) / known.clamp_min(0.01)
    entropy = functional.binary_cross_entropy_with_logits(retina.float(), truth, known)
    shown = truth.mean((1, 2, 3))[:, None] > 0.02
    return 5 * entropy + (shown * (extent - true_extent).abs()).mean()
