"""The types and the groups of options that several jobs share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from ...errors import require

# Python may pass a model or a dataset where the command line can only pass its file. So each of these names has
# two meanings: the wide one that editors and type checkers read, and the narrow one that the command line parses.
if TYPE_CHECKING:
    from ...data.dataset import Dataset
    from ...files import PathLike
    from ...inference.predictor import Predictor
    from ...inference.teacher import Teacher
    from ...models.detector import Detector
    from ...models.spec import Spec
    from ...training.recipe import Recipe

    File = PathLike
    Sources = PathLike | Sequence[PathLike]
    Cameras = Sources | Mapping[str, Sources]
    Data = Dataset | PathLike
    Mixed = Any
    Image = Any
    Weights = Detector | PathLike
    SeveralWeights = Weights | Sequence[Weights]
    Runnable = Predictor | Weights
    Teaching = Teacher | Weights
    Architecture = str | Spec | Detector
    RecipeName = str | Recipe
    Names = Sequence[str]
    Pairs = Mapping[str, Any] | Sequence[str]
    Counts = int | Mapping[str, int] | Sequence[str]
    Scales = float | Mapping[str, float] | Sequence[str]
    Stated = Mapping[str, Any] | PathLike
    Time = datetime | str
else:
    File = Data = Image = Stated = Path
    Sources = Cameras = Mixed = SeveralWeights = Names = Pairs = Counts = Scales = list[str]
    Weights = Runnable = Teaching = Architecture = RecipeName = Time = str

Flag = Annotated[bool, Parameter(negative=(), show_default=False)]
LabelFormat = Literal["yolo", "voc", "coco"]
ScoreBy = Literal["class", "posture", "interaction", "pig"]
Precision = Literal["auto", "float32", "bfloat16", "float16"]

CLASSES = Parameter(group="Classes", show_default=False)
HARDWARE = Parameter(group="Hardware", show_default=False)
TRAINING = Parameter(group="Training", show_default=False)


def pairs(stated: Pairs, option: str) -> dict[str, Any]:
    """A mapping, or texts of the form NAME=VALUE."""
    if isinstance(stated, Mapping):
        return dict(stated)
    result = {}
    for text in stated:
        name, _, value = text.partition("=")
        require(name and value, f"{option} is written NAME=VALUE, not {text}")
        result[name] = value
    return result


@dataclass(kw_only=True)
class Edits:
    rename: Annotated[Pairs, CLASSES] = ()
    """OLD=NEW. Classes with one new name merge; OLD may hold a star."""
    drop: Annotated[Names, CLASSES] = ()
    """Classes to leave out."""


@dataclass(kw_only=True)
class Classes(Edits):
    ethogram: Annotated[Stated | None, CLASSES] = None
    """A YAML file with your own meanings for class names."""


@dataclass(kw_only=True)
class Device:
    device: Annotated[str | None, HARDWARE] = None
    """cpu, cuda, cuda:N or mps. The default is the fastest there is."""


@dataclass(kw_only=True)
class Hardware(Device):
    precision: Annotated[Precision, HARDWARE] = "auto"
    """The default is the fastest type that keeps accuracy."""


@dataclass(kw_only=True)
class Inference(Hardware):
    runtime: Annotated[Literal["auto", "torch", "onnx", "openvino"], HARDWARE] = "auto"
    """What runs the model. The default is the fastest."""
    imgsz: int | None = None
    """The longer side that frames are scaled to. The default is the model's own."""


@dataclass(kw_only=True)
class Training(Hardware):
    recipe: Annotated[RecipeName | None, TRAINING] = None
    """default, epp, dm_gd, or a YAML file of settings. The options here change it."""
    epochs: Annotated[int | None, TRAINING] = None
    """Passes over the training images."""
    imgsz: Annotated[int | None, TRAINING] = None
    """The longer side of the training images, a multiple of 32."""
    batch: Annotated[int | None, TRAINING] = None
    """Images in each step."""
    lr: Annotated[float | None, TRAINING] = None
    """The learning rate."""
    set: Annotated[Pairs, TRAINING] = ()
    """Any other setting of the recipe, as NAME=VALUE. In Python, each is a keyword of its own too."""
    workers: Annotated[int | None, HARDWARE] = None
    """Processes that prepare images. The default is none on a CPU, and up to 8 for a GPU."""

    def settings(self) -> dict[str, Any]:
        """The changes to the recipe that were asked for."""
        settings = pairs(self.set, "--set")
        for name in ("epochs", "imgsz", "batch", "lr", "minutes", "seed"):
            if getattr(self, name, None) is not None:
                settings[name] = getattr(self, name)
        return settings
