"""Renaming, merging and dropping classes by name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

import numpy as np

from ..boxes import Array
from ..errors import one_of, require
from .dataset import Dataset

Renames = Mapping[str, str] | Sequence[str]


def matches(name: str, pattern: str) -> bool:
    """Only `*` and `?` are special, since names hold brackets."""
    return name == pattern or fnmatchcase(name, pattern.replace("[", "[[]"))


@dataclass(frozen=True)
class ClassEdits:
    """Classes renamed to one name merge. Old names may hold `*`."""

    rename: dict[str, str] = field(default_factory=dict)
    drop: tuple[str, ...] = ()

    @classmethod
    def of(cls, rename: Renames = (), drop: Sequence[str] = ()) -> ClassEdits:
        """`rename` is a mapping, or texts of the form `old=new`."""
        if not isinstance(rename, Mapping):
            pairs = [text.rpartition("=") for text in ([rename] if isinstance(rename, str) else rename)]
            require(all(old and new for old, _, new in pairs), f"A rename is written old=new, not {rename}")
            rename = {old: new for old, _, new in pairs}
        return cls(dict(rename), (drop,) if isinstance(drop, str) else tuple(drop))

    def check(self, names: Sequence[str]) -> None:
        """An edit that matches nothing is a typing mistake."""
        for pattern in (*self.rename, *self.drop):
            if not any(matches(name, pattern) for name in (*names, *self.rename.values())):
                one_of(pattern, list(dict.fromkeys(names)), "class")

    def __call__(self, name: str) -> str | None:
        new = self.rename.get(name) or next((new for old, new in self.rename.items() if matches(name, old)), name)
        return None if any(matches(name, pattern) or matches(new, pattern) for pattern in self.drop) else new

    def apply(self, dataset: Dataset) -> Dataset:
        return relabel(dataset, [self(name) for name in dataset.classes])


def new_ids(names: Sequence[str | None], classes: Sequence[str]) -> Array:
    """For each name its place in `classes`, or -1."""
    return np.array([classes.index(name) if name in classes and name is not None else -1 for name in names], np.int64)


def relabel(dataset: Dataset, names: Sequence[str | None], classes: Sequence[str] | None = None) -> Dataset:
    """Give each class the name at its place in `names`, or drop it for None. `classes` sets the new order."""
    classes = tuple(classes or dict.fromkeys(filter(None, names)))
    require(classes, "No class is left")
    if tuple(names) == classes == dataset.classes:
        return dataset
    ids = new_ids(names, classes)
    splits = {split: [sample.relabelled(ids) for sample in samples] for split, samples in dataset.splits.items()}
    return replace(dataset, classes=classes, splits=splits)
