"""From a head's logits to boxes and scores, in NumPy, so that an export runs without PyTorch."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..boxes import Array
from ..models.grid import BINS, STRIDES, cells


class Chosen(NamedTuple):
    """Some cells of one level, counted through (batch, rows, columns), with their logits."""

    cells: Array
    sides: Array
    classes: Array


def logit(chance: float) -> float:
    """A hair low, so that comparing logits never drops a cell that comparing scores would keep."""
    return math.log(chance / max(1 - chance, 1e-6)) - 1e-3 if chance > 0 else -math.inf


def passing_cells(classes: Array, floor: float) -> Array:
    """The rows of (cells, classes) logits in which a score may beat the floor."""
    is_passing = np.zeros(len(classes), bool)
    is_passing[np.flatnonzero(classes > logit(floor)) // classes.shape[1]] = True
    return np.flatnonzero(is_passing)


def decode(sides: Array, classes: Array, grid: Array) -> tuple[Array, Array]:
    """Boxes and scores from the logits of chosen cells. `models.head.decode` without PyTorch."""
    bins = np.ascontiguousarray(sides.reshape(-1, BINS).T)
    chances = np.exp(bins - bins.max(0))
    expected = (chances * np.arange(BINS, dtype=np.float32)[:, None]).sum(0) / chances.sum(0)
    distances = expected.reshape(-1, 4) * grid[:, 2:]
    xyxy = np.concatenate([grid[:, :2] - distances[:, :2], grid[:, :2] + distances[:, 2:]], 1)
    return xyxy, 1 / (1 + np.exp(-classes.clip(-80)))


def decode_levels(levels: Sequence[Chosen], shape: tuple[int, ...]) -> list[tuple[Array, Array]]:
    """Each image's boxes and scores, for a batch of that shape."""
    batch, height, width, _ = shape
    images = []
    places = []
    first_place = 0
    for level, stride in zip(levels, STRIDES, strict=True):
        in_an_image = (height // stride) * (width // stride)
        images.append(level.cells // in_an_image)
        places.append(first_place + level.cells % in_an_image)
        first_place += in_an_image
    sides = np.concatenate([level.sides for level in levels])
    classes = np.concatenate([level.classes for level in levels])
    xyxy, scores = decode(sides, classes, cells(height, width)[np.concatenate(places)])
    image = np.concatenate(images)
    return [(xyxy[image == index], scores[image == index]) for index in range(batch)]
