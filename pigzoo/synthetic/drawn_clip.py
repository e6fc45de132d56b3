"""A drawn clip with a known script: a variable frame rate, a gap, a fight and a mounting, across midnight."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..boxes import Array
from ..media.video_writer import VideoWriter
from .drawn import Pen, Pig, draw

NAME = "drawn_20270101_235800.mp4"
SECONDS = 240
GAP = (150, 170)

# From each second on: what happens at the feeder, at the drinker, and at three places on the floor.
SCRIPT = {
    0: ("standing_eating", None, "side_lying", "lying_idle", "standing_idle"),
    40: ("standing_eating", None, "side_lying", "lying_idle", "fighting"),
    60: (None, "standing_drinking", "side_lying", "lying_idle", "standing_idle"),
    100: ("standing_eating", None, "side_lying", "sitting_idle", "lying_idle"),
    130: (None, None, "side_lying", "side_lying", "lying_idle"),
    190: (None, "standing_drinking", "side_lying", "lying_idle", "mounting"),
    210: ("standing_eating", None, "side_lying", "lying_idle", "lying_idle"),
}
_PLACES = (((0, 0), 0.3), ((0, 0), 0.2), ((150, 290), 0.2), ((260, 300), 2.7), ((470, 130), 0.25))
_PEN = Pen()


def pigs_at(second: float) -> list[Pig]:
    behaviours = SCRIPT[max(start for start in SCRIPT if start <= second)]
    pigs = []
    for index, (behaviour, (snout, heading)) in enumerate(zip(behaviours, _PLACES, strict=True)):
        if behaviour:
            sway = 0.02 if "lying" in behaviour else 0.12
            pigs += _PEN.place(Pig(behaviour, snout, heading + sway * math.sin(second / 2 + index), shade=0.95))
    return pigs


def frame_at(second: float) -> tuple[Array, Array, Array]:
    """The picture, its true boxes and their class ids."""
    return draw(_PEN, pigs_at(second))


def frame_times() -> Iterator[float]:
    rng, second = np.random.default_rng(0), 0.0
    while second < SECONDS:
        if not GAP[0] <= second < GAP[1]:
            yield second
        second = round(second + float(rng.choice([0.2, 0.4, 0.5])), 3)


def scripted_shares() -> dict[str, float]:
    """Each behaviour's true share of the observed pig-time."""
    seconds = Counter(p.behaviour for s in range(SECONDS) if not GAP[0] <= s < GAP[1] for p in pigs_at(s))
    return {name: count / seconds.total() for name, count in seconds.most_common()}


def write_clip(folder: Path) -> Path:
    with VideoWriter(folder / NAME) as writer:
        for second in frame_times():
            writer.add(second, frame_at(second)[0])
    return folder / NAME
