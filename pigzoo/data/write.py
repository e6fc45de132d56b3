"""Writing a dataset as YOLO, Pascal VOC or COCO, laid out as LabelImg and CVAT expect."""

import json
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import yaml

from ..boxes import area, centres, to_xywh
from ..errors import one_of
from .dataset import MODEL_LABELLED, Dataset, Sample
from .labels import comparable

Named = list[tuple[str, Sample]]

_MODEL_LABELLED_NOTE = (
    "These labels were made by a model, and no person has checked them.",
    "pigzoo will not score against them. Delete this file once every frame has been corrected.",
)


def unique_names(paths: Sequence[Path]) -> list[str]:
    """A file name for each path. Where stems collide, folder names go in front, and then a number."""
    counts = Counter(comparable(path.stem) for path in paths)
    names: list[str] = []
    taken: Counter[str] = Counter()
    for path in paths:
        stem = f"{path.parent.name}_{path.stem}" if counts[comparable(path.stem)] > 1 else path.stem
        while taken[key := comparable(stem)]:
            taken[key] += 1
            stem = f"{stem}_{taken[key]}"
        taken[key] = 1
        names.append(stem + path.suffix)
    return names


def write_dataset(dataset: Dataset, out: Path, layout: str) -> None:
    """Copy the images to `out` and write their labels beside them."""
    write = WRITERS[one_of(layout, WRITERS, "label format")]
    names = iter(unique_names([sample.path for sample in dataset.samples]))
    splits = {split: [(next(names), sample) for sample in samples] for split, samples in dataset.splits.items()}
    if dataset.model_labelled:
        _write(out / MODEL_LABELLED, _MODEL_LABELLED_NOTE)
    for split, named in splits.items():
        folder = out / "JPEGImages" if layout == "voc" else out / "images" / split
        folder.mkdir(parents=True, exist_ok=True)
        for name, sample in named:
            shutil.copyfile(sample.path, folder / name)
    write(out, dataset.classes, splits)


def _write(path: Path, lines: Sequence[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")


def _write_yolo(out: Path, classes: Sequence[str], splits: dict[str, Named]) -> None:
    """Boxes only, since LabelImg cannot open polygons."""
    for split, named in splits.items():
        _write(out / "labels" / split / "classes.txt", classes)
        for name, sample in named:
            boxes, size = sample.xyxy[~sample.crowd].astype(float), (sample.width, sample.height)
            rows = zip(sample.class_id[~sample.crowd], centres(boxes) / size, to_xywh(boxes)[:, 2:] / size, strict=True)
            lines = [f"{class_id} {x:.7f} {y:.7f} {w:.7f} {h:.7f}" for class_id, (x, y), (w, h) in rows]
            _write(out / "labels" / split / f"{Path(name).stem}.txt", lines)
    settings = {**{split: f"images/{split}" for split in splits}, "names": dict(enumerate(classes))}
    (out / "data.yaml").write_text(yaml.safe_dump(settings, sort_keys=False, allow_unicode=True), "utf-8")


def _add(parent: Element, **children: object) -> None:
    for tag, value in children.items():
        SubElement(parent, tag).text = str(value)


def _write_voc(out: Path, classes: Sequence[str], splits: dict[str, Named]) -> None:
    for split, named in splits.items():
        _write(out / "ImageSets" / "Main" / f"{split}.txt", [Path(name).stem for name, _ in named])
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
            _write(out / "Annotations" / f"{Path(name).stem}.xml", [tostring(document, "unicode")])
    _write(out / "labelmap.txt", ["# label:color_rgb:parts:actions", *(f"{name}:::" for name in classes)])


def _write_coco(out: Path, classes: Sequence[str], splits: dict[str, Named]) -> None:
    categories = [{"id": number, "name": name, "supercategory": ""} for number, name in enumerate(classes, 1)]
    for split, named in splits.items():
        images, annotations = [], list[dict[str, Any]]()
        for image_id, (name, sample) in enumerate(named, 1):
            images.append({"id": image_id, "file_name": name, "width": sample.width, "height": sample.height})
            added = coco_annotations(sample, image_id, len(annotations) + 1)
            for annotation, outline in zip(added, sample.outlines, strict=False):
                if outline is not None:
                    annotation["segmentation"] = [outline.astype(float).round(3).ravel().tolist()]
            annotations += added
        content = {"info": {}, "licenses": [], "categories": categories, "images": images, "annotations": annotations}
        _write(out / "annotations" / f"instances_{split}.json", [json.dumps(content)])


def coco_annotations(sample: Sample, image_id: int, first_id: int) -> list[dict[str, Any]]:
    """Ids count from 1, because pycocotools takes an id of 0 for "unmatched"."""
    boxes = sample.xyxy.astype(float)
    columns = (sample.class_id + 1, to_xywh(boxes).round(3), area(boxes).round(3), sample.crowd.astype(int))
    rows = enumerate(zip(*(column.tolist() for column in columns), strict=True), first_id)
    return [
        {"id": n, "image_id": image_id, "category_id": c, "bbox": b, "area": a, "iscrowd": crowd, "segmentation": []}
        for n, (c, b, a, crowd) in rows
    ]


WRITERS: dict[str, Callable[[Path, Sequence[str], dict[str, Named]], None]] = {
    "yolo": _write_yolo,
    "voc": _write_voc,
    "coco": _write_coco,
}
