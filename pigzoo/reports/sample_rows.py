"""The rows of detections.csv and counts.csv. There are millions, so each column is made at once for a whole hour."""

import codecs
import csv
import io
from collections.abc import Sequence
from functools import cache

import numpy as np

from ..behaviour.clock import HOUR
from ..behaviour.hours import Window
from ..behaviour.rules import Rules
from ..behaviour.samples import Samples
from ..boxes import Array
from ..files import as_cell
from ..observation.records import State

WHEN = ("camera", "time", "utc_offset_h", "time_s")
DETECTIONS: tuple[str, ...] = (*WHEN, "class", "confidence", "x1", "y1", "x2", "y2")
COUNTS: tuple[str, ...] = (*WHEN, "duration_s", "behaviour", "pigs")


def header(columns: Sequence[str], names: Sequence[str]) -> bytes:
    """Excel needs a byte-order mark if any of the names in the table is not ASCII."""
    mark = b"" if "".join(names).isascii() else codecs.BOM_UTF8
    return mark + ",".join(columns).encode() + b"\r\n"


def detection_rows(window: Window, samples: Samples, rules: Rules) -> bytes:
    found = samples.boxes
    own = np.flatnonzero(window.holds(samples.time)[found.sample])
    columns = [
        _when(window, samples.time)[found.sample[own]],
        _names(rules)[found.class_id[own]],
        _decimals(found.confidence[own], 3),
        *(_decimals(corner, 1) for corner in found.xyxy[own].T),
    ]
    return _joined(columns)


def count_rows(window: Window, samples: Samples, rules: Rules) -> bytes:
    own = np.flatnonzero(window.holds(samples.time) & (samples.state == State.OBSERVED))
    sample = np.repeat(own, len(rules.behaviours))
    behaviour = np.tile(np.array(rules.behaviours, int), len(own))
    columns = [
        _when(window, samples.time)[sample],
        _texts((samples.until - samples.time).round(3))[sample],
        _names(rules)[behaviour],
        _texts(samples.counts[sample, behaviour]),
    ]
    return _joined(columns)


def _when(window: Window, times: Array) -> Array:
    """The first four cells of each sample's rows, as one text."""
    camera = window.camera
    name = _cell(camera.name)
    since_start = (times - camera.start).round(3).tolist()
    if not camera.clock.absolute:
        return np.array([f"{name},,,{seconds}" for seconds in since_start], object)
    offset = camera.clock.utc_offset(window.start)
    local = np.datetime_as_string((1000 * (times + offset)).round().astype("int64").astype("datetime64[ms]")).tolist()
    cells = zip(local, since_start, strict=True)
    return np.array([f"{name},{time.replace('T', ' ')},{offset / HOUR},{seconds}" for time, seconds in cells], object)


def _names(rules: Rules) -> Array:
    return np.array([_cell(name) for name in rules.ethogram.classes], object)


def _cell(name: str) -> str:
    text = io.StringIO()
    csv.writer(text).writerow([as_cell(name)])
    return text.getvalue().removesuffix("\r\n")


def _texts(values: Array) -> Array:
    distinct, index = np.unique(values, return_inverse=True)
    return np.array([str(value) for value in distinct.tolist()], object)[index]


def _decimals(values: Array, places: int) -> Array:
    """Looked up, since writing a number out takes far longer."""
    steps = (values.astype(float) * 10**places).round().astype(int)
    if not len(steps) or steps.min() < 0 or steps.max() >= 1 << 18:
        return _texts(steps / 10**places)
    return _table_of_decimals(places, 1 << int(steps.max()).bit_length())[steps]


@cache
def _table_of_decimals(places: int, count: int) -> Array:
    return np.array([str(step / 10**places) for step in range(count)], object)


def _joined(columns: Sequence[Array]) -> bytes:
    rows = map(",".join, zip(*(column.tolist() for column in columns), strict=True))
    return "\r\n".join([*rows, ""]).encode()
