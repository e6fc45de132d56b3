"""Which frames of a video to take, decided from its packets alone, so that most need never be decoded."""

import math
from typing import Any, NamedTuple

SLACK = 0.005
"""Of the interval. At 29.97 frames a second, key frames "every 2 s" are 2.002 s apart."""
EPSILON = 1e-6


class Pick(NamedTuple):
    second: float
    packet: Any


class Sampler:
    """Is shown the packets in decoding order, and says which frames their arrival shows to be needed.

    Frames are at most `every` seconds apart, and include those on both sides of any longer gap. Key frames are
    taken when they come early, since they decode alone. With `regular`, the frames are instead the first at or
    after each multiple of `every`.
    """

    def __init__(self, every: float, regular: bool) -> None:
        self.every = every
        self.regular = regular
        self.reach = every * (1 + SLACK)
        self.last_taken = -math.inf
        self.last_key = 0.0
        self.key_spacing = math.inf
        self.waiting: list[Pick] = []
        """Frames that may still be needed. With B-frames, they do not come in order of time."""

    def add(self, second: float, complete: float, packet: Any) -> list[Pick]:
        """`second` is when the packet is shown, and `complete` the time up to which all frames have come."""
        picks = []
        if packet.is_keyframe and self.every:
            # Frames before a key frame cannot be had after it, so whatever is due among them is taken now.
            picks += self._due(second)
            self.key_spacing = second - self.last_key or self.key_spacing
            self.last_key = second
            self.waiting = []
        if second > self.last_taken and second >= self.last_key and not packet.is_discard:
            next_key_is_late = second + self.key_spacing > self.last_taken + self.reach
            if not self.every:
                picks.append(Pick(second, packet))
            elif packet.is_keyframe and not self.regular and next_key_is_late:
                self.last_taken = second
                picks.append(Pick(second, packet))
            else:
                self.waiting.append(Pick(second, packet))
        return picks + self._due(complete)

    def finish(self) -> list[Pick]:
        return self._due(max((pick.second for pick in self.waiting), default=0))

    def _due(self, complete: float) -> list[Pick]:
        picks = []
        patience = 0 if self.regular else self.reach
        while self.waiting and complete > self.last_taken + patience:
            self.waiting.sort(key=lambda pick: pick.second)
            place = self._first_in_next_slot(complete) if self.regular else self._last_within_reach(complete)
            if place is None:
                break
            picks.append(self.waiting[place])
            self.last_taken = self.waiting[place].second
            self.waiting = self.waiting[place + 1 :]
        return picks

    def _first_in_next_slot(self, complete: float) -> int | None:
        slot = math.floor(self.last_taken / self.every + EPSILON) + 1 if self.last_taken >= 0 else 0
        self.waiting = [pick for pick in self.waiting if pick.second >= (slot - EPSILON) * self.every]
        if self.waiting and self.waiting[0].second <= complete + EPSILON:
            return 0
        return None

    def _last_within_reach(self, complete: float) -> int | None:
        """After a gap none is within reach, and the first frame past the gap is taken."""
        within = sum(pick.second <= self.last_taken + self.reach for pick in self.waiting)
        if within:
            return within - 1
        if self.waiting[0].second <= complete + EPSILON:
            return 0
        return None
