"""What class names mean. The auxiliary loss, suppression, time budgets and alerts ask here, and hold no names."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

from .errors import PigzooError, one_of, require
from .files import PathLike, read_yaml, yes_or_no

Factor = Literal["posture", "interaction"]
FACTORS: tuple[Factor, ...] = ("posture", "interaction")
MAX_CLASSES = 1000
ANY_PIG = "pig"

PRESETS = {
    "epp": (
        *("feeder", "side_lying", "sitting_drinking", "sitting_eating", "sitting_idle", "standing_drinking"),
        *("standing_eating", "standing_idle", "lying_drinking", "lying_eating", "lying_idle", "drinker"),
    ),
    "dm_gd": ("sniffing", "lying", "walking", "kneeling", "fighting", "fence_climbing", "mounting"),
}


@dataclass(frozen=True)
class Meaning:
    """One class. With neither `pig` nor `facility` set, the class is unknown."""

    pig: bool = False
    posture: str | None = None
    interaction: str | None = None
    abnormal: bool = False
    facility: bool = False

    @property
    def lies(self) -> bool:
        """On its belly or on its side."""
        return "lying" in (self.posture or "")

    def __str__(self) -> str:
        if not self.pig:
            return "facility" if self.facility else "unknown: no factors"
        parts = [f"{factor} {value}" for factor in FACTORS if (value := getattr(self, factor))]
        return ", ".join(["pig", *parts, *["abnormal"] * self.abnormal])


# Phrases are written without separators, as `simplify` leaves a name.
_ANY_PIG = "pigs?|swine|hogs?"
_PHRASES: dict[str, dict[str, Any]] = {
    "(?:side|lateral(?:ly)?)(?:lying|recumbency)|lying(?:onside|side|lateral(?:ly)?)": {"posture": "side_lying"},
    "(?:sternal(?:ly)?|ventral|belly)(?:lying|recumbency)|lying(?:sternal(?:ly)?|down)?|lie": {"posture": "lying"},
    "standing|stand|walking|walk": {"posture": "standing"},
    "sitting|sit|kneeling": {"posture": "sitting"},
    "nf|no[nt](?:feeding|eating)|idle": {"interaction": "idle"},
    "eating|eat|feeding": {"interaction": "eating"},
    "drinking|drink": {"interaction": "drinking"},
    "fighting|fight|aggression|mounting|mount|(?:fence)?climbing|(?:tail|ear)biting": {"abnormal": True},
    f"no[nt](?:lying|standing)|sniffing|active|investigating|exploring|nosetonose|{_ANY_PIG}": {},
}
_FACILITY = re.compile("feeders?|(?:feed|water)?trough|(?:nipple)?drinkers?|waterers?")


def simplify(name: str) -> str:
    """A name without case and separators: `Side lying`, `side_lying` and `SideLying` are one name."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def is_any_pig(name: str) -> bool:
    """Whether the name says "a pig" and nothing about its behaviour."""
    return bool(re.fullmatch(_ANY_PIG, simplify(name)))


def understand(name: str) -> Meaning:
    """The meaning of a name that consists wholly of known phrases. Any other name stays unknown."""
    rest = simplify(name)
    if _FACILITY.fullmatch(rest):
        return Meaning(facility=True)
    known: dict[str, Any] = {}
    while rest:
        found = next(((m, says) for phrase, says in _PHRASES.items() if (m := re.match(phrase, rest))), None)
        if found is None or any(known.get(key, value) != value for key, value in found[1].items()):
            return Meaning()
        known |= {"pig": True, **found[1]}
        rest = rest[found[0].end() :]
    return Meaning(**known)


