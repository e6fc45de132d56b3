"""DINOv2's view of single pigs: a square crop around each box, summed up in a few hundred numbers."""

import cv2
import numpy as np
import torch

from .. import boxes, hardware
from ..boxes import Array
from ..layers.vit import PATCH, WIDTH, VisionTransformer
from ..models.card import PADDING_GREY
from ..models.dinov2_weights import published_tensors

CROP_SIDE = 224
CONTEXT = 1.2
"""A crop's side, in lengths of its box's longer side."""
FEATURES = 2 * WIDTH
BATCH = 8


def square_crop(bgr: Array, box: Array, side: int = CROP_SIDE) -> Array:
    """The square around a box, `side` pixels wide, and grey where it leaves the picture."""
    length = max(round(CONTEXT * float(max(box[2:] - box[:2]))), 1)
    corner = boxes.centres(box) - length / 2
    shift = np.column_stack([np.eye(2), -corner.round()])
    square = cv2.warpAffine(bgr, shift, (length, length), borderValue=(PADDING_GREY,) * 3)
    interpolation = cv2.INTER_AREA if length > side else cv2.INTER_CUBIC
    return cv2.resize(square, (side, side), interpolation=interpolation)


def patch_weights(box: Array) -> Array:
    """How much each patch of a crop counts: a bell with the box's proportions, so that neighbours count for little."""
    size = np.maximum(box[2:] - box[:2], 1)
    width, height = size / (CONTEXT * size.max())
    count = CROP_SIDE // PATCH
    places = (np.arange(count) + 0.5) / count - 0.5
    exponents = -8 * ((places[:, None] / height) ** 2 + (places / width) ** 2)
    weights = np.exp(exponents - exponents.max()).ravel()
    return weights / weights.sum()


class CropEncoder:
    """Gives each box DINOv2's class token, and the weighted mean of its patches."""

    def __init__(self, device: str | None = None, precision: str = "auto") -> None:
        self.device = hardware.choose_device(device)
        self.dtype = hardware.choose_precision(self.device, precision)
        self.transformer = VisionTransformer(published_tensors()).to(self.device, self.dtype)

    def __call__(self, bgr: Array, xyxy: Array) -> Array:
        """Returns (boxes, FEATURES)."""
        features = np.empty((len(xyxy), FEATURES), np.float32)
        for start in range(0, len(xyxy), BATCH):
            features[start : start + BATCH] = self._encode(bgr, xyxy[start : start + BATCH])
        return features

    @torch.inference_mode()
    def _encode(self, bgr: Array, xyxy: Array) -> Array:
        crops = [cv2.cvtColor(square_crop(bgr, box), cv2.COLOR_BGR2RGB) for box in xyxy]
        images = hardware.to_input(torch.from_numpy(np.stack(crops)), self.device, self.dtype)
        tokens = self.transformer(images)[0].float().cpu().numpy()
        weights = np.stack([patch_weights(box) for box in xyxy])
        patch_mean = (tokens[:, 1:] * weights[:, :, None]).sum(1)
        return np.concatenate([tokens[:, 0], patch_mean], 1)
