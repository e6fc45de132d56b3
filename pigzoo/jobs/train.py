"""`pigzoo.train`: data and options in, a run folder out."""

import logging
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch

from .. import hardware
from ..data.checked import Labellers, as_if_checked, how_to_check
from ..data.classes import ClassEdits
from ..data.dataset import LEFT_OUT
from ..data.mixture import Mixture, Part, mix, parts_in
from ..data.read import read_dataset
from ..data.sketches import TRAINED_FRAMES
from ..data.split import set_aside_as_listed
from ..errors import require
from ..ethogram import Ethogram
from ..extras import import_optional
from ..files import output_folder, write_csv, write_json
from ..ledger import RUN
from ..models.card import FORMAT, RELABELLED, Card
from ..models.checkpoint import digest
from ..models.detector import Detector
from ..models.factory import load
from ..models.shipped import BEST
from ..models.zoo import name_of
from ..outputs import Outputs, exclusive
from ..tabular import Columns, columns_html, data_frame
from ..training.callbacks import Callback, tensorboard_log
from ..training.loop import Trainer, broadcast, place_in_group, process_group
from ..training.recipe import Recipe, recipe_named
from ..training.record import (
    IMAGES,
    RECORD,
    Record,
    data_digest,
    images_digest,
    read_record,
    require_resumable,
    require_same,
)
from . import relabelling, starting
from .options import takes
from .options.learning import TrainOptions

log = logging.getLogger(__name__)

EXTENDABLE = ("epochs", "minutes")


