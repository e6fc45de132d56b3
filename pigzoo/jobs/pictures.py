"""What `monitor` keeps of the frames while it has them: stills for the report and for events, and annotated video."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from ..behaviour.cameras import Camera
from ..behaviour.rules import Rules
from ..behaviour.samples import detections_in
from ..behaviour.zones import Layout
from ..detections import Detections
from ..errors import PigzooError
from ..media.drawing import annotate
from ..media.video_writer import VideoWriter
from ..observation.readers import Reading
from ..observation.records import FrameRecord, Recording, State

LONGEST_BETWEEN_STILLS_S = 1800


@dataclass
class Progress:
    """How far one camera has come."""

    camera: Camera
    seen: float
    """Seconds of footage, in earlier runs too."""
    next_still: float = 0.0
    recording: Recording | None = None
    second: float = 0.0
    last_sight: dict[int, float] = field(default_factory=dict)
    """For each tracked class, the second of this recording at which it was last seen."""
    layout: Layout | None = None
    film: VideoWriter | None = None
    filming: ExitStack = field(default_factory=ExitStack)


class Pictures:
    """The observer's listener. What it decides changes no table."""

    def __init__(self, folder: Path, cameras: Sequence[Camera], rules: Rules, films: bool) -> None:
        self.folder = folder
        self.rules = rules
        self.films = films
        self._starts: dict[int | None, float] = {}
        self._by_recording: dict[int | None, Progress] = {}
        self._by_source: dict[int, Progress] = {}
        for camera in cameras:
            progress = Progress(camera, seen=sum(one.recording.footage.seen for one in camera.recordings))
            self._by_source[camera.source.id] = progress
            for one in camera.recordings:
                self._by_recording[one.recording.id] = progress
                self._starts[one.recording.id] = one.start

    def __call__(self, reading: Reading, record: FrameRecord) -> bool:
        recording = reading.recording
        progress = self._by_recording.get(recording.id) or self._by_source[recording.source]
        if recording is not progress.recording:
            self._begin(progress, reading, record)
        progress.seen += reading.second - progress.second
        progress.second = reading.second

        begins_event = False
        if progress.layout and (self.rules.tracked or self.films):
            found = detections_in(record, progress.layout, self.rules)
            begins_event = self._begins_event(progress, found)
            if self.films:
                self._film(progress, reading, found)
        # Stills grow rarer as a camera's footage grows, so that a short clip has several too.
        is_due = progress.seen >= progress.next_still and record.state == State.OBSERVED
        if is_due:
            progress.next_still = progress.seen + min(progress.seen / 4, LONGEST_BETWEEN_STILLS_S)
        return is_due or begins_event

    def _begin(self, progress: Progress, reading: Reading, record: FrameRecord) -> None:
        progress.filming.close()
        progress.film = None
        progress.recording = reading.recording
        progress.second = reading.second
        progress.last_sight = {}
        if progress.layout is None:
            camera = progress.camera
            try:
                sizes = [*camera.sizes, (record.width, record.height)]
                progress.layout = self.rules.zones.drawing_for(camera.names).layout(sizes)
            except PigzooError:
                return  # The analysis names that fault.

    def _begins_event(self, progress: Progress, found: Detections) -> bool:
        begins = False
        for class_id in set(found.class_id.tolist()) & set(self.rules.tracked):
            begins |= progress.second - progress.last_sight.get(class_id, -1e9) > self.rules.longest_step
            progress.last_sight[class_id] = progress.second
        return begins

    def _film(self, progress: Progress, reading: Reading, found: Detections) -> None:
        """A film for each recording, and a new one after a restart."""
        if progress.film is None:
            time = self._starts.get(reading.recording.id, 0) + reading.second
            path = self.folder / "annotated" / f"camera{progress.camera.number}_{round(1000 * time):013}.mp4"
            progress.film = progress.filming.enter_context(VideoWriter(path))
        progress.film.add(reading.second, annotate(reading.bgr, found))

    def close(self) -> None:
        for progress in (*self._by_recording.values(), *self._by_source.values()):
            progress.filming.close()
