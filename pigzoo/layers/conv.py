"""Convolution blocks whose batch norms fold away for deployment."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def batch_norm(channels: int) -> nn.BatchNorm2d:
    return nn.BatchNorm2d(channels, eps=0.001, momentum=0.03)


def fold(weight: Tensor, norm: nn.BatchNorm2d) -> tuple[Tensor, Tensor]:
    """The weight and bias of one convolution that equals a bias-free one followed by `norm`."""
    assert norm.running_mean is not None and norm.running_var is not None
    scale = norm.weight / (norm.running_var + norm.eps).sqrt()
    return weight * scale[:, None, None, None], norm.bias - norm.running_mean * scale


class Conv(nn.Module):
    """Convolution, batch norm and SiLU. `linear` drops the activation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int | tuple[int, int] = 1,
        stride: int = 1,
        groups: int = 1,
        linear: bool = False,
    ) -> None:
        super().__init__()
        rows, columns = (kernel, kernel) if isinstance(kernel, int) else kernel
        padding = (rows // 2, columns // 2)
        self.conv = nn.Conv2d(inputs, outputs, (rows, columns), stride, padding, groups=groups, bias=False)
        self.norm: nn.Module = batch_norm(outputs)
        self.act: nn.Module = nn.Identity() if linear else nn.SiLU()

    def forward(self, x: Tensor) -> Tensor:
        return self.act(self.norm(self.conv(x)))

    def fuse(self) -> None:
        if isinstance(self.norm, nn.BatchNorm2d):
            self.conv.weight, self.conv.bias = map(nn.Parameter, fold(self.conv.weight, self.norm))
            self.norm = nn.Identity()


class Rep(nn.Module):
    """ReLU of a 3×3, a 1×1 and an identity branch, which fuse into the 3×3."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.dense = Conv(channels, channels, 3, linear=True)
        self.point: Conv | None = Conv(channels, channels, linear=True)
        self.skip: nn.BatchNorm2d | None = batch_norm(channels)

    def forward(self, x: Tensor) -> Tensor:
        if self.point is None or self.skip is None:
            return self.dense(x)
        return F.relu(self.dense(x) + self.point(x) + self.skip(x))

    def fuse(self) -> None:
        if self.point is None or self.skip is None:
            return
        self.dense.fuse()
        self.point.fuse()
        dense, point = self.dense.conv, self.point.conv
        assert dense.bias is not None and point.bias is not None
        identity, shift = fold(torch.eye(dense.in_channels).to(dense.weight)[..., None, None], self.skip)
        dense.weight = nn.Parameter(dense.weight + F.pad(point.weight + identity, [1, 1, 1, 1]))
        dense.bias = nn.Parameter(dense.bias + point.bias + shift)
        self.dense.act = nn.ReLU()
        self.point = self.skip = None
