"""An OpenVINO graph, compiled for this CPU and for the shapes that it meets."""

import os
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from ..workers import cores

MAX_SHAPES = 4
"""A graph compiled for one frame shape is the faster. Shapes past this many share one that takes any."""

Shape = tuple[int, ...]


class Settings(NamedTuple):
    precision: str = "auto"
    lanes: int = 1
    """How many calls may run side by side."""
    threads: int = 0
    """For all the lanes together. 0 is one for each core."""


@cache
def core() -> Any:
    """One for the whole process, and never freed.

    On Linux each installs a stack for signals, and puts back the one before when it goes. That may be freed by then,
    and the next signal, such as Ctrl+C, would crash the program.
    """
    import openvino

    only = openvino.Core()
    only.set_property({"ENABLE_MMAP": False})  # Windows could not replace a file that stays mapped
    return only


def _instructions_are_limited() -> bool:
    """OpenVINO's kernels obey this variable, but its choice of bfloat16 does not, and would be left with no kernel."""
    return os.environ.get("ONEDNN_MAX_CPU_ISA", "ALL").upper() not in ("ALL", "DEFAULT")


class Compiled:
    def __init__(self, graph: Any, settings: Settings) -> None:
        self.graph = graph
        self._core = core()
        self._settings = settings
        self._requests: dict[Shape | None, queue.SimpleQueue[Any]] = {}
        self._compiling = threading.Lock()

    @contextmanager
    def request(self, shape: Shape | None = None) -> Iterator[Any]:
        """Lends out a request, for a first input of that shape or else of any. Its outputs are valid meanwhile."""
        with self._compiling:
            if shape not in self._requests and len(self._requests) >= MAX_SHAPES:
                shape = None
            if shape not in self._requests:
                self._requests[shape] = self._compile(shape)
            idle = self._requests[shape]
        request = idle.get()
        try:
            yield request
        finally:
            idle.put(request)

    def _compile(self, shape: Shape | None) -> queue.SimpleQueue[Any]:
        import openvino

        graph = self.graph.clone()
        if shape:
            graph.reshape(list(shape))
        options = {
            "NUM_STREAMS": self._settings.lanes,
            "INFERENCE_NUM_THREADS": self._settings.threads or cores(),
            "ENABLE_CPU_PINNING": False,
        }
        # bfloat16 cannot tell neighbouring sampling positions apart.
        is_deformable = any(operator.get_type_name() == "GridSample" for operator in graph.get_ops())
        if self._settings.precision == "float32" or is_deformable or _instructions_are_limited():
            options["INFERENCE_PRECISION_HINT"] = openvino.Type.f32
        compiled = self._core.compile_model(graph, "CPU", options)
        idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for _ in range(self._settings.lanes):
            idle.put(compiled.create_infer_request())
        return idle
