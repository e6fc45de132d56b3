"""Convolutions with their weights laid out once for oneDNN, and their activations fused in.

`nn.Conv2d` lays its weights out again on every call, which is a third of a small model's time on one frame.
These are the operators that `torch.compile` emits for the same purpose, without its wait or its compiler.
"""

from typing import Any

import torch
from torch import Tensor, nn

from ..layers import EMA, Conv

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

    def __getstate__(self) -> dict[str, Any]:
        """Laid-out weights cannot be pickled. They are laid out again at the next call."""
        return vars(self) | {"shape": None, "arguments": ()}

    def forward(self, x: Tensor) -> Tensor:
        if x.shape != self.shape:
            weight, bias = self.source
            packed = torch.ops.mkldnn._reorder_convolution_weight(weight, *self.geometry, list(x.shape))
            self.shape, self.arguments = x.shape, (packed, bias, *self.geometry, self.activation, [], "")
        return torch.ops.mkldnn._convolution_pointwise.default(x, *self.arguments)


class InFloat32(nn.Module):
    """Attention is many operators on few values, and such small ones are slower in bfloat16 or channels-last."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module.float()
        for parameter in module.parameters():
            parameter.data = parameter.data.contiguous()

    def forward(self, x: Tensor) -> Tensor:
        y = self.module(x.to(torch.float32, memory_format=torch.contiguous_format).contiguous())
        return y.to(x.dtype, memory_format=torch.channels_last)


@torch.no_grad()
def can_pack(dtype: torch.dtype) -> bool:
    """The operators are private, so any PyTorch may drop or change them; and in bfloat16 they need AVX-512."""
    conv = nn.Conv2d(4, 4, 3, padding=1, device="meta", dtype=dtype).to_empty(device="cpu")
    for parameter in conv.parameters():
        parameter.fill_(0.25)
    x = torch.ones(1, 4, 4, 4, dtype=dtype).contiguous(memory_format=torch.channels_last)
    try:
        return torch.allclose(PackedConv(conv, "swish")(x), nn.functional.silu(conv(x)), rtol=0.02)
    except AttributeError, RuntimeError, TypeError:
        return False


def _is_built_in(module: nn.Module) -> bool:
    """A user's own block may use its layers in any way, so it is left as it is."""
    return type(module).__module__.startswith(("pigzoo.", "torch."))


def pack(module: nn.Module) -> None:
    """Replace the convolutions of a fused model, in place."""
    for name, child in module.named_children():
        if type(child) is Conv and type(child.act) in _ACTIVATIONS:
            setattr(module, name, PackedConv(child.conv, _ACTIVATIONS[type(child.act)]))
        elif isinstance(child, EMA):
            setattr(module, name, InFloat32(child))
        elif type(child) is nn.Conv2d and child.padding_mode == "zeros" and not isinstance(child.padding, str):
            setattr(module, name, PackedConv(child, "none"))
        elif _is_built_in(child):
            pack(child)
