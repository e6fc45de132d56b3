"""How far mAP50-95 would move with another draw of images."""

from collections.abc import Sequence

import numpy as np

from ..boxes import Array
from .coco_map import RECALLS, Ranking

DRAWS = 1000


def weighted_map(rankings: Sequence[Ranking], weights: Array) -> Array:
    """mAP50-95 for each row of `weights`, which says how often each image counts. Ones give pycocotools' figure."""
    totals, present = np.zeros(len(weights)), np.zeros(len(weights))
    for ranking in rankings:
        for draw, weight in enumerate(weights):
            if truths := weight @ ranking.truths:
                present[draw] += 1
                totals[draw] += _average_precision(ranking, weight[ranking.image], truths)
    return totals / np.maximum(present, 1)


def _average_precision(ranking: Ranking, weight: Array, truths: float) -> float:
    total = 0.0
    for hit, miss in zip(ranking.hit, ranking.miss, strict=True):
        hits = np.cumsum(weight[hit])
        precision = hits / np.maximum(hits + np.cumsum(weight * miss)[hit], 1)
        envelope = np.append(np.maximum.accumulate(precision[::-1])[::-1], 0)
        total += envelope[np.searchsorted(hits / truths, RECALLS)].mean()
    return total / len(ranking.hit)


def resampled_map(rankings: Sequence[Ranking], draws: int = DRAWS) -> Array:
    """The draws depend on the number of images alone, so two detectors' results can be subtracted pair by pair."""
    images = len(rankings[0].truths)
    return weighted_map(rankings, np.random.default_rng(0).multinomial(images, np.full(images, 1 / images), draws))
