"""`pigzoo.study`: a paper's whole experiment, or a comparison of any models, from a dataset to its tables."""

import logging
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from .. import hardware
from ..data.checked import checked_split
from ..data.classes import ClassEdits
from ..data.dataset import Dataset
from ..data.mixture import Part, mix, with_validation
from ..data.read import read_dataset
from ..data.split import divide_or_refuse, set_aside_as_listed, with_division
from ..errors import one_of, require
from ..evaluation.metrics import Evaluation
from ..files import write_csv
from ..models.detector import Detector
from ..models.factory import load
from ..outputs import Outputs
from ..pruning.sensitivity import Bench
from ..reports.evaluation import write_report
from ..reports.study import model_tables, study_tables
from ..reports.tables import Table
from ..studies.estimate import seconds_to_train
from ..studies.protocol import Design, Protocol, Result
from ..training.batches import Batches
from ..training.loop import LAST
from ..training.recipe import Recipe, recipe_named
from .evaluate import REPORT_FILES, evaluate
from .options import takes
from .options.learning import StudyOptions
from .options.shared import pairs
from .train import train

log = logging.getLogger(__name__)

SET_ASIDE = 0.15
TABLES = ("ablation", "comparison", "sensitivity", "sweep", "recovery", "control", "final", "seeds")


@takes(StudyOptions)
def study(options: StudyOptions) -> dict[str, Table]:
    """Run the experiment of "epp" or "dm_gd", or train a list of models alike. Write report.html and tables/.

    The same call goes on after a kill.

    Example:
        >>> pigzoo.study(["yolov8n", "dm_gd_yolo"], "pens", seeds=[1, 2], epochs=50)["comparison"]
    """
    design = Design.of(options.paper)
    paper = design.paper
    folder = Path(options.out or f"runs/study-{paper or _as_file_name('-'.join(design.models))[:100]}")
    seeds = list(dict.fromkeys(options.seeds))
    settings = options.settings()
    recipe = options.recipe or paper or "default"
    plan = (recipe if isinstance(recipe, Recipe) else recipe_named(recipe)).changed(settings)
    plan = plan.where_auto("adamw")  # Models that start from scratch must not get another optimiser than the rest.
    require(
        seeds and "seed" not in settings and not plan.minutes, "A study takes --seeds and --epochs, not seed or minutes"
    )
    listing = Outputs(folder, "study", ["split.csv"], goes_on=True)
    table_files = [f"tables/{name}.{kind}" for name in TABLES for kind in ("csv", "md", "tex")]
    outputs = Outputs(folder, "study", [*REPORT_FILES, *table_files], goes_on=True)
    has_begun = (folder / "split.csv").exists() and any(folder.glob(f"runs/*/{LAST}"))
    source = read_dataset(options.data)
    edits = ClassEdits.of(options.rename, options.drop)
    edits.check(source.classes)
    source, split_note = _three_splits(source, options.group, folder / "split.csv" if has_begun else None)
    dataset = edits.apply(source)
    mixture = mix([Part(dataset)], meanings=options.ethogram)
    others = _other_detectors(options, source)
    if not has_begun:
        rows = [(name, sample.path) for name, samples in dataset.splits.items() for sample in samples]
        with listing.writing():
            write_csv(folder / "split.csv", ("split", "image"), rows)

    names, batches, chosen = design.trainings, Batches(mixture, plan), hardware.choose_device(options.device)
    pace = {name: seconds_to_train(name, mixture, batches, chosen, options.precision) for name in dict.fromkeys(names)}
    minutes = len(seeds) * sum(pace[name] for name in names) / 60
    took = f"{minutes / 60:.1f} hours" if minutes > 90 else f"{max(minutes, 1):.0f} minutes"
    log.info(f"Estimated time: about {took} for {len(names) * len(seeds)} trainings of {plan.epochs} epochs")
    del batches
    if options.estimate:
        return {}

    def run(name: str, model: str | Detector, seed: int) -> Detector:
        log.info(f"\n{name}, seed {seed}")
        trained = train(
            source,
            model,
            out=folder / "runs" / f"{_as_file_name(name)}-seed{seed}",
            init=options.init if isinstance(model, str) else None,
            recipe=replace(plan, seed=seed),
            resume="same",
            rename=options.rename,
            drop=options.drop,
            ethogram=options.ethogram,
            device=options.device,
            precision=options.precision,
            workers=options.workers,
        )
        return load(trained)

    def score(model: Detector, split: str) -> Evaluation:
        return evaluate(source, model, split=split, device=options.device, precision=options.precision)

    results = replace(
        Protocol(design, seeds, plan.epochs, run, score, lambda model: Bench(model, mixture, options.device)).run(),
        others=others,
    )
    began = "from scratch" if options.init == "none" else f"from {Path(options.init).name}"
    how = f"Trained {began} at {plan.imgsz} px with the {recipe if isinstance(recipe, str) else 'given'} recipe"
    note = f"{how}; means over {len(seeds)} seed(s). {split_note}".strip()
    if paper:
        tables = study_tables(results, note)
        title = f"The {paper} study on {dataset.root.name}"
        counted = "follow the paper's convention"
    else:
        tables = model_tables(results, seeds, note)
        title = f"A study of models on {dataset.root.name}"
        counted = "are those of the fused model, counted in full"
    heading = f"{results.final.label}, seed {seeds[0]}, on the test split"
    subtitle = f"Parameters and GFLOPs {counted}, at 640×640. Thresholds are chosen on val."
    with outputs.writing():
        for name, table in tables.items():
            table.save(folder / "tables" / name)
        page = write_report(results.final.scores[0], folder, title, subtitle, list(tables.values()), heading)
    log.info(f"Wrote {page}")
    return tables


