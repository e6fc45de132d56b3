"""The observing loop: a thread reads each feed, others run the model on streams, and this one writes the store."""

import logging
import queue
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from ..detections import Detections
from .frames import record_of, still_of
from .lots import KeptStills
from .progress import Progress
from .readers import Ending, Reading, WallClock
from .recordings import Lanes, Listener, Stretch
from .records import FrameRecord, Recording, State
from .store import Store

log = logging.getLogger(__name__)

COMMIT_EVERY_S = 1.0
FRAMES_AHEAD = 2


@dataclass(eq=False)
class Feed:
    """One stream's frames, or the stretches of all the recordings."""

    name: str
    read: Callable[[threading.Event], Iterator[Reading | Ending | Stretch]]
    watch: Recording | None = None
    """For a stream: the recording that stands for the time that it is watched."""
    stop: threading.Event = field(default_factory=threading.Event)
    places: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(FRAMES_AHEAD))
    """For frames that wait for the model, or stretches that wait for the store."""
    skipped: int = 0


@dataclass
class Arrival:
    feed: Feed
    news: Reading | Ending | Stretch | BaseException | None
    """None ends the feed."""
    is_skipped: bool = False
    found: Future[Detections] | None = None
    came: float = field(default_factory=time.monotonic)


class Observer:
    """Turns feeds into stored samples. It knows no zone and no alert.

    Args:
        lanes: The model, for the frames of streams.
        listener: For those too. A recording has its own.
    """

    def __init__(self, store: Store, lanes: Lanes, listener: Listener, progress: Progress, failed: list[str]) -> None:
        self.store = store
        self.lanes = lanes
        self.listener = listener
        self.progress = progress
        self.failed = failed
        self._threshold = store.model().threshold
        self._inbox: queue.SimpleQueue[Arrival] = queue.SimpleQueue()
        self._active: list[Feed] = []
        self._samples: dict[Recording, list[FrameRecord]] = defaultdict(list)
        self._stills: list[tuple[Recording, float, bytes]] = []
        self._for_audits = KeptStills(store.folder)
        self._committed = time.monotonic()
        self._caught_up = time.monotonic()
        """Everything that came before then has been taken."""

    def run(self, feeds: Sequence[Feed], duration: float | None) -> None:
        """Until every file is read, and for streams until `duration` is over or the user presses Ctrl+C."""
        self._active = list(feeds)
        threads = [threading.Thread(target=self._read, args=[feed], daemon=True) for feed in feeds]
        for thread in threads:
            thread.start()
        try:
            self._observe(time.monotonic() + (duration or float("inf")))
            self._commit()
        except KeyboardInterrupt:
            self._commit()
            if any(not feed.watch for feed in self._active):
                raise
        finally:
            for feed in feeds:
                feed.stop.set()
                feed.places.release(FRAMES_AHEAD)
            for thread in threads:
                thread.join()

    def _read(self, feed: Feed) -> None:
        """A file waits for the model. A live camera cannot, so its frame is skipped when the model is behind."""
        try:
            for news in feed.read(feed.stop):
                if isinstance(news, Stretch) and not feed.stop.is_set():
                    feed.places.acquire()
                if isinstance(news, Reading) and not feed.places.acquire(blocking=news.recording.kind != "live"):
                    # Only its size is stored, and many skipped frames may wait.
                    news = news._replace(bgr=np.broadcast_to(np.uint8(0), news.bgr.shape))
                    self._inbox.put(Arrival(feed, news, is_skipped=True))
                else:
                    self._inbox.put(Arrival(feed, news))
            self._inbox.put(Arrival(feed, None))
        except BaseException as error:  # raised again on the main thread
            self._inbox.put(Arrival(feed, error))

    def _observe(self, deadline: float) -> None:
        """Arrivals are stored in the order in which they came, while the model is at work on the next ones."""
        waiting: deque[Arrival] = deque()
        while self._active:
            is_busy = sum(arrival.found is not None for arrival in waiting) > self.lanes.width
            arrival = None if is_busy else self._next(patience=0.005 if waiting else 0.25)
            if arrival:
                if isinstance(arrival.news, Reading) and not arrival.is_skipped:
                    arrival.feed.places.release()
                    arrival.found = self.lanes.submit(arrival.news.bgr)
                waiting.append(arrival)
            while waiting and (is_busy or waiting[0].found is None or waiting[0].found.done()):
                self._take(waiting.popleft())
                is_busy = False
            if not waiting and self._inbox.empty():
                self._caught_up = time.monotonic()
            if time.monotonic() > self._committed + COMMIT_EVERY_S:
                self._commit()
            if time.monotonic() > deadline:
                self._stop_streams()

    def _next(self, patience: float) -> Arrival | None:
        with suppress(queue.Empty):
            return self._inbox.get(timeout=patience)
        return None

    def _stop_streams(self) -> None:
        for feed in self._active:
            if feed.watch and not feed.stop.is_set():
                self._extend_watch(feed.watch)
                feed.stop.set()

    def _take(self, arrival: Arrival) -> None:
        self._caught_up = arrival.came
        feed = arrival.feed
        news = arrival.news
        if isinstance(news, BaseException):
            raise news
        if news is None:
            self._active.remove(feed)
            return
        if isinstance(news, Stretch):
            feed.places.release()
            self._add_stretch(news)
            return
        if feed.watch and news.recording is not feed.watch:
            with self.store.db:
                self.store.remove(feed.watch)  # It is a file on a web server, and not a camera.
            feed.watch = None
        if isinstance(news, Ending):
            self._end(news)
            return
        if arrival.is_skipped:
            self._note_skip(feed)
        self._add(news, arrival.found.result() if arrival.found else None)

    def _add_stretch(self, stretch: Stretch) -> None:
        for warning in stretch.warnings:
            log.warning(warning)
        for second, jpeg in stretch.stills.items():
            self._stills.append((stretch.recording, second, jpeg))
        self._samples[stretch.recording] += stretch.records
        if stretch.fault:
            stretch.recording.footage.fault = stretch.fault
        if stretch.ending:
            self._end(stretch.ending._replace(recording=stretch.recording))
        self.progress.add(stretch)

    def _add(self, reading: Reading, found: Detections | None) -> None:
        record = record_of(reading, found, self._threshold)
        if found is not None and self.listener(reading, record):
            self._stills.append((reading.recording, reading.second, still_of(reading)))
        if record.state == State.OBSERVED:
            self._keep_for_audits(reading)
        self._samples[reading.recording].append(record)

    def _keep_for_audits(self, reading: Reading) -> None:
        recording = reading.recording
        if recording.id is None:
            with self.store.db:
                self.store.put_recording(recording)  # A lot takes the footage's id.
        if recording.kind == "live" or not recording.footage.seen:
            self._for_audits.begin(recording)
        self._for_audits.offer(recording, reading.second, reading.bgr)

    def _note_skip(self, feed: Feed) -> None:
        feed.skipped += 1
        if feed.skipped == 1:
            log.warning(
                f"{feed.name}: the model cannot keep up, so frames are skipped, and their time counts as unobserved. "
                "Raise --every, watch fewer cameras, or use an INT8 export."
            )

    def _end(self, ending: Ending) -> None:
        footage = ending.recording.footage
        if ending.fault:
            log.warning(ending.fault)
            self.failed.append(ending.fault)
        self._samples.setdefault(ending.recording, [])
        if ending.length is not None:
            footage.seen = ending.length
            footage.claimed = footage.claimed if ending.fault else 0.0
            footage.fault = ending.fault
            footage.complete = True

    def _extend_watch(self, watch: Recording, backlog: float = 0) -> None:
        """Time passes whether or not frames come. But frames that still wait for the model are no silence."""
        watch.footage.claimed = max(watch.footage.claimed, round(WallClock(watch).now() - backlog, 3))
        self._samples.setdefault(watch, [])

    def _commit(self) -> None:
        """In one transaction, so that after a kill or a full disk the store holds a whole prefix of the run."""
        for feed in self._active:
            if feed.watch and not feed.stop.is_set():
                self._extend_watch(feed.watch, backlog=time.monotonic() - self._caught_up)
        with self.store.db:
            for recording, records in self._samples.items():
                footage = recording.footage
                if records:
                    footage.seen = max(footage.seen, records[-1].second)
                    if not footage.width:
                        footage.width = records[0].width
                        footage.height = records[0].height
                if recording.id is None:
                    self.store.put_recording(recording)
                self.store.put_footage(footage)
                self.store.add_samples(footage, records)
            for recording, second, jpeg in self._stills:
                self.store.add_still(recording.footage, second, jpeg)
        self._samples.clear()
        self._stills.clear()
        self._committed = time.monotonic()
