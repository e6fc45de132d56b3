"""Retrain a file of the shipped weights from the public datasets. See weights/README.md."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from cyclopts import App
from farms import CLASSES, FARMS, LEFT_OUT, Farm, as_dataset, balanced_parts, data_folder

import pigzoo
from pigzoo.cli.running import run
from pigzoo.data.dataset import Dataset, Sample
from pigzoo.data.mixture import Part
from pigzoo.data.write import write_dataset
from pigzoo.files import read_json, write_bytes, write_json
from pigzoo.models.shipped import CATALOGUE, FOLDER, POSTURE_CLASSIFIER
from pigzoo.models.zoo import DEFAULT_TEACHER

RECIPE = str(FOLDER / "recipe.yaml")
FIRST_TEACHER = {"epochs": 11, "batch": 8, "lr": 0.0015, "naming_gain": 0}
SECOND_TEACHER = {"epochs": 2, "batch": 8, "lr": 0.0007, "warmup_epochs": 0.2}
FIRST_STUDENT = {"epochs": 270, "lr": 0.003}
TAUGHT_STUDENT = {"lr": 0.0012, "final_lr": 0.3, "warmup_epochs": 0.5, "val_every": 8}
POLISHED_STUDENT = {"imgsz": 640, "batch": 8, "lr": 0.0003, "warmup_epochs": 0.1, "val_every": 8}
MILDER = {"mosaic": 0.5, "scale": 0.35, "paste": 0.4, "lens": 0.15, "dirt": 0.2, "clutter": 0.15, "rotate": 10}
"""Each stage's changes to weights/recipe.yaml."""
TAUGHT_EPOCHS = {"epp_yolov8n": 35, "yolov8n": 10, "dm_gd_yolo": 5}
POLISHED_SHARE = 1 / 6
"""Of the taught stage's epochs."""
LABELLING_THRESHOLD = 0.4
"""Stricter than the teacher's own, since a trough that is taught as a pig would be one on every farm."""
TEACHER_THRESHOLD = 0.3
STUDENT_THRESHOLD = 0.25

app = App(name="train_weights.py", help=__doc__)


@dataclass(frozen=True)
class Stages:
    """Makes each stage of the recipe under `out`, unless it is there already."""

    out: Path
    leave_out: bool

    @property
    def folder(self) -> Path:
        return self.out / ("left-out" if self.leave_out else "all-farms")

    @property
    def farms(self) -> dict[str, Farm]:
        return {name: farm for name, farm in FARMS.items() if not (self.leave_out and name in LEFT_OUT)}

    def classifier(self) -> Path:
        file = self.folder / f"{POSTURE_CLASSIFIER}.safetensors"
        if not file.exists():
            groups: dict[str, list[Sample]] = {}
            for name, farm in self.farms.items():
                # The smallest sources would otherwise count as much as the largest. Sows' boxes are too loose.
                if name != "sow-crates":
                    group = "others" if name.startswith("others") else name
                    groups.setdefault(group, []).extend(farm.read())
            pigzoo.Classifier.fit(*(as_dataset(name, samples) for name, samples in groups.items())).save(file)
        return file

    def own_boxes(self, name: str) -> Dataset:
        """A farm's own boxes, with the classifier's postures where they had none."""

        def label() -> list[Sample]:
            samples = FARMS[name].read()
            if not FARMS[name].classify:
                return samples
            classifier = pigzoo.Classifier.load(self.classifier())
            return [classifier.name_pigs(sample) for sample in samples]

        return _kept(self.folder / "postures" / name, label)

    def taught_boxes(self, name: str) -> Dataset:
        """The same, with the first teacher's boxes for the pigs that had none."""
        dataset = self.own_boxes(name)
        if not FARMS[name].partly_boxed:
            return dataset
        if name not in LEFT_OUT and not self.leave_out:
            return replace(self, leave_out=True).taught_boxes(name)

        def label() -> list[Sample]:
            teacher = pigzoo.Teacher(self.first_teacher(), self.classifier(), LABELLING_THRESHOLD)
            return [teacher.name_pigs(teacher.add_boxes(sample)) for sample in dataset.samples]

        return _kept(self.folder / "taught" / name, label)

    def first_teacher(self) -> Path:
        """It never sees the farms that are left out, so that it can be scored on them."""
        without = replace(self, leave_out=True)
        return without.train(DEFAULT_TEACHER, DEFAULT_TEACHER, without.own_parts(), "none", FIRST_TEACHER)

    def student(self, name: str, init: Path, epochs: int) -> Path:
        """Most teaching is at 512 px, which is quicker. A short stage at 640 px, with milder changes, ends it."""
        parts = self.taught_parts()
        taught = self.train(f"{name}-taught", name, parts, init, TAUGHT_STUDENT | {"epochs": epochs})
        polish = POLISHED_STUDENT | MILDER | {"epochs": max(round(epochs * POLISHED_SHARE), 1)}
        return self.train(name, name, parts, taught, polish)

    def own_parts(self) -> list[Part]:
        parts = []
        for name, farm in self.farms.items():
            parts += balanced_parts(self.own_boxes(name), farm)
        return parts

    def taught_parts(self) -> list[Part]:
        parts = []
        for name, farm in self.farms.items():
            parts += balanced_parts(self.taught_boxes(name), replace(farm, partly_boxed=()))
        return parts

    def train(self, stage: str, model: str, parts: list[Part], init: Path | str, settings: Mapping[str, Any]) -> Path:
        """dense-pen's val split follows the run, and picks nothing: the last epoch is kept."""
        follower = Part(data_folder() / "dense-pen", weight=0, validate=True)
        out = self.folder / stage
        return pigzoo.train(
            [*parts, follower], model, out=out, init=init, recipe=RECIPE, resume=True, set=settings
        ).best


