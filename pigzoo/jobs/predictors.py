"""The `Predictor` that a job's options ask for."""

import copy

from ..errors import require
from ..inference.predictor import Predictor
from ..models.card import check_imgsz, check_threshold
from .options.shared import Inference, Runnable


def predictor_for(weights: Runnable, options: Inference, conf: float | None = None) -> Predictor:
    """Always a new one, so that a job may change it. With a given `Predictor`, each option applies or is refused."""
    if not isinstance(weights, Predictor):
        return Predictor(weights, conf, options.device, options.runtime, options.precision, options.imgsz)
    for name in ("device", "runtime", "precision"):
        is_default = getattr(options, name) in (None, "auto")
        require(is_default, f"The Predictor already has its {name}; give {name}= to Predictor, or pass its weights")
    predictor = copy.copy(weights)
    if conf is not None:
        predictor.conf = check_threshold(conf)
    if options.imgsz is not None:
        predictor.imgsz = check_imgsz(options.imgsz)
    return predictor
