"""`pigzoo.split`: a copy of a dataset, split so that it does not leak."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..data.classes import ClassEdits, Renames
from ..data.read import read_dataset
from ..data.split import Division, divide
from ..data.write import WRITERS, write_dataset
from ..errors import one_of, require
from ..files import PathLike, require_empty, write_csv


def split(
    data: PathLike,
    out: PathLike,
    *,
    val: float = 0.15,
    test: float = 0.15,
    group: PathLike | None = None,
    seed: int = 0,
    labels: str | None = None,
    rename: Renames = (),
    drop: Sequence[str] = (),
) -> Division:
    """Pool a dataset's images, and write them to `out` as train, val and test. The source is never changed.

    group: "folder", a CSV file of image names and groups, or a regular expression that finds the group in a name.
    labels: "yolo", "voc" or "coco". The default is the source's format.
    """
    require(val >= 0 and test >= 0 and val + test < 1, "val and test are fractions, and must leave some for train")
    dataset, edits, folder = read_dataset(data), ClassEdits.of(rename, drop), Path(out)
    layout = one_of(labels or dataset.layout, WRITERS, "label format")
    require(
        not folder.resolve().is_relative_to(dataset.root.resolve()), f"{out} is inside the source; choose another --out"
    )
    require_empty(folder)
    edits.check(dataset.classes)
    dataset = edits.apply(dataset)
    samples = list({sample.path: sample for sample in dataset.samples}.values())
    shares = {"train": 1 - val - test, "val": val, "test": test}
    division = divide(samples, dataset.classes, shares, None if group is None else str(group), seed)
    write_dataset(replace(dataset, splits=division.splits), folder, layout)
    rows = (
        (sample.path.name, group_name, name)
        for name, part in division.splits.items()
        for sample, group_name in zip(part, division.groups[name], strict=True)
    )
    write_csv(folder / "split.csv", ("image", "group", "split"), rows)
    return division
