"""pigzoo as a guest: in another program's process, on other hardware, and called in the ways that people first try."""

import ctypes
import os
import pickle
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from clips import write_clip

import pigzoo
from pigzoo import PigzooError, Predictor, hardware
from pigzoo.cli import main
from pigzoo.data.mixture import mix, parts_in
from pigzoo.runtimes.onednn import PackedConv
from pigzoo.training.batches import Batches
from pigzoo.training.learner import Learner
from pigzoo.training.recipe import Recipe

PICTURE = np.random.default_rng(0).integers(0, 255, (64, 96, 3), np.uint8)
SMALL = {"imgsz": 64, "conf": 0, "device": "cpu", "precision": "float32"}


def is_packed(predictor):
    return any(isinstance(module, PackedConv) for module in predictor.runtime.model.modules())


@pytest.mark.filterwarnings("ignore:Cyclopts application invoked")
@pytest.mark.skipif(sys.platform != "linux", reason="Only glibc is tuned")
def test_only_the_command_line_tunes_the_allocator(few_pens, monkeypatch):
    calls = []
    library = SimpleNamespace(mallopt=lambda *setting: calls.append(setting))
    monkeypatch.setattr(
        "ctypes.CDLL", lambda name, real=ctypes.CDLL, **others: real(name, **others) if name else library
    )
    monkeypatch.setattr("gc.set_threshold", lambda _: None)
    Predictor(**SMALL)(PICTURE)
    mixture = mix(parts_in(few_pens))
    Learner(pigzoo.build("yolov8n", mixture.ethogram), mixture, Recipe(), torch.device("cpu"), "auto", None)
    main(["models"])
    assert not calls
    monkeypatch.setattr(sys, "argv", ["pigzoo", "models"])
    main()
    assert len(calls) == 2


def test_without_pytorchs_private_operators_the_boxes_are_the_same(monkeypatch):
    fast = Predictor(**SMALL, runtime="torch")
    expected = fast(PICTURE)
    assert is_packed(fast) == hardware.has_onednn()
    monkeypatch.setattr(torch.ops, "mkldnn", SimpleNamespace())
    monkeypatch.delattr(torch.cpu, "_is_avx512_bf16_supported", raising=False)
    plain = Predictor(**SMALL | {"precision": "auto"}, runtime="torch")
    assert plain.runtime.name == "torch, cpu, float32" and not is_packed(plain)
    np.testing.assert_allclose(plain(PICTURE).xyxy[:3], expected.xyxy[:3], atol=0.01)


def test_bfloat16_works_on_a_cpu_without_it():
    code = """
import numpy, pigzoo
assert pigzoo.Predictor(device="cpu", runtime="torch").runtime.name.endswith("float32")
def boxes(precision):
    return pigzoo.Predictor(conf=0, imgsz=64, device="cpu", precision=precision)(numpy.zeros((64, 64, 3), "uint8")).xyxy
assert numpy.array_equal(boxes("auto"), boxes("float32"))
assert len(boxes("bfloat16"))
"""
    older = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
    subprocess.run([sys.executable, "-c", code], env=os.environ | older, check=True)


def assert_pickles(predictor):
    before = predictor(PICTURE)
    after = pickle.loads(pickle.dumps(predictor))(PICTURE)
    assert len(before) and after.names == before.names
    np.testing.assert_array_equal(after.xyxy, before.xyxy)


@pytest.mark.parametrize("runtime", ["auto", "torch"])
def test_a_predictor_can_be_pickled(runtime):
    assert_pickles(Predictor(**SMALL, runtime=runtime))


def test_the_teacher_can_be_pickled(dinov2, monkeypatch):
    monkeypatch.setattr("pigzoo.inference.teacher.FAINTEST", 0)
    monkeypatch.setattr("pigzoo.inference.teacher.MAX_BOXES", 2)
    teacher = pigzoo.Teacher(**SMALL)
    assert_pickles(teacher)


def test_on_a_mac_the_loss_is_worked_out_on_the_cpu(few_pens, monkeypatch):
    """There is no MPS here, so `meta` stands in for the other device."""
    assert hardware.for_varying_shapes(torch.device("mps")) == torch.device("cpu")
    assert hardware.for_varying_shapes(torch.device("cuda")) == torch.device("cuda")
    monkeypatch.setattr(hardware, "for_varying_shapes", lambda _: torch.device("meta"))
    mixture = mix(parts_in(few_pens))
    batches = Batches(mixture, Recipe(imgsz=64, batch=2))
    model = pigzoo.build("epp_yolov8n", mixture.ethogram)
    learner = Learner(model, mixture, batches.recipe, torch.device("cpu"), "float32", None)
    devices = set()

    def assign(logits, xyxy, cells, targets, allowed):
        devices.update(one.device.type for one in (logits, xyxy, cells, *targets, allowed, learner.known))
        raise StopIteration

    monkeypatch.setattr("pigzoo.training.loss.assign", assign)
    with pytest.raises(StopIteration):
        learner.backward(batches[batches.orders(0)[0]])
    assert devices == {"meta"}


def test_a_runs_folder_stands_for_its_best_weights():
    best = pigzoo.save(pigzoo.build("yolov8n", ["sow"]), "run/best.safetensors")
    assert Predictor("run").digest == Predictor(best).digest and pigzoo.load("run").classes == ["sow"]
    with pytest.raises(PigzooError, match=r"folder with no best\.safetensors"):
        Predictor(".")


@pytest.mark.parametrize("image", ["photo.jpg", PICTURE, torch.zeros(3, 64, 64), torch.zeros(1, 3, 64, 64).byte()])
def test_a_model_that_is_given_a_picture_points_to_predictor(image):
    with pytest.raises(PigzooError, match=r"pigzoo\.Predictor\(model\)"):
        pigzoo.build("yolov8n")(image)


def test_a_video_or_a_folder_can_be_streamed():
    Path("pen").mkdir()
    write_clip("pen/clip.mp4", range(5))
    cv2.imwrite("pen/a.png", PICTURE)
    predictor = Predictor(**SMALL)
    assert len(list(predictor.stream("pen/clip.mp4"))) == 5
    first, *frames = predictor.stream(Path("pen"))
    np.testing.assert_array_equal(first.xyxy, predictor(PICTURE).xyxy)
    assert len(frames) == 5
    assert (first.file, first.second) == (Path("pen/a.png"), None)
    assert {found.file for found in frames} == {Path("pen/clip.mp4")}
    seconds = [found.second for found in frames]
    assert [found.second for found in predictor("pen/clip.mp4")] == seconds == [0, 1, 2, 3, 4]
    assert [found.second for found in predictor("pen", every=2)] == [None, 0, 2, 4]
    assert [found.file.name for found in predictor("pen/*.png")] == ["a.png"]
    with pytest.raises(PigzooError, match="one video or folder at a time"):
        predictor(["pen/clip.mp4"])
    with pytest.raises(PigzooError, match="every= is for a video"):
        predictor(PICTURE, every=2)
    with pytest.raises(PigzooError, match="every must be 0 or more"):
        predictor("pen/clip.mp4", every=-1)
