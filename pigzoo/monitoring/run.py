"""The monitoring loop: a thread reads each camera, and this one runs the model and writes the store."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from tqdm import tqdm

from ..boxes import Array
from ..detections import Detections
from .cameras import Camera
from .reader import Reader, Reading
from .recorder import Recorder
from .store import Store
from .webhook import Webhook

log = logging.getLogger(__name__)

COMMIT_EVERY_S = 1.0
LAST_DELIVERIES_S = 30.0

Detect = Callable[[Array], Detections]
_Inbox = queue.Queue[tuple[Recorder, Reading | Exception | None]]


def _read(recorder: Recorder, reader: Reader, inbox: _Inbox) -> None:
    try:
        for reading in reader:
            inbox.put((recorder, reading))
        inbox.put((recorder, None))
    except Exception as error:  # raised again on the main thread
        inbox.put((recorder, error))


class Monitor:
    def __init__(
        self, store: Store, cameras: Sequence[Camera], detect: Detect, webhook: Webhook | None, films: bool
    ) -> None:
        self.store, self.detect, self.webhook = store, detect, webhook
        self.recorders = [Recorder(store, camera, webhook is not None, films) for camera in cameras]
        self.failed: list[str] = []
        self._committed = 0.0

    def run(self, duration: float | None) -> None:
        """Until every file is read, and for streams until `duration` is over or the user presses Ctrl+C."""
        inbox, stop, stop_streams = _Inbox(2 + len(self.recorders)), threading.Event(), threading.Event()
        threads = []
        for one in self.recorders:
            earlier = self.store.recordings(one.number)
            reader = Reader(
                one.number, one.camera, self.store.settings, earlier, stop_streams if one.camera.stream else stop
            )
            threads.append(threading.Thread(target=_read, args=(one, reader, inbox), daemon=True))
            threads[-1].start()
        active, deadline = list(self.recorders), time.monotonic() + (duration or float("inf"))
        try:
            with tqdm(unit=" samples", leave=False, disable=None) as progress:
                while active:
                    with suppress(queue.Empty):
                        recorder, reading = inbox.get(timeout=0.25)
                        if reading is None:
                            active.remove(recorder)
                        else:
                            self._take(recorder, reading)
                            progress.update()
                    if time.monotonic() > deadline:
                        stop_streams.set()
                    if time.monotonic() - self._committed > COMMIT_EVERY_S or any(one.alerted for one in active):
                        for one in active if not stop_streams.is_set() else ():
                            one.keep_watch()
                        self._commit()
            self._commit()
        except KeyboardInterrupt:
            self.store.db.rollback()  # it may have struck between a sample and its event
            if any(not one.camera.stream for one in active):
                raise
        finally:
            stop.set()
            stop_streams.set()
            while any(thread.is_alive() for thread in threads):
                with suppress(queue.Empty):
                    inbox.get(timeout=0.05)
            for one in self.recorders:
                one.close()

    def _take(self, recorder: Recorder, reading: Reading | Exception) -> None:
        if isinstance(reading, Exception):
            raise reading
        if reading.recording:
            self.store.put(reading.recording)
            if reading.bgr is not None:
                recorder.take(reading.recording, reading.time, reading.bgr, self.detect(reading.bgr))
        if reading.fault:
            log.warning(reading.fault)
            self.failed.append(reading.fault)

    def _commit(self) -> None:
        """Alerts go out only once they are stored, so that a kill can repeat one but never lose one."""
        while self.webhook and not self.webhook.delivered.empty():
            self.store.mark_delivered(row := self.webhook.delivered.get())
            self.webhook.waiting.discard(row)
        self.store.db.commit()
        self._committed = time.monotonic()
        for one in self.recorders:
            one.alerted = False
        if self.webhook:
            for row, body in self.store.pending_alerts():
                self.webhook.send(row, body)

    def finish_deliveries(self) -> None:
        deadline = time.monotonic() + LAST_DELIVERIES_S
        self._commit()
        while self.webhook and self.webhook.waiting and time.monotonic() < deadline:
            time.sleep(0.05)
            self._commit()
        if self.webhook and self.webhook.waiting:
            log.warning(
                f"The webhook has not taken {len(self.webhook.waiting)} alert(s); the same command sends them again"
            )
