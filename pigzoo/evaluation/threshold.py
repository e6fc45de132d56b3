"""The confidence threshold that maximises macro-F1."""

from collections.abc import Sequence

import numpy as np

from ..boxes import Array
from ..data.dataset import Sample, box_counts
from ..detections import Detections
from ..models.card import DEFAULT_THRESHOLD
from .matching import IGNORED, match


class F1Curves:
    """Greedy matching of the boxes above a threshold does not depend on those below, so one pass serves them all."""

    def __init__(self, samples: Sequence[Sample], found: Sequence[Detections], classes: int) -> None:
        truth = np.concatenate([match(*pair).truth for pair in zip(samples, found, strict=True)])
        scores = np.concatenate([one.confidence for one in found]).astype(np.float64)
        class_id = np.concatenate([one.class_id for one in found])
        self.truths = box_counts(samples, classes)
        self.claims = [np.sort(scores[(class_id == k) & (truth != IGNORED)]) for k in range(classes)]
        self.hits = [np.sort(scores[(class_id == k) & (truth >= 0)]) for k in range(classes)]
        self.scores = np.unique(scores)

    def at(self, thresholds: Array) -> Array:
        """F1 as (classes, thresholds); NaN for a class with no true box."""
        curves = np.full((len(self.truths), len(thresholds)), np.nan)
        for k in np.flatnonzero(self.truths):
            hits, claims = (len(s) - np.searchsorted(s, thresholds, "right") for s in (self.hits[k], self.claims[k]))
            curves[k] = 2 * hits / (claims + self.truths[k])
        return curves

    def best(self) -> float:
        """Midway between the weakest box worth keeping and the next one, so that rounding changes nothing."""
        hits = np.unique(np.concatenate(self.hits))
        if not len(hits):
            return DEFAULT_THRESHOLD
        below = np.append(0, self.scores)[np.searchsorted(self.scores, hits)]
        candidates = ((hits + below) / 2)[::-1]
        return float(candidates[np.nanmean(self.at(candidates), 0).argmax()])
