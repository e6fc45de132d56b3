"""Pascal VOC: one XML file an image, as LabelImg, Roboflow and CVAT write it."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, TreeBuilder, indent, tostring
from xml.parsers import expat

import numpy as np

from ...errors import PigzooError, require
from ...files import find_files, read_bytes
from ...media.images import SUFFIXES
from ..dataset import split_in
from .labels import (
    MAX_LABEL_MEGABYTES,
    Collector,
    Named,
    NameIndex,
    Row,
    class_name,
    comparable,
    number,
    parts_of,
    read_lines,
    split_of,
    write_lines,
)

MAX_XML_DEPTH = 32


def parse(file: Path) -> tuple[Element, list[int]]:
    """The document, and the line on which each of its objects starts."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    lines: list[int] = []
    depth = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_XML_DEPTH:
            raise PigzooError(f"{file}: nested deeper than the limit of {MAX_XML_DEPTH} levels")
        if tag == "object" and depth == 2:
            lines.append(parser.CurrentLineNumber)
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, builder.data
    parser.EntityDeclHandler = lambda *_: require(False, f"{file}: XML entities are not read")
    try:
        parser.Parse(read_bytes(file, MAX_LABEL_MEGABYTES), True)
    except PigzooError:
        raise
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise PigzooError(f"{file}: not valid XML in UTF-8: {error}") from error
    return builder.close(), lines


def read_voc(files: Sequence[Path], root: Path, collector: Collector) -> tuple[str, ...]:
    """Read every file, and the images that have none as background. Returns the classes."""
    images = [path for path in find_files(root, SUFFIXES) if not path.parent.name.startswith("Segmentation")]
    index = NameIndex(images, root, by_stem=True)
    listed = _listed_splits(root, index, collector)
    stated = _stated_classes(root)
    classes = {name: position for position, name in enumerate(stated)}
    unlabelled = dict.fromkeys(images)

    def splits_of(image: Path) -> list[str]:
        return listed.get(image, []) if listed else [split_of(image, root) or "train"]

    for file in files:
        with collector.errors_in(file):
            document, lines = parse(file)
            if document.tag != "annotation":
                collector.note(file, None, "not a Pascal VOC file; passed over")
                continue
            image = _image_of(file, document, index)
            unlabelled.pop(image, None)
            rows = []
            for line, element in zip(lines, document.findall("object"), strict=True):
                try:
                    rows.append(_row(element, line, classes))
                except PigzooError as error:
                    collector.note(file, line, str(error), error=True)
            if not splits_of(image):
                collector.note(file, None, "is in no list under ImageSets/Main, so it is not used")
            elif header := collector.header(image):
                width, height = (number(document.findtext(f"size/{side}") or 0) for side in ("width", "height"))
                collector.check_size(file, image, header, (width, height))
                for split in splits_of(image):
                    collector.add(split, image, header, file, rows)
    for image in unlabelled:
        for split in splits_of(image):
            if header := collector.header(image):
                collector.add(split, image, header, image, [])
    return _sorted_after(stated, classes, collector)


def _row(element: Element, line: int, classes: dict[str, int]) -> Row:
    box = element.find("bndbox")
    if box is None:
        raise PigzooError("the object has no <bndbox>")
    xyxy = tuple(number(box.findtext(side, f"<{side}> missing")) for side in ("xmin", "ymin", "xmax", "ymax"))
    return Row(line, classes.setdefault(class_name(element.findtext("name", "")), len(classes)), xyxy)


def _image_of(file: Path, document: Element, index: NameIndex) -> Path:
    """By the file's own name first: `<filename>` goes stale when files are renamed."""
    split = split_of(file, index.root)
    try:
        return index.find(str(file.relative_to(index.root).with_suffix("")), split, file.parent)
    except PigzooError:
        if not (stated := parts_of(document.findtext("filename", ""))):
            raise
        return index.find(str(Path(*stated).with_suffix("")), split, file.parent)


def _listed_splits(root: Path, index: NameIndex, collector: Collector) -> dict[Path, list[str]]:
    lists = [path for path in find_files(root, [".txt"]) if "imagesets" in map(comparable, path.parts[-3:-1])]
    lists = [path for path in lists if path.stem.isalpha() and split_in(path.stem)]
    lists = [path for path in lists if path.parent.name == "Main"] or lists
    if any(split_in(path.stem) == "train" and path.stem != "trainval" for path in lists):
        lists = [path for path in lists if path.stem != "trainval"]
    listed: dict[Path, list[str]] = {}
    for path in lists:
        for name in read_lines(path):
            with collector.errors_in(path):
                stem = name.rpartition(".")[0] if name.lower().endswith(SUFFIXES) else name
                listed.setdefault(index.find(stem), []).append(split_in(path.stem) or "train")
    return {image: list(dict.fromkeys(splits)) for image, splits in listed.items()}


def _stated_classes(root: Path) -> list[str]:
    """The order in CVAT's `labelmap.txt` (name:colour:parts:actions) or in `classes.txt`."""
    if (root / "labelmap.txt").is_file():
        names = [line.rsplit(":", 3)[0] for line in read_lines(root / "labelmap.txt") if not line.startswith("# label")]
        return list(dict.fromkeys(class_name(name) for name in names if name != "background"))
    names = read_lines(root / "classes.txt") if (root / "classes.txt").is_file() else []
    return list(dict.fromkeys(map(class_name, names)))


def _sorted_after(stated: list[str], met: dict[str, int], collector: Collector) -> tuple[str, ...]:
    """Put the classes that no list gave in alphabetical order, so that it does not depend on the first image."""
    classes = (*stated, *sorted(met.keys() - set(stated)))
    new_ids = np.array([classes.index(name) for name in met], np.int64)
    for samples in collector.splits.values():
        samples[:] = [sample.relabelled(new_ids) for sample in samples]
    return classes


def _add(parent: Element, **children: object) -> None:
    for tag, value in children.items():
        SubElement(parent, tag).text = str(value)


def write_voc(out: Path, classes: Sequence[str], splits: dict[str, Named]) -> None:
    for split, named in splits.items():
        write_lines(out / "ImageSets" / "Main" / f"{split}.txt", [Path(name).stem for name, _ in named])
        for name, sample in named:
            document = Element("annotation")
            _add(document, folder="JPEGImages", filename=name)
            _add(SubElement(document, "size"), width=sample.width, height=sample.height, depth=3)
            for class_id, box in zip(sample.class_id[~sample.crowd], sample.xyxy[~sample.crowd], strict=True):
                element = SubElement(document, "object")
                _add(element, name=classes[class_id], truncated=0, difficult=0)
                left, top, right, bottom = (f"{value:.3f}".rstrip("0").rstrip(".") for value in box)
                _add(SubElement(element, "bndbox"), xmin=left, ymin=top, xmax=right, ymax=bottom)
            indent(document)
            write_lines(out / "Annotations" / f"{Path(name).stem}.xml", [tostring(document, "unicode")])
    write_lines(out / "labelmap.txt", ["# label:color_rgb:parts:actions", *(f"{name}:::" for name in classes)])