def _kept(folder: Path, label: Callable[[], list[Sample]]) -> Dataset:
    """Labels take minutes, so they are written once, and read from then on."""
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        write_dataset(Dataset(draft, "coco", CLASSES, {"train": label()}), draft, "coco")
        draft.rename(folder)
    return pigzoo.read_dataset(folder)


@app.default
def main(
    name: Literal["epp_yolov8n", "yolov8n", "dm_gd_yolo", "dinov2_pig", "posture_classifier"],
    /,
    *,
    out: Path = Path("runs/weights"),
    init: Path | None = None,
    first_epochs: int | None = None,
    epochs: int | None = None,
    leave_out: bool = False,
) -> None:
    """Train, and replace the file in weights/. After a kill, the same command goes on.

    Args:
        name: The file to make. The stages that the files share are run once for each folder.
        out: The folder for the runs and the model-made labels.
        init: A checkpoint to take the place of a small model's first stage.
        first_epochs: The length of a small model's first stage.
        epochs: The length of its taught stage.
        leave_out: Train without dense-pen and ilvo-sows, to score on them. Nothing in weights/ is replaced.
    """
    stages = Stages(out, leave_out)
    if name == "posture_classifier":
        file = stages.classifier()
    elif name == "dinov2_pig":
        file = stages.first_teacher()
        if not leave_out:
            file = stages.train(name, name, stages.taught_parts(), file, SECOND_TEACHER)
    else:
        if init is None:
            first = FIRST_STUDENT | {"epochs": first_epochs or FIRST_STUDENT["epochs"]}
            init = stages.train(f"{name}-first", name, stages.own_parts(), "none", first)
        file = stages.student(name, init, epochs or TAUGHT_EPOCHS[name])
    print(f"Wrote {file if leave_out else ship(name, file)}")


def ship(name: str, trained: Path) -> Path:
    """A detector gets the threshold for an unseen farm: the one that its run chose suits a farm seen in training."""
    shipped = FOLDER / f"{name}.safetensors"
    if name == POSTURE_CLASSIFIER:
        write_bytes(shipped, trained.read_bytes())
    else:
        model = pigzoo.load(trained)
        threshold = TEACHER_THRESHOLD if name == DEFAULT_TEACHER else STUDENT_THRESHOLD
        notes = {key: note for key, note in model.card.notes.items() if key != "val"}
        model.card = replace(model.card, threshold=threshold, notes=notes)
        pigzoo.save(model, shipped, half=True)
    entry = {"classes": ["lying", "standing"], "sha256": hashlib.sha256(shipped.read_bytes()).hexdigest()}
    write_json(CATALOGUE, read_json(CATALOGUE) | {name: entry})
    return shipped


if __name__ == "__main__":
    run(app)
