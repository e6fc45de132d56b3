"""The one video reader. Time comes from timestamps, and only the frames that a sample needs are decoded."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from ..boxes import Array
from ..errors import PigzooError, require
from .images import MAX_PIXELS
from .sources import is_stream, without_secrets

TIMEOUT_S = 10.0
MAX_HELD_BYTES = 64 << 20
"""Packets wait undecoded in case a key frame makes them needless, but never more than this."""
SEEK_FROM_S = 60.0
"""A shorter video has too few key frames to choose from, and is quick to decode."""
SLACK = 0.005
"""Of the interval. At 29.97 frames a second, key frames "every 2 s" are 2.002 s apart."""


_UNTIMED = ("mpjpeg", "mjpeg", "h264", "hevc")
"""Streams that carry no timestamps. Their frames are timed as they arrive."""
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
"""Recorders write tags that are not UTF-8. PyAV 19 takes those unasked, and refuses the option."""


class Frame(NamedTuple):
    second: float
    """From the video's first frame."""
    bgr: Array


class Video:
    """A file or a network stream, to be read once."""

    def __init__(self, source: str | Path, timeout: float = TIMEOUT_S) -> None:
        self.live, self.name = is_stream(source), without_secrets(str(source))
        # A playlist posing as a video file must not reach the network.
        options = (
            {"rtsp_flags": "prefer_tcp", "analyzeduration": "1000000"} if self.live else {"protocol_whitelist": "file"}
        )
        try:
            address = str(source if self.live else Path(source).absolute())
            self._container = av.open(address, options=options, timeout=timeout if self.live else None, **_ANY_TAGS)
        except av.FFmpegError as error:
            hint = (
                ""
                if self.live or not Path(source).exists()
                else "; it is not a video, or it was cut off before its index"
            )
            raise PigzooError(f"{self.name}: cannot be opened ({error.strerror}){hint}") from None
        try:
            self._stream = next(iter(self._container.streams.video), None)
            require(self._stream and self._stream.codec_context, f"{self.name}: holds no video that can be decoded")
            self._decoder: Any = self._container.streams.video[0].codec_context
            require(self._decoder.width * self._decoder.height <= MAX_PIXELS, f"{self.name}: its frames are too large")
        except PigzooError:
            self._container.close()
            raise
        # Threads that each take a frame hold frames back, which a live camera cannot afford.
        self._decoder.thread_type = "SLICE" if self.live else "AUTO"
        self._source, self._closing = source, ExitStack()
        self._converter = VideoReformatter()
        self.end = 0.0
        """How far the video has been read, in seconds."""
        self.fault: str | None = None
        """Set if the video ended early or had damaged frames."""

    def __enter__(self) -> Video:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()
        self._container.close()

    @property
    def duration(self) -> float | None:
        """What the header claims."""
        stream = self._container.streams.video[0]
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        return self._container.duration / av.time_base if self._container.duration else None

    @property
    def created(self) -> datetime | None:
        """The start of the recording by the file's metadata. Cameras without a clock say 1970 or 1904."""
        try:
            stated = datetime.fromisoformat(self._container.metadata.get("creation_time", "").replace("Z", "+00:00"))
        except ValueError:
            return None
        return stated if stated.year > 2000 else None

    def frames(self, every: float = 0, regular: bool = False, after: float = -1) -> Iterator[Frame]:
        """Frames at most `every` seconds apart, and the frames on both sides of any longer gap.

        Key frames are taken when they come early, since they decode alone. With `regular`, the frames are instead
        the first at or after each multiple of `every`. Those up to `after` are passed over without being decoded.
        """
        require(0 <= every < math.inf, f"every must be 0 or more seconds, not {every}")
        held: list[Any] = []
        wanted: dict[int, float] = {}
        # In a file, two decoders take turns, so that one starts on a key frame while the other finishes.
        decoder, spare = self._decoder, self._second_decoder() if every and not self.live else self._decoder
        for packet, picks in _choose(self._packets(), every, regular):
            wanted |= {pick.pts: at for at, pick in picks if at > after}
            starts_over = packet is None or (packet.is_keyframe and every > 0)
            held += [] if starts_over else [packet]
            needed = max((n + 1 for n, one in enumerate(held) if one.pts in wanted), default=0) if picks else 0
            if len(held) % 256 == 255 and sum(one.size for one in held) > MAX_HELD_BYTES:
                needed = len(held)
            feed, held = [(decoder, one) for one in held[:needed]], held[needed:]
            if starts_over:
                key, held = ([(spare, packet)], []) if packet is not None and packet.pts in wanted else ([], [packet])
                feed += [(decoder, None), *key] if spare is decoder else [*key, (decoder, None)]
                decoder, spare = spare, decoder
            decoded = self._decode(feed, wanted)
            for frame in sorted(decoded, key=lambda one: one.second) if starts_over else decoded:
                if frame.second > after:
                    after = frame.second
                    yield frame
            wanted = {pts: at for pts, at in wanted.items() if at > after}
        require(after >= 0, f"{self.name}: {self.fault or 'holds no frame'}")

    def frames_near(self, fractions: Sequence[float]) -> Iterator[Frame]:
        """A frame near each of these fractions of the video's length, or fewer where they fall together.

        A long video is not decoded between them: each is the key frame before its place.
        """
        duration = self.duration
        if not duration or duration < SEEK_FROM_S:
            every = (duration or SEEK_FROM_S) / len(fractions)
            yield from islice(self.frames(every, regular=True), len(fractions))
            return
        stream = self._container.streams.video[0]
        origin = float((stream.start_time or 0) * (stream.time_base or 0))
        seen = set()
        self._decoder.thread_type = "SLICE"
        for fraction in fractions:
            try:
                self._container.seek(round((origin + fraction * duration) * av.time_base))
                frame = next(self._container.decode(stream), None)
            except av.FFmpegError:
                continue
            if frame is not None and frame.time is not None and frame.time not in seen:
                seen.add(frame.time)
                yield Frame(max(frame.time - origin, 0), self._upright_bgr(frame))
        require(seen, f"{self.name}: holds no frame that can be decoded")

    def _upright_bgr(self, frame: av.VideoFrame) -> Array:
        pixels = self._converter.reformat(frame, format="bgr24").to_ndarray()
        return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))

    def _second_decoder(self) -> Any:
        return self._closing.enter_context(Video(self._source))._decoder

    def _packets(self) -> Iterator[tuple[float, float, Any]]:
        """From the first key frame on: each packet's time, the time up to which all frames have come, and itself."""
        origin, key, latest, step = None, math.inf, 0.0, 0.0
        try:
            for packet in self._container.demux(video=0):
                if not packet.size or (origin is None and not packet.is_keyframe):
                    continue
                if self.live and self._container.format.name in _UNTIMED:
                    packet.pts = packet.dts = round(time.monotonic() / packet.time_base)
                stamp = packet.pts = packet.dts if packet.pts is None else packet.pts
                if stamp is None:
                    require(origin is not None, f"{self.name}: has no timestamps; export it from the recorder as MP4")
                    continue
                tick = float(packet.time_base)
                shows, decodes = stamp * tick, min(stamp if packet.dts is None else packet.dts, stamp) * tick
                if origin is None or (packet.is_keyframe and shows < key):
                    # The first frame, or the camera's clock has started over. A trimmed file starts with hidden frames.
                    origin = (max(shows, 0) if packet.is_discard else shows) - self.end
                key = shows if packet.is_keyframe else key
                if (second := round(shows - origin, 6)) >= latest:
                    latest, step = second, packet.duration * tick if packet.duration else second - latest
                    self.end = latest + min(step, 1)
                yield second, decodes - origin, packet
        except av.FFmpegError as error:
            self.fault = f"could not be read past {self.end:.1f} s ({error.strerror})"
        # Some containers count their duration from 0, and not from the first frame.
        if not self.fault and (self.duration or 0) > self.end + max(origin or 0, 0) + 2:
            self.fault = f"ends at {self.end:.1f} s of the {self.duration:.1f} s that it claims"

    def _decode(self, feed: Sequence[tuple[Any, Any]], wanted: dict[int, float]) -> Iterator[Frame]:
        """Give each packet to its decoder. None drains a decoder, and readies it for a key frame."""
        for decoder, packet in feed:
            decoder.skip_frame = "DEFAULT" if packet is None or packet.pts in wanted else "NONREF"
            try:
                decoded = decoder.decode(packet)
            except av.FFmpegError:
                decoded, self.fault = [], self.fault or f"has damaged frames before {self.end:.1f} s"
            if packet is None:
                decoder.flush_buffers()
            for frame in decoded:
                if frame.pts in wanted:
                    yield Frame(wanted[frame.pts], self._upright_bgr(frame))


