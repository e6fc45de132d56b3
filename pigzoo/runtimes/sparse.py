"""The head's box branch at chosen cells only. It is a fifth of the arithmetic, and few cells hold a pig."""

from torch import Tensor, nn
from torch.nn import functional as F

from ..layers import Conv
from ..layers.conv import fold
from .neighbours import OUTSIDE


class SparseBranch(nn.Module):
    """Two 3×3 Convs and a 1×1, as matrix products over the neighbourhoods of some cells."""

    def __init__(self, branch: nn.Module) -> None:
        super().__init__()
        self.first, self.second, self.last = branch.children()

    def forward(self, table: Tensor, first: Tensor, second: Tensor) -> Tensor:
        """`table` has a row of features for each cell; the others are `Neighbours`. Returns (rows, 4 × bins)."""
        assert isinstance(self.last, nn.Conv2d)
        hidden = _convolve(self.first, table, first)
        hidden = _convolve(self.second, hidden, second)
        return F.linear(hidden, self.last.weight.flatten(1), self.last.bias)


def as_table(maps: Tensor) -> Tensor:
    """A row for each cell of (batch, channels, height, width)."""
    return maps.permute(0, 2, 3, 1).flatten(0, 2)


def _convolve(layer: nn.Module, table: Tensor, neighbours: Tensor) -> Tensor:
    assert isinstance(layer, Conv)
    weight = layer.conv.weight
    bias: Tensor | None = layer.conv.bias
    if isinstance(layer.norm, nn.BatchNorm2d):
        weight, bias = fold(weight, layer.norm)
    # Beyond the map a convolution sees zeros. They become row 0.
    padded = F.pad(table, [0, 0, 1, 0])
    patches = F.embedding(neighbours - OUTSIDE, padded).flatten(1)
    return F.silu(F.linear(patches, weight.permute(0, 2, 3, 1).flatten(1), bias))
