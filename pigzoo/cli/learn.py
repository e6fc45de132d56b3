"""Commands that train models and judge them."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from ..errors import require
from ..files import output_folder
from ..models.zoo import DEFAULT_MODEL, DEFAULT_TEACHER
from .options import Classes, Flag, Inference, Parts, ScoreBy, Training, given, pairs, training_arguments
from .running import fail_if, print_json


def demo(*, out: Path = Path("pigzoo-demo"), minutes: float = 1.5) -> None:
    """Train, evaluate, predict and monitor on drawn pens.

    Args:
        out: The folder for everything that the demo makes.
        minutes: How long to train.
    """
    from ..jobs.demo import demo as job

    print(job(out, minutes))


def models() -> None:
    """List the zoo, and which of its models come with trained weights."""
    from ..reports.zoo import zoo_table

    print(zoo_table().text())


def train(
    *data: Path,
    model: str | None = None,
    init: str | None = None,
    out: Path | None = None,
    resume: Flag = False,
    minutes: float | None = None,
    seed: int | None = None,
    teacher: str | None = None,
    share: list[float] | None = None,
    training: Training | None = None,
    parts: Parts | None = None,
    classes: Classes | None = None,
) -> None:
    """Train a model on one dataset or several.

    Args:
        data: Datasets' folders or YAML files. The first one's val split scores the run.
        model: A name from `pigzoo models`. The default is the model in --init, or else epp_yolov8n.
        init: A checkpoint or a zoo name to start from, or none. The default is the nearest shipped weights.
        out: The folder for the run. The default is a new one under runs.
        resume: Go on with the run in --out.
        minutes: Train for this long, and fit the schedule to it.
        seed: Seeds the starting weights, the order of the images and their augmentation.
        teacher: A checkpoint with the same classes to distil from.
        share: A sampling weight for each dataset. By default every image is as likely as any other.
    """
    from ..data.mixture import Part
    from ..jobs.train import train as job

    require(not share or len(share) == len(data), "--share needs one number for each dataset")
    sources = [Part(path, weight) for path, weight in zip(data, share, strict=True)] if share else data
    settings: dict[str, Any] = training_arguments(training) | {
        k: v for k, v in (("minutes", minutes), ("seed", seed)) if v is not None
    }
    job(
        sources,
        model,
        out=out,
        init=init,
        resume=resume,
        teacher=teacher,
        parts=given(parts),
        **given(classes),
        **settings,
    )


def adapt(
    *sources: str,
    out: Path,
    minutes: float = 10.0,
    weights: str = DEFAULT_MODEL,
    zones: Path | None = None,
    corrected: list[Path] | None = None,
    teacher: str = DEFAULT_TEACHER,
    device: str | None = None,
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto",
) -> None:
    """Fit a model to your own farm, with no labelling. The first time, it downloads DINOv2 (88 MB).

    Args:
        sources: Videos, pictures or folders of them. Give footage of both day and night.
        out: A new folder for best.safetensors, the report and the model-labelled frames.
        minutes: The time for all of it.
        weights: The checkpoint or zoo name to start from.
        zones: A YAML file of polygons, as for `pigzoo monitor`. Pigs outside the pen are not taught.
        corrected: Datasets of frames that a person has corrected. They count for more.
        teacher: The checkpoint or zoo name of the teacher's detector.
        device: cpu, cuda, cuda:N or mps. The default is the fastest there is.
        precision: The default is the fastest type that keeps accuracy.
    """
    from ..jobs.adapt import adapt as job

    done = job(
        sources,
        weights,
        out=out,
        minutes=minutes,
        zones=zones,
        corrected=corrected or (),
        teacher=teacher,
        device=device,
        precision=precision,
    )
    print(done)
    fail_if(done.failed)


def eval(
    data: Path,
    /,
    *,
    weights: str | None = None,
    detections: Path | None = None,
    val_detections: Path | None = None,
    split: str | None = None,
    by: ScoreBy = "class",
    json: Flag = False,
    out: Path | None = None,
    report: bool = True,
    inference: Inference | None = None,
    classes: Classes | None = None,
) -> None:
    """Score a model, or another detector's boxes, and write a report.

    Args:
        data: The dataset's folder, YAML or JSON.
        weights: A checkpoint, an export or a zoo name. The default is epp_yolov8n.
        detections: A file of COCO results to score in place of a model.
        val_detections: The same detector's results on val, to choose its threshold.
        split: train, val or test. The default is val, or the only split there is.
        by: Score classes, postures or interactions alone, or finding pigs whatever they do.
        json: Print JSON alone.
        out: The folder for the report. The default is a new one under runs, or none with --json.
        report: Write the report.
    """
    from ..jobs.evaluate import evaluate
    from ..reports.scores import class_table

    folder = output_folder(out, "eval") if report and (out or not json) else None
    options = given(inference) | given(classes)
    result = evaluate(
        data, weights, split=split, detections=detections, val_detections=val_detections, by=by, out=folder, **options
    )
    if json:
        print_json(result.to_dict())
    else:
        print(class_table(result).text())


def study(
    paper: Literal["epp", "dm_gd"],
    data: Path,
    /,
    *,
    out: Path | None = None,
    seeds: list[int] | None = None,
    init: str = "none",
    estimate: Flag = False,
    group: str | None = None,
    detections: list[str] | None = None,
    val_detections: list[str] | None = None,
    training: Training | None = None,
    classes: Classes | None = None,
) -> None:
    """Run a paper's whole experiment on your data. After a kill, the same command goes on.

    Args:
        paper: Whose experiment, and by default whose recipe.
        data: The dataset's folder, YAML or JSON.
        out: The folder for the runs and the tables. The default is runs/study-PAPER.
        seeds: Train every row once with each of these seeds. The default is 42.
        init: What every row starts from: none, or one checkpoint or zoo name.
        estimate: Only say how long it would take.
        group: What keeps frames together if a split has to be set aside, as in `pigzoo split`.
        detections: Other detectors' COCO results on the test split, as NAME=FILE.
        val_detections: Their results on val, as NAME=FILE, to choose their thresholds.
    """
    from ..jobs.study import study as job

    others = {
        "detections": pairs(detections or [], "--detections"),
        "val_detections": pairs(val_detections or [], "--val-detections"),
    }
    options: dict[str, Any] = training_arguments(training) | given(classes) | others
    for table in job(
        paper, data, out=out, seeds=seeds or (42,), init=init, estimate=estimate, group=group, **options
    ).values():
        print(table.text(), end="\n\n")


def explain(
    image: Path,
    /,
    *,
    weights: list[str] | None = None,
    out: Path = Path("explanation.png"),
    instance: int = 1,
    box: tuple[float, float, float, float] | None = None,
    name: Annotated[str | None, Parameter(name="--class")] = None,
) -> None:
    """Show where a model looks when it names one pig's behaviour (Grad-CAM).

    Args:
        image: The picture.
        weights: One checkpoint or zoo name, or two to show side by side. The default is epp_yolov8n.
        out: The PNG to write; a PDF goes beside it.
        instance: Which of the first model's boxes, from 1 for the most confident.
        box: Left, top, right and bottom in pixels, in place of --instance.
        name: The class to explain. The default is what the first model says there.
    """
    from ..jobs.explain import explain as job

    require(out.with_suffix(".png").resolve() != image.resolve(), "--out would overwrite the image")
    result = job(image, weights or DEFAULT_MODEL, out=out, instance=instance, box=box, name=name)
    print(f"{result.name} at {result.box.round().astype(int).tolist()}: {out.with_suffix('.png')}")
