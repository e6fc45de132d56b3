"""Checkpoints laid out as Ultralytics pickles them, made here from a pigzoo model and empty classes."""

import sys
import types
from pathlib import Path

import pytest
import torch
from conftest import lively
from test_models import Payload
from torch import nn

import pigzoo
from pigzoo import PigzooError

CHILDREN = {"norm": "bn", "split": "cv1", "reduce": "cv1", "first": "cv1", "merge": "cv2", "second": "cv2"}
CHILDREN |= {"blocks": "m", "pool": "m", "box": "cv2", "classify": "cv3"}


def foreign_checkpoint(model, monkeypatch, change=None):
    home = types.ModuleType("foreign")

    def instance(kind):
        return vars(home).setdefault(kind, type(kind, (nn.Module,), {"__module__": "foreign"}))()

    def translate(module):
        if not list(module.children()):
            return module
        twin = instance({"Head": "Detect"}.get(type(module).__name__, type(module).__name__))
        for name, child in module.named_children():
            twin.add_module(CHILDREN.get(name, name), translate(child))
        return twin

    neck = [translate(block) for block in model.neck.children()]
    layers = [translate(block) for block in list(model.backbone.children())[:10]]
    for up in (0, 1):
        layers += [nn.Upsample(scale_factor=2), instance("Concat"), neck[up]]
    for down in (2, 4):
        layers += [neck[down], instance("Concat"), neck[down + 1]]
    layers.append(translate(model.head))
    for index, layer in enumerate(layers):
        layer.f = {11: [-1, 6], 14: [-1, 4], 17: [-1, 12], 20: [-1, 9], 22: [15, 18, 21]}.get(index, -1)
    whole = instance("DetectionModel")
    whole.model, whole.names = nn.Sequential(*(change or list)(layers)), dict(enumerate(model.classes))
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "foreign", home)
        torch.save({"model": whole, "ema": None, "train_args": {"imgsz": 416}}, "foreign.pt")
    return "foreign.pt"


@pytest.mark.parametrize("scale", ["n", "s"])
def test_conversion_keeps_every_tensor(scale, monkeypatch):
    model = lively(pigzoo.build("yolov8n", ["lying", "no"], scale=scale))
    converted = pigzoo.load(pigzoo.convert(foreign_checkpoint(model, monkeypatch), "out.safetensors"))
    torch.testing.assert_close(converted.state_dict(), model.state_dict())
    assert (converted.classes, converted.card.imgsz) == (["lying", "no"], 416)


def test_other_files_are_refused_and_never_run(monkeypatch):
    with pytest.raises(PigzooError, match="another architecture: its layers"):
        pigzoo.convert(foreign_checkpoint(pigzoo.build("yolov8n"), monkeypatch, lambda layers: layers[1:]), "out")
    with pytest.raises(PigzooError, match="another architecture"):
        pigzoo.convert(foreign_checkpoint(pigzoo.build("yolov8n_plc"), monkeypatch), "out")
    torch.save({"weights": torch.ones(1)}, "plain.pt")
    torch.save({"model": Payload()}, "code.pt")
    Path("text.pt").write_text("hello")
    for name, message in (("plain.pt", "not an Ultralytics"), ("text.pt", "not a readable"), ("code.pt", "not read")):
        with pytest.raises(PigzooError, match=message):
            pigzoo.convert(name, "out")
    assert not Path("out").exists() and not Path("ran").exists()
