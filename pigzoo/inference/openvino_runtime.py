"""Running an OpenVINO model."""

from __future__ import annotations

import queue
import threading
from pathlib import Path
from typing import Any

import numpy as np

from ..boxes import Array
from ..errors import PigzooError, one_of, require
from ..models.card import KEY, Card
from ..models.grid import cells
from ..workers import cores
from .postprocess import decode, logit
from .runtime import require_extra

MODEL_FILE = "model.xml"
MAX_SHAPES = 4
"""A graph compiled for one frame shape is the faster. Shapes past this many share one that takes any."""


class OpenVinoRuntime:
    name, batch = "openvino", 1

    def __init__(self, model: Any, origin: object, precision: str = "auto", lanes: int = 1) -> None:
        one_of(precision, ("auto", "float32"), "precision for OpenVINO:")
        self.card = Card.from_json(model.get_rt_info(KEY).astype(str) if model.has_rt_info(KEY) else None, origin)
        self.lanes, self._model, self._precision, self._wide = lanes, model, precision, self if lanes > 1 else None
        self._requests: dict[tuple[int, ...] | None, queue.SimpleQueue[Any]] = {}
        self._compiling = threading.Lock()

    @classmethod
    def from_file(cls, path: Path, precision: str) -> OpenVinoRuntime:
        require_extra("openvino", "openvino")
        import openvino

        file = path / MODEL_FILE if path.is_dir() else path
        require(file.is_file(), f"{path} is a folder with no {MODEL_FILE}. For a run, name its best.safetensors.")
        try:
            core = openvino.Core()
            core.set_property({"ENABLE_MMAP": False})  # Windows could not replace a file that stays mapped
            return cls(core.read_model(file), file, precision)
        except RuntimeError as error:
            raise PigzooError(f"{file} and its .bin file are not a whole OpenVINO model") from error

    def for_throughput(self, images: int) -> OpenVinoRuntime:
        self._wide = self._wide or OpenVinoRuntime(self._model, "the model", self._precision, min(cores(), 8))
        return self._wide

    def _idle_requests(self, shape: tuple[int, ...]) -> queue.SimpleQueue[Any]:
        import openvino

        with self._compiling:
            key = shape if shape in self._requests or len(self._requests) < MAX_SHAPES else None
            if key not in self._requests:
                model = self._model.clone()
                model.reshape(list(key or (-1, -1, -1, 3)))
                settings = {"NUM_STREAMS": self.lanes, "INFERENCE_NUM_THREADS": cores(), "ENABLE_CPU_PINNING": False}
                # bfloat16 cannot tell neighbouring sampling positions apart.
                if self._precision == "float32" or any(op.get_type_name() == "GridSample" for op in model.get_ops()):
                    settings["INFERENCE_PRECISION_HINT"] = openvino.Type.f32
                compiled = openvino.Core().compile_model(model, "CPU", settings)
                self._requests[key] = queue.SimpleQueue()
                for _ in range(self.lanes):
                    self._requests[key].put(compiled.create_infer_request())
            return self._requests[key]

    def __call__(self, pixels: Array, floor: float) -> list[tuple[Array, Array]]:
        idle, grid = self._idle_requests(pixels.shape), cells(*pixels.shape[1:3])
        request = idle.get()
        try:
            outputs = request.infer(pixels, share_inputs=True, share_outputs=True)
            results = []
            for sides, classes in zip(outputs[0], outputs[1], strict=True):
                chosen = np.unique(np.flatnonzero(classes > logit(floor)) // classes.shape[1])
                results.append(decode(sides[chosen], classes[chosen], grid[chosen]))
            return results
        finally:
            idle.put(request)
