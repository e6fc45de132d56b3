"""Running a model in PyTorch, as fast as each device allows."""

import copy
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .. import hardware
from ..boxes import Array
from ..models.detector import Detector
from ..models.head import BFAHead, Head
from .decoding import Chosen, decode_levels, passing_cells
from .neighbours import neighbours_of
from .onednn import can_pack, pack
from .runtime import Runtime
from .sparse import SparseBranch, as_table

SPARSE_UP_TO = 0.3
"""With more of a level's cells than this to compute, the plain convolution is the faster."""
MAX_GRAPHS = 8


class TorchRuntime:
    lanes = 1

    def __init__(self, model: Detector, device: str | None = None, precision: str = "auto") -> None:
        self.card, self.device = model.card, hardware.choose_device(device)
        self.dtype = hardware.choose_precision(self.device, precision)
        self.name = f"torch, {self.device.type}, {str(self.dtype).removeprefix('torch.')}"
        self.batch = 8 if self.device.type == "cpu" else 16
        self.model = copy.deepcopy(model).fuse().requires_grad_(False)
        self.model.to(self.device, self.dtype, memory_format=hardware.memory_format(self.device))  # type: ignore[call-overload]
        self._graphs: dict[tuple[int, ...], Callable[[Tensor], Tensor] | None] = {}
        self._source = copy.deepcopy(model).cpu()
        self._asked = device, precision
        self.may_use_gpu = device != "cpu"
        self._turn = threading.Lock()
        self._sparse = []
        if self.device.type == "cpu":
            if type(model.head) in (Head, BFAHead):
                self._sparse = [SparseBranch(branch) for branch in self.model.head.box]
            if hardware.has_onednn() and can_pack(self.dtype):
                pack(self.model)

    def __reduce__(self) -> tuple[Any, ...]:
        """It is built afresh, since another computer may have a GPU, or other instructions."""
        return TorchRuntime, (self._source, *self._asked)

    def twin(self) -> TorchRuntime:
        """With a network of its own, for another thread. That is quicker than building one."""
        twin = object.__new__(TorchRuntime)
        vars(twin).update(vars(self))
        twin._turn = threading.Lock()
        with self._turn:
            twin.model = copy.deepcopy(self.model)
        return twin

    def in_lanes(self, lanes: int) -> Runtime:
        if self.device.type != "cpu" or lanes == 1:
            return self
        return TorchLanes(self, lanes)

    def for_throughput(self) -> Runtime:
        return self

    @torch.inference_mode()
    def __call__(self, pixels: Array, floor: float) -> list[tuple[Array, Array]]:
        with self._turn:
            if self._sparse:
                return self._boxes_where_needed(pixels, floor)
            outputs = self._network_for(pixels)(torch.from_numpy(pixels)).cpu().numpy()
        passing = (output[output[:, 4:].max(1) > floor] for output in outputs)
        return [(rows[:, :4], rows[:, 4:]) for rows in passing]

    def _whole(self, pixels: Tensor) -> Tensor:
        return torch.cat(self.model(hardware.to_input(pixels, self.device, self.dtype)), -1)

    def _network_for(self, pixels: Array) -> Callable[[Tensor], Tensor]:
        """On CUDA, launching kernels takes longer than running them, so a shape that comes again gets a graph."""
        if self.device.type != "cuda":
            return self._whole
        if pixels.shape in self._graphs:
            graph = self._graphs[pixels.shape] = self._graphs[pixels.shape] or self._capture(pixels)
            return graph
        if len(self._graphs) < MAX_GRAPHS:
            self._graphs[pixels.shape] = None
        return self._whole

    def _capture(self, example: Array) -> Callable[[Tensor], Tensor]:
        inputs, graph = torch.from_numpy(example).to(self.device), torch.cuda.CUDAGraph()
        with torch.cuda.device(self.device), torch.cuda.graph(graph, capture_error_mode="thread_local"):
            outputs = self._whole(inputs)

        def replay(pixels: Tensor) -> Tensor:
            inputs.copy_(pixels)
            graph.replay()
            return outputs

        return replay

    def _boxes_where_needed(self, pixels: Array, floor: float) -> list[tuple[Array, Array]]:
        head = self.model.head
        maps = self.model.features(hardware.to_input(torch.from_numpy(pixels), self.device, self.dtype))
        levels = []
        for features, classify, dense, sparse in zip(maps, head.classify, head.box, self._sparse, strict=True):
            classes = as_table(classify(features)).float().numpy()
            chosen = passing_cells(classes, floor)
            if len(chosen) > SPARSE_UP_TO * len(classes):
                sides = as_table(dense(features))[chosen]
            else:
                batch, _, height, width = features.shape
                first, second = neighbours_of(chosen, batch, height, width)
                sides = sparse(as_table(features), torch.from_numpy(first), torch.from_numpy(second))[: len(chosen)]
            levels.append(Chosen(chosen, sides.float().numpy(), classes[chosen]))
        return decode_levels(levels, pixels.shape)


class TorchLanes:
    """Calls side by side on a CPU. A network holds state, so each call that finds none idle gets a twin."""

    batch = 1

    def __init__(self, first: TorchRuntime, lanes: int) -> None:
        self.card = first.card
        self.name = first.name
        self.lanes = lanes
        self._first = first
        self._idle = [first]

    def for_throughput(self) -> Runtime:
        return self

    def in_lanes(self, lanes: int) -> Runtime:
        return self._first.in_lanes(lanes)

    def __call__(self, pixels: Array, floor: float) -> list[tuple[Array, Array]]:
        try:
            runtime = self._idle.pop()
        except IndexError:
            runtime = self._first.twin()
        try:
            return runtime(pixels, floor)
        finally:
            self._idle.append(runtime)
