"""What the readers share: turning one image's rows into a sample, and noting every problem on the way."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from ...boxes import Array
from ...errors import PigzooError, require
from ...files import read_text
from ...media.images import Header, read_header
from ..dataset import Problem, Sample, split_in

MAX_BOXES = 2000
MAX_LABEL_MEGABYTES = 8
CLASS_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")


class Row(NamedTuple):
    place: int | str
    """The line, or for JSON a description such as 'annotation 7'."""
    class_id: int
    xyxy: tuple[float, ...]
    outline: Array | None = None
    crowd: bool = False


def number(value: Any) -> float:
    """A finite number, however a numeric tool printed it."""
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        hint = " (write decimals with a point, and put spaces between numbers)" if "," in str(value) else ""
        raise PigzooError(f"{str(value)[:40]!r} is not a number{hint}") from None
    if not math.isfinite(result):
        raise PigzooError(f"{value!r} is not a finite number")
    return result


def identifier(value: Any) -> str:
    """An id as text, so that 7, 7.0 and "7" are one id."""
    if isinstance(value, int) or (isinstance(value, str) and value.isdecimal() and len(value) < 100):
        return str(int(value))
    try:
        return str(int(whole)) if (whole := number(value)).is_integer() else str(whole)
    except PigzooError:
        return str(value)


def class_name(value: Any) -> str:
    require(isinstance(value, str | int | float) and str(value).strip(), "a class name must be non-empty text")
    name = unicodedata.normalize("NFC", str(value).strip())
    if min(name) < " ":
        raise PigzooError(f"the class name {name!r} holds a control character")
    return name


def read_lines(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def parts_of(name: str) -> tuple[str, ...]:
    """The folders and the file name of a path as any system writes it, without its drive."""
    path = PureWindowsPath(name.strip())
    return path.parts[1:] if path.anchor else path.parts


def split_of(path: PurePath, root: Path) -> str | None:
    """The split named by the folders between `root` and a file."""
    return next(filter(None, map(split_in, path.parts[len(root.parts) : -1])), None)


def comparable(name: str) -> str:
    """Windows ignores case, and macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", name).casefold()


class NameIndex:
    """Finds the file that a label means, though its path was written on another computer."""

    def __init__(self, paths: Sequence[Path], root: Path, by_stem: bool = False) -> None:
        self.root, self.by_stem = root, by_stem
        self.by_ending: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for path in paths:
            parts = self._key((*path.parts[len(root.parts) : -1], path.stem if by_stem else path.name))
            for start in range(len(parts)):
                self.by_ending[parts[start:]].append(path)

    @staticmethod
    def _key(parts: Sequence[str]) -> tuple[str, ...]:
        return tuple(map(comparable, parts))

    def find(self, name: str, split: str | None = None, near: Path | None = None) -> Path:
        """The file that shares the longest ending with `name`; among equals, the one beside `near` or in `split`."""
        parts = self._key(parts_of(name))
        found = next((self.by_ending[parts[n:]] for n in range(len(parts)) if parts[n:] in self.by_ending), [])
        if len(found) > 1:
            found = [path for path in found if path.parent == near] or found
        if len(found) > 1:
            found = [path for path in found if split_of(path, self.root) == split] or found
        require(found, f"the image {name} is missing")
        require(len(found) == 1, f"{name} could be any of {', '.join(map(str, found[:3]))}")
        return found[0]


class Collector:
    """Gathers samples and problems, so that one pass reports everything that is wrong."""

    def __init__(self) -> None:
        self.splits: dict[str, list[Sample]] = defaultdict(list)
        self.problems: list[Problem] = []
        self._seen: set[tuple[str, Path]] = set()

    def note(self, file: Path, place: int | str | None, message: str, error: bool = False) -> None:
        message = message.removeprefix(f"{file}: ")
        line, message = (None, f"{place}: {message}") if isinstance(place, str) else (place, message)
        self.problems.append(Problem("error" if error else "warning", str(file), line, message))

    @contextmanager
    def errors_in(self, file: Path, place: int | str | None = None) -> Iterator[None]:
        try:
            yield
        except PigzooError as error:
            self.note(file, place, str(error), error=True)

    def header(self, image: Path) -> Header | None:
        with self.errors_in(image):
            header = read_header(image)
            if header.rotated:
                self.note(image, None, "EXIF rotation is applied; its boxes must be drawn on the upright picture")
            return header
        return None

    def check_size(self, file: Path, image: Path, header: Header, stated: tuple[float, float]) -> None:
        """Some tools write 0 for a size that they could not read."""
        if all(stated) and stated != header[:2]:
            upright = " once its EXIF rotation is applied" * header.rotated
            sizes = f"{stated[0]:g}×{stated[1]:g}, but it is {header.width}×{header.height}{upright}"
            self.note(file, None, f"gives the size of {image.name} as {sizes}", error=True)

    def add(
        self, split: str, image: Path, header: Header, file: Path, rows: Sequence[Row], image_id: str | None = None
    ) -> None:
        if (split, image) in self._seen:
            self.note(file, None, f"{image.name} is labelled twice in the {split} split", error=True)
        self._seen.add((split, image))
        if len(rows) > MAX_BOXES:
            self.note(file, None, f"{image.name} is past the limit of {MAX_BOXES} boxes in one image", error=True)
            return
        width, height, _ = header
        kept: dict[tuple[float, ...], Row] = {}
        slack = max(width, height) / 1000
        for row in rows:
            left, top, right, bottom = box = row.xyxy
            if right < left or bottom < top:
                self.note(file, row.place, "the box has a negative width or height", error=True)
                continue
            if left < 0 or top < 0 or right > width or bottom > height:
                box = max(left, 0), max(top, 0), min(right, width), min(bottom, height)
            if box[2] <= box[0] or box[3] <= box[1]:
                self.note(file, row.place, "the box is empty or outside the image; dropped")
            elif (key := (row.class_id, *box)) in kept:
                self.note(file, row.place, "repeats an earlier box exactly; dropped")
            else:
                kept[key] = row
                if box is not row.xyxy and max(-left, -top, right - width, bottom - height) > slack:
                    self.note(file, row.place, "the box reaches outside the image; clipped")
        table = np.array(list(kept), np.float32).reshape(-1, 5)
        crowd = np.array([row.crowd for row in kept.values()], bool)
        outlines = tuple(row.outline for row in kept.values())
        outlines = outlines if any(outline is not None for outline in outlines) else ()
        xyxy, class_id = table[:, 1:].copy(), table[:, 0].astype(np.int64)
        self.splits[split].append(Sample(image, width, height, xyxy, class_id, crowd, outlines, image_id))


Named = list[tuple[str, Sample]]
"""A split to write: each sample with the name of its image's copy."""


def write_lines(path: Path, lines: Sequence[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
