"""`pigzoo.adapt`: a farm's own footage in, a model that suits that farm out, with no labelling."""

import logging
import math
import tempfile
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from .. import hardware
from ..behaviour.zones import Drawing, Zones, places_of
from ..data.checked import checked_split
from ..data.dataset import Dataset, Sample
from ..data.mixture import Mixture
from ..data.read import read_dataset
from ..data.sketches import TRAINED_FRAMES
from ..data.stills import Still, gather, known_fingerprints, most_varied_first
from ..data.write import unique_names, write_dataset
from ..errors import one_of, require
from ..files import PathLike, output_folder
from ..inference.predictor import Predictor
from ..inference.teacher import Teacher
from ..media.images import read_header
from ..media.sources import as_list
from ..models import checkpoint
from ..models.detector import Detector
from ..models.factory import load
from ..models.shipped import BEST
from ..models.transfer import transfer
from ..outputs import require_empty
from ..reports.adaptation import write_report
from ..training.adaptation import RECIPE, adaptation_mixture, adapted_classes
from ..training.loop import Trainer
from .analyse import stated_mapping
from .footage import Footage, footage_in
from .options import takes
from .options.learning import AdaptOptions

log = logging.getLogger(__name__)

FRAMES_A_MINUTE = 20
MOST_FRAMES = 500
FEWEST_FRAMES = 4
FEWEST_EPOCHS = 3
SHOWN_FRAMES = 6
CHOICE = 3
"""Frames that are looked at for each one that is labelled."""
GATHERED_BY = 0.1
LABELLED_BY = 0.35
"""The shares of the time by which frames are gathered and labelled. Training has the rest."""
FINISHING_S = 4.0


@dataclass(frozen=True)
class Adapted:
    """A finished adaptation. It can be passed wherever a checkpoint can, and stands for `best`."""

    out: Path
    frames: int
    """How many the teacher labelled."""
    corrected_frames: int
    epochs: int
    failed: list[str]

    @property
    def best(self) -> Path:
        return self.out / BEST

    def __fspath__(self) -> str:
        return str(self.best)

    def __str__(self) -> str:
        corrected = f" and {self.corrected_frames} corrected ones" if self.corrected_frames else ""
        return (
            f"Trained for {self.epochs} epochs on {self.frames} model-labelled frames{corrected}.\n"
            f"Before and after: {self.out / 'report.html'}\n"
            f"Use it with --weights {self.best}"
        )


@takes(AdaptOptions)
def adapt(options: AdaptOptions) -> Adapted:
    """Have the teacher label varied frames of a farm, and fine-tune a small model on them.

    Example:
        >>> adapted = pigzoo.adapt("recordings", out="my-farm")
        >>> pigzoo.monitor("recordings", adapted.best, out="week1")
    """
    device = options.device
    precision = options.precision
    require(0 < options.minutes < math.inf, f"--minutes must be more than 0, not {options.minutes}")
    seconds = 60 * options.minutes
    folder = output_folder(options.out, "adapt")
    require_empty(folder)
    zones = Zones.of(stated_mapping(options.zones) if options.zones else {})
    footage = footage_in(options.sources, folder, zones.cameras)
    drawings = _drawings(footage, zones)
    checked = [_corrected(data) for data in as_list(options.corrected)]
    student = load(options.weights)
    teacher = options.teacher
    if not isinstance(teacher, Teacher):
        teacher = Teacher(teacher, device=device, precision=precision)

    began = time.monotonic()  # Fetching and loading the models must not use up the time for gathering.
    wanted = int(np.clip(FRAMES_A_MINUTE * options.minutes, 3 * FEWEST_FRAMES, MOST_FRAMES))
    failed: list[str] = []
    stills = _gather(footage, wanted, began + GATHERED_BY * seconds, failed)
    already_labelled = known_fingerprints([sample.path for dataset in checked for sample in dataset.samples])
    stills = most_varied_first(stills, already_labelled, wanted)[:wanted]
    besides = " besides the corrected ones" if checked else ""
    require(
        len(stills) >= FEWEST_FRAMES,
        f"Adapting needs {FEWEST_FRAMES} different frames{besides}, and the sources gave {len(stills)}",
    )

    with tempfile.TemporaryDirectory() as scratch:
        log.info(f"The teacher is labelling up to {len(stills)} frames")
        samples = _label(stills, teacher, drawings, Path(scratch), began + LABELLED_BY * seconds)
        require(
            any((~sample.crowd).any() for sample in samples),
            f"The teacher found no pig in {len(samples)} frames" + (" within the zones" if options.zones else ""),
        )
        labelled = Dataset(folder / "dataset", "coco", teacher.label_classes, {"train": samples})
        write_dataset(labelled, labelled.root, "coco")

        labelled = _with_frames_to_show(labelled)
        shown = [sample.path for sample in labelled.splits["val"]]
        started = time.monotonic()
        before = Predictor(student, device=device, precision=precision)(shown)
        finishing = FINISHING_S + 4 * (time.monotonic() - started)

        checked = [_train_split(dataset, wanted) for dataset in checked]
        mixture = adaptation_mixture(labelled, checked, teacher, adapted_classes(student.ethogram, checked))
        deadline = began + seconds - finishing
        model, epochs = _fine_tune(student, mixture, deadline, Path(scratch) / "run", device, precision)

        if epochs < FEWEST_EPOCHS:
            log.warning(f"There was time for only {epochs} epoch(s), which teach little. Adapt with more --minutes.")

        corrected_frames = sum(len(dataset.splits["train"]) for dataset in checked)
        result = Adapted(folder, len(samples), corrected_frames, epochs, failed)
        counts = {"model_labelled_frames": len(samples), "corrected_frames": corrected_frames}
        model.card = replace(model.card, notes={"adapted": counts, TRAINED_FRAMES: model.card.notes[TRAINED_FRAMES]})
        checkpoint.save(model, result.best)
        after = Predictor(model, device=device, precision=precision)(shown)
        headline = {"model-labelled frames": len(samples), "corrected frames": corrected_frames, "epochs": epochs}
        write_report(folder / "report.html", shown, before, after, headline)
    return result


