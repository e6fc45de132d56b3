"""Varied frames from days of footage, without decoding all of it."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import cv2
import numpy as np

from ..boxes import Array
from ..errors import PigzooError
from ..media.images import SUFFIXES, encode_jpeg, read_image
from ..media.video import Frame, Video
from ..workers import map_ahead
from .duplicates import NEAR, SIDE, fingerprint
from .frames import frame_name
from .grouping import natural_key

log = logging.getLogger(__name__)

SAME_FRAME = 0.01
"""Fingerprints closer than this are of one frame, saved twice."""
SAME_WHEN_ENCODED_AGAIN = 0.06
"""Halving a frame's size and packing it hard moves its fingerprint by less than this."""
FARTHEST = 2.0
"""No two fingerprints are farther apart."""
KEY_FRAMES_APART_S = 10.0
LEAST_GATHERED = 0.2
"""The share of the frames that is gathered even past the deadline."""
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
"""Less their whole part, its multiples keep falling between the earlier ones."""
GREY_WITHIN = 4


@dataclass(frozen=True, eq=False)
class Still:
    camera: str
    file: Path
    name: str
    """Its file's stem, and for a video the time in it."""
    jpeg: bytes
    fingerprint: Array
    is_grey: bool
    """As a camera's picture is at night."""

    def bgr(self) -> Array:
        return np.asarray(cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR))


