"""The two networks of the neural engine."""

import copy
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from edemap.edema import TYPES
from edemap.neural.grid import FINDINGS, Anatomy

SEGMENTER = (16, 48, 80, 96, 160)
SCOUT = (16, 32, 48, 64)


class Block(nn.Module):
    """Convolution, batch norm and ReLU. Stride 2 takes 4×4 kernels, which keep the grid centred."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        x = self.norm(self.conv(x))
        return functional.relu(x if skip is None else x + skip)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = Block(width, width), Block(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x), x)


def level(pixels: Tensor) -> Tensor:
    """Put each picture's dark background at 0.1 and its bright layers at 0.6.

    The two are means of 8×8 blocks, weighted by the square of their distance from the overall
    mean. Black blocks are padding, so neither they nor the blocks beside them count.
    """
    blocks = functional.avg_pool2d(pixels, 8)
    shown = (functional.avg_pool2d((blocks > 0).float(), 3, 1, 1) > 0.99).float()

    def mean(weight: Tensor) -> Tensor:
        return (blocks * weight).mean((2, 3), True) / (weight.mean((2, 3), True) + 1e-9)

    apart = (blocks - mean(shown)) * shown
    dark, bright = (mean(functional.relu(side) ** 2) for side in (-apart, apart))
    levelled = 0.1 + (pixels - dark) * (0.5 / (bright - dark).clamp_min(0.15))
    return levelled.clamp_min(0)


class UNet(nn.Module):
    """A residual U-Net on grey in 0..1, whose finest level and output are at half size."""

    def __init__(self, widths: Sequence[int], outputs: int, spread: int = 1) -> None:
        """The last block has `spread` times the channels of the first."""
        super().__init__()
        self.widths = tuple(widths)
        steps = list(pairwise(widths))
        self.stem = nn.Sequential(Block(1, widths[0], 4, 2), Block(widths[0], widths[0]))
        self.down = nn.ModuleList(nn.Sequential(Block(a, b, 3, 2), Residual(b)) for a, b in steps)
        self.narrow = nn.ModuleList(Block(b, a, 1) for a, b in reversed(steps))
        self.up = nn.ModuleList(Block(a, a) for a in reversed(widths[1:-1]))
        self.up.append(Block(widths[0], spread * widths[0]))
        self.head = nn.Conv2d(spread * widths[0], outputs, 1)

    def levels(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The output's logits, and the coarsest level's features."""
        skips = [self.stem(pixels * 4 - 1)]
        for down in self.down:
            skips.append(down(skips[-1]))
        x = coarsest = skips.pop()
        for narrow, up in zip(self.narrow, self.up, strict=True):
            x = up(functional.interpolate(narrow(x), scale_factor=2.0) + skips.pop())
        return self.head(x), coarsest


class Segmenter(UNet):
    """Logits of the anatomy classes, which exclude each other, and of types and findings."""

    def __init__(
        self, widths: Sequence[int] = SEGMENTER, levelled: bool = True, layered: bool = True
    ) -> None:
        """Without `layered` it is the design of format 1, with two lines and no findings."""
        self.sizes = [len(Anatomy), len(TYPES), len(FINDINGS)] if layered else [4, len(TYPES)]
        super().__init__(widths, sum(self.sizes), 2 if layered else 1)
        self.levelled, self.outputs = levelled, ("anatomy", "edema", "findings")[: len(self.sizes)]
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias[self.sizes[0] :], -4)  # Edema and findings are rare.

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        logits, _ = self.levels(level(pixels) if self.levelled else pixels)
        return logits.split(self.sizes, 1)


class Scout(UNet):
    """From a thumbnail: logits of where the retina is, and log2 of the picture's size in mm."""

    outputs = ("retina", "extent")

    def __init__(self, widths: Sequence[int] = SCOUT) -> None:
        super().__init__(widths, 1)
        self.context = nn.Sequential(Block(widths[-1], 96, 3, 2), Residual(96))
        self.extent = nn.Conv2d(96, 3, 1)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        logits, coarsest = self.levels(pixels)
        votes = self.extent(self.context(coarsest)).flatten(2).float()
        return logits, (votes[:, :2] * votes[:, 2:].softmax(2)).sum(2) + 1.5


def folded[Network: nn.Module](network: Network) -> Network:
    """A CPU copy with each batch norm folded into its convolution."""
    network = copy.deepcopy(network).cpu().eval()
    network.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    for block in network.modules():
        if isinstance(block, Block) and isinstance(block.norm, nn.BatchNorm2d):
            block.conv, block.norm = fuse_conv_bn_eval(block.conv, block.norm), nn.Identity()
    return network
