"""The Muon optimiser, and when a run gets it."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import pigzoo
from pigzoo.training.muon import Muon, orthogonalised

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


def test_muon_learns_a_convolution():
    layer = torch.nn.Conv2d(16, 16, 3).to(memory_format=torch.channels_last)
    wanted = torch.nn.Conv2d(16, 16, 3).requires_grad_(False)
    optimizer = Muon(layer.parameters(), lr=0.01)
    errors = []
    for _ in range(60):
        images = torch.randn(8, 16, 10, 10)
        error = (layer(images) - wanted(images)).square().mean()
        error.backward()
        optimizer.step()
        optimizer.zero_grad()
        errors.append(error.item())
    assert errors[-1] < errors[0] / 20


def optimizer_of(run):
    return json.loads((run.out / "run.json").read_text())["recipe"]["optimizer"]


@pytest.mark.parametrize(("init", "chosen"), [("none", "muon"), (None, "adamw")])
def test_muon_is_the_default_from_scratch_only(few_pens, init, chosen):
    assert optimizer_of(pigzoo.train(few_pens, "yolov8n", init=init, epochs=1, **TINY)) == chosen


def test_a_run_goes_on_with_the_optimizer_that_it_began_with(few_pens):
    pigzoo.train(few_pens, "yolov8n", init="none", epochs=1, optimizer="adamw", out="run", **TINY)
    run = pigzoo.train(few_pens, recipe="default", epochs=2, out="run", resume=True, **TINY)
    assert len(run.history) == 2 and optimizer_of(run) == "adamw"
