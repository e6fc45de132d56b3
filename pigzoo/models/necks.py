"""Necks: the backbone's four maps to three, at strides 8, 16 and 32, with `channels` channels."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..layers import C2f, Conv, Inject, Rep, TransformerBlock, resize
from .parts import register_part
from .spec import Spec


@register_part("neck", "pan")
class PAN(nn.Module):
    """A top-down feature pyramid, then a bottom-up path."""

    def __init__(self, channels: Sequence[int], spec: Spec) -> None:
        super().__init__()
        self.channels = c3, c4, c5 = channels[1:]
        hidden = spec.widths
        self.p4_top_down = C2f(c5 + c4, c4, hidden=hidden["neck_p4_top_down"])
        self.p3_top_down = C2f(c4 + c3, c3, hidden=hidden["neck_p3_top_down"])
        self.down4 = Conv(c3, c3, 3, 2)
        self.p4_bottom_up = C2f(c3 + c4, c4, hidden=hidden["neck_p4_bottom_up"])
        self.down5 = Conv(c4, c4, 3, 2)
        self.p5_bottom_up = C2f(c4 + c5, c5, hidden=hidden["neck_p5_bottom_up"])

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        _, b3, b4, b5 = maps
        p4 = self.p4_top_down(torch.cat([F.interpolate(b5, scale_factor=2.0), b4], 1))
        n3 = self.p3_top_down(torch.cat([F.interpolate(p4, scale_factor=2.0), b3], 1))
        n4 = self.p4_bottom_up(torch.cat([self.down4(n3), p4], 1))
        n5 = self.p5_bottom_up(torch.cat([self.down5(n4), b5], 1))
        return [n3, n4, n5]


@register_part("neck", "gd")
class GatherDistribute(nn.Module):
    """Twice: align the maps (FAM), fuse them (IFM), and inject the result into two of them (IIM)."""

    def __init__(self, channels: Sequence[int], spec: Spec) -> None:
        super().__init__()
        self.channels = c3, c4, c5 = channels[1:]
        low, high = 48 * spec.multiple, c3 + c4 + c5
        self.low_fusion = nn.Sequential(Conv(sum(channels), low), Rep(low), Rep(low))
        self.inject_p3 = Inject(c3, low // 2, 2)
        self.inject_p4 = Inject(c4, low // 2, 1)
        self.high_fusion = nn.Sequential(
            TransformerBlock(high, c4), TransformerBlock(high, c4), nn.Conv2d(high, c4 + c5, 1)
        )
        self.inject_n4 = Inject(c4, c4, 2)
        self.inject_n5 = Inject(c5, c5, 1)

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        b2, b3, b4, p5 = maps
        low = self.low_fusion(torch.cat([resize(b2, 1 / 4), resize(b3, 1 / 2), b4, resize(p5, 2)], 1))
        for_p3, for_p4 = low.chunk(2, 1)
        p3, p4 = self.inject_p3(b3, for_p3), self.inject_p4(b4, for_p4)
        high = self.high_fusion(torch.cat([resize(p3, 1 / 4), resize(p4, 1 / 2), p5], 1))
        for_n4, for_n5 = high.split(list(self.channels[1:]), 1)
        return [p3, self.inject_n4(p4, for_n4), self.inject_n5(p5, for_n5)]
