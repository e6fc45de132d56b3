"""The two ways to get a model: by name, and from a file."""

from dataclasses import replace
from typing import Any

from ..errors import require
from ..ethogram import Classes, Ethogram, Meanings
from ..files import PathLike
from . import checkpoint
from .card import Card
from .detector import Detector
from .shipped import export_format, locate, weights_of
from .spec import Spec
from .zoo import entry


def build(
    name: str | Spec,
    classes: Classes | None = None,
    *,
    pretrained: bool = False,
    ethogram: Meanings | None = None,
    **options: Any,
) -> Detector:
    """Build a zoo model.

    Args:
        name: A name from `list_models`, or a `Spec`.
        classes: Class names, a count, or the preset "epp" or "dm_gd". The default is the model's paper's.
        pretrained: Load the shipped weights, with the classes that they know.
        ethogram: Your own meanings for class names, as a mapping or a YAML file.
        options: Other parts (scale, backbone, c2f, plc, attention, neck, head, hidden), as in `Spec`.

    Example:
        >>> model = pigzoo.build("epp_yolov8n", pretrained=True)
        >>> model = pigzoo.build("dm_gd_yolo", ["lying", "standing"], attention="ema")
    """
    spec = (name if isinstance(name, Spec) else entry(name).spec).changed(**options)
    if not pretrained:
        default = "epp" if isinstance(name, Spec) else entry(name).classes
        return Detector(Card(spec, Ethogram.of(default if classes is None else classes, ethogram)))
    model = load(weights_of(str(name)))
    wanted = Ethogram.of(model.ethogram if classes is None else classes, ethogram)
    require(
        spec == model.spec and wanted.classes == model.ethogram.classes,
        f"The weights of {name} know only {', '.join(model.classes)}, in the model's own structure. "
        "For other classes or parts use pigzoo.train, which starts from these weights.",
    )
    return checkpoint.assemble(replace(model.card, ethogram=wanted), model.state_dict(), name)


def load(weights: PathLike | Detector) -> Detector:
    """Open a trained model, on the CPU and in evaluation mode.

    Args:
        weights: A checkpoint, or a zoo name with shipped weights. A model is returned as it is.
    """
    if isinstance(weights, Detector):
        return weights
    path = locate(weights)
    require(
        not export_format(path), f"{path} is not a checkpoint; this needs a .safetensors file, such as best.safetensors"
    )
    return checkpoint.read(path)[0]
