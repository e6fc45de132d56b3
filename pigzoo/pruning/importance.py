"""Grouped batch-norm importance."""

import torch
from torch import Tensor, nn

from ..errors import PigzooError, require
from ..layers import DCNMPCA, C2f, Conv, PLCMix


def units_of(block: C2f) -> list[nn.Module]:
    return [unit for bottleneck in block.blocks for unit in bottleneck.children()]


def _scales(unit: nn.Module) -> Tensor:
    writer = unit.mix if isinstance(unit, PLCMix) else unit
    if not isinstance(writer, Conv | DCNMPCA):
        raise PigzooError(f"The pruner does not know how to narrow a {type(unit).__name__}")
    return writer.norm.get_parameter("weight").detach().abs()


def importance(block: C2f) -> Tensor:
    """For each hidden channel, the sum of |γ| over every batch norm that writes it."""
    return torch.stack([*_scales(block.split).chunk(2), *map(_scales, units_of(block))]).sum(0)


def channels_to_keep(block: C2f, hidden: int) -> Tensor:
    """The most important channels, in their order. With PLC-Mix, branch by branch, so that its shares hold."""
    before, after = [block.hidden], [hidden]
    if any(isinstance(unit, PLCMix) for unit in units_of(block)):
        require(hidden % 4 == 0, f"A C2f that holds PLC-Mix needs a width that is a multiple of 4, not {hidden}")
        before, after = PLCMix.shares(block.hidden), PLCMix.shares(hidden)
    scores = importance(block).cpu()
    branches = zip(torch.arange(block.hidden).split(before), after, strict=True)
    kept = [channels[scores[channels].argsort(descending=True, stable=True)[:count]] for channels, count in branches]
    return torch.cat(kept).sort().values
