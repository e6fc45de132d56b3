"""The assigner and each loss, against cases worked out without them."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import complete_box_iou

import pigzoo
from pigzoo.models.head import Logits, grid
from pigzoo.training.assigner import Targets, assign, ciou
from pigzoo.training.loss import DetectionLoss, distillation_loss, distribution_focal_loss

IMAGES = torch.zeros(1, 3, 32, 32)
CELLS = grid(IMAGES)


def random_boxes(count, size):
    corners = torch.rand(count, 2) * size * 0.7
    return torch.cat([corners, corners + 3 + torch.rand(count, 2) * size * 0.6], 1)


@given(st.integers(0, 9999))
def test_ciou_matches_torchvision(seed):
    torch.manual_seed(seed)
    a, b = random_boxes(9, 50), random_boxes(9, 50)
    torch.testing.assert_close(ciou(a, b), complete_box_iou(a, b).diagonal(), atol=1e-5, rtol=1e-4)


@given(st.integers(0, 9999))
def test_assigner_matches_a_plain_loop(seed):
    torch.manual_seed(seed)
    cells, true, labels = grid(torch.zeros(1, 3, 64, 64)), random_boxes(4, 64), torch.randint(3, (4,))
    logits, reach = torch.randn(len(cells), 3), 4 + 20 * torch.rand(len(cells), 4)
    predicted = torch.cat([cells[:, :2] - reach[:, :2], cells[:, :2] + reach[:, 2:]], 1)
    overlap = complete_box_iou(true, predicted).clamp(min=0).double().numpy()
    alignment = logits.sigmoid().T[labels].numpy() ** 0.5 * overlap**6
    owners = {}
    for box, (left, top, right, bottom) in enumerate(true.tolist()):
        inside = [n for n, (x, y, _) in enumerate(cells.tolist()) if left < x < right and top < y < bottom]
        nearest = int((cells[:, :2] - (true[box, :2] + true[box, 2:]) / 2).norm(dim=1).argmin())
        for cell in sorted(inside or [nearest], key=lambda n: -alignment[box, n])[:10]:
            if cell not in owners or overlap[box, cell] > overlap[owners[cell], cell]:
                owners[cell] = box
    result = assign(
        logits[None], predicted[None], cells, Targets(torch.zeros(4).long(), true, labels), torch.eye(3).bool()
    )
    assert dict(zip(result.cell.tolist(), result.target.tolist(), strict=True)) == owners
    for box, cell, score in zip(*(part.tolist() for part in result), strict=True):
        own = [n for n in owners if owners[n] == box]
        expected = alignment[box, cell] / max(alignment[box, own].max(), 1e-30) * overlap[box, own].max()
        assert score == pytest.approx(expected, abs=1e-4)


def test_distribution_focal_loss():
    chances = torch.full((16,), 0.2 / 14)
    chances[2:4] = torch.tensor([0.5, 0.3])
    loss = distribution_focal_loss(chances.log().repeat(4)[None], torch.full((1, 4), 2.25))
    assert float(loss) == pytest.approx(-0.75 * math.log(0.5) - 0.25 * math.log(0.3))


def one_box(label, classes=3):
    """An 8×8 box around the first cell, which predicts it exactly: half a stride each way, from bins 0 and 1."""
    sides = torch.full((1, len(CELLS), 4, 16), -99.0)
    sides[..., :2] = 0
    factors = {"posture": torch.zeros(1, len(CELLS), 2), "interaction": torch.zeros(1, len(CELLS), 1)}
    logits = Logits(sides.flatten(2), torch.zeros(1, len(CELLS), classes, requires_grad=True), factors)
    return logits, IMAGES, Targets(torch.tensor([0]), torch.tensor([[0.0, 0, 8, 8]]), torch.tensor([label]))


ETHOGRAM = pigzoo.Ethogram.of(["lying", "standing_eating", "feeder"])


def test_every_term_of_a_small_case():
    terms = {name: term.item() for name, term in DetectionLoss(ETHOGRAM)(*one_box(0)).items()}
    expected = {"box": 0, "class": 0.5 * 21 * 3 * math.log(2), "dfl": 1.5 * math.log(2), "posture": 0.15 * math.log(2)}
    assert terms == pytest.approx(expected | {"interaction": 0}, abs=1e-4)
    logits, images, targets = one_box(2)
    wide = targets._replace(xyxy=torch.tensor([[0.0, 0, 10, 8]]))
    overlap, terms = float(complete_box_iou(wide.xyxy, targets.xyxy)), DetectionLoss(ETHOGRAM)(logits, images, wide)
    assert (terms["box"].item(), terms["posture"].item()) == pytest.approx((7.5 * overlap * (1 - overlap), 0), abs=1e-5)


def test_a_coarse_label_raises_its_classes_alike_and_unsure_places_teach_nothing():
    logits, images, targets = one_box(3)
    known = torch.zeros(1, 4, 4, 3)
    known[0, 0, :2] = 1
    terms = DetectionLoss(ETHOGRAM, torch.tensor([[True, True, False]]))(logits, images, targets, known)
    (gradient,) = torch.autograd.grad(terms["class"], logits.classes)
    np.testing.assert_allclose(gradient[0, :2], [[-1 / 12, -1 / 12, 0.25], [0.25] * 3], atol=1e-5)
    assert not gradient[0, 2:].any() and terms["posture"] == 0


@pytest.mark.parametrize(("label", "share"), [(0, 1 / 3), (3, 2 / 3)])
def test_the_naming_loss_is_the_surprise_at_a_boxs_class_among_all_classes(label, share):
    loss = DetectionLoss(ETHOGRAM, torch.tensor([[True, True, False]]), naming_gain=3)
    assert loss(*one_box(label))["naming"].item() == pytest.approx(-3 * math.log(share), abs=1e-4)


def test_a_batch_with_no_box_gives_only_a_class_loss():
    model, images = pigzoo.build("epp_yolov8n"), torch.rand(2, 3, 64, 64)
    nothing = Targets(torch.zeros(0).long(), torch.zeros(0, 4), torch.zeros(0).long())
    terms = DetectionLoss(model.ethogram)(model(images), images, nothing)
    assert [name for name, term in terms.items() if term != 0] == ["class"]


@pytest.mark.parametrize("factor", ["posture", "interaction"])
def test_auxiliary_losses_reach_the_neck_and_not_the_class_branch(factor):
    model, images = pigzoo.build("epp_yolov8n"), torch.rand(2, 3, 64, 64)
    targets = Targets(torch.tensor([0]), torch.tensor([[2.0, 2, 60, 60]]), torch.tensor([3]))
    DetectionLoss(model.ethogram)(model(images), images, targets)[factor].backward()
    assert model.neck.p3_top_down.merge.conv.weight.grad.abs().sum() > 0
    assert all(parameter.grad is None for parameter in model.head.classify.parameters())


def test_distillation_is_zero_only_for_the_teachers_own_answers():
    teacher, other = (Logits(torch.randn(1, 21, 64), torch.randn(1, 21, 3), {}) for _ in range(2))
    assert float(distillation_loss(teacher, teacher)) == pytest.approx(0, abs=1e-6)
    assert distillation_loss(other._replace(classes=teacher.classes), teacher) > 0.1
    assert distillation_loss(other._replace(sides=teacher.sides), teacher) > 0.1
