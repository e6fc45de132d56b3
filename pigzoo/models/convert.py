"""A user's own Ultralytics YOLOv8 detection checkpoint as a pigzoo one, without running anything from the file."""

import pickle
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..errors import PigzooError, require
from ..ethogram import Ethogram
from ..files import MEGABYTE
from . import checkpoint
from .card import MAX_IMGSZ, Card
from .detector import Detector
from .spec import Spec

# The numbered layers of the papers' Figure 3, by the name of their class in the file, and where each goes.
_LAYERS = (
    *(("Conv", "backbone.stem"), ("Conv", "backbone.down2"), ("C2f", "backbone.p2"), ("Conv", "backbone.down3")),
    *(("C2f", "backbone.p3"), ("Conv", "backbone.down4"), ("C2f", "backbone.p4"), ("Conv", "backbone.down5")),
    *(("C2f", "backbone.p5"), ("SPPF", "backbone.sppf"), ("Upsample", ""), ("Concat", "")),
    *(("C2f", "neck.p4_top_down"), ("Upsample", ""), ("Concat", ""), ("C2f", "neck.p3_top_down")),
    *(("Conv", "neck.down4"), ("Concat", ""), ("C2f", "neck.p4_bottom_up"), ("Conv", "neck.down5")),
    *(("Concat", ""), ("C2f", "neck.p5_bottom_up"), ("Detect", "head")),
)
_RENAMES = {
    "Conv": {},
    "C2f": {
        r"^m\.(\d+)\.cv1": r"blocks.\1.first",
        r"^m\.(\d+)\.cv2": r"blocks.\1.second",
        "^cv1": "split",
        "^cv2": "merge",
    },
    "SPPF": {"^cv1": "reduce", "^cv2": "merge"},
    "Detect": {"^cv2": "box", "^cv3": "classify"},
}
_SOURCES = {11: [-1, 6], 14: [-1, 4], 17: [-1, 12], 20: [-1, 9], 22: [15, 18, 21]}
_WANTED = "pigzoo converts YOLOv8 detection models of scale n or s"


class _Inert:
    """Stands in for every class that the file names. It keeps the attributes that it is given, and does nothing."""

    def __init__(self, *_: object) -> None:
        pass


def _unpickle(path: Path) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            require(sum(one.file_size for one in archive.infolist()) < 1024 * MEGABYTE, "it is past the limit of 1 GB")
        names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        stand_ins: list[Any] = [(type(name.rpartition(".")[2], (_Inert,), {}), name) for name in names]
        with torch.serialization.safe_globals(stand_ins):
            return torch.load(path, "cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise PigzooError(f"{path} holds things other than a model's weights, so it is not read") from error
    except (OSError, zipfile.BadZipFile, RuntimeError, ValueError, EOFError) as error:
        raise PigzooError(f"{path} is not a readable PyTorch checkpoint: {error}") from error


def _tensors(module: Any, prefix: str = "") -> Iterator[tuple[str, Tensor]]:
    kind = type(module).__name__
    act = module._modules.get("act")
    require(act is None or type(act).__name__ == "SiLU", f"it uses the activation {type(act).__name__}")
    require(kind != "BatchNorm2d" or module.eps == 0.001, "its batch norms have another epsilon")
    require(kind != "Conv2d" or set(module.dilation) == {1}, "it has dilated convolutions")
    for name, value in (module._parameters | module._buffers).items():
        if value is not None:
            yield prefix + name, value
    for name, child in module._modules.items():
        yield from _tensors(child, f"{prefix}{name}.") if child is not None and name != "dfl" else ()


def _translate(stored: Any) -> tuple[Card, dict[str, Tensor]]:
    model = stored.get("ema") or stored["model"]
    layers = list(model._modules["model"]._modules.values())
    kinds = [type(layer).__name__ for layer in layers]
    require(
        kinds == [kind for kind, _ in _LAYERS],
        f"its layers are {', '.join(dict.fromkeys(kinds))} ({len(kinds)} in all)",
    )
    require(all(layer.f == _SOURCES.get(n, -1) for n, layer in enumerate(layers)), "its layers are wired another way")
    tensors = {}
    for layer, (kind, home) in zip(layers, _LAYERS, strict=True):
        for name, value in _tensors(layer):
            for pattern, new in _RENAMES[kind].items():
                name = re.sub(pattern, new, name)
            tensors[f"{home}.{name.replace('bn.', 'norm.')}"] = value.detach()
    scale = {16: "n", 32: "s"}.get(len(tensors["backbone.stem.conv.weight"]))
    require(scale, "it is wider than scale s")
    imgsz = (stored.get("train_args") or {}).get("imgsz") or 640
    imgsz = max(imgsz) if isinstance(imgsz, list | tuple) else imgsz
    ethogram = Ethogram.of([str(model.names[index]) for index in range(len(model.names))])
    size = min(max(imgsz + -imgsz % 32, 64), MAX_IMGSZ)
    return Card(
        Spec(str(scale)), ethogram, size, notes={"converted": "from Ultralytics; under its own licence"}
    ), tensors


def from_ultralytics(file: Path) -> Detector:
    stored = _unpickle(file)
    try:
        return checkpoint.assemble(*_translate(stored), "its widths or depths differ")
    except PigzooError as error:
        raise PigzooError(f"{file} is another architecture: {error}. {_WANTED}.") from None
    except (AttributeError, KeyError, TypeError, RecursionError) as error:
        raise PigzooError(f"{file} is not an Ultralytics checkpoint. {_WANTED}.") from error
