"""One camera's events and alerts, from its samples in turn. Replaying stored samples restores its state exactly."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ..boxes import Array
from .clock import HOUR, Clock
from .settings import Settings
from .store import Event, Moment

USUAL_DAYS, FEWEST_DAYS = 14, 3
USUAL_MARGIN = 0.10
FEWEST_SECONDS = HOUR / 2


class Alert(NamedTuple):
    time: float
    kind: str
    behaviour: str | None
    message: str
    snapshot: str | None = None


@dataclass
class _Bout:
    event: Event
    last_seen: float
    alerted: bool = False


class Watcher:
    def __init__(self, camera: int, settings: Settings, clock: Clock) -> None:
        self.camera, self.settings, self.clock = camera, settings, clock
        ethogram = settings.ethogram
        self._tracked = [
            k for k, name in enumerate(ethogram.classes) if ethogram[name].abnormal or name in settings.events
        ]
        self._bouts: dict[int, _Bout] = {}
        self._last_alert: dict[int, float] = {}
        self._usual = UsualShares(settings, clock)
        self._counts = np.zeros(len(ethogram), int)
        self.last: float | None = None

    def step(self, moment: Moment) -> Iterator[Event | Alert]:
        """Yields each event that this sample begins or changes, and each alert that it raises."""
        time, counts = moment.time, np.bincount(moment.found.class_id, minlength=len(self._counts))
        step = math.inf if self.last is None else time - self.last
        observed = 0 <= step <= self.settings.longest_step
        if self.last is not None and step > max(self.settings.silence, self.settings.longest_step):
            yield self.silent_since(self.last)
        yield from self._usual.step(time, self._counts, step if observed else 0)
        if not observed:
            self._bouts.clear()
        for k in self._tracked:
            yield from self._follow(k, time, int(counts[k]))
        self.last, self._counts = time, counts

    def silent_since(self, time: float) -> Alert:
        return Alert(round(time + self.settings.silence, 3), "silent", None, f"no frame since {self.clock.show(time)}")

    def _follow(self, k: int, time: float, pigs: int) -> Iterator[Event | Alert]:
        """A bout outlives a missed sample, since a detector flickers. It ends at the first sample without it."""
        name, bout = self.settings.ethogram.classes[k], self._bouts.get(k)
        if bout and time - bout.last_seen > self.settings.longest_step:
            del self._bouts[k]
            bout = None
        if not bout and pigs:
            snapshot = f"snapshots/camera{self.camera}_class{k}_{round(1000 * time)}.jpg"
            bout = self._bouts[k] = _Bout(Event(self.camera, name, time, time, pigs, snapshot), time)
        if not bout or not (pigs or self._counts[k]):
            return
        event = bout.event
        event.end, event.pigs = time, max(event.pigs, pigs)
        yield event
        if pigs:
            bout.last_seen = time
            rested = not 0 <= time - self._last_alert.get(k, -math.inf) < self.settings.cooldown
            held = time - event.start >= self.settings.hold - 1e-3
            if self.settings.ethogram[name].abnormal and held and rested and not bout.alerted:
                bout.alerted, self._last_alert[k] = True, time
                yield Alert(time, "abnormal", name, f"{name} since {self.clock.show(event.start)}", event.snapshot)


class UsualShares:
    """Compares each hour's time budget with the same hour of the day on the days before."""

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self.settings, self.clock = settings, clock
        self._history: dict[int, deque[Array]] = defaultdict(partial(deque, maxlen=USUAL_DAYS))
        self._hour, self._observed, self._judged = -math.inf, 0.0, True
        self._pig_seconds = np.zeros(len(settings.behaviours))

    def step(self, time: float, counts: Array, seconds: float) -> Iterator[Alert]:
        """`counts` held for the `seconds` before `time`."""
        self._pig_seconds += counts[self.settings.behaviours] * seconds
        self._observed += seconds
        moved_on = not self._hour <= time < self._hour + HOUR
        if not self._judged and (moved_on or time + self.settings.every >= self._hour + HOUR):
            self._judged = True
            if self._observed >= FEWEST_SECONDS and self._pig_seconds.any():
                yield from self._judge(self._pig_seconds / self._pig_seconds.sum())
        if moved_on:
            self._hour, self._observed, self._judged = self.clock.hour_start(time), 0.0, False
            self._pig_seconds[:] = 0

    def _judge(self, shares: Array) -> Iterator[Alert]:
        earlier = self._history[self.clock.local(self._hour).hour]
        if len(earlier) >= FEWEST_DAYS:
            low, high = np.min(earlier, 0), np.max(earlier, 0)
            for n in np.flatnonzero((shares < low - USUAL_MARGIN) | (shares > high + USUAL_MARGIN)):
                name = self.settings.ethogram.classes[self.settings.behaviours[n]]
                usual = f"it was {low[n]:.0%} to {high[n]:.0%} on {len(earlier)} earlier days"
                message = f"{name} took {shares[n]:.0%} of the hour from {self.clock.show(self._hour)}; {usual}"
                yield Alert(self._hour + HOUR, "unusual", name, message)
        earlier.append(shares)
