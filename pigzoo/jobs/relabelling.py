"""A model remembers how training renamed and dropped its data's classes, so that no later job need be told again."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..data.classes import ClassEdits, relabel
from ..data.dataset import Dataset
from ..data.mixture import Part, parts_in
from ..data.read import read_dataset
from ..ethogram import Ethogram
from ..models.card import RELABELLED, Card

if TYPE_CHECKING:
    from ..models.detector import Detector

log = logging.getLogger(__name__)

Relabelling = dict[str, str | None]
"""Each class of one dataset, with the name that it was trained under, or None if it was dropped."""


def made_by(parts: Sequence[Part], edits: ClassEdits) -> list[Relabelling]:
    """One for each part that its own edits, or those of all parts, change. The parts' datasets have been read."""
    relabellings = []
    for part in parts:
        own = ClassEdits.of(part.rename, part.drop)
        names: Relabelling = {}
        for name in part.path.classes:
            renamed = own(name)
            names[name] = renamed and edits(renamed)
        if any(old != new for old, new in names.items()):
            relabellings.append(names)
    return relabellings


def inherited(start: Detector | None, ethogram: Ethogram) -> list[Relabelling]:
    """Training on with the same classes, as pruning does, keeps what the starting weights remember."""
    if start is None or set(start.classes) != set(ethogram.classes):
        return []
    return start.card.notes.get(RELABELLED, [])


def as_trained(dataset: Dataset, card: Card, given: ClassEdits | None = None) -> Dataset:
    """In the model's terms. Classes that the `given` edits change are left to those."""
    names: Relabelling = {}
    for relabelling in card.notes.get(RELABELLED, []):
        if set(relabelling) == set(dataset.classes):
            names = dict(relabelling)
            break
        # In another dataset, a name that the model knows means what it says.
        names |= {old: new for old, new in relabelling.items() if old not in card.ethogram.classes}
    changes: Relabelling = {}
    for name in dataset.classes:
        is_given = given is not None and given(name) != name
        if names.get(name, name) != name and not is_given:
            changes[name] = names[name]
    if not changes:
        return dataset
    words = [f"{old} is {new or 'left out'}" for old, new in changes.items()]
    log.info(f"As when the model was trained, {', '.join(words)}")
    return relabel(dataset, [changes.get(name, name) for name in dataset.classes])


def parts_as_trained(data: Any, card: Card) -> list[Part]:
    parts = []
    for part in parts_in(data):
        dataset = read_dataset(part.path)
        own = ClassEdits.of(part.rename, part.drop)
        parts.append(replace(part, path=as_trained(dataset, card, own)))
    return parts
