"""OpenVINO graphs that take their weights as inputs. One serves every checkpoint of the same structure.

Converting a model takes some ten seconds, and PyTorch. So a blueprint is converted once, and kept in the user's cache.
"""

import hashlib
import io
import json
import logging
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from ..boxes import Array
from ..files import write_bytes
from ..models.card import Card
from . import openvino

log = logging.getLogger(__name__)

CACHE = platformdirs.user_cache_path("pigzoo", appauthor=False)
SOURCES = ("layers", "models", "runtimes")
"""A change to the code in these rooms calls for new blueprints."""


class Blueprint(NamedTuple):
    body: Any
    """Takes bytes. Gives each level's class logits, and then each level's features, with a row for each cell."""
    boxes: Any
    """Takes each level's features and `Neighbours`. Gives the logits of the sides at each level's chosen cells."""
    shapes: dict[str, list[int]]
    """Of all the tensors that a checkpoint must hold."""

    def fits(self, arrays: Mapping[str, Array]) -> bool:
        return self.shapes == {name: list(array.shape) for name, array in arrays.items()}


def blueprint_for(card: Card) -> Blueprint:
    file = CACHE / f"{_key(card)}.zip"
    with suppress(OSError, zipfile.BadZipFile):
        return _from_bytes(file.read_bytes())
    log.info("Preparing this kind of model for OpenVINO. This happens once.")
    content = _to_bytes(_convert(card))
    with suppress(OSError):  # With nowhere to keep it, it is converted each time.
        write_bytes(file, content)
    return _from_bytes(content)  # Saving changes last digits, and the first run must give those of the next.


def with_weights(graph: Any, arrays: Mapping[str, Array]) -> Any:
    """A copy in which each input that is named after an array has become a constant."""
    import openvino

    copy = graph.clone()
    left = []
    for parameter in copy.get_parameters():
        array = arrays.get(parameter.get_friendly_name())
        if array is None:
            left.append(parameter)
        else:
            parameter.output(0).replace(openvino.op.Constant(array).output(0))
    return openvino.Model(copy.get_results(), left)


def _key(card: Card) -> str:
    structure = [card.spec.to_dict(), len(card.ethogram), version("openvino")]
    hashed = hashlib.sha256(json.dumps(structure).encode())
    package = Path(__file__).parent.parent
    for room in SOURCES:
        for file in sorted((package / room).glob("*.py")):
            hashed.update(file.read_bytes())
    return hashed.hexdigest()[:32]


def _convert(card: Card) -> Blueprint:
    from .graphs import body_program, boxes_program, untrained

    model = untrained(card)
    shapes = {name: list(tensor.shape) for name, tensor in model.state_dict().items()}
    graphs = []
    for program, input_names in (body_program(model), boxes_program(model)):
        graph = openvino.from_program(program)
        for parameter, name in zip(graph.get_parameters(), input_names, strict=True):
            parameter.set_friendly_name(name)
        graphs.append(graph)
    return Blueprint(graphs[0], graphs[1], shapes)


def _to_bytes(blueprint: Blueprint) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("shapes.json", json.dumps(blueprint.shapes))
        for name, graph in (("body", blueprint.body), ("boxes", blueprint.boxes)):
            structure, constants = openvino.to_bytes(graph)
            archive.writestr(f"{name}.xml", structure)
            archive.writestr(f"{name}.bin", constants)
    return content.getvalue()


def _from_bytes(content: bytes) -> Blueprint:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        body = openvino.from_bytes(archive.read("body.xml"), archive.read("body.bin"))
        boxes = openvino.from_bytes(archive.read("boxes.xml"), archive.read("boxes.bin"))
        return Blueprint(body, boxes, json.loads(archive.read("shapes.json")))
