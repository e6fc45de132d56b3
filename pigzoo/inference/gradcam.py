"""Grad-CAM for one instance, fused over P3, P4 and P5."""

import copy

import cv2
import numpy as np
import torch
from torch.nn import functional as F

from .. import boxes, hardware
from ..boxes import Array
from ..models.detector import Detector
from ..models.head import decode, grid
from .preprocess import letterbox


def grad_cam(model: Detector, bgr: Array, box: Array, class_id: int) -> tuple[Array, float]:
    """A map from 0 to 1 at the picture's size, and the model's score for this class at this box.

    The target is the class's logit at the cells that predict the box, weighted by overlap and score. Each level's
    map is its channels weighted by their mean gradient, and counts as much as that level answers for the box.
    """
    model, boxed = copy.deepcopy(model).cpu().eval().requires_grad_(False), letterbox(bgr, model.card.imgsz)
    images = hardware.to_input(torch.from_numpy(boxed.pixels[None]), torch.device("cpu"))
    maps = [level.requires_grad_() for level in model.features(images)]
    with torch.enable_grad():
        logits = model.head(maps)
        overlap = boxes.iou(boxed.restore(decode(logits.sides, grid(images))[0].detach().numpy()), box[None])[:, 0]
        scores = logits.classes[0, :, class_id].detach().sigmoid() * torch.from_numpy(
            overlap >= min(0.5, overlap.max())
        )
        weights = scores * torch.from_numpy(overlap).float()
        gradients = torch.autograd.grad(logits.classes[0, :, class_id] @ weights, maps)
    fused = torch.zeros(images.shape[2:])
    shares = weights.split([level[0, 0].numel() for level in maps])
    for level, gradient, share in zip(maps, gradients, shares, strict=True):
        cam = (level.detach() * gradient.mean((2, 3), keepdim=True)).sum(1, keepdim=True).relu()
        fused += F.interpolate(cam / cam.max().clamp(min=1e-30), fused.shape, mode="bilinear")[0, 0] * share.sum()
    (left, top), (width, height) = boxed.corner, np.multiply(boxed.size, boxed.zoom).round().astype(int)
    heat = cv2.resize(fused[top : top + height, left : left + width].numpy(), boxed.size)
    return heat / max(heat.max(), 1e-30), float(scores.max())
