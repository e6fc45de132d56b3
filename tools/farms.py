"""The public data behind the shipped weights, as one dataset a farm with the classes lying, standing and pig."""

import csv
import math
import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pigzoo.data.classes import relabel
from pigzoo.data.dataset import Dataset, Sample
from pigzoo.data.mixture import Part
from pigzoo.data.read import read_dataset
from pigzoo.errors import require
from pigzoo.media.images import read_header

CLASSES = ("lying", "standing", "pig")
LYING, STANDING, PIG = range(3)
POSTURES = Path(__file__).parent / "postures"
POSTURE_IDS = {"lying": LYING, "side_lying": LYING, "sternal_lying": LYING, "standing": STANDING, "pig": PIG}
"""The other model-made labels (sitting, unsure and not_one_pig) give no posture."""
SOW_POSTURES = {
    "sow-sleep": "lying",
    "sow-sleep-lactate": "lying",
    "sow-stand": "standing",
    "sow-stand-feed": "standing",
}
"""`sow-sit` is not here, because it mostly shows a sow on her belly."""
FROM_THE_SIDE = ("lemon-stills", "ph-side-still", "pigbench", "solarkim", "th-close", "vn-alley", "vn-cctv")
"""The folders of many-farms that are filmed at a slant, apart from ilvo-sows."""


@dataclass(frozen=True)
class Farm:
    """How one source of frames is trained on."""

    read: Callable[[], list[Sample]]
    share: float
    """Of the frames that training draws."""
    zoom: float = 1.0
    upright: bool = False
    partly_boxed: tuple[str, ...] = ()
    """Patterns for the frames in which some pigs have no box until the teacher adds one."""
    classify: bool = True
    """Whether the classifier gives a posture to pigs that have none. It cannot for close-ups of heads, or piglets."""


def data_folder() -> Path:
    require("PIGZOO_DATA" in os.environ, "Set PIGZOO_DATA to the folder of datasets that weights/README.md lists")
    return Path(os.environ["PIGZOO_DATA"])


def as_dataset(name: str, samples: list[Sample]) -> Dataset:
    return Dataset(data_folder() / name, "coco", CLASSES, {"train": samples})


def _rows(file: str) -> list[dict[str, str]]:
    with (POSTURES / file).open(newline="", encoding="utf-8") as lines:
        return list(csv.DictReader(lines))


def published(name: str, *splits: str) -> list[Sample]:
    """A publisher's boxes. Each has the publisher's posture, else the model-labelled one, else none."""
    dataset = read_dataset(data_folder() / name)
    names = []
    for own in dataset.classes:
        names.append(own if own in CLASSES else SOW_POSTURES.get(own, "pig"))
    dataset = relabel(dataset, names, CLASSES)
    by_name = {sample.path.name: sample for sample in dataset.samples}
    for row in _rows("published.csv"):
        if row["set"] == name:
            class_id = by_name[row["image"]].class_id
            if class_id[int(row["box"])] == PIG:
                class_id[int(row["box"])] = POSTURE_IDS.get(row["posture"], PIG)
    return [sample for split in splits for sample in dataset.splits[split]]


def many_farms(*folders: str) -> list[Sample]:
    """Frames that came without labels, with the few boxes that a model drew and another gave a posture."""
    labelled = defaultdict(list)
    for row in _rows("many-farms.csv"):
        if row["posture"] in POSTURE_IDS:
            labelled[row["image"]].append(row)
    samples = []
    for folder in folders:
        for path in sorted((data_folder() / "many-farms" / folder).glob("*.jpg")):
            width, height, _ = read_header(path)
            rows = labelled[path.name]
            fractions = [(row["left"], row["top"], row["right"], row["bottom"]) for row in rows]
            xyxy = np.array(fractions, np.float32).reshape(-1, 4) * np.array([width, height] * 2, np.float32)
            class_id = np.array([POSTURE_IDS[row["posture"]] for row in rows], np.int64)
            samples.append(Sample.of(path, width, height, xyxy, class_id))
    return samples


def _posture_pens() -> list[Sample]:
    """The `room` pen has over a third of the frames but is mostly bare floor, so half of its frames are used."""
    samples = published("posture-pens", "train")
    room = [sample for sample in samples if sample.path.name.startswith("room_")]
    others = [sample for sample in samples if sample not in room]
    return others + room[::2]


def _thinned(samples: list[Sample], step: int) -> list[Sample]:
    """Neighbouring frames hardly differ, so take one in `step`, and those that have model-labelled postures."""
    labelled = {row["image"] for row in _rows("published.csv")}
    return [sample for index, sample in enumerate(samples) if index % step == 0 or sample.path.name in labelled]


def _from_above() -> list[Sample]:
    folders = sorted(path.name for path in (data_folder() / "many-farms").iterdir() if path.is_dir())
    return many_farms(*(name for name in folders if name not in (*FROM_THE_SIDE, "ilvo-sows")))


FARMS = {
    "posture-pens": Farm(_posture_pens, 0.27, partly_boxed=("deck_*", "twin_*")),
    "marked-pigs": Farm(lambda: _thinned(published("marked-pigs", "train", "val"), 4), 0.07, 0.7, False, ("*",)),
    "pig-photos": Farm(lambda: published("pig-photos", "train"), 0.19, zoom=0.42, upright=True, classify=False),
    "sow-crates": Farm(lambda: _thinned(published("sow-crates", "train"), 2), 0.09, classify=False),
    "dense-pen": Farm(lambda: _thinned(published("dense-pen", "train"), 4), 0.15, upright=True),
    "ilvo-sows": Farm(lambda: many_farms("ilvo-sows"), 0.09, upright=True, partly_boxed=("*",)),
    "others-from-the-side": Farm(lambda: many_farms(*FROM_THE_SIDE), 0.06, upright=True, partly_boxed=("*",)),
    "others-from-above": Farm(_from_above, 0.11, partly_boxed=("*",)),
}
LEFT_OUT = ("dense-pen", "ilvo-sows")
"""The farms on which the recipe was chosen, by runs that never saw them."""


def balanced_parts(dataset: Dataset, farm: Farm) -> list[Part]:
    """A farm as two parts: frames with more lying pigs, and the rest. The rarer kind is drawn more than its share.

    Otherwise a model learns the posture from the view: most pigs in photos from the side stand. Equal shares would
    repeat a handful of frames too often, so the shares follow the square roots of the counts.
    """
    mostly_lying = []
    others = []
    for sample in dataset.samples:
        if (sample.class_id == LYING).sum() > (sample.class_id == STANDING).sum():
            mostly_lying.append(sample)
        elif len(sample.class_id) or not farm.partly_boxed:
            others.append(sample)
    total = math.sqrt(len(mostly_lying)) + math.sqrt(len(others))
    parts = []
    for samples in (mostly_lying, others):
        if samples:
            patterns = [one for one in farm.partly_boxed if any(sample.path.match(one) for sample in samples)]
            part = Part(
                replace(dataset, splits={"train": samples}),
                weight=farm.share * math.sqrt(len(samples)) / total,
                zoom=farm.zoom,
                partial=patterns,
                coarse={CLASSES[PIG]: (CLASSES[LYING], CLASSES[STANDING])},
                upright=farm.upright,
            )
            parts.append(part)
    return parts
