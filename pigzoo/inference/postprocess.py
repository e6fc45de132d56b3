"""From scores to boxes: one rule for mAP, and one for everything that people read."""

import math
from typing import NamedTuple

import numpy as np

from .. import boxes
from ..boxes import NMS_IOU, Array
from ..detections import Detections
from ..ethogram import Ethogram
from ..models.grid import BINS

FLOOR = 0.001
MAX_BOXES = 300


class Candidates(NamedTuple):
    """The cells of one image that passed a floor: boxes in its pixels, and a score for every class."""

    xyxy: Array
    scores: Array
    size: tuple[int, int]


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


def rank(found: Candidates, ethogram: Ethogram) -> Detections:
    """For mAP: every class score above the floor, suppressed within its class."""
    cell, class_id = np.nonzero(found.scores > FLOOR)
    return _suppressed(found, cell, class_id, class_id, ethogram)


def choose(found: Candidates, ethogram: Ethogram, threshold: float) -> Detections:
    """One behaviour a pig: each cell's best class, suppressed across all the classes that describe a pig."""
    cell = np.flatnonzero(found.scores.max(1) > threshold)
    class_id = found.scores[cell].argmax(1)
    return _suppressed(found, cell, class_id, np.array(ethogram.suppression_groups())[class_id], ethogram)


def _suppressed(found: Candidates, cell: Array, class_id: Array, groups: Array, ethogram: Ethogram) -> Detections:
    xyxy, confidence = found.xyxy[cell], found.scores[cell, class_id]
    keep = boxes.suppress(xyxy, confidence, groups, NMS_IOU, MAX_BOXES)
    clipped = boxes.clip(xyxy[keep], *found.size)
    inside = boxes.area(clipped) > 0
    return Detections(clipped[inside], confidence[keep][inside], class_id[keep][inside], ethogram.classes)
