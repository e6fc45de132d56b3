"""Recognising a dataset's layout, and reading it."""

import logging
import os
from pathlib import Path
from typing import Any

from ..errors import PigzooError, require
from ..ethogram import Ethogram
from ..files import PathLike, find_files, read_json, read_yaml
from .dataset import MODEL_LABELLED, SPLITS, Dataset, Problem
from .formats.coco import is_coco, read_coco
from .formats.labels import CLASS_LISTS, Collector
from .formats.voc import read_voc
from .formats.yolo import read_yolo

log = logging.getLogger(__name__)

SHOWN = 10


def read_dataset(data: PathLike | Dataset, strict: bool = True) -> Dataset:
    """Read a YOLO, COCO or Pascal VOC set.

    Args:
        data: Its folder, its YAML or its JSON. A `Dataset` is returned as it is.
        strict: Raise errors and log warnings. Otherwise both are only listed in `Dataset.problems`.
    """
    if isinstance(data, Dataset):
        return data
    source = Path(os.path.abspath(data))
    require(source.exists(), f"{data}: no such folder or file")
    root, collector = source if source.is_dir() else source.parent, Collector()
    layout, found = _recognise(source)
    category_ids: dict[str, dict[str, str]] = {}
    if layout == "coco":
        root = root.parent if root.name.lower() == "annotations" and source.is_file() else root
        classes, category_ids = read_coco(found, root, collector)
    else:
        classes = read_yolo(found, collector) if layout == "yolo" else read_voc(found, root, collector)
    splits = {name: collector.splits[name] for name in SPLITS if collector.splits[name]}
    if not any(len(sample.xyxy) for samples in splits.values() for sample in samples):
        images = sum(map(len, splits.values()))
        collector.note(source, None, f"the set has no box at all ({images} readable images)", error=True)
    else:
        with collector.errors_in(source):
            Ethogram.of(classes)
    model_labelled = (root / MODEL_LABELLED).exists()
    if model_labelled:
        collector.note(root / MODEL_LABELLED, None, "a model made these labels, and no person has checked them")
    if strict:
        _report(collector.problems, data)
    return Dataset(root, layout, classes, splits, collector.problems, category_ids, model_labelled)


def _recognise(source: Path) -> tuple[str, Any]:
    if source.is_file():
        if source.suffix.lower() == ".json":
            require(is_coco(content := read_json(source)), f"{source}: not COCO labels ('images' and 'categories')")
            return "coco", {source: content}
        require(source.suffix.lower() in (".yaml", ".yml", ".data"), f"{source}: give a dataset's folder or its YAML")
        return "yolo", source
    if settings := _settings_in(source):
        return "yolo", settings
    files = find_files(source, [".json", ".xml", ".yaml", *CLASS_LISTS])
    xml = [path for path in files if path.suffix.lower() == ".xml"]
    if coco := _coco_among([path for path in files if path.suffix.lower() == ".json"]):
        return "coco", coco
    if xml:
        stems = {path.stem for path in xml}
        both = next((path for path in find_files(source, [".txt"]) if path.stem in stems), None)
        require(not both, f"{both} has a VOC file of the same name. Move one kind of labels away, or add a data.yaml.")
        return "voc", xml
    nested = [path for path in files if path.name == "data.yaml"]
    if len(nested) == 1:
        return "yolo", nested[0]
    require(not nested, f"{source} holds several datasets; name one, such as {nested and nested[0].parent}")
    if any(path.name in CLASS_LISTS for path in files):
        return "yolo", source
    raise PigzooError(
        f"{source}: no labels recognised. YOLO needs a data.yaml or a classes.txt, "
        "COCO a JSON file, and Pascal VOC an XML file for each image."
    )


def _settings_in(folder: Path) -> Path | None:
    files = find_files(folder, [".yaml", ".yml", ".data"], recursive=False)
    found = [path for path in files if path.stem.lower() == "data"]
    found = found or [path for path in files if path.suffix == ".data" or "names" in read_yaml(path)]
    require(len(found) < 2, f"{folder} has several settings files; name one of: {', '.join(map(str, found))}")
    return found[0] if found else None


def _coco_among(files: list[Path]) -> dict[Path, Any]:
    """The original set keeps captions and keypoints beside `instances_*.json`."""
    files = [path for path in files if not path.name.startswith(("captions_", "person_keypoints_"))]
    return {path: content for path in files if is_coco(content := read_json(path))}


def _report(problems: list[Problem], data: PathLike) -> None:
    errors = [problem for problem in problems if problem.level == "error"]
    shown = errors or problems
    lines = [str(problem) for problem in shown[:SHOWN]]
    if len(shown) > SHOWN:
        lines.append(f"... and {len(shown) - SHOWN} more; `pigzoo check {data}` lists them all")
    require(not errors, "\n".join(lines))
    for line in lines:
        log.warning(line)
