"""`pigzoo.study`: a paper's whole experiment, from a dataset to its tables."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from .. import hardware
from ..data.classes import ClassEdits, Renames
from ..data.dataset import Dataset
from ..data.mixture import Part, mix, with_validation
from ..data.read import read_dataset
from ..data.split import divide
from ..errors import one_of, require
from ..ethogram import Meanings
from ..evaluation.metrics import Evaluation
from ..files import PathLike, write_csv
from ..models.detector import Detector
from ..models.factory import load
from ..pruning.sensitivity import Bench
from ..reports.evaluation import write_report
from ..reports.study import study_tables
from ..reports.tables import Table
from ..studies.estimate import seconds_to_train
from ..studies.protocol import ABLATIONS, Protocol, Result, trainings
from ..training.batches import Batches
from ..training.recipe import recipe_named
from .evaluate import evaluate
from .train import train

log = logging.getLogger(__name__)

SET_ASIDE = 0.15


def study(
    paper: str,
    data: PathLike,
    *,
    out: PathLike | None = None,
    seeds: Sequence[int] = (42,),
    init: PathLike = "none",
    recipe: str | None = None,
    estimate: bool = False,
    group: str | None = None,
    detections: Mapping[str, PathLike] | None = None,
    val_detections: Mapping[str, PathLike] | None = None,
    rename: Renames = (),
    drop: Sequence[str] = (),
    ethogram: Meanings | None = None,
    device: str | None = None,
    precision: str = "auto",
    workers: int | None = None,
    **settings: Any,
) -> dict[str, Table]:
    """Run the experiment of "epp" or "dm_gd", and write report.html and tables/. The same call goes on after a kill.

    init: what every row starts from. recipe: the default is the paper's; `settings` change it, as in `train`.
    estimate: only log how long it would take, and write split.csv.
    detections, val_detections: other detectors' COCO results on test and on val, by name, to add as rows.
    """
    folder, seeds = Path(out or f"runs/study-{one_of(paper, ABLATIONS, 'paper')}"), list(dict.fromkeys(seeds))
    plan = recipe_named(recipe or one_of(paper, ABLATIONS, "paper")).changed(settings)
    require(
        seeds and "seed" not in settings and not plan.minutes, "A study takes --seeds and --epochs, not seed or minutes"
    )
    source, edits = read_dataset(data), ClassEdits.of(rename, drop)
    edits.check(source.classes)
    source, split_note = _three_splits(source, group)
    dataset = edits.apply(source)
    mixture = mix([Part(dataset)], meanings=ethogram)
    for name in val_detections or ():
        one_of(name, detections or (), "detector in --val-detections:")
    others = [
        Result(
            name,
            [
                evaluate(
                    source,
                    split="test",
                    detections=file,
                    val_detections=(val_detections or {}).get(name),
                    rename=rename,
                    drop=drop,
                )
            ],
        )
        for name, file in (detections or {}).items()
    ]
    if estimate or not (folder / "split.csv").exists():
        write_csv(
            folder / "split.csv",
            ("split", "image"),
            [(name, s.path) for name, part in dataset.splits.items() for s in part],
        )

    names, batches, chosen = trainings(paper), Batches(mixture, plan), hardware.choose_device(device)
    pace = {name: seconds_to_train(name, mixture, batches, chosen, precision) for name in dict.fromkeys(names)}
    minutes = len(seeds) * sum(pace[name] for name in names) / 60
    took = f"{minutes / 60:.1f} hours" if minutes > 90 else f"{max(minutes, 1):.0f} minutes"
    log.info(f"Estimated time: about {took} for {len(names) * len(seeds)} trainings of {plan.epochs} epochs")
    del batches
    if estimate:
        return {}

    def run(name: str, model: str | Detector, seed: int) -> Detector:
        log.info(f"\n{name}, seed {seed}")
        options: dict[str, Any] = {"ethogram": ethogram, "device": device, "precision": precision, "workers": workers}
        start = init if isinstance(model, str) else None
        where = folder / "runs" / f"{name}-seed{seed}"
        return load(
            train(dataset, model, out=where, init=start, recipe=replace(plan, seed=seed), resume="same", **options)
        )

    def score(model: Detector, split: str) -> Evaluation:
        return evaluate(dataset, model, split=split, device=device, precision=precision)

    results = replace(
        Protocol(paper, seeds, plan.epochs, run, score, lambda model: Bench(model, mixture, device)).run(),
        others=others,
    )
    began = "from scratch" if init == "none" else f"from {Path(init).name}"
    how = f"Trained {began} at {plan.imgsz} px with the {recipe or paper} recipe"
    note = f"{how}; means over {len(seeds)} seed(s). {split_note}".strip()
    tables = study_tables(results, note)
    for name, table in tables.items():
        table.save(folder / "tables" / name)
    title, heading = (
        f"The {paper} study on {dataset.root.name}",
        f"{results.final.label}, seed {seeds[0]}, on the test split",
    )
    subtitle = "Parameters and GFLOPs follow the paper's convention, at 640×640. Thresholds are chosen on val."
    log.info(f"Wrote {write_report(results.final.scores[0], folder, title, subtitle, list(tables.values()), heading)}")
    return tables


def _three_splits(dataset: Dataset, group: str | None) -> tuple[Dataset, str]:
    """Whatever is missing comes out of train, by group, so that validation scores never stand in for test scores."""
    dataset = with_validation(dataset) if "val" in dataset.splits else dataset
    missing = [name for name in ("val", "test") if name not in dataset.splits]
    splits, note = dict(dataset.splits), ""
    if missing:
        shares = {"train": 1 - SET_ASIDE * len(missing), **dict.fromkeys(missing, SET_ASIDE)}
        division = divide(splits[dataset.split_name("train")], dataset.classes, shares, group)
        splits |= division.splits
        note = f"The {' and '.join(missing)} images were set aside from train, by group."
        log.warning(f"{note} {' '.join(division.notes)}")
    seen = {sample.path for name in ("train", "val") for sample in splits[name]}
    require(
        not any(sample.path in seen for sample in splits["test"]),
        "Test images are also in train or val; run `pigzoo split`",
    )
    return replace(dataset, splits=splits), note
