"""From a head's logits to boxes and scores, in NumPy, so that an export runs without PyTorch."""

import math

import numpy as np

from ..boxes import Array
from ..models.grid import BINS


def logit(chance: float) -> float:
    """A hair low, so that comparing logits never drops a cell that comparing scores would keep."""
    return math.log(chance / max(1 - chance, 1e-6)) - 1e-3 if chance > 0 else -math.inf


def decode(sides: Array, classes: Array, cells: Array) -> tuple[Array, Array]:
    """Boxes and scores from the logits of chosen cells. `models.head.decode` without PyTorch."""
    bins = np.ascontiguousarray(sides.reshape(-1, BINS).T)
    chances = np.exp(bins - bins.max(0))
    expected = (chances * np.arange(BINS, dtype=np.float32)[:, None]).sum(0) / chances.sum(0)
    distances = expected.reshape(-1, 4) * cells[:, 2:]
    xyxy = np.concatenate([cells[:, :2] - distances[:, :2], cells[:, :2] + distances[:, 2:]], 1)
    return xyxy, 1 / (1 + np.exp(-classes.clip(-80)))
