"""YOLOv8's cross-stage block and its pooling pyramid."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from .conv import Conv

Unit = Callable[[int], nn.Module]
"""Makes a block that keeps its input's size and channel count, given that count."""


def plain_unit(channels: int) -> nn.Module:
    return Conv(channels, channels, 3)


class Bottleneck(nn.Module):
    def __init__(self, first: nn.Module, second: nn.Module, residual: bool) -> None:
        super().__init__()
        self.first, self.second, self.residual = first, second, residual

    def forward(self, x: Tensor) -> Tensor:
        y = self.second(self.first(x))
        return x + y if self.residual else y


class C2f(nn.Module):
    """Split in halves, chain bottlenecks from the second, and merge every intermediate map."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        depth: int = 1,
        residual: bool = False,
        hidden: int | None = None,
        first: Unit = plain_unit,
        second: Unit = plain_unit,
    ) -> None:
        super().__init__()
        self.hidden = hidden = hidden or outputs // 2
        self.split = Conv(inputs, 2 * hidden)
        self.blocks = nn.ModuleList(Bottleneck(first(hidden), second(hidden), residual) for _ in range(depth))
        self.merge = Conv((2 + depth) * hidden, outputs)

    def forward(self, x: Tensor) -> Tensor:
        maps = [self.split(x)]
        y = maps[0][:, self.hidden :]
        for block in self.blocks:
            y = block(y)
            maps.append(y)
        return self.merge(torch.cat(maps, 1))


class SPPF(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.reduce = Conv(channels, channels // 2)
        self.pool = nn.MaxPool2d(5, stride=1, padding=2)
        self.merge = Conv(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        maps = [self.reduce(x)]
        for _ in range(3):
            maps.append(self.pool(maps[-1]))
        return self.merge(torch.cat(maps, 1))
