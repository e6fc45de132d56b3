"""ONNX: exporting, quantising, and running in ONNX Runtime."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..boxes import Array
from ..errors import PigzooError
from ..extras import require_extra
from ..files import read_bytes
from ..models.card import KEY, Card
from ..workers import cores
from .runtime import quietly

if TYPE_CHECKING:
    from ..models.detector import Detector


class OnnxRuntime:
    name = "onnx"
    batch = 1

    def __init__(self, model: bytes, origin: object, lanes: int = 1, threads: int = 0) -> None:
        require_extra("onnx", "onnxruntime")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or max(cores() // lanes, 1)
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors share no narrower base
            raise PigzooError(f"{origin} is not a whole ONNX model: {error}") from error
        self.card = Card.from_json(self._session.get_modelmeta().custom_metadata_map.get(KEY), origin)
        self.lanes = lanes
        self._model = model
        self._wide = self if lanes > 1 else None

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxRuntime, (self._model, "the model", self.lanes)

    def for_throughput(self) -> OnnxRuntime:
        self._wide = self._wide or OnnxRuntime(self._model, "the model", min(cores(), 8))
        return self._wide

    def in_lanes(self, lanes: int) -> OnnxRuntime:
        return OnnxRuntime(self._model, "the model", lanes, threads=1)

    def __call__(self, pixels: Array, floor: float) -> list[tuple[Array, Array]]:
        images = np.divide(pixels.transpose(0, 3, 1, 2), np.float32(255), order="C")
        outputs = zip(*self._session.run(["boxes", "scores"], {"images": images}), strict=True)
        results = []
        for xyxy, scores in outputs:
            keep = scores.max(1) > floor
            results.append((xyxy[keep], scores[keep]))
        return results


def load(file: Path, precision: str) -> OnnxRuntime:
    return OnnxRuntime(read_bytes(file, 512), file)


def convert(model: Detector, precision: str) -> OnnxRuntime:
    return OnnxRuntime(_to_onnx(model), "the model")


def export(model: Detector, file: Path) -> None:
    file.write_bytes(_to_onnx(model))


def _to_onnx(model: Detector) -> bytes:
    require_extra("onnx", "onnx", "onnxscript", "onnxruntime")
    import torch

    from .graphs import to_program

    with quietly():
        names: dict[str, Any] = {"input_names": ["images"], "output_names": ["boxes", "scores"]}
        exported = torch.onnx.export(to_program(model), opset_version=18, verbose=False, **names)
    assert exported is not None
    proto = exported.model_proto
    for node in proto.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of this computer
    proto.metadata_props.add(key=KEY, value=model.card.to_json())
    return proto.SerializeToString()


def quantize(file: Path, frames: Sequence[Array]) -> None:
    """Rewrite an export in INT8. The layers that write scores and bins keep their outputs in float."""
    import onnx
    from onnxruntime import quantization

    feeds = ({"images": frame.transpose(2, 0, 1)[None] / np.float32(255)} for frame in frames)

    class Frames(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, Array] | None:
            return next(feeds, None)

    proto = onnx.load_from_string(file.read_bytes())
    weights = {node.name: node.input[1] for node in proto.graph.node if node.op_type == "Conv"}
    stored = {tensor.name for tensor in proto.graph.initializer}
    chosen = [node for node, weight in weights.items() if weight in stored and weight.endswith("conv.weight")]
    with tempfile.TemporaryDirectory() as folder, quietly():
        out = Path(folder) / "int8.onnx"
        quantization.quantize_static(
            proto,
            out,
            Frames(),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_quantize=[node for node in chosen if ".attention." not in weights[node]],
        )
        file.write_bytes(out.read_bytes())


def replace_card(file: Path, card: Card) -> None:
    import onnx

    proto = onnx.load_from_string(file.read_bytes())
    onnx.helper.set_model_props(proto, {KEY: card.to_json()})
    file.write_bytes(proto.SerializeToString())
