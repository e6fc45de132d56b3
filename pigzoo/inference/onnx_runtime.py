"""Running an ONNX export in ONNX Runtime."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..boxes import Array
from ..errors import PigzooError
from ..files import read_bytes
from ..models.card import KEY, Card
from ..workers import cores
from .runtime import require_extra


class OnnxRuntime:
    name, batch = "onnx", 1

    def __init__(self, model: bytes, origin: object, lanes: int = 1) -> None:
        require_extra("onnx", "onnxruntime")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = max(cores() // lanes, 1)
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors share no narrower base
            raise PigzooError(f"{origin} is not a whole ONNX model: {error}") from error
        self.card = Card.from_json(self._session.get_modelmeta().custom_metadata_map.get(KEY), origin)
        self.lanes, self._model, self._wide = lanes, model, self if lanes > 1 else None

    @classmethod
    def from_file(cls, path: Path) -> OnnxRuntime:
        return cls(read_bytes(path, 512), path)

    def for_throughput(self, images: int) -> OnnxRuntime:
        self._wide = self._wide or OnnxRuntime(self._model, "the model", min(cores(), 8))
        return self._wide

    def __call__(self, pixels: Array, floor: float) -> list[tuple[Array, Array]]:
        images = np.divide(pixels.transpose(0, 3, 1, 2), np.float32(255), order="C")
        outputs = zip(*self._session.run(["boxes", "scores"], {"images": images}), strict=True)
        return [(xyxy[keep], scores[keep]) for xyxy, scores in outputs for keep in [scores.max(1) > floor]]
