"""Varied frames from days of footage, without decoding all of it."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np

from ..boxes import Array
from ..errors import PigzooError
from ..media.images import SUFFIXES, encode_jpeg, read_image
from ..media.video import Video
from .duplicates import fingerprint
from .frames import frame_name

log = logging.getLogger(__name__)

SAME_FRAME = 0.01
"""Fingerprints closer than this are of one frame, saved twice."""


@dataclass(frozen=True)
class Still:
    camera: str
    name: str
    jpeg: bytes
    fingerprint: Array


def gather(cameras: Mapping[str, Sequence[Path]], count: int, deadline: float, failed: list[str]) -> list[Still]:
    """About `count` frames, shared equally among the cameras and spread evenly over each one's files.

    It stops early at `deadline` (by `time.monotonic`), with what it has still spread over all of them.
    Files that cannot be read are added to `failed`.
    """
    each = max(count // len(cameras), 1)
    readers = [_stills_of(camera, files, each, failed) for camera, files in cameras.items()]
    stills = []
    for one_of_each in zip_longest(*readers):
        stills += [still for still in one_of_each if still is not None]
        if time.monotonic() > deadline and len(stills) >= count // 10:
            break
    return stills


def _stills_of(camera: str, files: Sequence[Path], count: int, failed: list[str]) -> Iterator[Still]:
    places = _places(files, count)
    in_turn = list(places)
    rng = np.random.default_rng(0)
    for index in rng.permutation(len(in_turn)):
        file = in_turn[index]
        try:
            for name, bgr in _frames_in(file, rng.permutation(places[file]).tolist()):
                yield Still(camera, name, encode_jpeg(bgr, 95), fingerprint(bgr))
        except PigzooError as error:
            log.warning(error)
            failed.append(str(error))


def _places(files: Sequence[Path], count: int) -> dict[Path, list[float]]:
    """For the files that are due a frame, where in them, from 0 to 1. A file's size stands in for its length."""
    pictures = [file for file in files if _is_picture(file)]
    videos = [file for file in files if not _is_picture(file)]
    places = defaultdict(list)
    for index in np.linspace(0, len(pictures) - 1, min(count, len(pictures))).round().astype(int):
        places[pictures[index]].append(0.0)
    if videos:
        # Night footage packs much smaller than day footage, and the root keeps it from being passed over.
        lengths = np.sqrt([max(file.stat().st_size, 1) for file in videos])
        ends = np.cumsum(lengths)
        for position in (np.arange(count) + 0.5) / count * ends[-1]:
            index = np.searchsorted(ends, position)
            places[videos[index]].append(1 - (ends[index] - position) / lengths[index])
    return places


def _is_picture(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES


def _frames_in(file: Path, fractions: Sequence[float]) -> Iterator[tuple[str, Array]]:
    if _is_picture(file):
        yield f"{file.stem}.jpg", read_image(file)
        return
    with Video(file) as video:
        for frame in video.frames_near(fractions):
            yield frame_name(file.stem, frame.second), frame.bgr


def most_varied_first(stills: Sequence[Still], apart_from: Array) -> list[Still]:
    """Each next frame is the one least like all those before it, with the cameras taking turns.

    Repeats are left out, and so are the frames whose fingerprints are in `apart_from`.
    """
    by_camera = defaultdict(list)
    for still in stills:
        by_camera[still.camera].append(still)
    orders = [_farthest_first(own, apart_from) for own in by_camera.values()]
    return [still for one_of_each in zip_longest(*orders) for still in one_of_each if still is not None]


def _farthest_first(stills: Sequence[Still], apart_from: Array) -> Iterator[Still]:
    prints = np.stack([still.fingerprint for still in stills])
    distances = np.full(len(stills), np.inf)
    for known in apart_from:
        distances = np.minimum(distances, np.linalg.norm(prints - known, axis=1))
    while distances.max() > SAME_FRAME:
        farthest = int(distances.argmax())
        yield stills[farthest]
        distances = np.minimum(distances, np.linalg.norm(prints - prints[farthest], axis=1))
