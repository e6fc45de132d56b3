"""Which back end a model gets. PyTorch is imported only for a model that needs it."""

import ctypes
import hashlib
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import safetensors

from ..boxes import Array
from ..errors import one_of, require
from ..files import PathLike
from ..models.arrays import digest_of_arrays, read_arrays
from ..models.card import Card
from ..models.shipped import OPENVINO_MODEL, export_format, locate
from . import onnx, openvino
from .checkpoints import CheckpointRuntime, Misfit, suits_openvino
from .runtime import Runtime

if TYPE_CHECKING:
    from ..models.detector import Detector

BACK_ENDS: dict[str, ModuleType] = {"onnx": onnx, "openvino": openvino}
"""Those besides PyTorch. Each has `load`, `convert`, `export`, `quantize` and `replace_card`."""
RUNTIMES = ("auto", "torch", *BACK_ENDS)
CUDA_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"


def open_runtime(model: Detector | PathLike, runtime: str, device: str | None, precision: str) -> tuple[Runtime, str]:
    """The runtime for a model, a checkpoint or an export, and a digest by which its weights are known."""
    one_of(runtime, RUNTIMES, "runtime")
    path = None if hasattr(model, "card") else locate(model)
    kind = export_format(path) if path else None
    if kind in BACK_ENDS:
        require(runtime in ("auto", kind), f"{path} is an {kind} export, which runtime={runtime!r} cannot run")
        runtime = kind
    if runtime in BACK_ENDS:
        require(device in (None, "auto", "cpu"), f"The {runtime} runtime runs on the CPU")
    if path and kind in BACK_ENDS:
        return BACK_ENDS[kind].load(path, precision), _digest_of_export(path)
    if path and not kind and runtime in ("auto", "openvino"):
        # PyTorch reads a file that this cannot, or says what is wrong with it. NumPy has no bfloat16, for one.
        with suppress(safetensors.SafetensorError, OSError, TypeError, Misfit):
            card, arrays = read_arrays(path)
            if _goes_to_openvino(card, runtime, device, precision):
                return _from_arrays(card, arrays, runtime, device, precision), digest_of_arrays(arrays)

    from ..models.checkpoint import digest
    from ..models.factory import load
    from .pt2 import embedded_model
    from .pytorch import TorchRuntime

    detector = embedded_model(path) if path and kind == "pt2" else load(path or model)
    if runtime in BACK_ENDS:
        return BACK_ENDS[runtime].convert(detector, precision), digest(detector)
    return TorchRuntime(detector, device, precision), digest(detector)


def _from_arrays(card: Card, arrays: Mapping[str, Array], runtime: str, device: str | None, precision: str) -> Runtime:
    if _goes_to_openvino(card, runtime, device, precision):
        reopen = partial(_from_arrays, card, arrays, runtime, device, precision)
        opened = CheckpointRuntime(card, arrays, precision, reopen)
        opened.may_use_gpu = runtime == "auto" and device != "cpu"
        return opened

    import torch

    from ..models.checkpoint import assemble

    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    return open_runtime(assemble(card, tensors, "The model"), runtime, device, precision)[0]


def _goes_to_openvino(card: Card, runtime: str, device: str | None, precision: str) -> bool:
    if precision not in openvino.PRECISIONS or not suits_openvino(card.spec):
        return False
    if runtime == "openvino" or str(device) == "cpu":
        return True
    return device in (None, "auto") and not _has_gpu()


def _has_gpu() -> bool:
    """Loading PyTorch takes seconds, so it is asked only where there is a driver."""
    has_driver = sys.platform == "darwin" or Path("/dev/kfd").exists() or _loads(CUDA_DRIVER)  # Apple, AMD, NVIDIA
    if not has_driver:
        return False

    from ..hardware import choose_device

    return choose_device().type != "cpu"


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _digest_of_export(path: Path) -> str:
    """OpenVINO keeps its weights in a .bin file beside the graph."""
    file = path / OPENVINO_MODEL if path.is_dir() else path
    if file.suffix.lower() == ".xml":
        file = file.with_suffix(".bin")
    return hashlib.sha256(file.read_bytes()).hexdigest()
