"""Reading one camera: its recordings in order of time, or its stream, connecting again whenever that drops."""

import logging
import re
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..boxes import Array
from ..data.grouping import natural_key
from ..errors import PigzooError, require
from ..media.video import Video
from .cameras import Camera
from .clock import parse_zone, time_in_name
from .settings import Settings
from .store import Recording

log = logging.getLogger(__name__)

LONGEST_WAIT_S = 10
USUAL_OVERLAP_S = 10
"""Recorders often repeat a few seconds at the start of the next file."""


class Reading(NamedTuple):
    """A frame; or with none, news about its recording; or with no recording either, a file that cannot be read."""

    recording: Recording | None
    time: float = 0
    bgr: Array | None = None
    fault: str | None = None


class Reader:
    """`earlier` are the camera's stored recordings. What they cover is never read again."""

    def __init__(
        self, number: int, camera: Camera, settings: Settings, earlier: list[Recording], stop: threading.Event
    ):
        self.number, self.camera, self.settings, self.stop = number, camera, settings, stop
        self.known = {recording.key: recording for recording in earlier}

    def __iter__(self) -> Iterator[Reading]:
        return self._stream(self.camera.stream) if self.camera.stream else self._files()

    def _end(self) -> float:
        return max((one.start + one.seen for one in self.known.values()), default=self.settings.start or 0.0)

    def _own_time(self, file: Path) -> tuple[float, str] | None:
        if (named := time_in_name(file, parse_zone(self.settings.timezone))) is not None:
            return named, "name"
        with Video(file) as video:
            return (video.created.timestamp(), "metadata") if video.created else None

    def _shift(self, first: float) -> float:
        """How wrong the camera's clock is, by --start. Once stored it holds, whichever recording is now the first."""
        if self.settings.start is None:
            return 0
        for recording in self.known.values():
            if timed := re.fullmatch(r"[^/]* at (-?[\d.]+)", recording.key):
                return recording.start - float(timed[1])
        return self.settings.start - first

    def _files(self) -> Iterator[Reading]:
        own = {}
        for file in self.camera.files:
            try:
                own[file] = self._own_time(file)
            except PigzooError as error:
                yield Reading(None, fault=str(error))
        timed = {file: stamp for file, stamp in own.items() if stamp}
        stated, clocks = self.settings.start, {one.clock for one in self.known.values()}
        # Files exported in one go all carry the moment of the export, which says nothing about them.
        exported = len(timed) > 1 and set(timed.values()) == {(next(iter(timed.values()))[0], "metadata")}
        in_a_row = stated is not None and len(timed) < len(own)
        if exported or in_a_row or "offset" in clocks or not (timed or (clocks and stated is None)):
            order, timed = sorted(own, key=lambda file: (file.parent, natural_key(file))), {}
            fallback = "offset" if stated is None else "option"
        else:
            order, fallback = sorted(own, key=lambda file: (timed.get(file, (0,))[0], file)), None
        shift = self._shift(min((stamp for stamp, _ in timed.values()), default=0))
        for file in order:
            if self.stop.is_set():
                return
            try:
                stamp, clock = timed.get(file, (None, fallback))
                key, size = (
                    f"{file.parent.name}/{file.name}" if stamp is None else f"{file.name} at {stamp}",
                    file.stat().st_size,
                )
                if (done := self.known.get(key)) and done.size == size:
                    yield from [Reading(None, fault=done.fault)] if done.fault else []
                    continue
                with Video(file) as video:
                    require(clock, f"{file}: has no time in its name or metadata, while this camera's other files do")
                    start = self._end() if stamp is None else stamp + shift
                    yield from self._read(
                        video, key, file.name, str(clock) if stated is None else "option", start, size
                    )
            except (PigzooError, OSError) as error:
                yield Reading(None, fault=str(error))

    def _read(self, video: Video, key: str, name: str, clock: str, start: float, size: int | None) -> Iterator[Reading]:
        recording = self.known.get(key) or Recording(self.number, key, name, clock, round(start, 3))
        start, length = recording.start, video.duration or float("inf")
        others = [(one.start, one.start + one.seen) for one in self.known.values() if one.key != key]
        covered = [(begin, end) for begin, end in others if end > start and begin < start + length]
        recording = self.known[key] = replace(recording, size=None, fault=None)
        # Time is stored in milliseconds, so a frame within one of what was seen is that frame.
        for frame in video.frames(self.settings.every, after=recording.seen + 1e-3 if recording.seen else -1):
            if self.stop.is_set():
                return
            recording.seen = round(frame.second, 3)
            if not any(begin <= start + frame.second < end - 1e-3 for begin, end in covered):
                yield Reading(replace(recording), round(start + frame.second, 3), frame.bgr)
        recording.seen, recording.size = round(video.end, 3), size
        recording.claimed = (video.duration or 0) if video.fault else 0
        overlap = max((min(end, start + video.end) - max(begin, start) for begin, end in covered), default=0)
        if overlap > min(USUAL_OVERLAP_S, video.end / 2) and clock != "live":
            video.fault = (
                f"by its {clock} it overlaps another recording of this camera for {overlap:.0f} s, counted once"
            )
        recording.fault = video.fault and f"{video.name}: {video.fault}"
        yield Reading(replace(recording), fault=None if clock == "live" else recording.fault)

    def _stream(self, address: str) -> Iterator[Reading]:
        wait, complained = 0.5, False
        while not self.stop.is_set():
            began = time.time()
            try:
                with Video(address) as video:
                    if video.duration:  # a recording that is only served like a stream
                        stated = self.settings.start or (video.created.timestamp() if video.created else None)
                        clock = "option" if self.settings.start else "metadata" if stated else "offset"
                        yield from self._read(video, "served", video.name, clock, stated or 0.0, None)
                        return
                    start = max(began, self._end())
                    for reading in self._read(video, f"from {start:.3f}", video.name, "live", start, None):
                        wait, complained = 0.5, False
                        yield reading
                    cause = f"{video.name}: {video.fault or 'the stream ended'}"
            except PigzooError as error:
                cause = str(error)
            if not complained and not self.stop.is_set():
                log.warning(f"{self.camera.name}: {cause}; connecting again until it answers")
            self.stop.wait(wait)
            wait, complained = min(1.5 * wait, LONGEST_WAIT_S), True
