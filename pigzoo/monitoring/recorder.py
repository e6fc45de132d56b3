"""Taking one camera's frames into the store, with the events, alerts and pictures that they give rise to."""

import logging
import time
from contextlib import ExitStack

import cv2

from ..boxes import Array
from ..detections import Detections
from ..errors import require
from ..files import write_bytes
from ..media.drawing import annotate
from ..media.images import encode_jpeg, fit
from ..media.video_writer import VideoWriter
from .cameras import Camera
from .store import Event, Moment, Recording, Store
from .watcher import Alert, Watcher
from .zones import Layout

log = logging.getLogger(__name__)

SNAPSHOT_SIDE = 960


def backdrop_of(camera: int) -> str:
    return f"snapshots/camera{camera}.jpg"


class Recorder:
    def __init__(self, store: Store, camera: Camera, posts: bool, films: bool) -> None:
        self.store, self.camera, self.posts, self.films = store, camera, posts, films
        self.number = store.camera_id(camera.name, camera.identity)
        self.layout = Layout.of(store.settings.zones, camera.name)
        self.began = self.heard = time.time()
        self.alerted = False
        """Set when an alert is stored, which should then be committed and sent without delay."""
        self._watcher: Watcher | None = None
        self._size: tuple[int, int] | None = None
        self._film: tuple[str, VideoWriter] | None = None
        self._filming = ExitStack()
        self._finite = camera.stream is None

    def watcher(self) -> Watcher:
        """Made on first need, since only a recording tells whether the camera's times are times of day."""
        if self._watcher is None:
            settings = self.store.settings
            self._watcher = Watcher(
                self.number,
                settings,
                settings.clock(all(one.clock != "offset" for one in self.store.recordings(self.number))),
            )
            for moment in self.store.moments(self.number, as_added=True):
                for _ in self._watcher.step(moment):
                    pass
        return self._watcher

    def take(self, recording: Recording, at: float, bgr: Array, found: Detections) -> None:
        size, watcher = (bgr.shape[1], bgr.shape[0]), self.watcher()
        if size != self._size:
            self.layout.check(size, self.camera.name)
            self._size = size
            if not (self.store.folder / backdrop_of(self.number)).exists():
                self._save_picture(backdrop_of(self.number), bgr)
        offsets = recording.clock == "offset"
        require(
            offsets != watcher.clock.absolute, f"{self.camera.name} has recordings both with and without a time of day"
        )
        self.heard, self._finite = time.time(), recording.clock != "live"
        moment = Moment(at, recording.key, size, found[self.layout.counted(found.xyxy, size)])
        if not self.store.add(self.number, moment):
            return
        for news in watcher.step(moment):
            if isinstance(news, Event):
                self.store.put(news)
                if news.start == at:
                    self._save_picture(news.snapshot, annotate(bgr, moment.found))
            else:
                self._alert(news, watcher)
        if self.films:
            self._add_to_film(recording, at, annotate(bgr, moment.found))

    def keep_watch(self) -> None:
        """For a stream: time passes whether or not frames come, and silence is news."""
        if self._finite:
            return
        now, settings = time.time(), self.store.settings
        silent = now - self.heard > settings.longest_step
        if silent:
            self.store.put(
                Recording(self.number, f"silent from {self.heard:.3f}", "", "live", self.heard, 0, now - self.heard)
            )
        if silent and now - self.heard > settings.silence:
            watcher = self.watcher()
            self._alert(watcher.silent_since(self.began if self._size is None else watcher.last or self.began), watcher)

    def close(self) -> None:
        self._filming.close()

    def _save_picture(self, name: str, bgr: Array) -> None:
        write_bytes(
            self.store.folder / name, encode_jpeg(fit(bgr, min(SNAPSHOT_SIDE, max(bgr.shape)), cv2.INTER_AREA), 80)
        )

    def _alert(self, alert: Alert, watcher: Watcher) -> None:
        body = alert._asdict() | {"camera": self.camera.name, "time": watcher.clock.show(alert.time)}
        body["id"] = f"{self.camera.name}/{alert.kind}/{alert.behaviour or ''}/{alert.time:.3f}"
        if self.store.add_alert(self.number, alert.time, body, self.posts):
            log.warning(f"ALERT {self.camera.name}: {alert.message}")
            self.alerted = True

    def _add_to_film(self, recording: Recording, at: float, picture: Array) -> None:
        """A film for each recording, and a new one after a restart."""
        if not self._film or self._film[0] != recording.key:
            self._filming.close()
            path = self.store.folder / "annotated" / f"camera{self.number}_{round(1000 * at):013}.mp4"
            self._film = recording.key, self._filming.enter_context(VideoWriter(path))
        self._film[1].add(at - recording.start, picture)
