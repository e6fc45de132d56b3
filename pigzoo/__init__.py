"""Pig behaviour from pen cameras: models, training, evaluation and monitoring in plain PyTorch."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import messages as messages

__version__ = "0.1.0"

# Both runtimes report usage over the network unless told not to before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")

# Names are imported on first use, so that `pigzoo --help` and an exported model never wait for PyTorch.
_HOMES = {
    "Classifier": "inference.classifier",
    "Detections": "detections",
    "Ethogram": "ethogram",
    "PigzooError": "errors",
    "Predictor": "inference.predictor",
    "Spec": "models.spec",
    "Teacher": "inference.teacher",
    "adapt": "jobs.adapt",
    "build": "models.factory",
    "check": "jobs.check",
    "convert": "models.convert",
    "evaluate": "jobs.evaluate",
    "explain": "jobs.explain",
    "export": "jobs.export",
    "frames": "data.frames",
    "list_models": "models.zoo",
    "load": "models.factory",
    "monitor": "jobs.monitor",
    "predict": "jobs.predict",
    "prune": "jobs.prune",
    "read_dataset": "data.read",
    "register_model": "models.zoo",
    "register_part": "models.parts",
    "save": "models.checkpoint",
    "scan": "jobs.prune",
    "split": "jobs.split",
    "study": "jobs.study",
    "train": "jobs.train",
}

if TYPE_CHECKING:
    from .data.frames import frames as frames
    from .data.read import read_dataset as read_dataset
    from .detections import Detections as Detections
    from .errors import PigzooError as PigzooError
    from .ethogram import Ethogram as Ethogram
    from .inference.classifier import Classifier as Classifier
    from .inference.predictor import Predictor as Predictor
    from .inference.teacher import Teacher as Teacher
    from .jobs.adapt import adapt as adapt
    from .jobs.check import check as check
    from .jobs.evaluate import evaluate as evaluate
    from .jobs.explain import explain as explain
    from .jobs.export import export as export
    from .jobs.monitor import monitor as monitor
    from .jobs.predict import predict as predict
    from .jobs.prune import prune as prune
    from .jobs.prune import scan as scan
    from .jobs.split import split as split
    from .jobs.study import study as study
    from .jobs.train import train as train
    from .models.checkpoint import save as save
    from .models.convert import convert as convert
    from .models.factory import build as build
    from .models.factory import load as load
    from .models.parts import register_part as register_part
    from .models.spec import Spec as Spec
    from .models.zoo import list_models as list_models
    from .models.zoo import register_model as register_model


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pigzoo' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
