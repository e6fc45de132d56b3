"""INT8, calibrated on a user's own frames. The layers that write scores and bins keep their outputs in float."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..boxes import Array
from ..models.card import KEY
from .export import quietly
from .runtime import require_extra


def quantize_openvino(model: Any, frames: Sequence[Array]) -> Any:
    require_extra("openvino", "nncf")
    import nncf

    with quietly():
        # Attention, and the positions at which a deformable convolution reads, need finer steps than 8 bits give.
        ignored = nncf.IgnoredScope(
            patterns=[r".*\.attention[./].*", r".*\.offsets/.*"], types=["GridSample"], validate=False
        )
        calibration = nncf.Dataset([frame[None] for frame in frames])
        quantized = nncf.quantize(
            model, calibration, preset=nncf.QuantizationPreset.MIXED, subset_size=len(frames), ignored_scope=ignored
        )
    quantized.set_rt_info(model.get_rt_info(KEY).astype(str), KEY)
    return quantized


def quantize_onnx(model: bytes, frames: Sequence[Array]) -> bytes:
    import onnx
    from onnxruntime import quantization

    feeds = ({"images": frame.transpose(2, 0, 1)[None] / np.float32(255)} for frame in frames)

    class Frames(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, Array] | None:
            return next(feeds, None)

    proto = onnx.load_from_string(model)
    weights = {node.name: node.input[1] for node in proto.graph.node if node.op_type == "Conv"}
    stored = {tensor.name for tensor in proto.graph.initializer}
    chosen = [node for node, weight in weights.items() if weight in stored and weight.endswith("conv.weight")]
    with tempfile.TemporaryDirectory() as folder, quietly():
        quantization.quantize_static(
            proto,
            out := Path(folder) / "int8.onnx",
            Frames(),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_quantize=[node for node in chosen if ".attention." not in weights[node]],
        )
        return out.read_bytes()
