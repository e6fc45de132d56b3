"""`pigzoo.train`: data and options in, a run folder out."""

import logging
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch

from .. import hardware
from ..data.classes import ClassEdits
from ..data.mixture import Mixture, mix, parts_in
from ..errors import require
from ..ethogram import Ethogram
from ..files import exclusive, output_folder, write_csv, write_json
from ..models.card import FORMAT, Card
from ..models.detector import Detector
from ..models.factory import load
from ..models.spec import Spec
from ..models.transfer import nearest_shipped, transfer
from ..models.zoo import DEFAULT_MODEL, entry, name_of
from ..training.loop import BEST, LAST, Trainer, broadcast, place_in_group, process_group
from ..training.recipe import Recipe, recipe_named
from ..training.record import RECORD, Record, data_digest, read_record, require_same
from .options import takes
from .options.learning import TrainOptions

log = logging.getLogger(__name__)

EXTENDABLE = ("epochs", "minutes")
FROM_SCRATCH = "none"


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
        holds_run = broadcast((folder / BEST).exists() or (folder / LAST).exists())
        require(
            options.resume or not holds_run,
            f"{folder} already holds a run. Go on with --resume, or choose another --out.",
        )
        stored: Record = {}
        if options.resume and (holds_run or (folder / RECORD).exists()):
            stored = read_record(folder)
        is_resumed = (folder / LAST).exists()

        recipe = _recipe(options, stored)
        start = _given_start(options, is_resumed)
        spec = _spec(options, start, stored)
        origin = _origin(options, start, spec, stored)
        teacher = options.teacher or stored.get("teacher")
        teacher_model = load(teacher) if teacher else None
        edits = ClassEdits.of(options.rename or stored.get("rename", ()), options.drop or stored.get("drop", ()))
        mixture = _mixture(options, edits, start, teacher_model, stored)
        record = {
            "format": FORMAT,
            "spec": spec.to_dict(),
            "recipe": asdict(recipe),
            "init": origin,
            "teacher": None if isinstance(teacher, Detector | None) else str(Path(teacher)),
            "rename": edits.rename,
            "drop": list(edits.drop),
            "ethogram": mixture.ethogram.to_mapping(),
            "data": data_digest(mixture),
        }
        if holds_run:
            require_same(record, stored, folder, may_change=() if options.resume == "same" else EXTENDABLE)

        torch.manual_seed(recipe.seed)
        model = Detector(Card(spec, mixture.ethogram, notes={"init": Path(origin).name}))
        how = "resumed" if is_resumed else _copy_starting_weights(model, start, origin)
        if is_leader:
            stack.enter_context(exclusive(folder))
            write_json(folder / RECORD, record)
            _list_images(folder / "images.csv", mixture)
        trainer = Trainer(model, mixture, recipe, folder, device, options.precision, options.workers, teacher_model)
        if is_leader:
            _announce(trainer, how)
        run = Run(folder, trainer.fit())
        if is_leader:
            from ..reports.training import draw_curves

            draw_curves(run.history, folder / "curves.png")
            log.info(f"Wrote {run.best}")
        return run


def _recipe(options: TrainOptions, stored: Record) -> Recipe:
    if isinstance(options.recipe, Recipe):
        recipe = options.recipe
    elif options.recipe:
        recipe = recipe_named(options.recipe)
    else:
        recipe = Recipe().changed(stored.get("recipe", {}))
    return recipe.changed(options.settings())


def _given_start(options: TrainOptions, is_resumed: bool) -> Detector | None:
    """The model that the user gave to start from. A resumed run does not need its `init` file any more."""
    if options.init not in (None, FROM_SCRATCH) and not is_resumed:
        return load(options.init)
    if isinstance(options.model, Detector):
        return options.model
    return None


def _spec(options: TrainOptions, start: Detector | None, stored: Record) -> Spec:
    if isinstance(options.model, Spec):
        spec = options.model
    elif isinstance(options.model, Detector):
        spec = options.model.spec
    elif options.model:
        spec = entry(options.model).spec
    elif stored:
        spec = Spec().changed(**stored["spec"])
    elif start:
        spec = start.spec
    else:
        spec = entry(DEFAULT_MODEL).spec
    parts = options.parts or {}
    if not isinstance(parts, Mapping):
        parts = {name: part for name, part in vars(parts).items() if part is not None}
    return spec.changed(**parts)


def _origin(options: TrainOptions, start: Detector | None, spec: Spec, stored: Record) -> str:
    """Where the starting weights come from, as run.json says it."""
    if options.init and not isinstance(options.init, Detector):
        return options.init if isinstance(options.init, str) else str(Path(options.init))
    if start or options.init:
        return "the given model"
    if stored.get("init"):
        return stored["init"]
    return nearest_shipped(spec) or FROM_SCRATCH


def _mixture(
    options: TrainOptions, edits: ClassEdits, start: Detector | None, teacher: Detector | None, stored: Record
) -> Mixture:
    parts = parts_in(options.data)
    if options.share:
        require(len(options.share) == len(parts), "--share needs one number for each dataset")
        parts = [replace(part, weight=share) for part, share in zip(parts, options.share, strict=True)]
    mixture = mix(parts, edits, options.ethogram or stored.get("ethogram"), teacher.ethogram if teacher else None)
    if not start or options.ethogram or stored:
        return mixture
    # A class keeps the meaning that the starting weights gave it.
    earlier = start.ethogram.to_mapping()
    kept = {name: earlier[name] for name in mixture.ethogram.classes if name in earlier}
    return replace(mixture, ethogram=Ethogram.of(mixture.ethogram, kept))


def _copy_starting_weights(model: Detector, start: Detector | None, origin: str) -> str:
    """Returns how the model starts, for the log."""
    if origin == FROM_SCRATCH:
        return "from scratch"
    start = start or load(origin)
    postures = start.ethogram.levels("posture")
    if postures and not model.ethogram.levels("posture"):
        log.warning(
            f"The starting weights tell {' from '.join(postures)}, and this model will not: "
            f"the data's classes are {', '.join(model.classes)}. To keep postures, use `pigzoo adapt --corrected`."
        )
    return f"from {origin}: {transfer(start, model)}"


def _list_images(file: Path, mixture: Mixture) -> None:
    rows = [("train", sample.path) for source in mixture.sources for sample in source.samples]
    rows += [("val", sample.path) for sample in mixture.validation.samples]
    write_csv(file, ("split", "image"), rows)


def _announce(trainer: Trainer, how: str) -> None:
    learner = trainer.learner
    width, height = trainer.batches.canvas
    in_val = len(trainer.mapping.dataset.splits["val"])
    log.info(f"Training {name_of(learner.model.spec)}, {how}")
    log.info(f"{len(trainer.batches.samples)} images at {width}x{height}, {in_val} in val")
    log.info(f"On {hardware.describe(learner.device)}, in {str(learner.dtype).removeprefix('torch.')}")
    log.info(f"Ethogram:\n{learner.model.ethogram}")
