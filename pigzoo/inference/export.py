"""A detector as an ONNX model, an OpenVINO model or a `torch.export` program."""

import base64
import contextlib
import copy
import io
import logging
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..errors import PigzooError, require
from ..files import MEGABYTE, PathLike
from ..layers import DeformConv
from ..models import checkpoint
from ..models.card import KEY, MAX_IMGSZ, Card
from ..models.detector import Detector
from ..models.factory import load
from ..models.grid import STRIDES
from .runtime import require_extra

_EMBEDDED = "pigzoo-checkpoint.base64"


def _deployed(model: Detector) -> Detector:
    """A fused float32 copy, made of operators that every runtime has."""
    fused = copy.deepcopy(model).cpu().float().fuse().requires_grad_(False)
    for module in fused.modules():
        if isinstance(module, DeformConv):
            module.form = "sampled"
    for parameter in fused.parameters():
        parameter.data = parameter.data.contiguous()
    return fused


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """The converters narrate their work, and warn about their own internals."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)


def to_program(model: Detector) -> torch.export.ExportedProgram:
    """Takes and gives what the model does in evaluation mode, at any batch size and any multiples of 32."""
    stride, auto = STRIDES[-1], torch.export.Dim.AUTO
    rows, columns = (torch.export.Dim(name, min=2, max=MAX_IMGSZ // stride) for name in ("rows", "columns"))
    shapes = ({0: auto, 2: stride * rows, 3: stride * columns},)
    with quietly():
        return torch.export.export(_deployed(model), (torch.rand(2, 3, 96, 160),), dynamic_shapes=shapes)


def to_pt2(model: Detector) -> bytes:
    """Loading a program can run code, so the checkpoint rides along, and is all that pigzoo reads back."""
    embedded = base64.b64encode(checkpoint.to_bytes(model)).decode()
    with quietly():
        torch.export.save(
            to_program(model), file := io.BytesIO(), extra_files={KEY: model.card.to_json(), _EMBEDDED: embedded}
        )
    return file.getvalue()


def load_source(model: Detector | PathLike) -> Detector:
    """The detector in a checkpoint, or in a pt2 export."""
    if isinstance(model, Detector) or Path(model).suffix.lower() != ".pt2":
        return load(model)
    try:
        with zipfile.ZipFile(model) as archive, tempfile.TemporaryDirectory() as folder:
            (member,) = (one for one in archive.infolist() if one.filename.endswith(_EMBEDDED))
            require(member.file_size < 512 * MEGABYTE, "its model is past the limit of 512 MB")
            (file := Path(folder) / Path(model).name).write_bytes(base64.b64decode(archive.read(member)))
            return checkpoint.read(file)[0]
    except (zipfile.BadZipFile, ValueError) as error:
        raise PigzooError(f"{model} is not a whole pt2 export of pigzoo's ({error})") from error


def to_onnx(model: Detector) -> bytes:
    require_extra("onnx", "onnx", "onnxscript", "onnxruntime")
    with quietly():
        names: dict[str, Any] = {"input_names": ["images"], "output_names": ["boxes", "scores"]}
        exported = torch.onnx.export(to_program(model), opset_version=18, verbose=False, **names)
    assert exported is not None
    proto = exported.model_proto
    for node in proto.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of this computer
    proto.metadata_props.add(key=KEY, value=model.card.to_json())
    return proto.SerializeToString()


class _BytesToLogits(nn.Module):
    """OpenVINO runs whole graphs in bfloat16 or INT8, so box decoding stays outside, in float32."""

    def __init__(self, model: Detector) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        return self.model.head(self.model.features(pixels.permute(0, 3, 1, 2).float() / 255))[:2]


def to_openvino(model: Detector) -> Any:
    require_extra("openvino", "openvino")
    import openvino

    with quietly():
        example = torch.zeros(2, 96, 160, 3, dtype=torch.uint8)
        traced = torch.jit.trace(_BytesToLogits(_deployed(model)).eval(), example, check_trace=False)
        shape = openvino.PartialShape([-1, -1, -1, 3]), openvino.Type.u8
        converted = openvino.convert_model(traced, example_input=example, input=[shape])
    for port, name in zip((*converted.inputs, *converted.outputs), ("pixels", "sides", "classes"), strict=True):
        port.get_tensor().set_names({name})
    converted.set_rt_info(model.card.to_json(), KEY)
    return converted


def replace_card(file: Path, card: Card) -> None:
    """Rewrite the card of an ONNX or an OpenVINO file."""
    if file.suffix.lower() == ".onnx":
        import onnx

        proto = onnx.load_from_string(file.read_bytes())
        onnx.helper.set_model_props(proto, {KEY: card.to_json()})
        file.write_bytes(proto.SerializeToString())
    else:
        import openvino

        model = openvino.Core().read_model(file.read_bytes(), file.with_suffix(".bin").read_bytes())
        model.set_rt_info(card.to_json(), KEY)
        openvino.save_model(model, file, compress_to_fp16=False)
