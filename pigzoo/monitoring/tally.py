"""Adding one camera's samples up into pig-time, in one pass and in bounded memory."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from .. import boxes
from ..boxes import Array
from ..ethogram import FACTORS
from .clock import HOUR
from .settings import Settings
from .store import Moment, Recording
from .zones import Layout, inside

TIMELINE_BINS, MAP_COLUMNS, MAP_ROWS = 480, 64, 40
UNSPECIFIED = "unspecified"


@dataclass
class Period:
    observed: float
    pig_seconds: Array
    """For each class."""
    use: Array
    """For each place: pig-seconds, and seconds with at least one pig."""

    def __add__(self, other: Period) -> Period:
        return Period(self.observed + other.observed, self.pig_seconds + other.pig_seconds, self.use + other.use)


class Tally:
    def __init__(self, number: int, name: str, settings: Settings, recordings: Sequence[Recording]) -> None:
        recordings = [one for one in recordings if one.clock == "offset"] or recordings  # the two kinds do not mix
        self.number, self.name, self.settings, self.recordings = number, name, settings, recordings
        self.clock = settings.clock(all(one.clock != "offset" for one in recordings))
        self.start = min((one.start for one in recordings), default=0.0)
        self.end = max((one.start + max(one.seen, one.claimed) for one in recordings), default=0.0)
        self.layout = Layout.of(settings.zones, name)
        meanings = settings.ethogram.meanings
        self._is_pig = np.array([not meaning.facility for meaning in meanings])
        self._lies = np.array([meaning.lies for meaning in meanings])
        self._facilities = np.flatnonzero(~self._is_pig)
        self.places = [("facility", settings.ethogram.classes[k]) for k in self._facilities]
        self.places += [("zone", zone) for zone in self.layout.zones]
        self.hours: dict[float, Period] = defaultdict(self._empty)
        self.gaps: list[tuple[float, float]] = []
        self.samples = 0
        self.bin_seconds = max((self.end - self.start) / TIMELINE_BINS, settings.every)
        self.timeline = np.zeros((max(math.ceil((self.end - self.start) / self.bin_seconds), 1), 1 + len(meanings)))
        """For each stretch of time: observed seconds, then pig-seconds of each class."""
        self.mapped = "lying pigs" if self._lies.any() else "pigs"
        self.map = np.zeros((MAP_ROWS, MAP_COLUMNS))

    def _empty(self) -> Period:
        return Period(0.0, np.zeros(len(self._is_pig)), np.zeros((len(self.places), 2)))

    def add(self, moments: Iterable[Moment]) -> Iterator[tuple[Moment, float, Array]]:
        """Yields each sample with the seconds that it stands for and its count of each class, while adding it up.

        A sample stands until the next one. Before a gap it stands only to the end of its recording, if that is next.
        """
        ends = {one.key: one.start + one.seen for one in self.recordings}
        longest, reached = self.settings.longest_step, self.start
        for moment, following in pairwise(chain(moments, [None])):
            assert moment is not None
            is_last = following is None or following.recording != moment.recording
            until = min(max(ends[moment.recording], moment.time), moment.time + longest) if is_last else moment.time
            if following and following.time - until <= longest:
                until = following.time
            if moment.time - reached > 1e-3:
                self.gaps.append((reached, moment.time))
            reached = until
            counts = np.bincount(moment.found.class_id, minlength=len(self._is_pig)) * self._is_pig
            self._spread(moment, until, counts)
            self.samples += 1
            yield moment, until - moment.time, counts
        if self.end - reached > 1e-3:
            self.gaps.append((reached, self.end))

    def _spread(self, moment: Moment, until: float, counts: Array) -> None:
        found = moment.found
        pigs = found.xyxy[self._is_pig[found.class_id]]
        present = [
            (boxes.intersection(pigs, found.xyxy[found.class_id == k]) > 0).any(1).sum() for k in self._facilities
        ]
        present += [inside(zone, pigs, moment.size).sum() for zone in self.layout.zones.values()]
        use = np.array([(count, count > 0) for count in present]).reshape(-1, 2)
        time = moment.time
        while time < until:
            hour = self.clock.hour_start(time)
            row = min(int((time - self.start) / self.bin_seconds + 1e-6), len(self.timeline) - 1)
            bin_end = self.start + (row + 1) * self.bin_seconds if row < len(self.timeline) - 1 else until
            seconds = (end := min(until, hour + HOUR, max(bin_end, time + 1e-3))) - time
            self.hours[hour] += Period(seconds, counts * seconds, use * seconds)
            self.timeline[row] += np.append(1, counts) * seconds
            time = end
        mapped = found.xyxy[self._lies[found.class_id]] if self._lies.any() else pigs
        cells = (boxes.centres(mapped) / moment.size * (MAP_COLUMNS, MAP_ROWS)).astype(int)
        np.add.at(
            self.map, (cells[:, 1].clip(0, MAP_ROWS - 1), cells[:, 0].clip(0, MAP_COLUMNS - 1)), until - moment.time
        )

    @property
    def total(self) -> Period:
        return sum(self.hours.values(), self._empty())

    @property
    def unobserved(self) -> float:
        return sum(end - start for start, end in self.gaps)

    def grouped(self, by_day: bool) -> dict[str | int, Period]:
        """By date, or by hour of the day."""
        periods: dict[str | int, Period] = defaultdict(self._empty)
        for hour, period in self.hours.items():
            periods[self.clock.day(hour) if by_day else self.clock.local(hour).hour] += period
        return periods

    def budget(self, period: Period) -> Iterator[tuple[str, str, float, float | None]]:
        """By behaviour and by each factor: the name, its pig-seconds, and its share of all of them if there are any."""
        ethogram, total = self.settings.ethogram, float(period.pig_seconds.sum())
        for by in ("behaviour", *FACTORS):
            sums: dict[str, float] = defaultdict(float)
            for k in self.settings.behaviours:
                name = ethogram.classes[k] if by == "behaviour" else getattr(ethogram.meanings[k], by) or UNSPECIFIED
                sums[name] += float(period.pig_seconds[k])
            yield from ((by, name, seconds, seconds / total if total else None) for name, seconds in sums.items())
