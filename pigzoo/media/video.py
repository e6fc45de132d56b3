"""The one video reader. Time comes from timestamps, and only the frames that a sample needs are decoded."""

from __future__ import annotations

import math
import time
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from ..boxes import Array
from ..errors import PigzooError, host_of, require
from .images import MAX_PIXELS
from .sampling import Pick, Sampler
from .sources import is_stream

TIMEOUT_S = 10.0
MAX_HELD_BYTES = 64 << 20
"""Packets wait undecoded in case a key frame makes them needless, but never more than this."""
SEEK_FROM_S = 60.0
"""A shorter video has too few key frames to choose from, and is quick to decode."""

_UNTIMED = ("mpjpeg", "mjpeg", "h264", "hevc")
"""Streams that carry no timestamps. Their frames are timed as they arrive."""
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
"""Recorders write tags that are not UTF-8. PyAV 19 takes those unasked, and refuses the option."""


class Refused(PigzooError):
    """A camera answered, and did not accept the user name or the password."""


class Frame(NamedTuple):
    second: float
    """From the video's first frame."""
    bgr: Array


class Video:
    """A file or a network stream, to be read once."""

    def __init__(self, source: str | Path, timeout: float = TIMEOUT_S) -> None:
        self.live = is_stream(source)
        self.name = host_of(str(source)) if self.live else str(source)
        self._source = source
        self._container = self._open(timeout)
        try:
            streams = self._container.streams.video
            require(streams and streams[0].codec_context, f"{self.name}: holds no video that can be decoded")
            self._decoder: Any = streams[0].codec_context
            require(self._decoder.width * self._decoder.height <= MAX_PIXELS, f"{self.name}: its frames are too large")
        except PigzooError:
            self._container.close()
            raise
        # Threads that each take a frame hold frames back, which a live camera cannot afford.
        self._decoder.thread_type = "SLICE" if self.live else "AUTO"
        self._closing = ExitStack()
        self._converter = VideoReformatter()
        self.end = 0.0
        """How far the video has been read, in seconds."""
        self.fault: str | None = None
        """Set if the video ended early or had damaged frames."""

    def _open(self, timeout: float) -> InputContainer:
        try:
            if self.live:
                options = {"rtsp_flags": "prefer_tcp", "analyzeduration": "1000000"}
                return av.open(str(self._source), options=options, timeout=timeout, **_ANY_TAGS)
            # A playlist posing as a video file must not reach the network.
            return av.open(str(Path(self._source).absolute()), options={"protocol_whitelist": "file"}, **_ANY_TAGS)
        except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
            raise Refused(f"{self.name}: refused the user name or the password") from None
        except av.FFmpegError as error:
            message = f"{self.name}: cannot be opened ({error.strerror})"
            if not self.live and Path(self._source).exists():
                message += "; it is not a video, or it was cut off before its index"
            raise PigzooError(message) from None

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
        """The frames that a `Sampler` chooses. Those up to `after` are passed over without being decoded."""
        require(0 <= every < math.inf, f"every must be 0 or more seconds, not {every}")
        held: list[Any] = []
        wanted: dict[int, float] = {}
        # In a file, two decoders take turns, so that one starts on a key frame while the other finishes.
        decoder = self._decoder
        spare = self._second_decoder() if every and not self.live else decoder
        for packet, picks in self._picks(Sampler(every, regular)):
            for pick in picks:
                if pick.second > after:
                    wanted[pick.packet.pts] = pick.second
            starts_over = packet is None or (packet.is_keyframe and every > 0)
            if not starts_over:
                held.append(packet)
            needed = _needed(held, wanted if picks else {})
            feed = [(decoder, one) for one in held[:needed]]
            held = held[needed:]
            if starts_over:
                is_wanted = packet is not None and packet.pts in wanted
                key_frame = [(spare, packet)] if is_wanted else []
                drain = [(decoder, None)]
                feed += drain + key_frame if spare is decoder else key_frame + drain
                held = [] if is_wanted else [packet]
                decoder, spare = spare, decoder
            decoded: Iterable[Frame] = self._decode(feed, wanted)
            if starts_over:
                decoded = sorted(decoded, key=lambda frame: frame.second)
            for frame in decoded:
                if frame.second > after:
                    after = frame.second
                    yield frame
            wanted = {pts: second for pts, second in wanted.items() if second > after}
        require(after >= 0, f"{self.name}: {self.fault or 'holds no frame'}")

    def _picks(self, sampler: Sampler) -> Iterator[tuple[Any, list[Pick]]]:
        """Each packet with the frames that its arrival shows to be needed, and at the end None with the rest."""
        for second, complete, packet in self._packets():
            yield packet, sampler.add(second, complete, packet)
        yield None, sampler.finish()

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
        origin = None
        last_key = math.inf
        latest = 0.0
        last_step = 0.0
        try:
            for packet in self._container.demux(video=0):
                if not packet.size or (origin is None and not packet.is_keyframe):
                    continue
                if self.live and self._container.format.name in _UNTIMED:
                    packet.pts = packet.dts = round(time.monotonic() / packet.time_base)
                if packet.pts is None:
                    packet.pts = packet.dts
                if packet.pts is None:
                    require(origin is not None, f"{self.name}: has no timestamps; export it from the recorder as MP4")
                    continue
                tick = float(packet.time_base)
                shows = packet.pts * tick
                decodes = shows if packet.dts is None else min(packet.dts * tick, shows)
                if origin is None or (packet.is_keyframe and shows < last_key):
                    # The first frame, or the camera's clock has started over. A trimmed file starts with hidden frames.
                    origin = (max(shows, 0) if packet.is_discard else shows) - self.end
                if packet.is_keyframe:
                    last_key = shows
                second = round(shows - origin, 6)
                if second >= latest:
                    step = second - latest
                    lasts = min(packet.duration * tick if packet.duration else step, 1)
                    if step > 1 and math.isclose(step, last_step, rel_tol=0.2):
                        lasts = step  # a time-lapse
                    latest = second
                    last_step = step
                    self.end = second + lasts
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
                decoded = []
                self.fault = self.fault or f"has damaged frames before {self.end:.1f} s"
            if packet is None:
                decoder.flush_buffers()
            for frame in decoded:
                if frame.pts in wanted:
                    yield Frame(wanted[frame.pts], self._upright_bgr(frame))


def _needed(held: Sequence[Any], wanted: Container[int]) -> int:
    """How many of the held packets to decode now: up to the last wanted one, or all if they take too much room."""
    if len(held) % 256 == 255 and sum(packet.size for packet in held) > MAX_HELD_BYTES:
        return len(held)
    if not wanted:
        return 0
    return max((place + 1 for place, packet in enumerate(held) if packet.pts in wanted), default=0)
