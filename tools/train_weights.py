"""Retrain a file of the shipped weights from the four public datasets. See weights/README.md."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Literal

from cyclopts import App

import pigzoo
from pigzoo.cli.running import run
from pigzoo.data.mixture import Part
from pigzoo.errors import require
from pigzoo.files import write_json
from pigzoo.models.card import DEFAULT_THRESHOLD
from pigzoo.models.shipped import FOLDER, catalogue

EPOCHS = {"dense-pen-left-out": 70, "epp_yolov8n": 199, "yolov8n": 26, "dm_gd_yolo": 45}

app = App(name="train_weights.py", help=__doc__)


def parts(data: Path, dense: float) -> list[Part]:
    """Only the train split of posture-pens is used. dense-pen's val split follows the run, and picks nothing."""
    return [
        Part(data / "posture-pens", 0.55, partial=("deck_*", "twin_*")),
        Part(data / "marked-pigs", 0.1, zoom=0.7, partial=("*",), rename={"pig-*": "pig"}, splits=("train", "val")),
        Part(data / "pig-photos", 0.15, zoom=0.45),
        Part(data / "dense-pen", dense, validate=True),
    ]


@app.default
def train(name: Literal["epp_yolov8n", "yolov8n", "dm_gd_yolo"], /, *, out: Path = Path("runs/weights")) -> None:
    """Train, and replace the file in weights/. After a kill, the same command goes on.

    Args:
        name: epp_yolov8n starts from nothing; the others start from the layers that they share with it.
        out: The folder for the runs.
    """
    require("PIGZOO_DATA" in os.environ, "Set PIGZOO_DATA to the folder that holds the four datasets")

    def stage(label: str, init: str, dense: float) -> Path:
        data, recipe = parts(Path(os.environ["PIGZOO_DATA"]), dense), str(FOLDER / "recipe.yaml")
        return pigzoo.train(
            data, name, out=out / label, init=init, recipe=recipe, epochs=EPOCHS[label], resume=True
        ).best

    start = str(stage("dense-pen-left-out", "none", 0)) if name == "epp_yolov8n" else "epp_yolov8n"
    ship(name, stage(name, start, 0.2))


def ship(name: str, checkpoint: Path) -> None:
    """The threshold that suits a pen seen in training is too high for a new one, so the default is stored."""
    model = pigzoo.load(checkpoint)
    model.card = replace(model.card, threshold=DEFAULT_THRESHOLD)
    digest = hashlib.sha256(pigzoo.save(model, FOLDER / f"{name}.safetensors", half=True).read_bytes()).hexdigest()
    write_json(FOLDER / "catalogue.json", catalogue() | {name: {"classes": model.classes, "sha256": digest}})


if __name__ == "__main__":
    run(app)
