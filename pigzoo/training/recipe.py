"""Everything that decides how a run learns: pigzoo's default, the two papers', and your changes to them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from ..errors import one_of, require
from ..files import PathLike, read_yaml
from ..models.card import check_imgsz
from ..settings import parse
from .augment import Augmentation

_AT_LEAST_ONE = ("epochs", "batch")
_FRACTIONS = ("momentum", "warmup_momentum", "final_lr", *(f.name for f in fields(Augmentation) if f.name != "rotate"))


@dataclass(frozen=True)
class Recipe(Augmentation):
    epochs: int = 100
    minutes: float = 0.0
    """If not 0, run as many of the epochs as fit into this time, and fit the schedule to them."""
    imgsz: int = 640
    square: bool = False
    """Train on square canvases, and not on the frames' own shape."""
    batch: int = 8
    accumulate_to: int = 0
    """Add gradients up over about this many images before each update."""
    optimizer: str = "auto"
    """adamw, muon or sgd. auto: muon from scratch, and adamw from trained weights."""
    lr: float = 0.002
    final_lr: float = 0.01
    """The last learning rate as a fraction of `lr`. The decay is linear."""
    momentum: float = 0.9
    weight_decay: float = 0.0005
    warmup_epochs: float = 3.0
    warmup_momentum: float = 0.8
    """SGD's momentum at the start."""
    warmup_bias_lr: float = 0.0
    calm_epochs: int = 10
    """The last epochs have no mosaic. These, and the warm-up, each take at most a third of a run."""
    naming_gain: float = 0.0
    """The weight of a further loss for telling each pig's class from the others."""
    averaging: str = "proportional"
    """proportional: the weights' average spans a fixed share of the updates so far. paper: the papers' ramp."""
    seed: int = 42
    val_every: int = 0
    """Validate and save every so many epochs. 0: every epoch, unless validation would outweigh training."""
    keep: str = "best"
    """Which epoch becomes best.safetensors: the best by validation mAP50-95, or the last."""

    def __post_init__(self) -> None:
        check_imgsz(self.imgsz)
        for name in ("optimizer", "averaging", "keep"):
            object.__setattr__(self, name, str(getattr(self, name)).strip().lower())
        one_of(self.optimizer, ("auto", "adamw", "muon", "sgd"), "optimizer")
        one_of(self.averaging, ("proportional", "paper"), "averaging")
        one_of(self.keep, ("best", "last"), "epoch to keep")
        for name, value in vars(self).items():
            if not isinstance(value, str):
                low, high = int(name in _AT_LEAST_ONE), 1 if name in _FRACTIONS else math.inf
                span = f"from {low} to {high}" if high == 1 else f"{low} or more"
                require(math.isfinite(value) and low <= value <= high, f"{name} must be {span}, not {value}")
        require(self.lr > 0 and self.momentum < 1 and self.scale < 1, "lr must be above 0, momentum and scale below 1")

    def changed(self, settings: Mapping[str, Any]) -> Recipe:
        """With other values, which may be given as text. None changes nothing."""
        for name in settings:
            one_of(name, vars(self), "training setting")
        changes = {name: value for name, value in settings.items() if value is not None}
        recipe = parse(Recipe, vars(self) | changes, "training setting") if changes else self
        if recipe.minutes and "minutes" in changes and "epochs" not in changes:
            return replace(recipe, epochs=100_000)
        return recipe

    def where_auto(self, optimizer: str) -> Recipe:
        """With that optimiser, unless it states one."""
        return replace(self, optimizer=optimizer) if self.optimizer == "auto" else self

    def rates(self, epoch: float, epochs: int) -> tuple[float, float, float]:
        """The learning rates of weights and of biases, and the momentum, part of the way through an epoch."""
        lr = self.lr * (1 - (1 - self.final_lr) * epoch / epochs)
        warmup = min(self.warmup_epochs, epochs / 3)
        warm = min(epoch / warmup, 1) if warmup else 1
        momentum = self.warmup_momentum + (self.momentum - self.warmup_momentum) * warm
        return lr * warm, lr * warm + self.warmup_bias_lr * (1 - warm), momentum

    def is_calm(self, epoch: int, epochs: int) -> bool:
        return epoch >= epochs - min(self.calm_epochs, epochs // 3)

    def averaging_decay(self, updates: int) -> float:
        if self.averaging == "paper":
            return 0.9999 * (1 - math.exp(-updates / 2000))
        return (1 - 1 / updates) ** 24


_PAPERS = Recipe(optimizer="adamw", square=True, accumulate_to=64, averaging="paper", val_every=1)

RECIPES = {
    "default": Recipe(),
    "epp": replace(_PAPERS, epochs=120, batch=16),
    "dm_gd": replace(
        _PAPERS, epochs=200, batch=64, optimizer="sgd", lr=0.01, momentum=0.937, warmup_bias_lr=0.1, rotate=10.0
    ),
}


def recipe_named(name: PathLike) -> Recipe:
    """One of RECIPES, or the default with the changes in a YAML file."""
    if str(name).lower().endswith((".yaml", ".yml")):
        return Recipe().changed(read_yaml(Path(name)))
    return RECIPES[one_of(str(name), RECIPES, "recipe")]
