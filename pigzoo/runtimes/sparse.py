"""The head's box branch at chosen cells only. It is a fifth of the arithmetic, and few cells hold a pig."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..boxes import Array

ROUND_TO = 32
"""oneDNN generates code for each new matrix height, so heights are kept to multiples of this."""


class SparseBranch:
    """Two 3×3 Convs and a 1×1, fused, as matrix products over the neighbourhoods of some cells."""

    def __init__(self, branch: nn.Module) -> None:
        convs = [module for module in branch.modules() if isinstance(module, nn.Conv2d)]
        self.layers = [(conv.weight.permute(0, 2, 3, 1).flatten(1).contiguous(), conv.bias) for conv in convs]

    def __call__(self, features: Tensor, chosen: Array) -> Tensor:
        """`chosen` counts through (batch, height, width). Returns (chosen, 4 × bins)."""
        batch, channels, height, width = features.shape
        pitch = width + 2
        # Cells are numbered on maps with a margin of one, so that a neighbour is always a fixed step away.
        places = np.arange(batch * (height + 2) * pitch).reshape(batch, -1, pitch)[:, 1:-1, 1:-1].ravel()
        steps = (np.arange(-1, 2)[:, None] * pitch + np.arange(-1, 2)).ravel()
        around = places[chosen, None] + steps
        wanted = np.zeros(batch * (height + 2) * pitch, bool)
        wanted[around] = True
        needed = places[wanted[places]]
        table = F.pad(features.permute(0, 2, 3, 1), [0, 0, 1, 1, 1, 1]).view(-1, channels)
        hidden = self._layer(0, table, needed[:, None] + steps)
        # The second Conv pads with zeros too: the margin points at a last row, which is cleared.
        rows = np.full(len(wanted), len(hidden) - 1)
        rows[needed] = np.arange(len(needed))
        hidden[-1] = 0
        return F.linear(self._layer(1, hidden, rows[around]), *self.layers[2])[: len(chosen)]

    def _layer(self, index: int, table: Tensor, rows: Array) -> Tensor:
        """Returns at least one row more than it is asked for."""
        padded = np.zeros((len(rows) // ROUND_TO * ROUND_TO + ROUND_TO, rows.shape[1]), np.int64)
        padded[: len(rows)] = rows
        patches = table.index_select(0, torch.from_numpy(padded).view(-1)).view(len(padded), -1)
        return F.silu(F.linear(patches, *self.layers[index]), inplace=True)
