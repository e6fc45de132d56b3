"""Several datasets as one training set, each supervising only what its labels know."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..boxes import Array
from ..errors import one_of, require
from ..ethogram import ANY_PIG, Ethogram, Meanings, is_any_pig, understand
from ..files import PathLike, read_yaml, yes_or_no
from .classes import ClassEdits, matches, new_ids
from .dataset import Dataset, Sample, box_counts
from .formats.labels import number
from .read import read_dataset
from .split import divide

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Part:
    """One dataset of a mixture, as the user states it."""

    path: PathLike | Dataset
    weight: float | None = None
    """Its share of the draws, against the other parts'. By default every image is as likely as any other."""
    zoom: float = 1.0
    """Shows its images smaller than the training size, for close-ups whose pigs are far larger than a pen's."""
    partial: Sequence[str] = ()
    """Patterns for the names of frames in which some pigs have no box; `*` is all of them."""
    rename: Mapping[str, str] = field(default_factory=dict)
    drop: Sequence[str] = ()
    coarse: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Names that stand for any of several classes. `pig` beside other sets' behaviours needs no entry."""
    splits: Sequence[str] = ("train",)
    """The splits to train on."""
    validate: bool = False
    """Whether this part's val split scores the run. By default the first part's does."""
    upright: bool = False
    """Whether its pigs are seen from the side. They are then never turned over, which would make them look lying."""


@dataclass(frozen=True)
class Source:
    """Samples whose ids are the mixture's labels."""

    samples: list[Sample]
    weight: float
    zoom: float
    partial: list[bool]
    upright: bool


@dataclass(frozen=True)
class Mixture:
    ethogram: Ethogram
    sources: list[Source]
    coarse: Array
    """(coarse labels, classes): what each may be. Their ids follow the classes'."""
    known: Array
    """(sources + 1, classes): the classes that a source boxes. The last row, for unsure places, is empty."""
    validation: Dataset
    scored_by: str


def parts_in(data: Any) -> list[Part]:
    """From a dataset, a `Part`, a YAML file that lists `datasets`, or a list of these."""
    if isinstance(data, list | tuple):
        return [part for one in data for part in parts_in(one)]
    if isinstance(data, Part | Dataset) or Path(data).suffix.lower() not in (".yaml", ".yml"):
        return [data if isinstance(data, Part) else Part(data)]
    listed = read_yaml(Path(data))
    if "datasets" not in listed:
        return [Part(data)]
    require(
        list(listed) == ["datasets"] and isinstance(listed["datasets"], list), f"{data}: expected 'datasets:', a list"
    )
    return [_parse_part(entry, Path(data)) for entry in listed["datasets"]]


def _parse_part(entry: Any, file: Path) -> Part:
    require(isinstance(entry, dict) and isinstance(entry.get("path"), str), f"{file}: each dataset needs a 'path'")

    def texts(key: str, value: Any) -> tuple[str, ...]:
        values = value if isinstance(value, list) else [value]
        require(all(isinstance(one, str) for one in values), f"{file}: '{key}' must be a name or a list of names")
        return tuple(values)

    stated: dict[str, Any] = {}
    for key, value in entry.items():
        if one_of(key, [one.name for one in fields(Part)], f"key in {file}:") in ("rename", "coarse"):
            require(isinstance(value, dict), f"{file}: '{key}' must look like {{old: new}}")
            stated[key] = {name: texts(key, to) if key == "coarse" else str(to) for name, to in value.items()}
        elif key == "path":
            stated[key] = file.parent / os.path.expandvars(value).replace("\\", "/")
        elif key in ("weight", "zoom"):
            stated[key] = number(value)
        else:
            stated[key] = yes_or_no(value, key) if key in ("validate", "upright") else texts(key, value)
    return Part(**stated)


