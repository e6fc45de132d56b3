"""Commands that prepare data."""

import sys
from pathlib import Path

from ..files import output_folder
from .options import Classes, Edits, Flag, LabelFormat, given
from .running import fail_if, print_json


def frames(*videos: str, out: Path | None = None, every: float = 5.0, keep_all: Flag = False) -> None:
    """Cut frames out of videos for labelling.

    Args:
        videos: Video files, or folders of them.
        out: The folder for the frames. The default is a new one under runs.
        every: Seconds between frames.
        keep_all: Also keep blurred frames and near-duplicates.
    """
    from ..data.frames import frames as job

    cut = job(videos, out, every=every, keep_all=keep_all)
    print(f"{len(cut.written)} frames in {cut.out}; skipped {cut.blurred} blurred and {cut.duplicates} near-duplicates")
    fail_if(cut.failed)


def check(
    data: Path,
    /,
    *,
    json: Flag = False,
    out: Path | None = None,
    duplicates: bool = True,
    classes: Classes | None = None,
) -> None:
    """Count a dataset's images and boxes, and list its problems.

    Args:
        data: The dataset's folder, YAML or JSON.
        json: Print JSON alone.
        out: The folder for the contact sheet. The default is a new one under runs, or none with --json.
        duplicates: Look for near-duplicate frames across splits.
    """
    from ..jobs.check import check as job
    from ..reports.dataset import describe

    findings = job(data, out=out if json else output_folder(out, "check"), duplicates=duplicates, **given(classes))
    if json:
        print_json(findings.to_dict())
        for error in findings.errors[:10]:
            print(f"error: {error}", file=sys.stderr)
    else:
        print(describe(findings))
    if findings.errors:
        sys.exit(1)


def split(
    data: Path,
    /,
    *,
    out: Path,
    val: float = 0.15,
    test: float = 0.15,
    group: str | None = None,
    seed: int = 0,
    labels: LabelFormat | None = None,
    classes: Edits | None = None,
) -> None:
    """Copy a dataset as train, val and test splits that do not leak.

    Args:
        data: The dataset's folder, YAML or JSON. It is never changed.
        out: A new folder for the copy.
        val: The share of the images for validation.
        test: The share of the images for the final test.
        group: What keeps frames together: the word folder, a CSV file of image names and groups, or a regular
            expression that finds the pen, video or day in a name. The default is the name before the frame number.
        seed: Another seed gives another split.
        labels: The label format to write. The default is the source's.
    """
    from ..jobs.split import split as job

    division = job(data, out, val=val, test=test, group=group, seed=seed, labels=labels, **given(classes))
    print(*division.notes, sep="\n")
    for name, samples in division.splits.items():
        boxes = sum(len(sample.xyxy) for sample in samples)
        print(f"{name}: {len(samples)} images, {boxes} boxes, {len(set(division.groups[name]))} groups")
