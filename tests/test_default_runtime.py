"""A checkpoint on a CPU runs in OpenVINO, from a blueprint, and must give what the plain module gives."""

import ctypes
import gc
import pickle
import platform
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pytest
import safetensors.torch
import torch
from conftest import lively
from hypothesis import given
from hypothesis import strategies as st

import pigzoo
from pigzoo import PigzooError, Predictor, hardware
from pigzoo.models import parts
from pigzoo.models.card import KEY
from pigzoo.runtimes import blueprints, registry
from pigzoo.runtimes.neighbours import OUTSIDE, neighbours_of
from pigzoo.synthetic import drawn

pytestmark = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="Other CPUs run PyTorch")

CLASSES = ["lying", "standing"]
EXACT = {"device": "cpu", "precision": "float32"}


@pytest.fixture
def picture():
    return drawn.draw(*drawn.random_scene(np.random.default_rng(5)))[0]


@pytest.mark.parametrize("name", ["epp_yolov8n", "yolov8n"])
def test_it_equals_the_plain_module_at_any_shape_and_floor(name):
    model = lively(pigzoo.build(name, CLASSES))
    for branch in model.head.classify:
        branch[2].bias.data.zero_()
    predictor = Predictor(pigzoo.save(model, "model.safetensors", extra={"step": torch.ones(1)}), **EXACT)
    assert predictor.runtime.name == "openvino"
    assert predictor.digest == Predictor(model).digest
    for shape, share in [((2, 96, 160), 0.02), ((2, 96, 160), 0.9), ((1, 64, 32), 0.3), ((1, 64, 32), 0)]:
        pixels = np.random.default_rng(0).integers(0, 255, (*shape, 3), np.uint8)
        with torch.no_grad():
            xyxy, scores = model(hardware.to_input(torch.from_numpy(pixels), torch.device("cpu")))
        floor = float(scores.amax(2).quantile(1 - share)) if share else 1.0
        for (ours, our_scores), theirs, their_scores in zip(
            predictor.runtime(pixels, floor), xyxy, scores, strict=True
        ):
            passing = their_scores.amax(1) > floor
            np.testing.assert_allclose(ours[our_scores.max(1) > floor], theirs[passing], atol=0.02)
            np.testing.assert_allclose(our_scores[our_scores.max(1) > floor], their_scores[passing], atol=1e-4)


@given(st.data(), st.integers(1, 3), st.integers(1, 6), st.integers(1, 6))
def test_neighbours_stay_within_their_own_picture(data, batch, height, width):
    chosen = np.array(sorted(data.draw(st.sets(st.integers(0, batch * height * width - 1)))), int)
    windows = np.full((batch * height * width, 9), OUTSIDE)
    for cell, (_, row, column) in enumerate(np.ndindex(batch, height, width)):
        for place, (down, right) in enumerate(product((-1, 0, 1), repeat=2)):
            if 0 <= row + down < height and 0 <= column + right < width:
                windows[cell, place] = cell + down * width + right
    first, second = neighbours_of(chosen, batch, height, width)
    for cell, rows in zip(chosen, second, strict=False):
        is_inside = windows[cell] != OUTSIDE
        assert (rows != OUTSIDE).tolist() == is_inside.tolist()
        np.testing.assert_array_equal(first[rows[is_inside]], windows[windows[cell][is_inside]])


def test_commands_do_not_wait_for_pytorch(picture, few_pens):
    digest = Predictor(device="cpu").digest
    assert digest == Predictor(runtime="torch").digest
    cv2.imwrite("a.png", picture)
    code = f"""
import sys, pigzoo
pigzoo.predict("a.png", device="cpu")
pigzoo.evaluate({str(few_pens)!r}, by="pig", device="cpu")
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.skipif(sys.platform != "linux", reason="OpenVINO sets a stack for signals only there")
def test_predictors_that_come_and_go_leave_the_stack_for_signals_alone(picture):
    def stack():
        described = (ctypes.c_size_t * 3)()
        ctypes.CDLL(None).sigaltstack(None, described)
        return described[0]

    first = Predictor(**EXACT)
    first(picture)
    before = stack()
    second = Predictor(**EXACT)
    second(picture)
    assert stack() == before
    del first, second
    gc.collect()
    assert stack() == before


def test_an_empty_damaged_or_unwritable_cache_costs_only_time(picture, monkeypatch):
    predictor = Predictor(**EXACT)
    whole = blueprints._convert(predictor.card)
    conversions = []
    monkeypatch.setattr(blueprints, "_convert", lambda card: conversions.append(card) or whole)
    monkeypatch.setattr(blueprints, "CACHE", Path("cache"))

    def assert_same_after(count):
        np.testing.assert_array_equal(Predictor(**EXACT)(picture).xyxy, predictor(picture).xyxy)
        assert len(conversions) == count

    assert_same_after(1)
    assert_same_after(1)
    (file,) = Path("cache").iterdir()
    file.write_bytes(file.read_bytes().replace(b"Convolution", b"Convoluti0n", 1))
    assert_same_after(2)
    shutil.rmtree("cache")
    Path("cache").touch()
    assert_same_after(3)


def test_a_change_to_a_layer_calls_for_a_new_blueprint(monkeypatch):
    card = pigzoo.load("yolov8n").card
    before = blueprints._key(card)
    shutil.copytree(Path(pigzoo.__file__).parent, "copy", ignore=shutil.ignore_patterns("__pycache__", "weights"))
    monkeypatch.setattr(blueprints, "__file__", "copy/runtimes/blueprints.py")
    assert blueprints._key(card) == before
    layer = Path("copy/layers/conv.py")
    layer.write_bytes(layer.read_bytes().replace(b"nn.SiLU", b"nn.ReLU"))
    assert blueprints._key(card) != before


def test_what_a_blueprint_cannot_stand_for_runs_in_pytorch(monkeypatch):
    assert Predictor("dm_gd_yolo", device="cpu").runtime.name.startswith("torch")
    assert Predictor(pigzoo.load("yolov8n"), device="cpu").runtime.name.startswith("torch")
    monkeypatch.setitem(parts.PARTS["attention"], "none", lambda _: torch.nn.ReLU())
    assert Predictor("yolov8n", device="cpu").runtime.name.startswith("torch")


def test_a_checkpoint_in_bfloat16_opens():
    model = pigzoo.load("yolov8n").bfloat16()
    assert Predictor(pigzoo.save(model, "short.safetensors")).digest == Predictor(model).digest


def test_tensors_that_do_not_fit_are_named():
    model = pigzoo.load("yolov8n")
    tensors = model.state_dict()
    del tensors["backbone.stem.norm.bias"]
    safetensors.torch.save_file(tensors, "cut.safetensors", {KEY: model.card.to_json()})
    with pytest.raises(PigzooError, match=r"cut.safetensors: its tensors do not fit.*stem.norm.bias"):
        Predictor("cut.safetensors", device="cpu")


def test_a_pickled_predictor_goes_to_pytorch_where_there_is_a_gpu(picture, monkeypatch):
    monkeypatch.setattr(registry, "_has_gpu", lambda: False)
    here = Predictor(precision="float32")
    assert here.may_use_gpu and not Predictor(device="cpu").may_use_gpu
    pickled = pickle.dumps(here)
    monkeypatch.setattr(registry, "_has_gpu", lambda: True)
    there = pickle.loads(pickled)
    assert (here.runtime.name, there.runtime.name[:5]) == ("openvino", "torch")
    np.testing.assert_allclose(there(picture).xyxy, here(picture).xyxy, atol=0.1)
