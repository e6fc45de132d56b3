"""`pigzoo.explain`: where one or two models look when they name one pig's behaviour."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .. import boxes
from ..boxes import Array
from ..errors import one_of, require
from ..files import PathLike
from ..inference.gradcam import grad_cam
from ..inference.predictor import Predictor
from ..inference.preprocess import ImageLike, to_bgr
from ..models.factory import load
from ..models.zoo import DEFAULT_MODEL, name_of
from ..reports.explanation import draw_explanation


@dataclass(frozen=True)
class Explanation:
    box: Array
    name: str
    maps: list[Array]
    """For each model, from 0 to 1 at the image's size."""
    scores: list[float]


def explain(
    image: ImageLike,
    weights: Any = DEFAULT_MODEL,
    *,
    out: PathLike | None = None,
    instance: int = 1,
    box: Sequence[float] | None = None,
    name: str | None = None,
) -> Explanation:
    """Grad-CAM for one instance, from one model or a list of two. `out` is a PNG, which gets a PDF beside it.

    instance: which of the first model's boxes, counting from 1 for the most confident.
    box: left, top, right and bottom in pixels, such as a true box, in place of `instance`.
    name: the class to explain. The default is what the first model says there.
    """
    models = [load(one) for one in (weights if isinstance(weights, list | tuple) else [weights])]
    require(1 <= len(models) <= 2, "Give one model, or two to compare")
    bgr = to_bgr(image)
    found = Predictor(models[0], conf=0.001, device="cpu", precision="float32")(bgr)
    if box is None:
        require(
            1 <= instance <= len(found), f"The model finds {len(found)} boxes here, so there is no instance {instance}"
        )
        target, index = found.xyxy[instance - 1], instance - 1
    else:
        target = boxes.clip(np.array(box, np.float32), bgr.shape[1], bgr.shape[0]) if len(box) == 4 else np.zeros(4)
        require(boxes.area(target) > 0, f"{box} is no box within the image; give left, top, right and bottom in pixels")
        require(len(found) or name, "The model finds nothing here; say which class to explain with --class")
        index = int((boxes.iou(found.xyxy, target[None])[:, 0] ** 4 * found.confidence).argmax()) if len(found) else 0
    name = name or found.names[index]
    results = [grad_cam(m, bgr, target, m.classes.index(one_of(name, m.classes, "class"))) for m in models]
    explanation = Explanation(target, name, [heat for heat, _ in results], [score for _, score in results])
    if out is not None:
        panels = [
            (f"{name_of(model.spec)}: {score:.2f}", heat) for model, (heat, score) in zip(models, results, strict=True)
        ]
        draw_explanation(bgr, target, name, panels, Path(out))
    return explanation
