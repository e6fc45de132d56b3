"""Average precision, by pycocotools."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ..boxes import Array
from ..data.dataset import Sample
from ..data.write import coco_annotations
from ..detections import Detections

RECALLS = np.linspace(0, 1, 101)
MAX_DETECTIONS = 100
"""pycocotools' own limit, for each class in each image."""


@dataclass(frozen=True)
class Ranking:
    """One class's boxes, best first, as pycocotools matched them: all that a bootstrap over images needs."""

    image: Array
    hit: Array
    miss: Array
    """`hit` and `miss` are (IoU thresholds, boxes). A box on a crowd region is neither."""
    truths: Array
    """How many true boxes each image has."""


def _index(annotations: list[dict[str, Any]], images: int, classes: int) -> COCO:
    coco = COCO()
    ids = {"images": images, "categories": classes}
    coco.dataset = {key: [{"id": n} for n in range(1, count + 1)] for key, count in ids.items()}
    coco.dataset["annotations"] = annotations
    coco.createIndex()
    return coco


def precision_curves(
    samples: Sequence[Sample], found: Sequence[Detections], classes: int
) -> tuple[Array, list[Ranking]]:
    """Precision as (IoU thresholds, recall points, classes), NaN for a class with no true box; and the rankings."""
    truths: list[dict[str, Any]] = []
    results: list[dict[str, Any]] = []
    for image_id, (sample, boxes) in enumerate(zip(samples, found, strict=True), 1):
        truths += coco_annotations(sample, image_id, len(truths) + 1)
        boxes = _within_limit(boxes)
        as_sample = Sample.of(sample.path, sample.width, sample.height, boxes.xyxy, boxes.class_id)
        records = coco_annotations(as_sample, image_id, len(results) + 1)
        results += [record | {"score": score} for record, score in zip(records, boxes.confidence.tolist(), strict=True)]
    with contextlib.redirect_stdout(io.StringIO()):
        scorer = COCOeval(_index(truths, len(samples), classes), _index(results, len(samples), classes), "bbox")
        # The breakdown by object size would be three quarters of the time, and is not reported.
        scorer.params.areaRng, scorer.params.areaRngLbl = scorer.params.areaRng[:1], ["all"]
        scorer.params.maxDets = [MAX_DETECTIONS]
        scorer.evaluate()
        scorer.accumulate()
    precision = scorer.eval["precision"][..., 0, 0]
    rankings = [_ranking(scorer.evalImgs[k * len(samples) : (k + 1) * len(samples)]) for k in range(classes)]
    return np.where(precision < 0, np.nan, precision), rankings


def _within_limit(found: Detections) -> Detections:
    order = np.lexsort((-found.confidence, found.class_id))
    classes = found.class_id[order]
    return found[order[np.arange(len(order)) - np.searchsorted(classes, classes) < MAX_DETECTIONS]]


def _ranking(images: Sequence[dict[str, Any] | None]) -> Ranking:
    truths = np.array([np.count_nonzero(image["gtIgnore"] == 0) if image else 0 for image in images])
    present = [(index, image) for index, image in enumerate(images) if image]
    scores = np.array([score for _, image in present for score in image["dtScores"]])
    order = np.argsort(-scores, kind="stable")
    owner = np.array([index for index, image in present for _ in image["dtScores"]], np.int64)[order]
    matched, ignored = (
        np.concatenate([np.zeros((10, 0)), *(image[key] for _, image in present)], 1)[:, order] > 0
        for key in ("dtMatches", "dtIgnore")
    )
    return Ranking(owner, matched & ~ignored, ~matched & ~ignored, truths)
