"""Model-made labels for the shipped weights: outlines by SAM, postures by DINOv2, missing boxes by a detector."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from transformers import AutoModel, SamModel, SamProcessor

from pigzoo import Predictor, boxes
from pigzoo.boxes import Array
from pigzoo.data.dataset import Dataset, Sample
from pigzoo.data.images import read_image
from pigzoo.data.read import read_dataset
from pigzoo.data.write import write_dataset
from pigzoo.files import read_json, write_json

CLASSES = ("lying", "standing", "pig")
LYING, STANDING, PIG = range(3)
CROP, PATCH = 154, 14


def label(data: Path, detector: Path, out: Path) -> None:
    """Write three COCO sets to `out`. The val split of posture-pens is not used."""
    posture, draft = read_dataset(data / "posture-pens").splits["train"], out.with_suffix(".draft")
    predictor, probe, outline = Predictor(detector, 0.6), PostureProbe(posture), Outliner()

    def pigs(samples: Iterable[Sample]) -> list[Sample]:
        return [replace(sample, class_id=np.full_like(sample.class_id, PIG)) for sample in samples]

    gappy = [sample for sample in posture if sample.path.name.startswith(("deck_", "twin_"))]
    filled = [probe(with_missing_boxes(one, predictor), 0.25, 0.75) if one in gappy else one for one in posture]
    _write(draft / "posture-pens", train=[outline(sample) for sample in filled])
    # Neighbouring frames of these sets hardly differ. The probe's limits were set by looking at ranked crops.
    marked = pigs(read_dataset(data / "marked-pigs").samples)[::2]
    _write(draft / "marked-pigs", train=[probe(with_missing_boxes(one, predictor), 0.4, 0.96) for one in marked])
    dense = read_dataset(data / "dense-pen").splits
    _write(draft / "dense-pen", train=[probe(one, 0.1, 1) for one in pigs(dense["train"])[::2]], val=pigs(dense["val"]))
    draft.rename(out)


def _write(folder: Path, **splits: list[Sample]) -> None:
    """COCO is the one layout that holds a box and an outline side by side; pigzoo's writer leaves outlines out."""
    write_dataset(Dataset(folder, "coco", CLASSES, splits), folder, "coco")
    content = read_json(file := folder / "annotations" / "instances_train.json")
    outlines = (one for sample in splits["train"] for one in sample.outlines or [None] * len(sample.xyxy))
    for annotation, outline in zip(content["annotations"], outlines, strict=True):
        annotation["segmentation"] = [] if outline is None else [outline.astype(float).round(3).ravel().tolist()]
    write_json(file, content)


def _rgb(sample: Sample) -> Array:
    return cv2.cvtColor(read_image(sample.path), cv2.COLOR_BGR2RGB)


def with_missing_boxes(sample: Sample, predictor: Predictor) -> Sample:
    """Add, as `pig`, what the predictor finds away from the sample's own boxes, and of about their size."""
    found, kept = predictor(read_image(sample.path)).xyxy, sample.xyxy
    if not len(kept):
        return sample
    for box in found[boxes.area(found) > 0.35 * np.median(boxes.area(kept)), None]:
        if (boxes.intersection(box, kept) < 0.5 * np.minimum(boxes.area(box), boxes.area(kept))).all():
            kept = np.concatenate([kept, box])
    added = len(kept) - len(sample.xyxy)
    outlines = sample.outlines and sample.outlines + (None,) * added
    class_id = np.append(sample.class_id, np.full(added, PIG))
    return replace(sample, xyxy=kept, class_id=class_id, crowd=np.zeros(len(kept), bool), outlines=outlines)


class Outliner:
    """Asks SAM for the shape in each box, and keeps it if it is in one piece and fills the box."""

    def __init__(self) -> None:
        self.processor = SamProcessor.from_pretrained("facebook/sam-vit-base")
        self.model = SamModel.from_pretrained("facebook/sam-vit-base")

    @torch.inference_mode()
    def __call__(self, sample: Sample) -> Sample:
        inputs = self.processor(_rgb(sample), input_boxes=[sample.xyxy.tolist()], return_tensors="pt")
        with torch.autocast("cpu", torch.bfloat16):
            answer = self.model(
                inputs["pixel_values"], input_boxes=inputs["input_boxes"].float(), multimask_output=False
            )
        sizes = inputs["original_sizes"], inputs["reshaped_input_sizes"]
        masks = self.processor.post_process_masks(answer.pred_masks.float(), *sizes)[0][:, 0].numpy()
        return replace(sample, outlines=tuple(map(self._outline, masks, sample.xyxy)))

    @staticmethod
    def _outline(mask: Array, box: Array) -> Array | None:
        pieces = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        if not pieces:
            return None
        outline = cv2.approxPolyDP(max(pieces, key=cv2.contourArea), 1, True)[:, 0] + 0.5
        return outline if boxes.iou(boxes.around(outline[None]), box[None]).item() > 0.75 else None


class PostureProbe:
    """A linear classifier on DINOv2's view of each pig, fitted to samples whose postures people labelled."""

    def __init__(self, labelled: Sequence[Sample]) -> None:
        self.model = AutoModel.from_pretrained("facebook/dinov2-small").bfloat16()
        views = np.concatenate([self._features(sample) for sample in labelled], 1)
        postures = np.concatenate([sample.class_id for sample in labelled])
        self.classifier = LogisticRegression(C=0.003).fit(np.concatenate(views), np.tile(postures, len(views)))

    def __call__(self, sample: Sample, lying_below: float, standing_above: float) -> Sample:
        """Give each `pig` a posture if its chance of standing is outside the two limits."""
        if PIG not in sample.class_id:
            return sample
        chance = self.classifier.predict_proba(self._features(sample).mean(0))[:, STANDING]
        guess = np.select([chance < lying_below, chance > standing_above], [LYING, STANDING], PIG)
        return replace(sample, class_id=np.where(sample.class_id == PIG, guess, sample.class_id))

    @torch.inference_mode()
    def _features(self, sample: Sample) -> Array:
        """(2 quarter turns, pigs, values): the class token, and the patches' mean around the middle of the box."""
        pixels, sizes = _rgb(sample), boxes.to_xywh(sample.xyxy)[:, 2:]
        sides = sizes.max(1, keepdims=True) * 1.15
        crops = np.stack([_crop(pixels, *one) for one in zip(boxes.centres(sample.xyxy), sides[:, 0], strict=True)])
        images = torch.tensor((crops / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).permute(0, 3, 1, 2)
        places = (np.arange(CROP // PATCH) + 0.5) / (CROP // PATCH) - 0.5
        across, down = np.exp(-8 * (places / (sizes / sides).T[..., None]) ** 2)
        weights = torch.tensor(down[:, :, None] * across[:, None]).float()
        views = []
        for turns in range(2):
            tokens = self.model(images.rot90(turns, (2, 3)).bfloat16()).last_hidden_state.float()
            share = weights.rot90(turns, (1, 2)).flatten(1)[..., None]
            views.append(torch.cat([tokens[:, 0], (tokens[:, 1:] * share).sum(1) / share.sum(1)], 1))
        return torch.stack(views).numpy()


def _crop(pixels: Array, centre: Array, side: float) -> Array:
    shift = np.column_stack([np.eye(2), side / 2 - centre])
    square = cv2.warpAffine(pixels, shift, (round(side),) * 2, borderValue=(114,) * 3)
    return cv2.resize(square, (CROP, CROP), interpolation=cv2.INTER_AREA if side > CROP else cv2.INTER_CUBIC)