@dataclass(frozen=True)
class Run:
    """A finished run. It can be passed wherever a checkpoint can, and stands for `best`."""

    out: Path
    history: list[dict[str, float]]
    """A row for each epoch, as in metrics.csv."""

    @property
    def best(self) -> Path:
        return self.out / BEST

    def __fspath__(self) -> str:
        return str(self.best)

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each epoch. An epoch that was not validated has no scores."""
        return data_frame(self._columns())

    def _columns(self) -> Columns:
        columns = {}
        for name in self.history[-1]:
            columns[name] = [row.get(name) for row in self.history]
        return columns

    def _repr_html_(self) -> str:
        return columns_html(f"The run in {self.out}", self._columns())


@takes(TrainOptions)
def train(options: TrainOptions) -> Run:
    """Train a model, and write best.safetensors, last.safetensors, metrics.csv and curves.png to `out`.

    Example:
        >>> run = pigzoo.train("pens", "epp_yolov8n", epochs=50, out="run")
        >>> model = pigzoo.load(run.best)
    """
    require(options.out is not None or not options.resume, "Name the run to resume with --out")
    with process_group(hardware.choose_device(options.device)) as device, ExitStack() as stack:
        is_leader = place_in_group()[0] == 0
        folder = broadcast(output_folder(options.out, "train"))
        is_resumed = broadcast(require_resumable(folder, options.resume))
        Outputs(folder, "train", RUN, goes_on=True)
        stored: Record = {}
        if options.resume and (folder / RECORD).exists():
            stored = read_record(folder)

        callbacks = _callbacks(options)
        logs_to_tensorboard = bool(options.tensorboard or stored.get("tensorboard"))
        if logs_to_tensorboard:
            import_optional("tensorboard")
        recipe = _recipe(options, stored)
        start = starting.given_start(options, is_resumed)
        spec = starting.spec_for(options, start, stored)
        origin = starting.origin_of(options, start, spec, stored)
        if is_resumed:
            recipe = recipe.where_auto(stored["recipe"].get("optimizer", "adamw"))
        else:
            recipe = recipe.where_auto("muon" if origin == starting.FROM_SCRATCH else "adamw")
        teacher = options.teacher or stored.get("teacher")
        teacher_model = load(teacher) if teacher else None
        edits = ClassEdits.of(options.rename or stored.get("rename", ()), options.drop or stored.get("drop", ()))
        parts = _parts(options)
        mixture = _mixture(options, parts, edits, start, teacher_model, stored, folder / IMAGES if is_resumed else None)
        relabelled = relabelling.made_by(parts, edits) or relabelling.inherited(start, mixture.ethogram)
        record = {
            "format": FORMAT,
            "spec": spec.to_dict(),
            "recipe": asdict(recipe),
            "init": origin,
            "init_digest": starting.init_digest(options, start, stored if is_resumed else {}),
            "teacher_digest": digest(teacher_model) if teacher_model else stored.get("teacher_digest"),
            "teacher": None if isinstance(teacher, Detector | None) else str(Path(teacher)),
            "rename": edits.rename,
            "drop": list(edits.drop),
            "ethogram": mixture.ethogram.to_mapping(),
            "relabelled": relabelled,
            "data": data_digest(mixture),
            "images": images_digest(mixture),
            "tensorboard": logs_to_tensorboard,
        }
        if is_resumed:
            require_same(record, stored, folder, may_change=() if options.resume == "same" else EXTENDABLE)
            record["relabelled"] = relabelled or stored.get("relabelled")

        torch.manual_seed(recipe.seed)
        model = Detector(Card(spec, mixture.ethogram, notes={"init": Path(origin).name}))
        if record["relabelled"]:
            model.card.notes[RELABELLED] = record["relabelled"]
        how = "resumed" if is_resumed else _start(model, start, origin)
        if is_leader:
            stack.enter_context(exclusive(folder))
            with Outputs(folder, "train", [RECORD, IMAGES], goes_on=True).writing():
                write_json(folder / RECORD, record)
                _list_images(folder / IMAGES, mixture)
        trainer = Trainer(model, mixture, recipe, folder, device, options.precision, options.workers, teacher_model)
        if is_leader:
            _announce(trainer, mixture, how)
        if is_leader and logs_to_tensorboard:
            callbacks.append(stack.enter_context(tensorboard_log(folder / "tensorboard", trainer.history)))
        run = Run(folder, trainer.fit(callbacks))
        if is_leader:
            from ..reports.training import draw_curves

            with Outputs(folder, "train", ["curves.png"], goes_on=True).writing():
                draw_curves(run.history, folder / "curves.png")
            log.info(f"Wrote {run.best}")
        return run


def _callbacks(options: TrainOptions) -> list[Callback]:
    """Checked now, since the first epoch may take an hour."""
    given = options.callbacks or ()
    callbacks = list(given) if isinstance(given, Iterable) else [given]
    require(all(map(callable, callbacks)), "callbacks is a list of functions, each of which takes a pigzoo.Epoch")
    return callbacks


def _recipe(options: TrainOptions, stored: Record) -> Recipe:
    if isinstance(options.recipe, Recipe):
        recipe = options.recipe
    elif options.recipe:
        recipe = recipe_named(options.recipe)
    else:
        recipe = Recipe().changed(stored.get("recipe", {}))
        if "epochs" in options.settings():
            recipe = replace(recipe, minutes=0.0)  # A new length takes the place of the time that the run had.
    return recipe.changed(options.settings())


def _start(model: Detector, start: Detector | None, origin: str) -> str:
    """Copy the starting weights, with their threshold and the frames that they know. Returns how, for the log."""
    if origin != starting.FROM_SCRATCH:
        start = start or load(origin)
        notes = model.card.notes | {TRAINED_FRAMES: start.card.notes.get(TRAINED_FRAMES, "")}
        model.card = replace(model.card, threshold=start.card.threshold, notes=notes)
    return starting.copy_weights(model, start, origin)


def _parts(options: TrainOptions) -> list[Part]:
    """With their datasets read."""
    parts = parts_in(options.data)
    require(parts, "Name at least one dataset")
    if options.share:
        require(len(options.share) == len(parts), "--share needs one number for each dataset")
        parts = [replace(part, weight=share) for part, share in zip(parts, options.share, strict=True)]
    return [replace(part, path=read_dataset(part.path)) for part in parts]


def _as_listed(parts: list[Part], listing: Path | None) -> list[Part]:
    """A val split that a resumed run had set aside is the one in its `listing`."""
    parts = list(parts)
    if listing:
        judge = next((index for index, part in enumerate(parts) if part.validate), 0)
        parts[judge] = replace(parts[judge], path=set_aside_as_listed(parts[judge].path, listing))
    return parts


def _mixture(
    options: TrainOptions,
    parts: list[Part],
    edits: ClassEdits,
    start: Detector | None,
    teacher: Detector | None,
    stored: Record,
    listing: Path | None,
) -> Mixture:
    given = (edits, options.ethogram or stored.get("ethogram"), teacher.ethogram if teacher else None)
    mixture = mix(_as_listed(parts, listing), *given)
    if stored and data_digest(mixture) != stored.get("data"):
        # Earlier versions validated on unchecked frames, and the earliest on copies of training images too.
        trusted = _as_listed([replace(part, path=as_if_checked(part.path)) for part in parts], listing)
        flaws = {"unchecked frames in val": False, "copies of its val images in training": True}
        for flaw, keeps_copies in flaws.items():
            as_begun = mix(trusted, *given, keeps_copies=keeps_copies)
            if data_digest(as_begun) == stored.get("data"):
                log.warning(f"This run began with {flaw}, so it keeps them. Its scores are too high.")
                return as_begun
    if not start or options.ethogram or stored:
        return mixture
    # A class keeps the meaning that the starting weights gave it.
    earlier = start.ethogram.to_mapping()
    kept = {name: earlier[name] for name in mixture.ethogram.classes if name in earlier}
    return replace(mixture, ethogram=Ethogram.of(mixture.ethogram, kept))


def _list_images(file: Path, mixture: Mixture) -> None:
    rows = [("train", sample.path) for source in mixture.sources for sample in source.samples]
    rows += [("val", sample.path) for sample in mixture.validation.samples]
    rows += [(LEFT_OUT, sample.path) for sample in mixture.left_out]
    write_csv(file, ("split", "image"), rows)


def _announce(trainer: Trainer, mixture: Mixture, how: str) -> None:
    learner = trainer.learner
    width, height = trainer.batches.canvas
    val = mixture.validation.splits["val"]
    log.info(f"Training {name_of(learner.model.spec)}, {how}")
    log.info(f"{len(trainer.batches.samples)} images at {width}x{height}, {len(val)} in val")
    if any(sample.model_labelled for sample in (*trainer.batches.samples, *val)):
        log.info(f"Training frames: {Labellers.of(trainer.batches.samples)}")
    if not val:
        log.warning(
            "Too few frames are checked to validate on, so this run has no scores. It keeps its last epoch, and the "
            f"threshold that it starts with, {trainer.card.threshold:.2f}. {how_to_check(mixture.validation.root)}"
        )
    log.info(f"On {hardware.describe(learner.device)}, in {str(learner.dtype).removeprefix('torch.')}")
    log.info(f"Ethogram:\n{learner.model.ethogram}")
    if len(trainer.history) >= trainer.epochs:
        log.info(f"The run has finished its {len(trainer.history)} epochs. A larger --epochs or --minutes trains on.")
