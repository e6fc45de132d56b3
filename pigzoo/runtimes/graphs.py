"""A detector as a graph of plain operators, which the other back ends are converted from."""

import copy
from functools import partial
from itertools import batched
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import ExportedProgram

from ..errors import PigzooError
from ..layers import DeformConv
from ..models.card import MAX_IMGSZ, Card
from ..models.detector import Detector
from ..models.grid import STRIDES
from .runtime import quietly
from .sparse import SparseBranch, as_table


def _deployed(model: Detector) -> Detector:
    """A fused float32 copy, made of operators that every runtime has."""
    fused = copy.deepcopy(model).cpu().float().fuse().requires_grad_(False)
    for module in fused.modules():
        if isinstance(module, DeformConv):
            module.form = "sampled"
    for parameter in fused.parameters():
        parameter.data = parameter.data.contiguous()
    return fused


def _open_sizes(height_axis: int) -> dict[int, Any]:
    """Any batch size, and any height and width that are multiples of 32."""
    stride = STRIDES[-1]
    rows, columns = (torch.export.Dim(name, min=2, max=MAX_IMGSZ // stride) for name in ("rows", "columns"))
    return {0: torch.export.Dim.AUTO, height_axis: stride * rows, height_axis + 1: stride * columns}


def _export(network: nn.Module, examples: tuple[Any, ...], open_sizes: tuple[Any, ...]) -> ExportedProgram:
    try:
        with quietly():
            return torch.export.export(network, examples, dynamic_shapes=open_sizes)
    except RuntimeError as error:
        advice = "A part of your own must take any image size, and must not branch on a tensor's values"
        raise PigzooError(f"This model cannot be exported. {advice}. PyTorch says: {str(error)[:300]}") from error


def to_program(model: Detector) -> ExportedProgram:
    """Takes and gives what the model does in evaluation mode."""
    return _export(_deployed(model), (torch.rand(2, 3, 96, 160),), (_open_sizes(height_axis=2),))


def _some_pixels() -> Tensor:
    return torch.zeros(2, 96, 160, 3, dtype=torch.uint8)


def _as_images(pixels: Tensor) -> Tensor:
    return pixels.permute(0, 3, 1, 2).float() / 255


class _BytesToLogits(nn.Module):
    """OpenVINO runs whole graphs in bfloat16 or INT8, so box decoding stays outside, in float32."""

    def __init__(self, model: Detector) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        return self.model.head(self.model.features(_as_images(pixels)))[:2]


def to_logits_program(model: Detector) -> ExportedProgram:
    """Takes (batch, height, width, RGB) bytes, and gives the logits of the sides and the classes."""
    network = _BytesToLogits(_deployed(model)).eval()
    return _export(network, (_some_pixels(),), (_open_sizes(height_axis=1),))


class _Body(nn.Module):
    """All of a model but its box branch."""

    def __init__(self, model: Detector) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> list[Tensor]:
        maps = self.model.features(_as_images(pixels))
        classes = [classify(features) for classify, features in zip(self.model.head.classify, maps, strict=True)]
        return [as_table(one) for one in (*classes, *maps)]


class _Boxes(nn.Module):
    """The box branch alone. It takes three tensors for each level, as `SparseBranch` does."""

    def __init__(self, model: Detector) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: Tensor) -> list[Tensor]:
        levels = zip(self.model.head.box, batched(inputs, 3, strict=True), strict=True)
        return [SparseBranch(branch)(*level) for branch, level in levels]


class _WeightsAsInputs(nn.Module):
    """Runs `_Body` or `_Boxes` with the tensors that it is given, in place of its model's own."""

    def __init__(self, network: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.call = partial(torch.func.functional_call, network)
        self.names = [f"model.{name}" for name in names]

    def forward(self, inputs: list[Tensor], weights: list[Tensor]) -> list[Tensor]:
        return self.call(dict(zip(self.names, weights, strict=True)), tuple(inputs))


def untrained(card: Card) -> Detector:
    with torch.random.fork_rng(devices=[]):
        return Detector(card).eval()


def body_program(model: Detector) -> tuple[ExportedProgram, list[str]]:
    """The program, and the names of its inputs. Those of weights are as in a checkpoint."""
    prefixes = ("backbone.", "neck.", "head.classify.")
    return _without_weights(_Body(model), prefixes, {"pixels": _some_pixels()}, _open_sizes(height_axis=1))


def boxes_program(model: Detector) -> tuple[ExportedProgram, list[str]]:
    """The program, and the names of its inputs."""
    examples = {}
    for level, channels in enumerate(model.neck.channels):
        examples[f"features{level}"] = torch.zeros(100, channels)
        examples[f"first{level}"] = torch.zeros(64, 9, dtype=torch.int32)
        examples[f"second{level}"] = torch.zeros(32, 9, dtype=torch.int32)
    return _without_weights(_Boxes(model), ("head.box.",), examples, {0: torch.export.Dim.DYNAMIC})


def _without_weights(
    network: _Body | _Boxes, prefixes: tuple[str, ...], examples: dict[str, Tensor], open_sizes: dict[int, Any]
) -> tuple[ExportedProgram, list[str]]:
    weights = {}
    for name, tensor in network.model.state_dict().items():
        if name.startswith(prefixes) and tensor.is_floating_point():
            weights[name] = tensor.clone()
    program = _export(
        _WeightsAsInputs(network, list(weights)),
        (list(examples.values()), list(weights.values())),
        ([open_sizes] * len(examples), [None] * len(weights)),
    )
    return program, [*examples, *weights]
