"""Running a predictor over a labelled split: for the trainer, the pruner and `evaluate` alike."""

from collections.abc import Sequence

from ..boxes import Array
from ..data.dataset import Sample
from ..detections import Detections
from ..inference.postprocess import FLOOR, Candidates, nms_per_class, nms_per_pig
from ..inference.predictor import Predictor
from ..media.images import read_image
from .class_mapping import ClassMapping
from .metrics import Evaluation, score


def detect(
    predictor: Predictor, mapping: ClassMapping, split: str
) -> tuple[Sequence[Detections], Sequence[Detections]]:
    """From one pass over the images: the ranking for mAP, and the one-behaviour boxes at any threshold."""

    def finish(_sample: Sample, _pixels: Array, found: Candidates) -> tuple[Detections, Detections]:
        ranked = nms_per_class(found, predictor.ethogram)
        chosen = nms_per_pig(found, predictor.ethogram, FLOOR) if len(predictor.classes) > 1 else ranked
        return mapping.translate(ranked), mapping.translate(chosen)

    both = predictor.pipeline(mapping.dataset.splits[split], lambda sample: read_image(sample.path), finish, FLOOR)
    ranked, chosen = zip(*both, strict=True)
    return ranked, chosen


def score_split(
    predictor: Predictor, mapping: ClassMapping, split: str, threshold: tuple[float, str] | None = None
) -> Evaluation:
    return score(split, mapping.dataset.splits[split], *detect(predictor, mapping, split), mapping.ethogram, threshold)
