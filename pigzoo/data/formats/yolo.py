"""YOLO label files: one row a box or a polygon, in fractions of the image."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

from ...boxes import centres, to_xywh
from ...errors import PigzooError, require
from ...files import find_files, read_text
from ..dataset import split_in
from .labels import CLASS_LISTS, MAX_BOXES, MAX_LABEL_MEGABYTES, Collector, Named, Row, comparable, number, write_lines
from .yolo_layout import class_list, found_images, listed_images, read_settings

PIXELS_FROM = 1.5
"""A coordinate a little past 1 is a slip of the mouse. From here on it can only be in other units."""


def read_yolo(source: Path, collector: Collector) -> tuple[str, ...]:
    """Read the set that a settings file or a folder holds, and return its classes."""
    root, settings = (source, {}) if source.is_dir() else (source.parent, read_settings(source))
    names_splits = any(split_in(key) for key in settings if key.isalpha())
    splits = listed_images(settings, source, collector) if names_splits else found_images(root, collector)
    folders = {folder: _label_folders(folder) for folder in {i.parent for group in splits.values() for i in group}}
    listings = {
        folder: {comparable(path.stem): path for path in find_files(folder, [".txt"], recursive=False)}
        for folder in sorted({candidate for candidates in folders.values() for candidate in candidates})
    }
    above = sorted({folder.parent for folder in listings if folder.parent.is_relative_to(root) and folder != root})
    classes = class_list(settings, source, dict.fromkeys([root, *above, *listings]))
    used: dict[Path, Path] = {}
    for split, images in splits.items():
        for image in images:
            stem = comparable(image.stem)
            file = next((listings[f][stem] for f in folders[image.parent] if stem in listings[f]), None)
            if file and used.setdefault(file, image) != image:
                collector.note(file, None, f"could label {used[file].name} or {image.name}; rename one", error=True)
            if header := collector.header(image):
                rows: list[Row] = []
                if file:
                    with collector.errors_in(file):
                        rows = _read_rows(file, header[:2], len(classes), "kpt_shape" in settings, collector)
                collector.add(split, image, header, file or image, rows)
    if source.is_dir() or not any(str(entry).lower().endswith(".txt") for entry in settings.values()):
        for file in (file for listing in listings.values() for file in listing.values() if file not in used):
            if not _is_note(file):
                collector.note(file, None, "no image of the set has this name, so its boxes are not used")
    return classes


def _is_note(file: Path) -> bool:
    """Whether a text file is a class list, an image list or a read-me, and so needs no image."""
    stem = file.stem.lower()
    return file.name in CLASS_LISTS or stem.startswith(("readme", "license")) or bool(stem.isalpha() and split_in(stem))


def _label_folders(folder: Path) -> list[Path]:
    """Where the labels of a folder of images may be: under `labels` in place of `images`, or beside them."""
    parts = folder.parts
    marks = [index for index, part in enumerate(parts) if part.lower() in ("images", "jpegimages")]
    mirrored = [
        Path(*parts[:index], name, *parts[index + 1 :]) for index in marks[-1:] for name in ("labels", "Labels")
    ]
    return [*[path for path in [*mirrored, folder / "labels"] if path.is_dir()][:1], folder]


def _read_rows(file: Path, size: tuple[int, ...], classes: int, keypoints: bool, collector: Collector) -> list[Row]:
    lines = [(n, line.split()) for n, line in enumerate(read_text(file, MAX_LABEL_MEGABYTES).splitlines(), 1) if line]
    lines = [(place, words) for place, words in lines if words and not words[0].startswith("#")]
    require(len(lines) <= MAX_BOXES, f"past the limit of {MAX_BOXES} boxes in one image")
    rows = []
    for place, words in lines:
        try:
            rows.append(parse_row(words[:5] if keypoints else words, place, size, classes))
        except PigzooError as error:
            collector.note(file, place, str(error), error=True)
    return rows


def parse_row(words: list[str], place: int, size: tuple[int, ...], classes: int) -> Row:
    """`class x y width height` or `class x1 y1 x2 y2 x3 y3 ...`, either with a confidence at the end."""
    class_id, *values = map(number, words)
    if len(values) < 4:
        raise PigzooError(f"expected a class and four numbers, but the row has {len(words)} values")
    if not (class_id.is_integer() and 0 <= class_id < classes):
        raise PigzooError(f"class id {words[0]} is not in the class list, whose ids run from 0 to {classes - 1}")
    if len(values) % 2:
        values.pop()
    if max(values) > PIXELS_FROM or min(values) < 1 - PIXELS_FROM:
        raise PigzooError(f"{max(values, key=abs):g} looks like pixels; YOLO coordinates are fractions from 0 to 1")
    width, height = size
    if len(values) == 4:
        x, y, w, h = values
        box = (x - w / 2) * width, (y - h / 2) * height, (x + w / 2) * width, (y + h / 2) * height
        return Row(place, int(class_id), box)
    xs, ys = values[0::2], values[1::2]
    outline = (np.array(values).reshape(-1, 2) * size).astype(np.float32)
    return Row(place, int(class_id), (min(xs) * width, min(ys) * height, max(xs) * width, max(ys) * height), outline)


def write_yolo(out: Path, classes: Sequence[str], splits: dict[str, Named]) -> None:
    """Boxes only, since LabelImg cannot open polygons."""
    for split, named in splits.items():
        write_lines(out / "labels" / split / "classes.txt", classes)
        for name, sample in named:
            boxes, size = sample.xyxy[~sample.crowd].astype(float), (sample.width, sample.height)
            rows = zip(sample.class_id[~sample.crowd], centres(boxes) / size, to_xywh(boxes)[:, 2:] / size, strict=True)
            lines = [f"{class_id} {x:.7f} {y:.7f} {w:.7f} {h:.7f}" for class_id, (x, y), (w, h) in rows]
            write_lines(out / "labels" / split / f"{Path(name).stem}.txt", lines)
    settings = {**{split: f"images/{split}" for split in splits}, "names": dict(enumerate(classes))}
    (out / "data.yaml").write_text(yaml.safe_dump(settings, sort_keys=False, allow_unicode=True), "utf-8")
