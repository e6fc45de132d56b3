"""OpenVINO: exporting, quantising and running."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..boxes import Array
from ..errors import PigzooError, one_of
from ..extras import import_optional, require_extra
from ..models.card import KEY, Card
from ..models.grid import cells
from ..models.shipped import OPENVINO_MODEL
from ..workers import cores
from .compiled import Compiled, Settings, core
from .decoding import decode, passing_cells
from .runtime import quietly

if TYPE_CHECKING:
    from torch.export import ExportedProgram
    from torch.fx import Graph

    from ..models.detector import Detector

PRECISIONS = ("auto", "float32")
KEPT_IN_FLOAT = r".*\.(attention[./]|offsets/).*"
"""Attention, and the positions at which a deformable convolution reads, need finer steps than INT8 gives."""


class OpenVinoRuntime:
    """Runs a whole model as one graph, as an export holds it."""

    name = "openvino"
    batch = 1

    def __init__(self, model: Any, origin: object, settings: Settings) -> None:
        one_of(settings.precision, PRECISIONS, "precision for OpenVINO:")
        self.card = Card.from_json(model.get_rt_info(KEY).astype(str) if model.has_rt_info(KEY) else None, origin)
        self.lanes = settings.lanes
        self._settings = settings
        self._network = Compiled(model, settings)
        self._wide = self if self.lanes > 1 else None

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled as its two files, and compiled again."""
        return _unpickled, (*to_bytes(self._network.graph), self._settings._replace(threads=0))

    def _widened(self, lanes: int, threads: int) -> OpenVinoRuntime:
        return OpenVinoRuntime(self._network.graph, "the model", Settings(self._settings.precision, lanes, threads))

    def for_throughput(self) -> OpenVinoRuntime:
        self._wide = self._wide or self._widened(min(cores(), 8), 0)
        return self._wide

    def in_lanes(self, lanes: int) -> OpenVinoRuntime:
        return self._widened(lanes, lanes)

    def __call__(self, pixels: Array, floor: float) -> list[tuple[Array, Array]]:
        grid = cells(*pixels.shape[1:3])
        with self._network.request(pixels.shape) as request:
            outputs = request.infer(pixels, share_inputs=True, share_outputs=True)
            results = []
            for sides, classes in zip(outputs[0], outputs[1], strict=True):
                chosen = passing_cells(classes, floor)
                results.append(decode(sides[chosen], classes[chosen], grid[chosen]))
            return results


def _unpickled(structure: bytes, constants: bytes, settings: Settings) -> OpenVinoRuntime:
    return OpenVinoRuntime(from_bytes(structure, constants), "the model", settings)


def load(path: Path, precision: str) -> OpenVinoRuntime:
    import_optional("openvino")
    file = path / OPENVINO_MODEL if path.is_dir() else path
    try:
        return OpenVinoRuntime(core().read_model(file), file, Settings(precision))
    except RuntimeError as error:
        raise PigzooError(f"{file} and its .bin file are not a whole OpenVINO model") from error


def convert(model: Detector, precision: str) -> OpenVinoRuntime:
    return OpenVinoRuntime(_to_openvino(model), "the model", Settings(precision))


def export(model: Detector, file: Path) -> None:
    _save(_to_openvino(model), file)


def from_program(program: ExportedProgram) -> Any:
    """An OpenVINO graph. Each size that the program leaves open stays open."""
    import openvino
    from openvino.frontend.pytorch.fx_decoder import TorchFXPythonDecoder

    inputs = []
    for node in program.graph.nodes:
        if node.name in program.graph_signature.user_inputs:
            example = node.meta["val"]
            sizes = [size if isinstance(size, int) else -1 for size in example.shape]
            inputs.append((openvino.PartialShape(sizes), example.dtype))
    with quietly():
        decoder = TorchFXPythonDecoder.from_exported_program(program)
        converted = openvino.convert_model(decoder, input=inputs)
    _name_after_layers(converted, decoder.pt_module.graph)
    return converted


def _to_openvino(model: Detector) -> Any:
    import_optional("openvino")
    from .graphs import to_logits_program

    converted = from_program(to_logits_program(model))
    for port, name in zip((*converted.inputs, *converted.outputs), ("pixels", "sides", "classes"), strict=True):
        port.get_tensor().set_names({name})
    converted.set_rt_info(model.card.to_json(), KEY)
    return converted


def _name_after_layers(converted: Any, graph: Graph) -> None:
    """`conv2d_7/...` becomes `model.backbone.stem.conv/conv2d_7/...`, so that `quantize` can tell the layers apart."""
    layers = {}
    for node in graph.nodes:
        for path, _ in node.meta.get("nn_module_stack", {}).values():
            layers[node.name] = path  # the innermost comes last
    for operator in converted.get_ops():
        name = operator.get_friendly_name()
        if layer := layers.get(name.split("/")[0]):
            operator.set_friendly_name(f"{layer}/{name}")


def quantize(file: Path, frames: Sequence[Array]) -> None:
    """Rewrite an export in INT8, calibrated on these frames."""
    require_extra("openvino", "nncf")
    import nncf

    model = _read(file)
    with quietly():
        ignored = nncf.IgnoredScope(patterns=[KEPT_IN_FLOAT], types=["GridSample"], validate=False)
        calibration = nncf.Dataset([frame[None] for frame in frames])
        quantized = nncf.quantize(
            model, calibration, preset=nncf.QuantizationPreset.MIXED, subset_size=len(frames), ignored_scope=ignored
        )
    quantized.set_rt_info(model.get_rt_info(KEY).astype(str), KEY)
    _save(quantized, file)


def replace_card(file: Path, card: Card) -> None:
    model = _read(file)
    model.set_rt_info(card.to_json(), KEY)
    _save(model, file)


def _read(file: Path) -> Any:
    """Into memory, so that the file can be replaced."""
    return from_bytes(file.read_bytes(), file.with_suffix(".bin").read_bytes())


def from_bytes(structure: bytes, constants: bytes) -> Any:
    """A graph, from what its .xml and its .bin file hold."""
    return core().read_model(structure, constants)


def to_bytes(graph: Any) -> tuple[bytes, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / OPENVINO_MODEL
        _save(graph, file)
        return file.read_bytes(), file.with_suffix(".bin").read_bytes()


def _save(model: Any, file: Path) -> None:
    import openvino

    openvino.save_model(model, file, compress_to_fp16=False)
