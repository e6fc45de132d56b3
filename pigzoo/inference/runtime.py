"""What a runtime is, and which one a model gets."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol

from ..boxes import Array
from ..errors import one_of, require
from ..files import PathLike
from ..models.card import Card
from ..models.shipped import export_format, locate

if TYPE_CHECKING:
    from ..models.detector import Detector

RUNTIMES = ("auto", "torch", "onnx", "openvino")


class Runtime(Protocol):
    card: Card
    name: str
    batch: int
    """How many images to pass at once."""
    lanes: int
    """How many calls may run side by side."""

    def __call__(self, pixels: Array, floor: float) -> list[tuple[Array, Array]]:
        """(batch, height, width, RGB) bytes to each image's boxes and scores, at least where a score beats `floor`."""
        ...

    def for_throughput(self, images: int) -> Runtime:
        """The runtime to use for a run of at least so many images."""
        ...


def require_extra(extra: str, *modules: str) -> None:
    missing = [module for module in modules if find_spec(module) is None]
    how = f'pip install {" ".join(missing)}  (or, in a checkout, pip install ".[{extra}]")'
    require(not missing, f"This needs pigzoo's [{extra}] extra. Install it with: {how}")


def open_runtime(model: Detector | PathLike, runtime: str, device: str | None, precision: str) -> Runtime:
    one_of(runtime, RUNTIMES, "runtime")
    path = None if hasattr(model, "card") else locate(model)
    kind = export_format(path) if path else None
    if kind in ("onnx", "openvino"):
        require(runtime in ("auto", kind), f"{path} is an {kind} export, which runtime={runtime!r} cannot run")
        runtime = kind
    require(runtime in ("auto", "torch") or device in (None, "auto", "cpu"), f"The {runtime} runtime runs on the CPU")
    if kind == "onnx" and path:
        from .onnx_runtime import OnnxRuntime

        return OnnxRuntime.from_file(path)
    if kind == "openvino" and path:
        from .openvino_runtime import OpenVinoRuntime

        return OpenVinoRuntime.from_file(path, precision)

    from . import export
    from .torch_runtime import TorchRuntime

    detector = export.load_source(path or model)
    if runtime == "onnx":
        from .onnx_runtime import OnnxRuntime

        return OnnxRuntime(export.to_onnx(detector), "the model")
    if runtime == "openvino":
        from .openvino_runtime import OpenVinoRuntime

        return OpenVinoRuntime(export.to_openvino(detector), "the model", precision)
    return TorchRuntime(detector, device, precision, may_switch=runtime == "auto")
