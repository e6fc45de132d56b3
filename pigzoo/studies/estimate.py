"""How long a training will take on this computer, from a few timed steps."""

import time

import torch

from ..data.mixture import Mixture
from ..models.factory import build
from ..training.batches import Batches
from ..training.learner import Learner

WARM_STEPS, TIMED_STEPS = 1, 2
VALIDATION_COST = 0.6
"""Of a training image: a validation image has no backward pass, but is scored."""


def seconds_to_train(name: str, mixture: Mixture, batches: Batches, device: torch.device, precision: str) -> float:
    recipe = batches.recipe
    learner, order = (
        Learner(build(name, mixture.ethogram), mixture, recipe, device, precision, None),
        batches.orders(0)[0],
    )
    times, batch = [], batches[order]
    for _ in range(WARM_STEPS + TIMED_STEPS):
        start = time.perf_counter()
        learner.backward(batch)
        learner.update(0, 0, 0, True)
        times.append(time.perf_counter() - start)
    validation = VALIDATION_COST * len(mixture.validation.splits["val"]) / recipe.batch
    return min(times[WARM_STEPS:]) * (batches.steps + validation) * recipe.epochs
