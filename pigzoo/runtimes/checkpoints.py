"""Running a checkpoint in OpenVINO, which is the default on a CPU. It is faster than PyTorch, and starts sooner."""

import platform
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Any

from ..boxes import Array
from ..models.card import Card
from ..models.grid import STRIDES
from ..models.parts import is_own_part
from ..models.spec import Spec
from ..workers import cores
from .blueprints import blueprint_for, with_weights
from .compiled import Compiled, Settings
from .decoding import Chosen, decode_levels, passing_cells
from .neighbours import neighbours_of
from .runtime import Runtime

FASTER_IN_OPENVINO = {
    "backbone": ("yolov8",),
    "c2f": ("plain",),
    "attention": ("none", "ema"),
    "neck": ("pan",),
    "head": ("decoupled", "bfa"),
}
"""Deformable convolutions and the transformers are faster in PyTorch, and a user's own parts might not convert."""


class Misfit(Exception):
    """The tensors are not those of the model that the card describes."""


def suits_openvino(spec: Spec) -> bool:
    if platform.machine().lower() not in ("x86_64", "amd64") or not find_spec("openvino"):
        return False
    for kind, names in FASTER_IN_OPENVINO.items():
        name = getattr(spec, kind)
        if name not in names or is_own_part(kind, name):
            return False
    return True


class CheckpointRuntime:
    """The body runs on every cell, and the box branch only at those that pass the floor.

    Args:
        reopen: It is pickled as this call, since another computer may have a GPU, or other instructions.
    """

    name = "openvino"
    batch = 1
    lanes = 1
    may_use_gpu = False

    def __init__(self, card: Card, arrays: Mapping[str, Array], precision: str, reopen: Callable[[], Runtime]) -> None:
        blueprint = blueprint_for(card)
        if not blueprint.fits(arrays):
            raise Misfit
        self.card = card
        self._precision = precision
        self._reopen = reopen
        self._body = Compiled(with_weights(blueprint.body, arrays), Settings(precision))
        self._boxes = Compiled(with_weights(blueprint.boxes, arrays), Settings(precision))
        self._wide: CheckpointRuntime | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen, ()

    def _widened(self, lanes: int, threads: int) -> CheckpointRuntime:
        settings = Settings(self._precision, lanes, threads)
        wide = object.__new__(CheckpointRuntime)
        vars(wide).update(vars(self))
        wide.lanes = lanes
        wide._body = Compiled(self._body.graph, settings)
        wide._boxes = Compiled(self._boxes.graph, settings)
        return wide

    def for_throughput(self) -> CheckpointRuntime:
        if self.lanes > 1:
            return self
        self._wide = self._wide or self._widened(min(cores(), 8), 0)
        return self._wide

    def in_lanes(self, lanes: int) -> CheckpointRuntime:
        return self._widened(lanes, lanes)

    def __call__(self, pixels: Array, floor: float) -> list[tuple[Array, Array]]:
        batch, height, width, _ = pixels.shape
        with self._body.request(pixels.shape) as body, self._boxes.request() as boxes:
            outputs = body.infer(pixels, share_inputs=True, share_outputs=True).to_tuple()
            classes = outputs[: len(STRIDES)]
            features = outputs[len(STRIDES) :]
            passing = [passing_cells(logits, floor) for logits in classes]
            inputs = []
            for table, chosen, stride in zip(features, passing, STRIDES, strict=True):
                inputs += [table, *neighbours_of(chosen, batch, height // stride, width // stride)]
            sides = boxes.infer(inputs, share_inputs=True, share_outputs=True)
            levels = []
            for level, chosen in enumerate(passing):
                levels.append(Chosen(chosen, sides[level][: len(chosen)], classes[level][chosen]))
            return decode_levels(levels, pixels.shape)
