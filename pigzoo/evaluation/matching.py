"""Pairing predicted boxes with true ones, for precision, recall and the confusion matrix."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import boxes
from ..boxes import Array
from ..data.dataset import Sample
from ..detections import Detections

MATCH_IOU = 0.5
UNMATCHED, IGNORED = -1, -2


class Outcome(NamedTuple):
    """One image at one threshold. `truth` holds, for each box, the index of its true box, UNMATCHED or IGNORED."""

    sample: Sample
    found: Detections
    truth: Array

    @property
    def missed(self) -> Array:
        return np.setdiff1d(np.flatnonzero(~self.sample.crowd), self.truth)

    @property
    def correct(self) -> Array:
        """Whether each box has a true box of its own class."""
        right = self.truth >= 0
        right[right] = self.sample.class_id[self.truth[right]] == self.found.class_id[right]
        return right

    @property
    def mistakes(self) -> int:
        return len(self.missed) + int((~self.correct & (self.truth != IGNORED)).sum())


def _pair(overlaps: Array, confidence: Array, truth: Array) -> None:
    """The most confident unmatched box takes the free true box that it overlaps most, and so on down."""
    overlaps[:, truth[truth >= 0]] = 0
    hopeful = np.flatnonzero((truth == UNMATCHED) & (overlaps >= MATCH_IOU).any(1))
    for box in hopeful[np.argsort(-confidence[hopeful], kind="stable")]:
        best = overlaps[box].argmax()
        if overlaps[box, best] >= MATCH_IOU:
            truth[box] = best
            overlaps[:, best] = 0


def match(sample: Sample, found: Detections, across_classes: bool = False) -> Outcome:
    """Match within each class, as COCO does. With `across_classes`, pair what is left over as confusions."""
    truth = np.full(len(found), UNMATCHED)
    overlaps = boxes.iou(found.xyxy, sample.xyxy) * ~sample.crowd
    same = found.class_id[:, None] == sample.class_id
    _pair(overlaps * same, found.confidence, truth)
    if sample.crowd.any():
        covered = boxes.intersection(found.xyxy, sample.xyxy) >= MATCH_IOU * boxes.area(found.xyxy)[:, None]
        truth[(truth == UNMATCHED) & (covered & same & sample.crowd).any(1)] = IGNORED
    if across_classes:
        _pair(overlaps, found.confidence, truth)
    return Outcome(sample, found, truth)


def confusion_matrix(outcomes: Sequence[Outcome], classes: int) -> Array:
    """Rows are true classes and columns predicted ones; the last of each is the background."""
    matrix = np.zeros((classes + 1, classes + 1), np.int64)
    for outcome in outcomes:
        counted = outcome.truth != IGNORED
        true_ids = np.append(outcome.sample.class_id, classes)
        np.add.at(matrix, (true_ids[outcome.truth[counted]], outcome.found.class_id[counted]), 1)
        np.add.at(matrix[:, classes], true_ids[outcome.missed], 1)
    return matrix
