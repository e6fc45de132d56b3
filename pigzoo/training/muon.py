"""Muon (Jordan and others, 2024): momentum, with each layer's update made orthogonal.

From scratch it learns as much as AdamW in far fewer epochs. PyTorch's own takes no convolutions, and works in
bfloat16, which most CPUs only emulate.
"""

import math
from typing import Any

import torch
from torch import Tensor

NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
ITERATIONS = 5
SMALLEST_SIDE = 16
UPDATE_SIZE = 0.5
"""The root mean square of an update, as a share of the learning rate. So AdamW's rates suit Muon too."""


def orthogonalised(matrix: Tensor) -> Tensor:
    """The same singular vectors, with every singular value brought close to 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ
    result = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(ITERATIONS):
        gram = result @ result.T
        result = linear * result + (cubic * gram + quintic * gram @ gram) @ result
    return result


def is_dense_convolution(weight: Tensor) -> bool:
    """Not a depthwise one, nor one with as few outputs as the layer that scores the classes."""
    return weight.ndim == 4 and weight.shape[1] > 1 and min(len(weight), weight[0].numel()) >= SMALLEST_SIDE


class Muon(torch.optim.AdamW):
    """Muon for the dense convolutions, and AdamW for all else."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None and is_dense_convolution(weight):
                    self._update(weight, weight.grad, group)
                    weight.grad = None  # so that AdamW leaves it alone
        return super().step(closure)

    def _update(self, weight: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        state = self.state[weight]
        if not state:
            state["step"] = torch.zeros(())  # AdamW cannot load a state without one.
            state["exp_avg"] = torch.zeros_like(weight)
        momentum = group["betas"][0]
        state["exp_avg"].lerp_(gradient, 1 - momentum)
        nesterov = gradient.lerp(state["exp_avg"], momentum)
        update = orthogonalised(nesterov.flatten(1))
        size = UPDATE_SIZE * math.sqrt(max(update.shape))
        weight.mul_(1 - group["lr"] * group["weight_decay"])
        weight.add_(update.reshape(weight.shape), alpha=-group["lr"] * size)
