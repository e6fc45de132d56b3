"""The task-aligned assigner: which cells answer for which true box, and how strongly."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

TOP_K, SCORE_POWER, OVERLAP_POWER = 10, 0.5, 6
EPSILON = 1e-7


class Targets(NamedTuple):
    """A batch's true boxes, all in one list."""

    image: Tensor
    """The place in the batch of each box's image."""
    xyxy: Tensor
    """In pixels of the network's input."""
    label: Tensor
    """A class id, or past the classes, a coarse label."""


class Assignment(NamedTuple):
    """One entry for each positive cell."""

    target: Tensor
    cell: Tensor
    score: Tensor


def ciou(a: Tensor, b: Tensor) -> Tensor:
    """Complete IoU, row by row: IoU less penalties for the distance of the centres and for unlike shapes."""
    size_a, size_b = a[:, 2:] - a[:, :2], b[:, 2:] - b[:, :2]
    common = (torch.minimum(a[:, 2:], b[:, 2:]) - torch.maximum(a[:, :2], b[:, :2])).clamp(min=0)
    shared = common[:, 0] * common[:, 1]
    iou = shared / (size_a[:, 0] * size_a[:, 1] + size_b[:, 0] * size_b[:, 1] - shared + EPSILON)
    diagonal = (torch.maximum(a[:, 2:], b[:, 2:]) - torch.minimum(a[:, :2], b[:, :2])).square().sum(1)
    distance = (a[:, :2] + a[:, 2:] - b[:, :2] - b[:, 2:]).square().sum(1) / 4
    angle_a, angle_b = (torch.atan(size[:, 0] / (size[:, 1] + EPSILON)) for size in (size_a, size_b))
    shape = 4 / math.pi**2 * (angle_a - angle_b).square()
    return iou - distance / (diagonal + EPSILON) - shape * (shape / (1 - iou + shape + EPSILON)).detach()


def label_logit(logits: Tensor, allowed: Tensor) -> Tensor:
    """The logit of "one of the allowed classes": their odds add up. For a single class it is that class's logit."""
    return logits.masked_fill(~allowed, -math.inf).logsumexp(-1)


def _ranks(groups: Tensor, values: Tensor) -> Tensor:
    """Each entry's place within its group, from 0 for the largest value."""
    order = values.argsort(descending=True, stable=True)
    sorted_groups, regrouped = groups[order].sort(stable=True)
    places = torch.arange(len(groups), device=groups.device) - torch.searchsorted(sorted_groups, sorted_groups)
    return torch.empty_like(places).scatter_(0, order[regrouped], places)


@torch.no_grad()
def assign(logits: Tensor, xyxy: Tensor, cells: Tensor, targets: Targets, allowed: Tensor) -> Assignment:
    """`logits` and `xyxy` are (batch, cells, ...) predictions; `allowed` marks each label's classes.

    Only pairs of a box and a cell inside it are ever scored, which is a few per cent of all pairs.
    """
    (x, y, _), (left, top, right, bottom) = cells.T, targets.xyxy.T[..., None]
    inside = (x > left) & (x < right) & (y > top) & (y < bottom)
    tiny = torch.nonzero(~inside.any(1))[:, 0]
    distances = (x - (left + right)[tiny] / 2).square() + (y - (top + bottom)[tiny] / 2).square()
    inside[tiny, distances.argmin(1)] = True

    target, cell = torch.nonzero(inside).T
    image = targets.image[target]
    overlap = ciou(xyxy[image, cell], targets.xyxy[target]).clamp(min=0)
    score = label_logit(logits[image, cell], allowed[targets.label[target]]).sigmoid()
    alignment = score**SCORE_POWER * overlap**OVERLAP_POWER

    keep = torch.nonzero(_ranks(target, alignment) < TOP_K)[:, 0]
    keep = keep[_ranks(image[keep] * len(cells) + cell[keep], overlap[keep]) == 0]
    target, overlap, alignment = target[keep], overlap[keep], alignment[keep]

    def best(values: Tensor) -> Tensor:
        return values.new_zeros(len(targets.label)).scatter_reduce(0, target, values, "amax")[target]

    return Assignment(target, cell[keep], alignment / best(alignment).clamp(min=1e-30) * best(overlap))