@dataclass(frozen=True)
class Ethogram:
    """Class names, in the model's order, with their meanings."""

    classes: tuple[str, ...]
    meanings: tuple[Meaning, ...]

    def __post_init__(self) -> None:
        require(0 < len(self.classes) <= MAX_CLASSES, f"A model needs between 1 and {MAX_CLASSES} classes")
        require(all(isinstance(name, str) and name for name in self.classes), "Class names must be non-empty text")
        repeated = sorted({name for name in self.classes if self.classes.count(name) > 1})
        require(not repeated, f"Class names appear twice: {', '.join(repeated)}")

    @classmethod
    def of(cls, classes: Classes, mapping: Meanings | None = None) -> Ethogram:
        """From class names, a preset's name or a count. `mapping`, or its YAML file, overrides single classes."""
        if isinstance(classes, Ethogram):
            known = dict(zip(classes.classes, classes.meanings, strict=True))
            names = classes.classes
        else:
            if isinstance(classes, str):
                classes = PRESETS[one_of(classes, PRESETS, "class preset")]
            elif isinstance(classes, int):
                classes = [f"class_{index}" for index in range(min(classes, MAX_CLASSES + 1))]
            names = tuple(classes)
            known = {name: understand(str(name)) for name in names}
        if mapping is not None and not isinstance(mapping, Mapping):
            mapping = read_yaml(Path(mapping))
        for name, given in (mapping or {}).items():
            known[one_of(name, names, "class in the ethogram:")] = _parse_meaning(name, given)
        return cls(names, tuple(known[name] for name in names))

    def as_pigs(self) -> Ethogram:
        """With every class taken to describe a pig, whatever it is called."""
        return Ethogram(self.classes, tuple(replace(meaning, pig=True, facility=False) for meaning in self.meanings))

    def to_mapping(self) -> dict[str, dict[str, Any]]:
        return {name: asdict(meaning) for name, meaning in zip(self.classes, self.meanings, strict=True)}

    def levels(self, factor: Factor) -> tuple[str, ...]:
        """The values that a factor takes, in order of first use."""
        return tuple(dict.fromkeys(value for meaning in self.meanings if (value := getattr(meaning, factor))))

    def level_ids(self, factor: Factor) -> list[int]:
        """For each class, its index in `levels`, or -1 if it lacks the factor."""
        levels = self.levels(factor)
        return [levels.index(value) if (value := getattr(m, factor)) else -1 for m in self.meanings]

    def suppression_groups(self) -> list[int]:
        """Boxes compete within a group. All pig classes share one, so that a pig gets one behaviour."""
        return [0 if meaning.pig else index + 1 for index, meaning in enumerate(self.meanings)]

    def __getitem__(self, name: str) -> Meaning:
        return self.meanings[self.classes.index(name)]

    def __len__(self) -> int:
        return len(self.classes)

    def __str__(self) -> str:
        width = max(map(len, self.classes))
        return "\n".join(f"  {name:{width}}  {self[name]}" for name in self.classes)


Classes = Ethogram | Sequence[str] | str | int
Meanings = Mapping[str, Mapping[str, Any]] | PathLike


def _parse_meaning(name: str, given: Any) -> Meaning:
    if not isinstance(given, Mapping):
        raise PigzooError(f"The ethogram's entry for {name!r} must look like {{posture: lying, interaction: eating}}")
    for key in given:
        one_of(key, [field.name for field in fields(Meaning)], f"key for {name!r} in the ethogram:")
    posture, interaction = (None if given.get(key) in (None, "", "null", "~") else given[key] for key in FACTORS)
    require(all(isinstance(v, str | None) for v in (posture, interaction)), f"The factors of {name!r} must be text")
    posture, interaction = (v and unicodedata.normalize("NFKC", v).lower().strip(" .") for v in (posture, interaction))
    facility, abnormal = (yes_or_no(given.get(key, False), f"{name}: {key}") for key in ("facility", "abnormal"))
    pig = yes_or_no(given.get("pig", not facility), f"{name}: pig") or bool(posture or interaction or abnormal)
    require(not (pig and facility), f"{name!r} cannot be both a facility and a pig with a behaviour")
    return Meaning(pig, posture, interaction, abnormal, facility)
