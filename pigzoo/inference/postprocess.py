"""From scores to boxes: one rule for mAP, and one for everything that people read."""

from typing import NamedTuple

import numpy as np

from .. import boxes
from ..boxes import NMS_IOU, Array
from ..detections import Detections
from ..ethogram import Ethogram

FLOOR = 0.001
MAX_BOXES = 300


class Candidates(NamedTuple):
    """The cells of one image that passed a floor: boxes in its pixels, and a score for every class."""

    xyxy: Array
    scores: Array
    size: tuple[int, int]


def nms_per_class(found: Candidates, ethogram: Ethogram) -> Detections:
    """For mAP: every class score above the floor, suppressed within its class."""
    cell, class_id = np.nonzero(found.scores > FLOOR)
    return _suppressed(found, cell, class_id, class_id, ethogram)


def nms_per_pig(found: Candidates, ethogram: Ethogram, threshold: float) -> Detections:
    """One behaviour a pig: each cell's best class, suppressed across all the classes that describe a pig."""
    cell = np.flatnonzero(found.scores.max(1) > threshold)
    class_id = found.scores[cell].argmax(1)
    return _suppressed(found, cell, class_id, np.array(ethogram.suppression_groups())[class_id], ethogram)


def _suppressed(found: Candidates, cell: Array, class_id: Array, groups: Array, ethogram: Ethogram) -> Detections:
    xyxy, confidence = found.xyxy[cell], found.scores[cell, class_id]
    keep = boxes.suppress(xyxy, confidence, groups, NMS_IOU, MAX_BOXES)
    clipped = boxes.clip(xyxy[keep], *found.size)
    inside = boxes.area(clipped) > 0
    keep = keep[inside]
    return Detections(clipped[inside], confidence[keep], class_id[keep], ethogram.classes, found.scores[cell[keep]])