def gather(
    cameras: Mapping[str, Sequence[Path]],
    count: int,
    deadline: float,
    failed: list[str],
    offset: float = 0.5,
    between_key_frames: bool = False,
) -> list[Still]:
    """About `count` frames, shared equally among the cameras and spread evenly over each one's files.

    Args:
        cameras: Each camera's videos and pictures.
        count: How many frames, of all cameras together.
        deadline: By `time.monotonic`. It stops early then, with what it has still spread over all cameras.
        failed: Files that cannot be read are added to it.
        offset: From 0 to 1. Another gives other frames.
        between_key_frames: Decode a video that may have fewer key frames than it is due.
    """
    names = list(cameras)
    each = max(count // len(names), 1)
    readers = []
    for index in _evenly(len(names), count, offset):
        places = _places(cameras[names[index]], each, offset)
        readers.append(_stills_of(names[index], places, between_key_frames, failed))
    stills = []
    for one_of_each in zip_longest(*readers):
        stills += [still for still in one_of_each if still is not None]
        if time.monotonic() > deadline and len(stills) >= LEAST_GATHERED * count:
            break
    return stills


def _shifts(count: int, offset: float) -> Array:
    """Where each frame lies within its step, from 0 to 1. Equal steps could meet the same hour of every day."""
    return (offset + np.arange(count) * GOLDEN_RATIO) % 1


def _evenly(length: int, count: int, offset: float) -> list[int]:
    """Up to `count` places in a list."""
    count = min(count, length)
    edges = np.linspace(0, length, count + 1).round()
    return list((edges[:-1] + np.floor(np.diff(edges) * _shifts(count, offset))).astype(int))


def _places(files: Sequence[Path], count: int, offset: float) -> dict[Path, list[float]]:
    """For the files that are due a frame, where in them, from 0 to 1. A file's size stands in for its length."""
    pictures = [file for file in files if _is_picture(file)]
    videos = [file for file in files if not _is_picture(file)]
    places = defaultdict(list)
    for index in _evenly(len(pictures), count, offset):
        places[pictures[index]].append(0.0)
    if videos:
        # Night footage packs much smaller than day footage, and the root keeps it from being passed over.
        lengths = np.sqrt([max(file.stat().st_size, 1) for file in videos])
        ends = np.cumsum(lengths)
        for position in (np.arange(count) + _shifts(count, offset)) / count * ends[-1]:
            index = int(np.searchsorted(ends, position))
            places[videos[index]].append(1 - (ends[index] - position) / lengths[index])
    return places


def _is_picture(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES


def _stills_of(
    camera: str, places: Mapping[Path, list[float]], between_key_frames: bool, failed: list[str]
) -> Iterator[Still]:
    in_turn = list(places)
    rng = np.random.default_rng(0)
    for index in rng.permutation(len(in_turn)):
        file = in_turn[index]
        try:
            for name, bgr in _frames_in(file, rng.permutation(places[file]).tolist(), between_key_frames):
                yield Still(camera, file, name, encode_jpeg(bgr, 95), fingerprint(bgr), _is_grey(bgr))
        except PigzooError as error:
            if str(error) not in failed:
                log.warning(error)
                failed.append(str(error))


def _is_grey(bgr: Array) -> bool:
    return bool(np.ptp(bgr[::16, ::16], axis=2).mean() < GREY_WITHIN)


def _frames_in(file: Path, fractions: Sequence[float], between_key_frames: bool) -> Iterator[tuple[str, Array]]:
    if _is_picture(file):
        yield f"{file.stem}.jpg", read_image(file)
        return
    with Video(file) as video:
        for frame in _frames_of(video, fractions, between_key_frames):
            yield frame_name(file.stem, frame.second), frame.bgr


def _frames_of(video: Video, fractions: Sequence[float], between_key_frames: bool) -> Iterator[Frame]:
    if between_key_frames and video.duration:
        apart = video.duration / len(fractions)
        if apart < KEY_FRAMES_APART_S:
            return video.frames(apart, regular=True)
    return video.frames_near(fractions)


def known_fingerprints(pictures: Sequence[Path]) -> Array:
    """To know these pictures again among stills. One that cannot be read is named in a warning.

    They are decoded whole: the small decoding that `check` uses can move a fingerprint more than the pigs do.
    """

    def of_file(path: Path) -> Array | None:
        try:
            return fingerprint(read_image(path))
        except PigzooError as error:
            log.warning(f"{error}. The same frame may be chosen again.")
            return None

    prints = [one for one in map_ahead(of_file, pictures) if one is not None]
    return np.array(prints, np.float32).reshape(-1, SIDE * SIDE)


def distances_from(known: Array, stills: Sequence[Still]) -> Array:
    """How far each still is from the nearest of the `known` fingerprints."""
    distances = np.full(len(stills), FARTHEST)
    if len(known):
        for index, still in enumerate(stills):
            nearest = known[np.argmax(known @ still.fingerprint)]
            distances[index] = np.linalg.norm(nearest - still.fingerprint)
    return distances


def most_varied_first(
    stills: Sequence[Still], apart_from: Array, count: int = 1, worth: Array | None = None, after: Sequence[Still] = ()
) -> list[Still]:
    """Each next frame is the one least like all those before it. Cameras take turns, and near-duplicates come last.

    Args:
        stills: Repeats among them are left out.
        apart_from: Fingerprints of frames that count as taken already. They are left out too.
        count: The first so many each come from their own stretch of the footage. By looks alone, a calm night would
            get one frame and a lively day all the others.
        worth: A positive factor for each still, by which its difference from the others counts.
        after: Stills that were taken before these.
    """
    if not stills:
        return []
    if worth is None:
        worth = np.ones(len(stills))
    prints = np.stack([still.fingerprint for still in stills])
    distances = distances_from(apart_from, stills)
    is_left = distances > SAME_WHEN_ENCODED_AGAIN
    for earlier in after:
        distances = np.minimum(distances, np.linalg.norm(prints - earlier.fingerprint, axis=1))
    is_left &= distances > SAME_FRAME

    cameras = np.array([still.camera for still in stills])
    stretches = _stretches(stills, count)
    camera_turns = np.zeros(len(stills), int)
    stretch_turns = np.zeros(len(stills), int)
    order = []
    while is_left.any():
        is_due = is_left.copy()
        for reason_to_wait in (distances < NEAR, camera_turns, stretch_turns):
            is_due &= reason_to_wait == reason_to_wait[is_due].min()
        taken = int(np.argmax(distances * worth * is_due))
        order.append(stills[taken])
        is_same_camera = cameras == cameras[taken]
        camera_turns += is_same_camera
        stretch_turns += is_same_camera & (stretches == stretches[taken])
        distances = np.minimum(distances, np.linalg.norm(prints - prints[taken], axis=1))
        is_left &= distances > SAME_FRAME
    return order


def _stretches(stills: Sequence[Still], count: int) -> Array:
    """Each still's stretch of its camera's footage, of `count` in all. The order of names stands in for time.

    The nights come after all the days, so that they have stretches of their own however long the footage is.
    """
    by_camera = defaultdict(list)
    for index, still in enumerate(stills):
        by_camera[still.camera].append(index)
    stretches = np.zeros(len(stills), int)
    for own in by_camera.values():
        own.sort(key=lambda index: (stills[index].is_grey, natural_key(str(stills[index].file)), stills[index].name))
        stretches[own] = np.arange(len(own)) * math.ceil(count / len(by_camera)) // len(own)
    return stretches