def _as_file_name(name: str) -> str:
    """A registered model's name may hold a slash or a colon."""
    return quote(name, safe="")


def _other_detectors(options: StudyOptions, dataset: Dataset) -> list[Result]:
    on_test = pairs(options.detections, "--detections")
    on_val = pairs(options.val_detections, "--val-detections")
    for name in on_val:
        one_of(name, on_test, "detector in --val-detections:")
    results = []
    for name, file in on_test.items():
        scores = evaluate(
            dataset,
            split="test",
            detections=file,
            val_detections=on_val.get(name),
            rename=options.rename,
            drop=options.drop,
        )
        results.append(Result(name, [scores]))
    return results


def _three_splits(dataset: Dataset, group: str | None, listing: Path | None) -> tuple[Dataset, str]:
    """Whatever is missing comes out of train, by group, so that validation scores never stand in for test scores.

    A study that has begun keeps the splits in its `listing`.
    """
    lacking = [name for name in ("val", "test") if name not in dataset.splits]
    note = f"The {' and '.join(lacking)} images were set aside from train, by group." if lacking else ""
    checked = {name: checked_split(dataset, name) for name in ("val", "test") if name in dataset.splits}
    dataset = replace(dataset, splits=dataset.splits | checked)
    if listing:
        dataset = set_aside_as_listed(dataset, listing)
    if "val" in dataset.splits:
        dataset = with_validation(dataset)
    missing = [name for name in ("val", "test") if not dataset.splits.get(name)]
    if missing:
        shares = {"train": 1 - SET_ASIDE * len(missing), **dict.fromkeys(missing, SET_ASIDE)}
        division = divide_or_refuse(dataset, dataset.splits[dataset.split_name("train")], shares, group)
        dataset = with_division(dataset, division)
        log.warning(f"{note} {' '.join(division.notes)}")
    seen = {sample.path for name in ("train", "val") for sample in dataset.splits[name]}
    require(
        not any(sample.path in seen for sample in dataset.splits["test"]),
        "Test images are also in train or val; run `pigzoo split`",
    )
    return dataset, note
