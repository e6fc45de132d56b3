"""Running a predictor over a labelled split: for the trainer, the pruner and `evaluate` alike."""

from collections.abc import Sequence

from ..boxes import Array
from ..data.dataset import Sample
from ..detections import Detections
from ..inference.postprocess import FLOOR, Candidates, choose, rank
from ..inference.predictor import Predictor
from ..media.images import read_image
from .metrics import Evaluation, score
from .views import View


def detect(predictor: Predictor, view: View, split: str) -> tuple[Sequence[Detections], Sequence[Detections]]:
    """From one pass over the images: the ranking for mAP, and the one-behaviour boxes at any threshold."""

    def finish(_sample: Sample, _pixels: Array, found: Candidates) -> tuple[Detections, Detections]:
        ranked = rank(found, predictor.ethogram)
        chosen = choose(found, predictor.ethogram, FLOOR) if len(predictor.classes) > 1 else ranked
        return view.translate(ranked), view.translate(chosen)

    both = predictor.pipeline(view.dataset.splits[split], lambda sample: read_image(sample.path), finish, FLOOR)
    ranked, chosen = zip(*both, strict=True)
    return ranked, chosen


def score_split(predictor: Predictor, view: View, split: str, threshold: tuple[float, str] | None = None) -> Evaluation:
    return score(split, view.dataset.splits[split], *detect(predictor, view, split), view.ethogram, threshold)