def mix(
    parts: Sequence[Part],
    edits: ClassEdits | None = None,
    meanings: Meanings | None = None,
    classes: Ethogram | None = None,
) -> Mixture:
    """Read the parts and settle their classes, unless `classes` gives them. `edits` apply to every part."""
    require(parts, "Name at least one dataset")
    datasets = [_read(part) for part in parts]
    edits = edits or ClassEdits()
    edits.check([name for dataset in datasets for name in dataset.classes])
    datasets = [edits.apply(dataset) for dataset in datasets]
    judge = next((index for index, part in enumerate(parts) if part.validate), 0)
    datasets[judge] = with_validation(datasets[judge], parts[judge].splits if parts[judge].weight != 0 else ())

    names = [
        [name for name in one.classes if name not in part.coarse] for part, one in zip(parts, datasets, strict=True)
    ]
    behaviours = {n for own in [*names, classes.classes if classes else ()] for n in own if _is_behaviour(n)}
    # A set that says only "pig" is coarse beside one that tells behaviours apart.
    vague = [[n for n in own if is_any_pig(n) and behaviours and not behaviours & set(own)] for own in names]
    exact = [name for own, skip in zip(names, vague, strict=True) for name in own if name not in skip]
    ethogram = Ethogram.of(classes or list(dict.fromkeys(exact)), meanings)
    pigs = [name for name in ethogram.classes if ethogram[name].pig]

    sources, coarse, known = [], list[list[bool]](), []
    for part, dataset, own_vague in zip(parts, datasets, vague, strict=True):
        covers = {**dict.fromkeys(own_vague, pigs), **part.coarse}
        ids = new_ids(dataset.classes, ethogram.classes)
        for name, members in covers.items():
            ids[dataset.classes.index(one_of(name, dataset.classes, "coarse class"))] = len(ethogram) + len(coarse)
            chosen = {one_of(member, ethogram.classes, f"class under {name!r}:") for member in members}
            require(chosen, f"The coarse class {name!r} must stand for at least one class")
            coarse.append([one in chosen for one in ethogram.classes])
        for name in np.array(dataset.classes)[(ids < 0) & (box_counts(list(dataset.samples), len(ids)) > 0)]:
            one_of(str(name), ethogram.classes, "class for this model:")
        if part.weight != 0:
            sources.append(_source(part, dataset, ids, any(one.weight is not None for one in parts)))
            boxed = {*dataset.classes, *(member for members in covers.values() for member in members)}
            known.append([name in boxed for name in ethogram.classes])
    require(any(len(s.xyxy) for source in sources for s in source.samples), "The training images have no box at all")
    validation = replace(datasets[judge], splits={"val": datasets[judge].splits["val"]})
    is_coarse = bool(vague[judge] or parts[judge].coarse)
    tables = np.array(coarse, bool).reshape(-1, len(ethogram)), np.array([*known, [False] * len(ethogram)])
    return Mixture(ethogram, sources, *tables, validation, ANY_PIG if is_coarse else "class")


def _is_behaviour(name: str) -> bool:
    return understand(name).pig and not is_any_pig(name)


def _read(part: Part) -> Dataset:
    dataset, edits = read_dataset(part.path), ClassEdits.of(part.rename, part.drop)
    edits.check(dataset.classes)
    return edits.apply(dataset)


def _source(part: Part, dataset: Dataset, ids: Array, weighted: bool) -> Source:
    samples = [sample.relabelled(ids) for split in part.splits for sample in dataset.splits[dataset.split_name(split)]]
    require(part.weight is None or part.weight > 0, f"The weight of {dataset.root} cannot be negative")
    require(0.05 <= part.zoom <= 1, f"The zoom of {dataset.root} must be from 0.05 to 1")
    patterns = [part.partial] if isinstance(part.partial, str) else part.partial
    for pattern in patterns:
        require(any(matches(s.path.name, pattern) for s in samples), f"No frame of {dataset.root} matches {pattern!r}")
    partial = [any(matches(sample.path.name, pattern) for pattern in patterns) for sample in samples]
    return Source(samples, part.weight or (1 if weighted else len(samples)), part.zoom, partial, part.upright)


def with_validation(dataset: Dataset, trained_on: Sequence[str] = ("train",)) -> Dataset:
    """With a val split that shares no image with training: the set's own, or else one set aside by group."""
    require("val" not in trained_on, f"{dataset.root} scores the run, so its val split cannot be trained on")
    splits = dict(dataset.splits)
    trained = {sample.path for split in trained_on for sample in splits[dataset.split_name(split)]}
    own = [sample for sample in splits.get("val", []) if sample.path not in trained]
    if shared := len(splits.get("val", [])) - len(own):
        log.warning(f"{shared} validation images are also training images, and are left out of validation")
    if own:
        return replace(dataset, splits=splits | {"val": own})
    division = divide(splits[dataset.split_name("train")], dataset.classes, {"train": 0.85, "val": 0.15})
    sizes = " and ".join(f"{len(samples)} for {name}" for name, samples in division.splits.items())
    log.warning(f"{dataset.root} has no validation split, so one is set aside: {sizes}. {' '.join(division.notes)}")
    return replace(dataset, splits=splits | division.splits)
