"""The two papers' attention blocks."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .conv import Conv


def _strips(x: Tensor) -> Tensor:
    """Row means, then column means, as one (batch, channels, height + width, 1) map."""
    return torch.cat([x.mean(3), x.mean(2)], 2)[..., None]


def _gate(x: Tensor, gates: Tensor) -> Tensor:
    """Scale rows and columns by gates laid out as `_strips` leaves them."""
    height = x.shape[2]
    return x * gates[:, :, :height] * gates[:, :, height:].transpose(2, 3)


class EMA(nn.Module):
    """Efficient multi-scale attention: groups of channels share two paths that weight each other."""

    def __init__(self, channels: int, groups: int = 32) -> None:
        super().__init__()
        self.width = width = channels // groups
        self.strip = nn.Conv2d(width, width, 1)
        self.norm = nn.GroupNorm(width, width)
        self.local = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        groups = x.reshape(-1, self.width, x.shape[2], x.shape[3])
        one = self.norm(_gate(groups, self.strip(_strips(groups)).sigmoid()))
        two = self.local(groups)
        one, two = one.flatten(2), two.flatten(2)
        weights_one, weights_two = (path.mean(2)[:, None].softmax(2) for path in (one, two))
        attention = (weights_one @ two + weights_two @ one).sigmoid().to(x.dtype)
        # Multiplying `x` itself keeps its memory format and type for the layers that follow.
        return x * attention.expand_as(one).reshape(x.shape)


class MPCA(nn.Module):
    """Multi-path coordinate attention: a gate for each row, each column and each channel."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.exchange = Conv(channels, channels, (3, 1))
        self.weigh = Conv(channels, channels)
        self.overall = nn.Conv2d(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        strips = self.exchange(_strips(x))
        weights = self.weigh(strips).sigmoid()
        overall = F.silu(self.overall(x.mean((2, 3), keepdim=True)))
        return _gate(x, (strips * weights).sigmoid()) * (overall * weights.mean(2, keepdim=True)).sigmoid()
