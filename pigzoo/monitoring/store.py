"""The one record of a monitoring run: an SQLite file, from which every table and the report are derived.

A sample, and whatever it set off, is committed in one transaction. After a kill or a full disk, the file holds a
whole prefix of the run.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..detections import Detections
from ..errors import PigzooError, require
from .settings import Settings

FILE = "monitor.sqlite"
FORMAT = 1

_SCHEMA = f"""
BEGIN;
CREATE TABLE settings (json TEXT);
CREATE TABLE cameras (id INTEGER PRIMARY KEY, name TEXT UNIQUE, identity TEXT);
CREATE TABLE recordings (
    camera INTEGER, key TEXT, name TEXT, clock TEXT, start REAL, seen REAL, claimed REAL, size INTEGER, fault TEXT,
    PRIMARY KEY (camera, key));
CREATE TABLE samples (camera INTEGER, time REAL, recording TEXT, width INTEGER, height INTEGER, boxes BLOB,
    UNIQUE (camera, time));
CREATE TABLE events (camera INTEGER, behaviour TEXT, start REAL, end REAL, pigs INTEGER, snapshot TEXT,
    PRIMARY KEY (camera, start, behaviour));
CREATE TABLE alerts (camera INTEGER, time REAL, kind TEXT, behaviour TEXT, body TEXT, pending INTEGER,
    PRIMARY KEY (camera, time, kind, behaviour));
PRAGMA user_version = {FORMAT};
COMMIT;
"""


@dataclass
class Recording:
    """A file, or one connection to a stream."""

    camera: int
    key: str
    name: str
    clock: str
    """Where `start` came from: option, name, metadata, live, or offset if it is not a time of day."""
    start: float
    seen: float = 0.0
    claimed: float = 0.0
    """Seconds that were read, and that there should have been."""
    size: int | None = None
    """The file's size when it was read to its end."""
    fault: str | None = None


class Moment(NamedTuple):
    """One sampled frame."""

    time: float
    recording: str
    size: tuple[int, int]
    found: Detections


@dataclass
class Event:
    camera: int
    behaviour: str
    start: float
    end: float
    pigs: int
    snapshot: str


class Store:
    def __init__(self, folder: Path, connection: sqlite3.Connection, settings: Settings | None) -> None:
        self.folder, self.db = folder, connection
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        require(version <= FORMAT, f"{folder / FILE} was written by a newer pigzoo; upgrade it")
        if not version:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.executescript(_SCHEMA)
        if settings and not connection.execute("SELECT 1 FROM samples LIMIT 1").fetchone():
            with connection:
                connection.execute("DELETE FROM settings")
                connection.execute("DELETE FROM recordings")
                connection.execute("INSERT INTO settings VALUES (?)", [json.dumps(asdict(settings))])
        stored = json.loads(connection.execute("SELECT json FROM settings").fetchone()[0])
        for name, value in json.loads(json.dumps(asdict(settings))).items() if settings else ():
            was = f" ({stored[name]})" if isinstance(stored[name], int | float) and name != "start" else ""
            require(
                value == stored[name], f"{folder} holds results made with another {name}{was}; choose another --out"
            )
        self.settings = Settings(**stored)

    def camera_id(self, name: str, identity: str) -> int:
        """`identity` tells sources apart that the user did not name as one camera."""
        self.db.execute("INSERT OR IGNORE INTO cameras (name, identity) VALUES (?, ?)", (name, identity))
        number, earlier = self.db.execute("SELECT id, identity FROM cameras WHERE name = ?", [name]).fetchone()
        advice = f"If it is the same pen write {name}=SOURCE, and if not give it another name."
        require(identity in ("", earlier), f"{self.folder} has a camera {name!r} from another source. {advice}")
        return number

    def cameras(self) -> dict[int, str]:
        return dict(self.db.execute("SELECT id, name FROM cameras ORDER BY id"))

    def recordings(self, camera: int) -> list[Recording]:
        return [
            Recording(*row)
            for row in self.db.execute("SELECT * FROM recordings WHERE camera = ? ORDER BY start", [camera])
        ]

    def put(self, row: Recording | Event) -> None:
        values = astuple(row)
        table = "events" if isinstance(row, Event) else "recordings"
        self.db.execute(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})", values)

    def add(self, camera: int, moment: Moment) -> bool:
        """Boxes are rows of six little-endian float32: four corners, the confidence and the class."""
        found = moment.found
        boxes = np.column_stack([found.xyxy, found.confidence, found.class_id]).astype("<f4").tobytes()
        row = camera, moment.time, moment.recording, *moment.size, boxes
        return self.db.execute("INSERT OR IGNORE INTO samples VALUES (?, ?, ?, ?, ?, ?)", row).rowcount > 0

    def moments(self, camera: int, as_added: bool = False) -> Iterator[Moment]:
        classes = self.settings.ethogram.classes
        query = "WHERE +camera = ? ORDER BY rowid" if as_added else "WHERE camera = ? ORDER BY time"
        for _, time, recording, width, height, boxes in self.db.execute(f"SELECT * FROM samples {query}", [camera]):
            rows = np.frombuffer(boxes, "<f4").reshape(-1, 6)
            yield Moment(
                time, recording, (width, height), Detections(rows[:, :4], rows[:, 4], rows[:, 5].astype(int), classes)
            )

    def events(self, camera: int) -> Iterator[Event]:
        rows = self.db.execute("SELECT * FROM events WHERE camera = ? ORDER BY start, behaviour", [camera])
        return (Event(*row) for row in rows)

    def add_alert(self, camera: int, time: float, body: dict[str, Any], pending: bool) -> bool:
        row = camera, time, body["kind"], body["behaviour"] or "", json.dumps(body), pending
        return self.db.execute("INSERT OR IGNORE INTO alerts VALUES (?, ?, ?, ?, ?, ?)", row).rowcount > 0

    def alerts(self, camera: int) -> Iterator[tuple[float, dict[str, Any]]]:
        rows = self.db.execute(
            "SELECT time, body FROM alerts WHERE camera = ? ORDER BY time, kind, behaviour", [camera]
        )
        return ((time, json.loads(body)) for time, body in rows)

    def pending_alerts(self) -> list[tuple[int, str]]:
        return self.db.execute("SELECT rowid, body FROM alerts WHERE pending ORDER BY rowid").fetchall()

    def mark_delivered(self, row: int) -> None:
        self.db.execute("UPDATE alerts SET pending = 0 WHERE rowid = ?", [row])


@contextmanager
def open_store(folder: Path, settings: Settings | None = None) -> Iterator[Store]:
    """With `settings`, the store is made if need be, and must otherwise have the same. Commits are the caller's."""
    require(settings or (folder / FILE).is_file(), f"{folder} holds no monitoring results")
    try:
        with closing(sqlite3.connect(folder / FILE, timeout=60)) as connection:
            yield Store(folder, connection, settings)
    except sqlite3.Error as error:
        raise PigzooError(
            f"{folder / FILE}: {error}. What was stored is safe, and the same command goes on."
        ) from error