def _gather(footage: Footage, wanted: int, deadline: float, failed: list[str]) -> list[Still]:
    """Key frames are the quickest to read, but short clips and time-lapses have too few."""
    stills = gather(footage.files, CHOICE * wanted, deadline, failed)
    if len(stills) < wanted:
        stills += gather(footage.files, CHOICE * wanted, deadline, failed, between_key_frames=True)
    return stills


def _drawings(footage: Footage, zones: Zones) -> dict[str, Drawing]:
    """Each camera's polygons."""
    known_names = [name for names in footage.names.values() for name in names]
    for name in zones.cameras:
        one_of(name, known_names, "camera in the zones:")
    return {camera: zones.drawing_for(names) for camera, names in footage.names.items()}


def _corrected(data: PathLike) -> Dataset:
    dataset = read_dataset(data)
    train = dataset.split_name("train")
    return replace(dataset, splits=dataset.splits | {train: checked_split(dataset, train)})


def _label(
    stills: Sequence[Still], teacher: Teacher, drawings: Mapping[str, Drawing], folder: Path, deadline: float
) -> list[Sample]:
    names = unique_names([Path(still.camera.replace("/", "_"), still.name) for still in stills])
    samples: list[Sample] = []
    sizes = defaultdict(list)
    for still, name in tqdm(list(zip(stills, names, strict=True)), unit="frame", leave=False, disable=None):
        if time.monotonic() > deadline and len(samples) >= FEWEST_FRAMES:
            break
        path = folder / name
        path.write_bytes(still.jpeg)
        width, height, _ = read_header(path)
        sizes[still.camera].append((width, height))
        layout = drawings[still.camera].layout(sizes[still.camera])
        boxed = teacher.add_boxes(Sample.unlabelled(path, width, height))
        # A neighbour's pig is still a pig, so it is ignored, and not taught as background.
        outside = ~layout.counted(places_of(boxed.xyxy, (width, height)))
        named = teacher.name_pigs(replace(boxed, crowd=boxed.crowd | outside))
        samples.append(replace(named, model_labelled=True, checked=False))
    return samples


def _with_frames_to_show(labelled: Dataset) -> Dataset:
    """Set a few frames aside, evenly by name, so by camera and by time. The report shows them."""
    samples = sorted(labelled.samples, key=lambda sample: sample.path.name)
    count = min(SHOWN_FRAMES, len(samples) // FEWEST_FRAMES)
    shown = [samples[int((number + 0.5) * len(samples) / count)] for number in range(count)]
    trained = [sample for sample in samples if sample not in shown]
    return replace(labelled, splits={"train": trained, "val": shown})


def _train_split(dataset: Dataset, most: int) -> Dataset:
    """Val and test frames are left for the user to score with. Too many others would overrun the time."""
    samples = dataset.splits[dataset.split_name("train")]
    if len(samples) > most:
        log.warning(
            f"In this time, {most} of the {len(samples)} frames of {dataset.root} are used. See `pigzoo train`."
        )
        samples = [samples[index] for index in np.linspace(0, len(samples) - 1, most).astype(int)]
    return replace(dataset, splits={"train": samples})


def _fine_tune(
    student: Detector, mixture: Mixture, deadline: float, folder: Path, device: str | None, precision: str
) -> tuple[Detector, int]:
    """Returns the model, and the number of epochs that there was time for."""
    torch.manual_seed(RECIPE.seed)
    model = Detector(replace(student.card, ethogram=mixture.ethogram))
    transfer(student, model)
    recipe = replace(RECIPE, imgsz=student.card.imgsz)
    chosen = hardware.choose_device(device)
    trainer = Trainer(model, mixture, recipe, folder, chosen, precision)
    minutes = max(deadline - time.monotonic(), 1) / 60
    trainer.recipe = replace(recipe, minutes=minutes)
    log.info(f"Fine-tuning for up to {minutes:.1f} minutes")
    history = trainer.fit()
    return load(folder / BEST), len(history)
