"""Box geometry on NumPy arrays. A box is (left, top, right, bottom) unless a name says otherwise."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

NMS_IOU = 0.7


def area(xyxy: Array) -> Array:
    return (xyxy[..., 2:] - xyxy[..., :2]).clip(0).prod(-1)


def centres(xyxy: Array) -> Array:
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2


def to_xywh(xyxy: Array) -> Array:
    """To COCO's left, top, width and height."""
    return np.concatenate([xyxy[..., :2], xyxy[..., 2:] - xyxy[..., :2]], -1)


def clip(xyxy: Array, width: float, height: float) -> Array:
    return xyxy.clip(0, np.array([width, height, width, height], xyxy.dtype))


def mirror(xyxy: Array, width: float) -> Array:
    """The boxes in a picture of this width that is flipped left to right."""
    left, top, right, bottom = xyxy.T
    return np.stack([width - right, top, width - left, bottom], 1)


def around(points: Array) -> Array:
    """The tightest box around (..., points, 2)."""
    return np.concatenate([points.min(-2), points.max(-2)], -1)


def intersection(a: Array, b: Array) -> Array:
    """The area that each box of `a` shares with each box of `b`."""
    return (np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])).clip(0).prod(-1)


def iou(a: Array, b: Array) -> Array:
    shared = intersection(a, b)
    return shared / np.maximum(area(a)[:, None] + area(b) - shared, 1e-9)


def suppress(xyxy: Array, scores: Array, groups: Array, overlap: float, limit: int) -> Array:
    """Greedy non-maximum suppression within each group: the indices of at most `limit` boxes, best first.

    OpenCV does the work, so that an exported model runs without importing PyTorch. Suppressing a prefix of the
    ranking gives a prefix of the answer, so the long tail of weak boxes is looked at only when it is needed.
    """
    import cv2

    order = np.argsort(-scores, kind="stable")
    if not len(order):
        return order
    rectangles = to_xywh(xyxy[order].astype(np.float64))
    rectangles[:, 0] += groups[order] * (float(xyxy.max() - xyxy.min()) + 1)
    ranks = np.arange(len(order), 0, -1, dtype=np.float32)
    prefix = 4 * limit
    while True:
        kept = np.array(cv2.dnn.NMSBoxes(rectangles[:prefix], ranks[:prefix], 0, overlap), np.int64)
        if len(kept) >= limit or prefix >= len(order):
            return order[kept[:limit]]
        prefix *= 2
