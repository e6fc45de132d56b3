"""Where a YOLO set keeps its class list and its images: Ultralytics, Roboflow, Darknet and LabelImg layouts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from ...errors import PigzooError, require
from ...files import find_files, read_yaml
from ...media.images import SUFFIXES
from ..dataset import split_in
from .labels import CLASS_LISTS, Collector, class_name, identifier, parts_of, read_lines, split_of


def read_settings(file: Path) -> dict[str, Any]:
    """A dataset's YAML, or Darknet's `.data` file in the same terms."""
    if file.suffix.lower() != ".data":
        return read_yaml(file)
    pairs = (line.partition("=") for line in read_lines(file))
    settings: dict[str, Any] = {key.strip(): value.strip() for key, _, value in pairs}
    names = locate(settings.pop("names", "obj.names"), [file.parent])
    return settings | ({"names": read_lines(names), "nc": settings.get("classes")} if names else {})


def class_list(settings: dict[str, Any], file: Path, folders: Iterable[Path]) -> tuple[str, ...]:
    """The class names, on which the settings and every list in `folders` must agree."""
    lists: dict[Path, list[Any]] = {}
    names = settings.get("names")
    if isinstance(names, dict):
        names = {identifier(key): name for key, name in names.items()}
        in_order = set(names) == {str(n) for n in range(len(settings["names"]))}
        require(in_order, f"{file}: the ids under 'names' must run from 0 with none left out")
        lists[file] = [names[str(index)] for index in range(len(names))]
    elif names:
        require(isinstance(names, list), f"{file}: 'names' must be a list, such as [lying, standing]")
        lists[file] = names
    for folder in folders:
        lists |= {path: read_lines(path) for name in CLASS_LISTS if (path := folder / name).is_file()}
    require(lists, f"{file}: no class names found. Add 'names:' to data.yaml, or a classes.txt with one name a line.")
    cleaned = {}
    for source, entries in lists.items():
        try:
            cleaned[source] = tuple(map(class_name, entries))
        except PigzooError as error:
            raise PigzooError(f"{source}: {error}") from None
    (first, classes), *others = cleaned.items()
    require(classes, f"{first}: the class list is empty")
    for source, other in others:
        both = f"\n  {first}: {', '.join(classes)}\n  {source}: {', '.join(other)}"
        require(other == classes, f"Two class lists disagree, so the labels' ids could mean either:{both}")
    count = settings.get("nc") or len(classes)
    require(identifier(count) == str(len(classes)), f"{file}: it says {count} classes but names {len(classes)}")
    return classes


def locate(entry: str, bases: Sequence[Path]) -> Path | None:
    """Find a path that may start with Roboflow's `../`, or with folders from another computer."""
    parts = parts_of(entry)
    inside = [part for part in parts if part != ".."]
    candidates = [Path(entry)] if PureWindowsPath(entry).anchor else []
    if not candidates:
        candidates = [base.joinpath(*tail) for tail in (inside, parts) for base in bases]
    # Dropping the folder that names the split would turn `val/images` into everybody's `images`.
    starts = [start for start in range(len(inside)) if not any(map(split_in, inside[max(start - 1, 0) : start]))]
    candidates += [base.joinpath(*inside[start:]) for start in starts for base in bases]
    return next((path for path in candidates if path.exists()), None)


def listed_images(settings: dict[str, Any], file: Path, collector: Collector) -> dict[str, list[Path]]:
    """The images of each split that the settings name, as folders or list files."""
    bases = [file.parent]
    if stated := str(settings.get("path") or "").replace("\\", "/"):
        # A copied set still carries the absolute path of its original, so the folder at hand comes first.
        bases.insert(int(bool(PureWindowsPath(stated).anchor)), file.parent / stated)
    splits: dict[str, list[Path]] = defaultdict(list)
    for key, entries in settings.items():
        split = split_in(key) if key.isalpha() else None
        for entry in (entries if isinstance(entries, list) else [entries]) if split else ():
            require(isinstance(entry, str), f"{file}: '{key}' must be a path or a list of paths")
            if split is None or entry in ("", "null", "~", "None"):
                continue
            if (found := locate(entry, bases)) is None:
                collector.note(file, None, f"'{key}' names {entry}, which is not there")
            elif found.is_dir():
                splits[split] += find_files(found, SUFFIXES)
            else:
                splits[split] += _read_list(found, bases, collector)
    return {split: list(dict.fromkeys(images)) for split, images in splits.items()}


def _read_list(file: Path, bases: Sequence[Path], collector: Collector) -> list[Path]:
    images = []
    for name in read_lines(file):
        if image := locate(name.strip('"'), [file.parent, *bases]):
            images.append(image)
        else:
            collector.note(file, None, f"the image {name} is missing", error=True)
    return images


def found_images(root: Path, collector: Collector) -> dict[str, list[Path]]:
    """With no settings: by `train.txt` and its like if they list images, and otherwise by folder names."""
    lists = {}
    for path in find_files(root, [".txt"], recursive=False):
        if path.stem.isalpha() and split_in(path.stem) and any(n.lower().endswith(SUFFIXES) for n in read_lines(path)):
            lists[path.stem] = path.name
    if lists:
        return listed_images(lists, root / "data.yaml", collector)
    splits: dict[str, list[Path]] = defaultdict(list)
    for image in find_files(root, SUFFIXES):
        splits[split_of(image, root) or "train"].append(image)
    return splits
