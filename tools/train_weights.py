"""Retrain a file of the shipped weights from the four public datasets. See weights/README.md."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from cyclopts import App
from model_labels import label

import pigzoo
from pigzoo.cli.running import run
from pigzoo.data.mixture import Part
from pigzoo.data.read import read_dataset
from pigzoo.errors import require
from pigzoo.files import write_json
from pigzoo.models.card import DEFAULT_THRESHOLD
from pigzoo.models.shipped import FOLDER, catalogue

POLISH = {"batch": 16, "scale": 0.5, "rotate": 30, "paste": 0.8, "dirt": 0.4, "clutter": 0.35, "val_every": 10}
STAGES: dict[str, dict[str, Any]] = {
    "dense-pen-left-out": {"epochs": 70},
    "epp_yolov8n": {"epochs": 199},
    "yolov8n": {"epochs": 26},
    "dm_gd_yolo": {"epochs": 45},
    "small": POLISH | {"epochs": 70, "imgsz": 448, "lr": 0.0015, "final_lr": 0.45, "calm_epochs": 0},
    "polished": POLISH | {"epochs": 50, "lr": 0.0007, "warmup_epochs": 1},
}
"""Each stage's changes to weights/recipe.yaml."""

app = App(name="train_weights.py", help=__doc__)


def as_published(data: Path, dense: float = 0.2) -> list[Part]:
    """Only the train split of posture-pens is used. dense-pen's val split follows the run, and picks nothing."""
    return [
        Part(data / "posture-pens", 0.55, partial=("deck_*", "twin_*")),
        Part(data / "marked-pigs", 0.1, zoom=0.7, partial=("*",), rename={"pig-*": "pig"}, splits=("train", "val")),
        Part(data / "pig-photos", 0.15, zoom=0.45),
        Part(data / "dense-pen", dense, validate=True),
    ]


def model_labelled(data: Path, labels: Path) -> list[Part]:
    """The `room` pen has over a third of the posture frames but is mostly bare floor, so it is drawn less often."""
    posture, unsure = read_dataset(labels / "posture-pens"), {"pig": ("lying", "standing")}
    room = [sample for sample in posture.samples if sample.path.name.startswith("room_")]
    others = [sample for sample in posture.samples if sample not in room]
    return [
        Part(replace(posture, splits={"train": others}), 0.47, coarse=unsure),
        Part(replace(posture, splits={"train": room}), 0.08, coarse=unsure),
        Part(labels / "marked-pigs", 0.12, zoom=0.7, partial=("*",), coarse=unsure),
        Part(data / "pig-photos", 0.15, zoom=0.45),
        Part(labels / "dense-pen", 0.18, coarse=unsure, validate=True),
    ]


def stage(out: Path, name: str, parts: list[Part], init: Path | str) -> Path:
    settings = STAGES[out.name]
    return pigzoo.train(
        parts, name, out=out, init=init, recipe=str(FOLDER / "recipe.yaml"), resume=True, **settings
    ).best


@app.default
def train(name: Literal["epp_yolov8n", "yolov8n", "dm_gd_yolo"], /, *, out: Path = Path("runs/weights")) -> None:
    """Train, and replace the file in weights/. After a kill, the same command goes on.

    Args:
        name: Every model grows from the first two stages of epp_yolov8n, which are run once for each folder.
        out: The folder for the runs and the model-made labels.
    """
    require("PIGZOO_DATA" in os.environ, "Set PIGZOO_DATA to the folder that holds the four datasets")
    data, labels = Path(os.environ["PIGZOO_DATA"]), out / "labels"
    latest = stage(out / "dense-pen-left-out", "epp_yolov8n", as_published(data, dense=0), "none")
    latest = stage(out / "epp_yolov8n", "epp_yolov8n", as_published(data), latest)
    if name != "epp_yolov8n":
        ship(name, stage(out / name, name, as_published(data), latest))
        return
    if not labels.exists():
        label(data, latest, labels)
    parts = model_labelled(data, labels)
    small = stage(out / "small", name, parts, latest)
    ship(name, small, stage(out / "polished", name, parts, small))


def ship(name: str, *checkpoints: Path) -> None:
    """Store their mean, with the default threshold: one that suits a pen seen in training is too high for a new one."""
    models = [pigzoo.load(checkpoint) for checkpoint in checkpoints]
    model, states = models[-1], [one.state_dict() for one in models]
    model.load_state_dict({key: sum(state[key] for state in states) / len(states) for key in states[0]})
    notes = {key: note for key, note in model.card.notes.items() if key != "val"}  # The mean was never scored.
    model.card = replace(model.card, threshold=DEFAULT_THRESHOLD, notes=notes)
    digest = hashlib.sha256(pigzoo.save(model, FOLDER / f"{name}.safetensors", half=True).read_bytes()).hexdigest()
    write_json(FOLDER / "catalogue.json", catalogue() | {name: {"classes": model.classes, "sha256": digest}})


if __name__ == "__main__":
    run(app)