def _choose(
    packets: Iterator[tuple[float, float, Any]], every: float, regular: bool
) -> Iterator[tuple[Any, list[tuple[float, Any]]]]:
    """Pass each packet on with the frames, itself or earlier ones, that its arrival shows to be needed. None ends."""
    reach, last, key, spacing = every * (1 + SLACK), -math.inf, 0.0, math.inf
    waiting: list[tuple[float, Any]] = []

    def due(complete: float) -> Iterator[tuple[float, Any]]:
        nonlocal last, waiting
        while waiting and complete > (last if regular else last + reach):
            waiting.sort(key=lambda one: one[0])
            if regular:
                slot = math.floor(last / every + 1e-6) + 1 if every and last >= 0 else 0
                waiting = [one for one in waiting if one[0] >= (slot - 1e-6) * every]
                if not waiting or waiting[0][0] > complete + 1e-6:
                    return
            within = 0 if regular else sum(at <= last + reach for at, _ in waiting)
            if not within and waiting[0][0] > complete + 1e-6:
                return
            pick, waiting = waiting[max(within - 1, 0)], waiting[max(within, 1) :]
            last = pick[0]
            yield pick

    for second, complete, packet in packets:
        picks: list[tuple[float, Any]] = []
        if packet.is_keyframe and every:
            # Frames before a key frame cannot be had after it, so whatever is due among them is taken now.
            picks += due(second)
            spacing, key, waiting = second - key or spacing, second, []
        if second > last and second >= key and not packet.is_discard:
            if not every or (packet.is_keyframe and not regular and second + spacing > last + reach):
                last = second if every else last
                picks.append((second, packet))
            else:
                waiting.append((second, packet))
        yield packet, [*picks, *due(complete)]
    yield None, list(due(max((at for at, _ in waiting), default=0)))
