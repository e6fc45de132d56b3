"""Convolutions with their weights laid out once for oneDNN, and their activations fused in.

`nn.Conv2d` lays its weights out again on every call, which is a third of a small model's time on one frame.
These are the operators that `torch.compile` emits for the same purpose, without its wait or its compiler.
"""

import torch
from torch import Tensor, nn

from ..layers import Conv

_ACTIVATIONS = {nn.SiLU: "swish", nn.ReLU: "relu", nn.Identity: "none"}


class PackedConv(nn.Module):
    def __init__(self, conv: nn.Conv2d, activation: str) -> None:
        super().__init__()
        weight = conv.weight.detach().contiguous(memory_format=torch.channels_last)
        bias = None if conv.bias is None else conv.bias.detach()
        geometry = list(conv.padding), list(conv.stride), list(conv.dilation), conv.groups
        self.source, self.geometry, self.activation = (weight, bias), geometry, activation
        self.shape: torch.Size | None = None
        self.arguments: tuple[object, ...] = ()

    def forward(self, x: Tensor) -> Tensor:
        if x.shape != self.shape:
            weight, bias = self.source
            packed = torch.ops.mkldnn._reorder_convolution_weight(weight, *self.geometry, list(x.shape))
            self.shape, self.arguments = x.shape, (packed, bias, *self.geometry, self.activation, [], "")
        return torch.ops.mkldnn._convolution_pointwise.default(x, *self.arguments)


def pack(module: nn.Module) -> None:
    """Replace the convolutions of a fused model, in place."""
    for name, child in module.named_children():
        if type(child) is Conv and type(child.act) in _ACTIVATIONS:
            setattr(module, name, PackedConv(child.conv, _ACTIVATIONS[type(child.act)]))
        else:
            pack(child)
