"""Each command calls one job and prints. It imports that job only when it runs, since PyTorch takes seconds."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..errors import require
from ..files import output_folder
from ..jobs.options.data import CheckOptions, FramesOptions, SplitOptions
from ..jobs.options.deploying import ConvertOptions, ExportOptions, PredictOptions, PruneOptions, ScanOptions
from ..jobs.options.learning import (
    AdaptOptions,
    DemoOptions,
    EvaluateOptions,
    ExplainOptions,
    StudyOptions,
    TrainOptions,
)
from ..jobs.options.monitoring import AnalyseOptions, MonitorOptions
from ..jobs.options.shared import Flag
from .parsing import command
from .running import fail_if, print_json

Json = Annotated[Flag, Parameter(help="Print JSON alone.")]
Report = Annotated[bool, Parameter(help="Write the report.")]


@command(DemoOptions, positional=0)
def demo(options: DemoOptions) -> None:
    """Train, evaluate, predict and monitor on drawn pens."""
    from ..jobs.demo import demo

    print(demo(**vars(options)))


@command()
def models() -> None:
    """List the zoo, and which of its models come with trained weights."""
    from ..reports.zoo import zoo_table

    print(zoo_table().text())


@command(MonitorOptions)
def monitor(options: MonitorOptions) -> None:
    """Turn pen video into time budgets, events, alerts and a report. After a kill, the same command goes on."""
    from ..jobs.monitor import monitor

    done = monitor(**vars(options))
    print(done)
    fail_if(done.failed)


@command(AnalyseOptions)
def analyse(options: AnalyseOptions) -> None:
    """Write a folder's tables and report again with other settings. It needs no video and no model."""
    from ..jobs.analyse import analyse

    done = analyse(**vars(options))
    print(done)
    fail_if(done.failed)


@command(AdaptOptions)
def adapt(options: AdaptOptions) -> None:
    """Fit a model to your own farm, with no labelling. The first time, it downloads DINOv2 (88 MB)."""
    from ..jobs.adapt import adapt

    done = adapt(**vars(options))
    print(done)
    fail_if(done.failed)


@command(PredictOptions)
def predict(options: PredictOptions) -> None:
    """Find pigs in images and videos."""
    from ..jobs.predict import predict

    done = predict(**vars(options))
    print(f"{done.boxes} boxes in {done.frames} frames; results in {done.out}")
    fail_if(done.failed)


@command(FramesOptions)
def frames(options: FramesOptions) -> None:
    """Cut frames out of videos for labelling."""
    from ..jobs.frames import frames

    cut = frames(**vars(options))
    print(f"{len(cut.written)} frames in {cut.out}; skipped {cut.blurred} blurred and {cut.duplicates} near-duplicates")
    fail_if(cut.failed)


@command(CheckOptions)
def check(options: CheckOptions, *, json: Json = False) -> None:
    """Count a dataset's images and boxes, and list its problems."""
    from ..jobs.check import check
    from ..reports.dataset import describe

    if not json:
        options.out = output_folder(options.out, "check")
    findings = check(**vars(options))
    if json:
        print_json(findings.to_dict())
        for error in findings.errors[:10]:
            print(f"error: {error}", file=sys.stderr)
    else:
        print(describe(findings))
    if findings.errors:
        sys.exit(1)


@command(SplitOptions)
def split(options: SplitOptions) -> None:
    """Copy a dataset as train, val and test splits that do not leak."""
    from ..jobs.split import split

    division = split(**vars(options))
    print(*division.notes, sep="\n")
    for name, samples in division.splits.items():
        boxes = sum(len(sample.xyxy) for sample in samples)
        print(f"{name}: {len(samples)} images, {boxes} boxes, {len(set(division.groups[name]))} groups")


@command(TrainOptions)
def train(options: TrainOptions) -> None:
    """Train a model on one dataset or several."""
    from ..jobs.train import train

    train(**vars(options))


@command(EvaluateOptions)
def eval(options: EvaluateOptions, *, json: Json = False, report: Report = True) -> None:
    """Score a model, or another detector's boxes, and write a report."""
    from ..jobs.evaluate import evaluate
    from ..reports.scores import class_table

    if not report:
        options.out = None
    elif options.out or not json:
        options.out = output_folder(options.out, "eval")
    result = evaluate(**vars(options))
    if json:
        print_json(result.to_dict())
    else:
        print(class_table(result).text())


@command(StudyOptions, positional=2)
def study(options: StudyOptions) -> None:
    """Run a paper's whole experiment on your data. After a kill, the same command goes on."""
    from ..jobs.study import study

    for table in study(**vars(options)).values():
        print(table.text(), end="\n\n")


@command(ExplainOptions)
def explain(options: ExplainOptions) -> None:
    """Show where a model looks when it names one pig's behaviour (Grad-CAM)."""
    from ..jobs.explain import explain

    options.out = Path(options.out or "explanation.png").with_suffix(".png")
    result = explain(**vars(options))
    print(f"{result.name} at {result.box.round().astype(int).tolist()}: {options.out}")


@command(ScanOptions)
def scan(options: ScanOptions) -> None:
    """Measure what pruning each region would cost on validation."""
    from ..jobs.prune import scan
    from ..reports.scores import trial_table

    trials = scan(**vars(options))
    print(trial_table("Width sweep" if options.region else "Sensitivity", [trials]).text())


@command(PruneOptions)
def prune(options: PruneOptions) -> None:
    """Narrow a model: one region by hand, or all regions to a budget. With --epochs, train it again."""
    require(options.out, "Name the checkpoint to write with --out")
    from ..jobs.prune import prune

    print(prune(**vars(options)).table.text())
    print(f"Wrote {options.out}")


@command(ExportOptions)
def export(options: ExportOptions) -> None:
    """Write a model for ONNX Runtime, OpenVINO or torch.export, checked against its source."""
    from ..jobs.export import export

    done = export(**vars(options))
    print(f"In float32 it is within {done.score_error:.1e} in score and {done.box_error:.1e} px of its source")
    if done.float32 and done.exported:
        before = done.float32.map50_95
        after = done.exported.map50_95
        scores = f"{before:.4f} in float32, {after:.4f} exported; it costs {before - after:.4f}"
        print(f"mAP50-95 on {done.exported.split}: {scores}")
    print(f"Wrote {done.path}")


@command(ConvertOptions)
def convert(options: ConvertOptions) -> None:
    """Turn your own Ultralytics YOLOv8 n or s checkpoint into a pigzoo one. No code in the file is run."""
    from ..jobs.convert import convert

    print(f"Wrote {convert(**vars(options))}. These weights keep the licence that they came with.")
