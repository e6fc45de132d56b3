"""What `auto` stands for in a recipe, Muon, and frozen layers."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import pigzoo
from pigzoo.models.transfer import transfer
from pigzoo.training import choices
from pigzoo.training.muon import Muon, orthogonalised
from pigzoo.training.recipe import RECIPES, Recipe

TINY = {"imgsz": 64, "batch": 4, "device": "cpu"}


@given(st.integers(2, 24), st.integers(2, 24), st.integers(0, 1000))
def test_an_update_keeps_its_directions_and_gives_each_about_the_same_size(rows, columns, seed):
    left, _, right = np.linalg.svd(np.random.default_rng(seed).normal(size=(rows, columns)), full_matrices=False)
    sizes = np.geomspace(1, 0.05, len(right))
    update = orthogonalised(torch.from_numpy(left * sizes @ right)).numpy()
    along = left.T @ update @ right.T
    np.testing.assert_allclose(along, np.diag(along.diagonal()), atol=1e-9)
    assert ((along.diagonal() > 0.65) & (along.diagonal() < 1.25)).all()


def test_muon_leaves_small_and_depthwise_layers_to_adamw():
    shapes = [(32, 16, 3, 3), (2, 64, 1, 1), (32, 1, 5, 5), (32,)]
    gradients = [torch.randn(shape) for shape in shapes]
    steps = {}
    for kind in (Muon, torch.optim.AdamW):
        steps[kind] = [torch.zeros(shape) for shape in shapes]
        for weight, gradient in zip(steps[kind], gradients, strict=True):
            weight.grad = gradient.clone()
        kind(steps[kind], lr=1.0).step()
    assert list(map(torch.equal, *steps.values(), strict=True)) == [False, True, True, True]
    assert steps[Muon][0].square().mean().sqrt() == pytest.approx(0.5, rel=0.2)


@pytest.mark.parametrize(
    ("name", "start", "images", "chosen"),
    [
        ("yolov8n", None, 20, ("muon", "none")),
        ("yolov8n", "epp_yolov8n", 20, ("adamw", "early")),
        ("yolov8n", "yolov8n", 500, ("adamw", "none")),
        ("yolov8n_dm", "yolov8n", 20, ("adamw", "none")),  # Some of its early layers are new.
    ],
)
def test_auto_follows_the_starting_weights_and_the_images(name, start, images, chosen):
    model = pigzoo.build(name)
    if start:
        transfer(start, model)
    recipe = choices.settled(Recipe(), model, images)
    assert (recipe.optimizer, recipe.frozen) == chosen
    assert choices.settled(RECIPES["epp"], model, images) == RECIPES["epp"]


def test_frozen_layers_stay_as_they_are(few_pens):
    before = pigzoo.load("yolov8n").state_dict()
    after = pigzoo.load(pigzoo.train(few_pens, "yolov8n", epochs=1, **TINY)).state_dict()
    for name in ("stem.conv.weight", "p3.merge.norm.running_mean"):
        assert torch.equal(before[f"backbone.{name}"], after[f"backbone.{name}"])
    assert not torch.equal(before["backbone.down4.conv.weight"], after["backbone.down4.conv.weight"])


@pytest.mark.parametrize("init", ["none", "yolov8n"])
def test_a_run_from_before_auto_goes_on_as_it_began(few_pens, init):
    pigzoo.train(few_pens, "yolov8n", init=init, epochs=1, optimizer="adamw", frozen="none", out="run", **TINY)
    file = Path("run/run.json")
    record = json.loads(file.read_text())
    del record["recipe"]["frozen"]
    file.write_text(json.dumps(record))
    assert len(pigzoo.train(few_pens, recipe="default", epochs=2, out="run", resume=True, **TINY).history) == 2
    recipe = json.loads(file.read_text())["recipe"]
    assert (recipe["optimizer"], recipe["frozen"]) == ("adamw", "none")
