"""Options that several commands share, so that they are spelt and explained alike."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from ..errors import require

Flag = Annotated[bool, Parameter(negative=())]
LabelFormat = Literal["yolo", "voc", "coco"]
ScoreBy = Literal["class", "posture", "interaction", "pig"]


def pairs(texts: list[str], what: str) -> dict[str, str]:
    split = [text.partition("=") for text in texts]
    require(all(name and value for name, _, value in split), f"{what} is written NAME=VALUE, not {' '.join(texts)}")
    return {name: value for name, _, value in split}


def given(options: object) -> dict[str, Any]:
    """An options group as keyword arguments, without those that the user left alone."""
    return {name: value for name, value in vars(options).items() if value not in (None, [])} if options else {}


@Parameter(name="*", group="Classes")
@dataclass(kw_only=True)
class Edits:
    rename: list[str] = field(default_factory=list)
    """OLD=NEW. Classes with one new name merge; OLD may hold a star."""
    drop: list[str] = field(default_factory=list)
    """Classes to leave out."""


@Parameter(name="*", group="Classes")
@dataclass(kw_only=True)
class Classes(Edits):
    ethogram: Path | None = None
    """A YAML file with your own meanings for class names."""


@Parameter(name="*", group="Inference")
@dataclass(kw_only=True)
class Inference:
    conf: float | None = None
    """The confidence threshold. The default is the one chosen on validation."""
    imgsz: int | None = None
    """The longer side that frames are scaled to. The default is the model's own."""
    device: str | None = None
    """cpu, cuda, cuda:N or mps. The default is the fastest there is."""
    runtime: Literal["auto", "torch", "onnx", "openvino"] | None = None
    """What runs the model."""
    precision: Literal["auto", "float32", "bfloat16", "float16"] | None = None
    """The default is the fastest type that keeps accuracy."""


@Parameter(name="*", group="Training")
@dataclass(kw_only=True)
class Training:
    recipe: str | None = None
    """default, epp, dm_gd, or a YAML file of settings. The options here change it."""
    epochs: int | None = None
    """Passes over the training images."""
    imgsz: int | None = None
    """The longer side of the training images, a multiple of 32."""
    batch: int | None = None
    """Images in each step."""
    lr: float | None = None
    """The learning rate."""
    set: list[str] = field(default_factory=list)
    """Any other setting of the recipe, as NAME=VALUE."""
    device: str | None = None
    """cpu, cuda, cuda:N or mps. The default is the fastest there is."""
    precision: Literal["auto", "float32", "bfloat16", "float16"] | None = None
    """The default is the fastest type that keeps accuracy."""
    workers: int | None = None
    """Processes that prepare images. The default is none on a CPU, and up to 8 for a GPU."""


def training_arguments(options: Training | None) -> dict[str, Any]:
    from ..training.recipe import Recipe

    arguments = given(options)
    settings = pairs(arguments.pop("set", []), "--set")
    Recipe().changed(settings)
    return settings | arguments


@Parameter(name="*", group="Parts of the model")
@dataclass(kw_only=True)
class Parts:
    scale: Literal["n", "s"] | None = None
    """s doubles every width."""
    backbone: str | None = None
    """yolov8, or dinov2, which downloads DINOv2 once."""
    c2f: str | None = None
    """The backbone's blocks: plain, or dm for C2f-DM."""
    plc: bool | None = None
    """PLC-Mix in the backbone's last C2f."""
    attention: str | None = None
    """After the backbone: none or ema."""
    neck: str | None = None
    """pan, or gd for gather-and-distribute."""
    head: str | None = None
    """decoupled, or bfa for BFA-Head."""
