"""The blocks of the gather-and-distribute neck."""

from torch import Tensor, nn
from torch.nn import functional as F

from .conv import Conv, Rep


def resize(x: Tensor, factor: float) -> Tensor:
    """Bilinear up, average pooling down."""
    if factor > 1:
        return F.interpolate(x, scale_factor=float(factor), mode="bilinear", align_corners=False)
    return x if factor == 1 else F.avg_pool2d(x, round(1 / factor))


class Inject(nn.Module):
    """Gate a local map by a global one, which is `factor` times smaller, and add the global one to it."""

    def __init__(self, channels: int, global_channels: int, factor: int) -> None:
        super().__init__()
        self.factor = factor
        self.local = Conv(channels, channels, linear=True)
        self.gate = Conv(global_channels, channels, linear=True)
        self.embed = Conv(global_channels, channels, linear=True)
        self.rep = Rep(channels)

    def forward(self, local: Tensor, overall: Tensor) -> Tensor:
        gate = resize(self.gate(overall).sigmoid(), self.factor)
        return self.rep(self.local(local) * gate + resize(self.embed(overall), self.factor))


class Attention(nn.Module):
    """Multi-head self-attention between the cells of a map. Values are twice as wide as keys."""

    def __init__(self, channels: int, keys: int, heads: int = 8) -> None:
        super().__init__()
        self.keys, self.heads = keys, heads
        self.project = Conv(channels, 4 * keys, linear=True)
        self.out = Conv(2 * keys, channels, linear=True)

    def forward(self, x: Tensor) -> Tensor:
        batch, _, height, width = x.shape
        parts = self.project(x).split([self.keys, self.keys, 2 * self.keys], 1)
        query, key, value = (part.reshape(batch, self.heads, -1, height * width) for part in parts)
        weights = (key.transpose(2, 3) @ (query * (self.keys // self.heads) ** -0.5)).softmax(2)
        return self.out(F.relu6(value @ weights).reshape(batch, -1, height, width))


class TransformerBlock(nn.Module):
    def __init__(self, channels: int, keys: int) -> None:
        super().__init__()
        self.attention = Attention(channels, keys)
        self.feed_forward = nn.Sequential(
            Conv(channels, 2 * channels, linear=True),
            nn.Conv2d(2 * channels, 2 * channels, 3, padding=1, groups=2 * channels),
            nn.ReLU6(),
            Conv(2 * channels, channels, linear=True),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attention(x)
        return x + self.feed_forward(x)
