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
from ..data.formats.coco import coco_annotations
from ..detections import Detections

RECALLS = np.linspace(0, 1, 101)
MAX_DETECTIONS = 100
"""pycocotools' own limit, for each class in each image."""
AT_A_TIME = 256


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


def _matched(samples: Sequence[Sample], found: Sequence[Detections], classes: int) -> COCOeval:
    truths: list[dict[str, Any]] = []
    results: list[dict[str, Any]] = []
    for image_id, (sample, boxes) in enumerate(zip(samples, found, strict=True), 1):
        truths += coco_annotations(sample, image_id, len(truths) + 1)
        boxes = _within_limit(boxes)
        as_sample = Sample.of(sample.path, sample.width, sample.height, boxes.xyxy, boxes.class_id)
        records = coco_annotations(as_sample, image_id, len(results) + 1)
        results += [record | {"score": score} for record, score in zip(records, boxes.confidence.tolist(), strict=True)]
    scorer = COCOeval(_index(truths, len(samples), classes), _index(results, len(samples), classes), "bbox")
    # The breakdown by object size would be three quarters of the time, and is not reported.
    scorer.params.areaRng, scorer.params.maxDets = scorer.params.areaRng[:1], [MAX_DETECTIONS]
    scorer.evaluate()
    return scorer


def precision_curves(
    samples: Sequence[Sample], found: Sequence[Detections], classes: int
) -> tuple[Array, list[Ranking]]:
    """Precision as (IoU thresholds, recall points, classes), NaN for a class with no true box; and the rankings.

    pycocotools needs a kilobyte for each box while it matches, so it gets the images a few at a time. It then
    accumulates each class's matches as if they were one image's, which is what it does with them anyway.
    """
    parts: list[list[dict[str, Array]]] = [[] for _ in range(classes)]
    with contextlib.redirect_stdout(io.StringIO()):
        for first in range(0, len(samples), AT_A_TIME):
            scorer = _matched(samples[first : first + AT_A_TIME], found[first : first + AT_A_TIME], classes)
            count = len(scorer.params.imgIds)
            for k, own in enumerate(parts):
                images = enumerate(scorer.evalImgs[k * count : (k + 1) * count], first)
                own.append(_joined([_compact(image, index) for index, image in images if image]))
        scorer.evalImgs = [_joined(own) for own in parts]
        for params in (scorer.params, scorer._paramsEval):
            params.imgIds, params.maxDets = [1], [MAX_DETECTIONS * len(samples)]
        scorer.accumulate()
    precision = scorer.eval["precision"][..., 0, 0]
    return np.where(precision < 0, np.nan, precision), [_ranking(one, len(samples)) for one in scorer.evalImgs]


def _within_limit(found: Detections) -> Detections:
    order = np.lexsort((-found.confidence, found.class_id))
    classes = found.class_id[order]
    return found[order[np.arange(len(order)) - np.searchsorted(classes, classes) < MAX_DETECTIONS]]


def _compact(image: dict[str, Any], index: int) -> dict[str, Array]:
    flags = {key: np.asarray(image[key]) > 0 for key in ("dtMatches", "dtIgnore", "gtIgnore")}
    owners = {"dtImage": np.full(len(image["dtScores"]), index), "gtImage": np.full(len(image["gtIgnore"]), index)}
    return flags | owners | {"dtScores": np.array(image["dtScores"], float)}


def _joined(parts: Sequence[dict[str, Array]]) -> dict[str, Array]:
    nothing = {"dtMatches": np.zeros((10, 0)), "dtIgnore": np.zeros((10, 0)), "gtIgnore": [], "dtScores": []}
    return {
        key: np.concatenate([empty, *(part[key] for part in parts)], -1) for key, empty in _compact(nothing, 0).items()
    }


def _ranking(matches: dict[str, Array], images: int) -> Ranking:
    order = np.argsort(-matches["dtScores"], kind="stable")
    matched, counted = matches["dtMatches"][:, order], ~matches["dtIgnore"][:, order]
    truths = np.bincount(matches["gtImage"][~matches["gtIgnore"]], minlength=images)
    return Ranking(matches["dtImage"][order], matched & counted, ~matched & counted, truths)
