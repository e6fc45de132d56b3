"""Fine-tuning a model on one farm: what the teacher's labels and a person's may teach it, and how strongly."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data.classes import relabel
from ..data.dataset import Dataset, Sample, box_counts
from ..data.mixture import Mixture, Part, mix
from ..ethogram import ANY_PIG, Ethogram, Meaning, class_key, is_any_pig, understand
from ..inference.teacher import Teacher
from .recipe import Recipe

log = logging.getLogger(__name__)

CORRECTED_WEIGHT = 4
"""A corrected frame is drawn as often as this many of the teacher's."""
LEAST_CORRECTED_SHARE = 1 / 3
FEWEST_OF_A_CLASS = 0.03
"""Of the pigs that the teacher named. With fewer, the model would forget the class."""

RECIPE = Recipe(
    epochs=300,
    optimizer="adamw",
    lr=0.001,
    weight_decay=0.05,
    warmup_epochs=1,
    scale=0.3,
    rotate=5,
    grey=0.15,
    lens=0.1,
    val_every=1_000_000,
)
"""The teacher's labels cannot say which epoch is best, nor which threshold, so only the last epoch is saved."""


def adapted_classes(student: Ethogram, corrected: Sequence[Dataset]) -> Ethogram:
    """The model's own classes, and after them those that only the corrected frames have."""
    names = {class_key(name): name for name in student.classes}
    for dataset in corrected:
        counts = box_counts(dataset.splits["train"], len(dataset.classes))
        for name, count in zip(dataset.classes, counts, strict=True):
            if count and not is_any_pig(name):
                names.setdefault(class_key(name), name)
    return Ethogram.of(list(names.values()), student.to_mapping())


def classes_meant(label: str, teacher: Ethogram, student: Ethogram) -> list[str]:
    """The student's classes that a label of the teacher's may stand for.

    The teacher's `lying` covers the student's `side_lying`, and also `eating`, since it cannot tell them apart.
    """
    meaning = teacher[label] if label in teacher.classes else understand(label)
    namesakes = [name for name in student.classes if class_key(name) == class_key(label)]
    pigs = [name for name in student.classes if not student[name].facility]
    if meaning.facility:
        return namesakes
    if is_any_pig(label):
        return pigs
    told_apart = {class_key(name) for name in teacher.classes}
    finer = [name for name in pigs if class_key(name) not in told_apart and _may_be(meaning, student[name])]
    return namesakes + finer or pigs


def _may_be(label: Meaning, other: Meaning) -> bool:
    if label.posture is None:
        return False
    return other.posture in (None, label.posture) or (label.lies and other.lies)


def too_rare(labelled: Dataset) -> list[str]:
    """The teacher's postures that it hardly saw in these frames."""
    counts = box_counts(list(labelled.samples), len(labelled.classes))
    postures = [index for index, name in enumerate(labelled.classes) if understand(name).posture]
    fewest = FEWEST_OF_A_CLASS * counts[postures].sum()
    return [labelled.classes[index] for index in postures if counts[index] < fewest]


def adaptation_mixture(labelled: Dataset, corrected: Sequence[Dataset], teacher: Teacher, student: Ethogram) -> Mixture:
    """`labelled` holds the teacher's frames. Its val split is neither trained on nor scored."""
    meant = {label: classes_meant(label, teacher.ethogram, student) for label in labelled.classes}
    rare = too_rare(labelled) if teacher.classifier else []
    if rare:
        advice = "Your corrected frames teach the postures." if corrected else "Give footage of both day and night."
        log.warning(
            f"The teacher saw almost no {' or '.join(rare)} pigs here, and the model would forget them. "
            f"So the teacher's frames teach only where the pigs are. {advice}"
        )
        meant = dict.fromkeys(meant, meant[ANY_PIG])

    corrected_frames = sum(len(dataset.splits["train"]) for dataset in corrected)
    weighted = CORRECTED_WEIGHT * corrected_frames
    corrected_share = max(weighted / (weighted + len(labelled.splits["train"])), LEAST_CORRECTED_SHARE)
    unknown = [label for label, names in meant.items() if not names]
    coarse = {label: names for label, names in meant.items() if names}
    trained = replace(labelled, splits={"train": labelled.splits["train"]})
    parts = [Part(trained, weight=1 - corrected_share, drop=unknown, coarse=coarse)]
    for dataset in corrected:
        weight = corrected_share * len(dataset.splits["train"]) / corrected_frames
        parts.append(_corrected_part(dataset, weight, teacher, coarse, student))
    return mix(parts, classes=student)


def _corrected_part(
    dataset: Dataset, weight: float, teacher: Teacher, meant: dict[str, list[str]], student: Ethogram
) -> Part:
    """A person's boxes and classes as they are. A box that only says `pig` gets the teacher's view of its posture."""
    spelling = {class_key(name): name for name in student.classes}
    names = [ANY_PIG if is_any_pig(name) else spelling.get(class_key(name)) for name in dataset.classes]
    dataset = relabel(dataset, names)
    if ANY_PIG not in dataset.classes:
        return Part(dataset, weight)

    # The teacher's `lying` may mean more than the person's, so its labels are classes of their own, after theirs.
    guesses = [f"{label}, by the teacher" for label in teacher.label_classes]
    coarse = {ANY_PIG: meant[ANY_PIG]}
    for guess, label in zip(guesses, teacher.label_classes, strict=True):
        coarse[guess] = meant.get(label, meant[ANY_PIG])
    samples = []
    for sample in dataset.splits["train"]:
        unnamed = np.flatnonzero(sample.class_id == dataset.classes.index(ANY_PIG))
        as_pigs = np.full(len(unnamed), teacher.label_classes.index(ANY_PIG))
        named = teacher.name_pigs(Sample.of(sample.path, sample.width, sample.height, sample.xyxy[unnamed], as_pigs))
        class_id = sample.class_id.copy()
        class_id[unnamed] = len(dataset.classes) + named.class_id
        samples.append(replace(sample, class_id=class_id))
    return Part(
        replace(dataset, classes=(*dataset.classes, *guesses), splits={"train": samples}), weight, coarse=coarse
    )
