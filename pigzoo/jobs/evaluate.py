"""`pigzoo.evaluate`: a model's or another detector's scores on one split."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..data.classes import ClassEdits, Renames
from ..data.dataset import MODEL_LABELLED, Dataset
from ..data.formats.coco import read_results
from ..data.read import read_dataset
from ..errors import require
from ..ethogram import Ethogram, Meanings
from ..evaluation.class_mapping import ClassMapping
from ..evaluation.metrics import Evaluation, score
from ..evaluation.scoring import detect, score_split
from ..evaluation.threshold import F1Curves
from ..files import PathLike
from ..inference.predictor import Predictor
from ..models.card import DEFAULT_THRESHOLD, check_threshold
from ..models.zoo import DEFAULT_MODEL

if TYPE_CHECKING:
    from ..models.detector import Detector

log = logging.getLogger(__name__)

_ON_VAL = "best macro-F1 on val"


def evaluate(
    data: PathLike | Dataset,
    weights: Predictor | Detector | PathLike | None = None,
    *,
    split: str | None = None,
    detections: PathLike | None = None,
    val_detections: PathLike | None = None,
    conf: float | None = None,
    by: str = "class",
    rename: Renames = (),
    drop: Sequence[str] = (),
    ethogram: Meanings | None = None,
    out: PathLike | None = None,
    device: str | None = None,
    runtime: str = "auto",
    precision: str = "auto",
    imgsz: int | None = None,
) -> Evaluation:
    """Score a model, a checkpoint or an export; or the boxes in `detections`, a file of COCO results.

    split: the default is val, or the only split there is.
    conf: the threshold for precision and recall. The default is the one with the best macro-F1 on val.
    val_detections: the same detector's boxes on val, from which its threshold for another split is chosen.
    by: "class", "posture", "interaction", or "pig" for finding pigs whatever they do.
    out: a folder for report.html, with its tables and figures.
    """
    require(weights is None or detections is None, "Give --weights or --detections, not both")
    require(detections is not None or val_detections is None, "--val-detections goes with --detections")
    dataset, edits = read_dataset(data), ClassEdits.of(rename, drop)
    require(
        not dataset.model_labelled,
        f"A model labelled {dataset.root}, so a score on it would be agreement with that model, and not accuracy. "
        f"Correct its frames, and then delete its {MODEL_LABELLED}.",
    )
    split = dataset.split_name(split)
    threshold = None if conf is None else (check_threshold(conf), "as given")
    trained = {sample.path for sample in dataset.splits.get("train", []) if split != "train"}
    if shared := sum(sample.path in trained for sample in dataset.splits[split]):
        log.warning(f"{shared} {split} images are also in the train split, so these scores will be too high")

    def score_file(file: PathLike, part: str, level: tuple[float, str] | None) -> Evaluation:
        found = read_results(Path(file), dataset, part)
        mapping = ClassMapping.of(dataset, Ethogram.of(found[0].classes), by, edits, ethogram)
        own = ClassMapping.of(dataset, Ethogram.of(dataset.classes), by, edits, ethogram).ethogram.classes
        strange = [name for name in mapping.ethogram.classes if name not in own]
        require(not strange, f"{file} has {', '.join(strange)}, which the dataset lacks. Use --rename or --drop.")
        found = [mapping.translate(one) for one in found]
        return score(part, mapping.dataset.splits[part], found, found, mapping.ethogram, level)

    if detections is not None:
        if threshold is None and val_detections is not None:
            threshold = score_file(val_detections, dataset.split_name("val"), None).threshold, _ON_VAL
        elif threshold is None and split != "val":
            threshold = DEFAULT_THRESHOLD, "the default; --val-detections would choose it on val"
        result = score_file(detections, split, threshold)
    else:
        model = DEFAULT_MODEL if weights is None else weights
        predictor = model if isinstance(model, Predictor) else Predictor(model, None, device, runtime, precision, imgsz)
        mapping = ClassMapping.of(dataset, predictor.ethogram, by, edits, ethogram)
        if threshold is None and split != "val":
            threshold = predictor.conf, "stored with the weights"
            if val := mapping.dataset.splits.get("val"):
                threshold = F1Curves(val, detect(predictor, mapping, "val")[1], len(mapping.ethogram)).best(), _ON_VAL
        result = score_split(predictor, mapping, split, threshold)
    if out is not None:
        from ..reports.evaluation import write_report

        scored = detections or weights or DEFAULT_MODEL
        name = Path(scored).name if isinstance(scored, str) or hasattr(scored, "__fspath__") else "A model"  # type: ignore[arg-type]
        page = write_report(result, Path(out), f"Evaluation on {split}", f"{name} on {dataset.root.name}, by {by}")
        log.info(f"Wrote {page}")
    return result
