"""`pigzoo.train`: data and options in, a run folder out."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import torch

from .. import hardware
from ..data.classes import ClassEdits, Renames
from ..data.mixture import Mixture, mix, parts_in
from ..errors import PigzooError, require
from ..ethogram import Ethogram, Meanings
from ..files import PathLike, exclusive, output_folder, read_json, write_csv, write_json
from ..models.card import FORMAT, Card
from ..models.detector import Detector
from ..models.factory import load
from ..models.spec import Spec
from ..models.transfer import nearest_shipped, transfer
from ..models.zoo import DEFAULT_MODEL, entry, name_of
from ..training.loop import BEST, LAST, Trainer, broadcast, place_in_group, process_group
from ..training.recipe import Recipe, recipe_named

log = logging.getLogger(__name__)

RECORD = "run.json"
EXTENDABLE = ("epochs", "minutes")


@dataclass(frozen=True)
class Run:
    """A finished run. It can be passed wherever a checkpoint can, and stands for `best`."""

    out: Path
    history: list[dict[str, float]]

    @property
    def best(self) -> Path:
        return self.out / BEST

    def __fspath__(self) -> str:
        return str(self.best)


def train(
    data: Any,
    model: str | Spec | Detector | None = None,
    *,
    out: PathLike | None = None,
    init: PathLike | None = None,
    recipe: str | Recipe | None = None,
    resume: bool | Literal["same"] = False,
    parts: Mapping[str, Any] | None = None,
    rename: Renames = (),
    drop: Sequence[str] = (),
    ethogram: Meanings | None = None,
    teacher: Detector | PathLike | None = None,
    device: str | None = None,
    precision: str = "auto",
    workers: int | None = None,
    **settings: Any,
) -> Run:
    """Train a model, and write best.safetensors, last.safetensors, metrics.csv and curves.png to `out`.

    data: a dataset's folder or YAML, a `Part`, a list of these, or a YAML file that lists `datasets`.
    model: a zoo name, a `Spec`, or a model to start from. The default is `init`'s own, or else epp_yolov8n.
    init: a checkpoint or a zoo name to start from, or "none". The default is the nearest shipped weights.
    recipe: "default", "epp", "dm_gd", or a YAML file of settings. `settings` change it: epochs=30, imgsz=416, ...
    resume: go on with the run in `out`, with the settings that it was started with. Its length may change,
        unless this is "same".
    parts: changes to the model's `Spec`, such as {"neck": "gd"}.
    teacher: a model with the same classes to distil from.
    """
    require(out is not None or not resume, "Name the run to resume with --out")
    with process_group(hardware.choose_device(device)) as chosen, ExitStack() as stack:
        leads = place_in_group()[0] == 0
        folder = broadcast(output_folder(out, "train"))
        taken = broadcast(any((folder / name).exists() for name in (BEST, LAST)))
        require(resume or not taken, f"{folder} already holds a run. Go on with --resume, or choose another --out.")
        stored = _stored(folder / RECORD) if resume and (taken or (folder / RECORD).exists()) else {}
        plan = _recipe(recipe, stored).changed(settings)
        start = None if init in (None, "none") or (folder / LAST).exists() else load(init)
        start = start or (model if isinstance(model, Detector) else None)
        spec = _spec(model, start, stored).changed(**(parts or {}))
        edits = ClassEdits.of(rename or stored.get("rename", ()), drop or stored.get("drop", ()))
        guide = load(teacher) if (teacher := teacher or stored.get("teacher")) else None
        mixture = mix(parts_in(data), edits, ethogram or stored.get("ethogram"), guide.ethogram if guide else None)
        if start and not ethogram and not stored:
            mixture = replace(mixture, ethogram=_inherit(mixture.ethogram, start.ethogram))
        origin = str(init or ("the given model" if start else stored.get("init") or nearest_shipped(spec) or "none"))
        record = {
            "format": FORMAT,
            "spec": spec.to_dict(),
            "recipe": asdict(plan),
            "init": origin,
            "teacher": None if isinstance(teacher, Detector | None) else str(Path(teacher)),
            "rename": edits.rename,
            "drop": list(edits.drop),
            "ethogram": mixture.ethogram.to_mapping(),
            "data": _digest(mixture),
        }
        if taken:
            _require_same(record, stored, folder, () if resume == "same" else EXTENDABLE)

        torch.manual_seed(plan.seed)
        detector = Detector(Card(spec, mixture.ethogram, notes={"init": Path(origin).name}))
        how = "resumed" if (folder / LAST).exists() else "from scratch"
        if how != "resumed" and origin != "none":
            start = start or load(origin)
            how = f"from {origin}: {transfer(start, detector)}"
            _warn_of_lost_postures(start.ethogram, detector.ethogram)
        if leads:
            stack.enter_context(exclusive(folder))
            write_json(folder / RECORD, record)
            _list_images(folder / "images.csv", mixture)
        trainer = Trainer(detector, mixture, plan, folder, chosen, precision, workers, guide)
        if leads:
            _announce(trainer, how)
        run = Run(folder, trainer.fit())
        if leads:
            from ..reports.training import draw_curves

            draw_curves(run.history, folder / "curves.png")
            log.info(f"Wrote {run.best}")
        return run


def _stored(file: Path) -> dict[str, Any]:
    stored = read_json(file)
    whole = isinstance(stored, dict) and all(isinstance(stored.get(key), dict) for key in ("spec", "recipe"))
    require(whole, f"{file} is not the record of a pigzoo run")
    require(stored.get("format") == FORMAT, f"{file} was written by a newer pigzoo; upgrade it")
    return stored


def _recipe(recipe: str | Recipe | None, stored: dict[str, Any]) -> Recipe:
    if isinstance(recipe, Recipe):
        return recipe
    return recipe_named(recipe) if recipe else Recipe().changed(stored.get("recipe", {}))


def _spec(model: str | Spec | Detector | None, start: Detector | None, stored: dict[str, Any]) -> Spec:
    if model is None and stored:
        return Spec().changed(**stored["spec"])
    if model is None:
        return start.spec if start else entry(DEFAULT_MODEL).spec
    return model if isinstance(model, Spec) else (entry(model) if isinstance(model, str) else model).spec


def _inherit(ethogram: Ethogram, earlier: Ethogram) -> Ethogram:
    """A class keeps the meaning that the starting weights gave it."""
    return Ethogram.of(ethogram, {name: one for name, one in earlier.to_mapping().items() if name in ethogram.classes})


def _warn_of_lost_postures(before: Ethogram, after: Ethogram) -> None:
    if before.levels("posture") and not after.levels("posture"):
        log.warning(
            f"The starting weights tell {' from '.join(before.levels('posture'))}, and this model will not: "
            f"the data's classes are {', '.join(after.classes)}. To keep postures, use `pigzoo adapt --corrected`."
        )


def _digest(mixture: Mixture) -> str:
    """Changes when an image's name or label does, but not when the folder moves."""
    digest = hashlib.sha256(json.dumps([(one.weight, one.zoom, one.partial) for one in mixture.sources]).encode())
    for samples in (*(source.samples for source in mixture.sources), mixture.validation.splits["val"]):
        for sample in samples:
            digest.update(sample.path.name.encode(errors="replace") + sample.xyxy.tobytes() + sample.class_id.tobytes())
    return digest.hexdigest()


