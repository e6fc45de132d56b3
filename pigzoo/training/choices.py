"""What `auto` in a recipe stands for. That depends on what the model knows, and on how many images there are."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from torch import nn

from ..models.backbone import Backbone
from ..models.detector import Detector
from .recipe import Recipe

FEW_IMAGES = 50
"""Up to so many, the early layers are frozen: the run is faster, and too few images would teach them nothing."""


def _norms_have_learnt(module: nn.Module) -> list[bool]:
    """For each batch norm. Its variances start at 1."""
    variances = [one.running_var for one in module.modules() if isinstance(one, nn.BatchNorm2d)]
    return [variance is not None and bool((variance != 1).any()) for variance in variances]


def is_untrained(model: Detector) -> bool:
    return not any(_norms_have_learnt(model))


def early_layers(model: Detector) -> list[nn.Module]:
    """The backbone down to stride 8. A backbone of another kind has none."""
    backbone = model.backbone
    if not isinstance(backbone, Backbone):
        return []
    return [backbone.stem, backbone.down2, backbone.p2, backbone.down3, backbone.p3]


def settled(recipe: Recipe, model: Detector, images: int) -> Recipe:
    """For a new run, whose model has its starting weights."""
    if recipe.optimizer == "auto":
        recipe = replace(recipe, optimizer="muon" if is_untrained(model) else "adamw")
    if recipe.frozen == "auto":
        have_learnt = _norms_have_learnt(nn.ModuleList(early_layers(model)))
        is_worth_keeping = bool(have_learnt) and all(have_learnt)
        recipe = replace(recipe, frozen="early" if is_worth_keeping and images <= FEW_IMAGES else "none")
    return recipe


def alike_for_all(recipe: Recipe) -> Recipe:
    """For a study, in which no model may get another recipe than the others."""
    return as_begun(recipe, {})


def as_begun(recipe: Recipe, stored: Mapping[str, Any]) -> Recipe:
    """For a run that goes on. Those of pigzoo 0.1 froze nothing, and do not say so."""
    if recipe.optimizer == "auto":
        recipe = replace(recipe, optimizer=stored.get("optimizer", "adamw"))
    if recipe.frozen == "auto":
        recipe = replace(recipe, frozen=stored.get("frozen", "none"))
    return recipe
