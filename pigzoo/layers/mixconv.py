"""EPP-YOLOv8n's two partial convolutions."""

import torch
from torch import Tensor, nn

from .conv import Conv


class PLCMix(nn.Module):
    """Half of the channels through a dense 3×3, a quarter through a depthwise 5×5, the rest untouched; then a 1×1."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.widths = dense, wide, _ = self.shares(channels)
        self.dense = nn.Conv2d(dense, dense, 3, padding=1, bias=False)
        self.wide = nn.Conv2d(wide, wide, 5, padding=2, groups=wide, bias=False)
        self.mix = Conv(channels, channels)

    @staticmethod
    def shares(channels: int) -> list[int]:
        return [channels // 2, channels // 4, channels - channels // 2 - channels // 4]

    def forward(self, x: Tensor) -> Tensor:
        dense, wide, rest = x.split(self.widths, 1)
        return self.mix(torch.cat([self.dense(dense), self.wide(wide), rest], 1))


class SAMixConv(nn.Module):
    """The first `share` of the channels through a depthwise Conv, the rest untouched; then a 1×1."""

    def __init__(self, channels: int, share: float, kernel: int) -> None:
        super().__init__()
        self.width = int(channels * share)
        self.spatial = Conv(self.width, self.width, kernel, groups=self.width)
        self.mix = Conv(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.mix(torch.cat([self.spatial(x[:, : self.width]), x[:, self.width :]], 1))
