"""Which camera is which: one folder often holds the recordings of several."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from ..observation.names import camera_words, without_times
from ..observation.sources import MAX_CAMERAS
from .rules import Rules
from .stamps import Stamped, covered, share_at_once

Groups = dict[str, list[Stamped]]


class Mark(NamedTuple):
    """Something in a recording's path that may name its camera."""

    where: str
    of: Callable[[Stamped], str]
    is_whole_name: bool


def split_cameras(stamped: Sequence[Stamped], is_named: bool, rules: Rules, notes: list[str]) -> Groups:
    """The recordings of each camera in a source, by what tells it apart. That is empty if there is only one.

    A source that the user named is one camera, unless its footage runs at the same time.
    """
    groups: Groups = {"": list(stamped)}
    if not is_named:
        by_words = _grouped(stamped, lambda one: camera_words(one.recording.name))
        if 2 <= len(by_words.keys() - {""}) <= MAX_CAMERAS:
            notes.append("The folders or the files are named after pens or channels, so each is a camera.")
            groups = by_words
    cameras: Groups = {}
    pending = list(groups.items())
    while pending:
        label, members = pending.pop()
        parts = _split_once(members, is_named, rules, notes)
        if parts:
            pending += [(f"{label} {part}".strip(), own) for part, own in parts.items()]
        else:
            cameras.setdefault(label, []).extend(members)
    return cameras


def _split_once(members: Sequence[Stamped], is_named: bool, rules: Rules, notes: list[str]) -> Groups | None:
    timed = [one for one in members if one.time and one.time_from != "live" and not is_in_repeated_hour(one, rules)]
    if len(timed) < 2:
        return None
    mark = _mark_of_simultaneous(timed)
    why = "runs at the same time"
    if mark is None and not is_named:
        mark = _mark_of_alternating(timed)
        why = "takes turns"
    if mark is None:
        return None
    note = f"Footage that {why} is told apart by {mark.where}."
    if note not in notes:
        notes.append(note)
    return _grouped(members, mark.of)


def is_in_repeated_hour(one: Stamped, rules: Rules) -> bool:
    """When summer time ends, a name in local time stands for either of two moments."""
    if one.time is None or one.time.tzinfo:
        return False
    local = one.time.replace(tzinfo=rules.zone)
    return local.replace(fold=1).timestamp() > local.timestamp()


def _mark_of_simultaneous(timed: Sequence[Stamped]) -> Mark | None:
    """The mark that saves most footage from being counted as an overlap, for each camera that it adds."""
    if share_at_once(timed) < 1e-6:
        return None
    as_one = covered(timed)
    best = None
    best_saving = 0.0
    for mark in _marks(timed):
        lengths = [covered(own) for own in _grouped(timed, mark.of).values()]
        saved = sum(lengths) - as_one
        # A counter tells every file apart, but saves little of all that it cuts off.
        is_camera = 2 <= len(lengths) <= MAX_CAMERAS and saved > 0.25 * (sum(lengths) - max(lengths))
        if is_camera and saved / len(lengths) > best_saving + 1e-6:
            best = mark
            best_saving = saved / len(lengths)
    return best


def _mark_of_alternating(timed: Sequence[Stamped]) -> Mark | None:
    """Cameras that record on motion may never run at once, but their names take turns. Week 1 and week 2 do not."""
    in_order = sorted(timed, key=lambda one: one.start)
    for mark in _marks(timed):
        if not mark.is_whole_name:
            continue
        names = [name for name in map(mark.of, in_order) if re.search(r"[^\W\d_]", name)]
        turns = sum(earlier != later for earlier, later in pairwise(names))
        if 2 <= len(set(names)) <= min(turns, MAX_CAMERAS, len(names) / 1.5):
            return mark
    return None


def _marks(timed: Sequence[Stamped]) -> list[Mark]:
    """Each level of folders, the files' names, and each word in those."""

    def folder(depth: int) -> Mark:
        return Mark("its folder", lambda one: without_times(_item(one.folders, depth)), True)

    def word(place: int) -> Mark:
        return Mark("its files' names", lambda one: _item(_words(one), place), False)

    marks = [folder(depth) for depth in range(max(len(one.folders) for one in timed))]
    marks.append(Mark("its files' names", lambda one: one.series, True))
    marks += [word(place) for place in range(max(len(_words(one)) for one in timed))]
    return marks


def _words(one: Stamped) -> list[str]:
    return re.findall(r"[^\W_]+", f"{one.series} {without_times(one.name.after)}")


def _item(items: Sequence[str], place: int) -> str:
    return items[place] if place < len(items) else ""


def _grouped(stamped: Sequence[Stamped], label_of: Callable[[Stamped], str]) -> Groups:
    groups = defaultdict(list)
    for one in stamped:
        groups[label_of(one)].append(one)
    return dict(groups)