def _require_same(record: dict[str, Any], stored: dict[str, Any], folder: Path, free: Sequence[str]) -> None:
    for group in ("spec", "recipe"):
        for name, value in stored[group].items():
            if name not in free and record[group][name] != value:
                raise PigzooError(f"The run in {folder} was started with {name}={value}, not {record[group][name]}")
    require(
        record["init"] == stored.get("init"),
        f"The run in {folder} was started from {stored.get('init')}, not {record['init']}",
    )
    require(
        all(record[key] == stored.get(key) for key in ("data", "ethogram")),
        f"The data or its classes have changed since the run in {folder} began. "
        f"Start a new run from it with --init {folder / LAST}.",
    )


def _list_images(file: Path, mixture: Mixture) -> None:
    trained = [("train", sample.path) for source in mixture.sources for sample in source.samples]
    write_csv(file, ("split", "image"), [*trained, *(("val", one.path) for one in mixture.validation.samples)])


def _announce(trainer: Trainer, how: str) -> None:
    learner, (width, height) = trainer.learner, trainer.batches.canvas
    log.info(f"Training {name_of(learner.model.spec)}, {how}")
    log.info(
        f"{len(trainer.batches.samples)} images at {width}x{height}, {len(trainer.mapping.dataset.splits['val'])} in val"
    )
    log.info(f"On {hardware.describe(learner.device)}, in {str(learner.dtype).removeprefix('torch.')}")
    log.info(f"Ethogram:\n{learner.model.ethogram}")
