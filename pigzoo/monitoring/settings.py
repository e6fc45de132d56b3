"""What decides a monitoring run's results. It is stored with them, so that a later run cannot mix in others."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..errors import one_of, require
from ..ethogram import Ethogram
from .clock import Clock, parse_zone


@dataclass(frozen=True)
class Settings:
    model: str
    """A digest of the model's card."""
    classes: dict[str, dict[str, Any]]
    conf: float
    imgsz: int
    every: float
    start: float | None
    timezone: str | None
    zones: dict[str, Any]
    events: list[str]
    """The classes to list as events, besides the abnormal ones."""
    hold: float
    cooldown: float
    silence: float

    def __post_init__(self) -> None:
        require(0.01 <= self.every <= 3600, f"--every must be from 0.01 to 3600 seconds, not {self.every}")
        for name in ("hold", "cooldown", "silence"):
            require(0 <= getattr(self, name) < math.inf, f"--{name} must be 0 or more seconds")
        for name in self.events:
            one_of(name, self.ethogram.classes, "class")

    @cached_property
    def ethogram(self) -> Ethogram:
        return Ethogram.of(list(self.classes), self.classes)

    @cached_property
    def behaviours(self) -> list[int]:
        """The classes that count as pigs: all but the facilities."""
        return [index for index, meaning in enumerate(self.ethogram.meanings) if not meaning.facility]

    @property
    def longest_step(self) -> float:
        """A longer stretch with no frame is unobserved."""
        return max(2 * self.every, 5.0)

    def clock(self, absolute: bool) -> Clock:
        return Clock(parse_zone(self.timezone), absolute)
