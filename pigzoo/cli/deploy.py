"""Commands that put trained models to work."""

from pathlib import Path
from typing import Any, Literal

from ..models.zoo import DEFAULT_MODEL
from .options import Flag, Inference, LabelFormat, ScoreBy, Training, given, training_arguments
from .running import fail_if


def predict(
    *sources: str,
    weights: str | None = None,
    out: Path | None = None,
    images: bool = True,
    labels: LabelFormat | None = None,
    teacher: Flag = False,
    every: float = 0,
    video: Flag = False,
    inference: Inference | None = None,
) -> None:
    """Find pigs in images and videos.

    Args:
        sources: Images, videos, or folders of them.
        weights: A checkpoint, an export or a zoo name. The default is epp_yolov8n, or with --teacher, dinov2_pig.
        out: The folder for the results. The default is a new one under runs.
        images: Write each image with its boxes drawn.
        labels: Also write the images and their boxes as a dataset, to correct in LabelImg or CVAT.
        teacher: Use the teacher, which is slow, and much better on a new farm. It downloads DINOv2, once.
        every: Seconds between the frames taken from a video; 0 takes them all.
        video: Write each video with its boxes drawn.
    """
    from ..jobs.predict import predict as job

    options: dict[str, Any] = {"images": images, "labels": labels, "teacher": teacher, "every": every, "video": video}
    done = job(sources, weights, out=out, **options, **given(inference))
    print(f"{done.boxes} boxes in {done.frames} frames; results in {done.out}")
    fail_if(done.failed)


def monitor(
    *sources: str,
    weights: str = DEFAULT_MODEL,
    out: Path,
    every: float = 2.0,
    start: str | None = None,
    timezone: str | None = None,
    zones: Path | None = None,
    events: list[str] | None = None,
    hold: float = 4.0,
    cooldown: float = 300.0,
    silence: float = 60.0,
    webhook: str | None = None,
    video: Flag = False,
    duration: float | None = None,
    ethogram: Path | None = None,
    inference: Inference | None = None,
) -> None:
    """Turn pen video into time budgets, events, alerts and a report. After a kill, the same command goes on.

    Args:
        sources: One camera each: a file, a folder of recordings, or an RTSP or HTTP address. Write NAME=SOURCE to
            name a camera; files and folders with one name are one camera.
        weights: A checkpoint, an export or a zoo name.
        out: The folder for the results.
        every: The most seconds between samples.
        start: When each camera's first recording began, such as 2027-01-31T06:00. The default is the time in a
            file's name, or else in its metadata.
        timezone: The cameras' time zone, such as Europe/Amsterdam or +08:00. The default is this computer's.
        zones: A YAML file of polygons: the pen, areas to mask out, and named zones.
        events: Classes to list as events, besides the abnormal ones.
        hold: Seconds that an abnormal behaviour must last to raise an alert; 0 alerts on its first frame.
        cooldown: Seconds after an alert in which the same one is not raised again.
        silence: Seconds without a frame after which a camera counts as silent.
        webhook: An address to which each alert is posted as JSON.
        video: Write the samples as a video with their boxes drawn.
        duration: Stop watching streams after this many seconds. The default is to go on until Ctrl+C.
        ethogram: A YAML file with your own meanings for class names.
    """
    from ..jobs.monitor import monitor as job

    rules: dict[str, Any] = {"hold": hold, "cooldown": cooldown, "silence": silence, "webhook": webhook}
    clock: dict[str, Any] = {"every": every, "start": start, "timezone": timezone, "duration": duration}
    done = job(
        sources,
        weights,
        out=out,
        zones=zones,
        video=video,
        events=events or (),
        ethogram=ethogram,
        **clock,
        **rules,
        **given(inference),
    )
    print(done)
    fail_if(done.failed)


def scan(
    weights: str,
    /,
    *,
    data: Path,
    region: str | None = None,
    hidden: list[int] | None = None,
    device: str | None = None,
) -> None:
    """Measure what pruning each region would cost on validation.

    Args:
        weights: A checkpoint or a zoo name.
        data: The dataset's folder, YAML or JSON.
        region: Sweep this one region over several widths, in place of an eighth off each.
        hidden: The widths to sweep.
        device: cpu, cuda, cuda:N or mps.
    """
    from ..jobs.prune import scan as job
    from ..reports.scores import trial_table

    trials = job(weights, data, region=region, hidden=hidden or (), device=device)
    print(trial_table("Width sweep" if region else "Sensitivity", [trials]).text())


def prune(
    weights: str,
    /,
    *,
    out: Path,
    region: str | None = None,
    hidden: int | None = None,
    flops: float | None = None,
    latency: float | None = None,
    data: Path | None = None,
    distil: Flag = False,
    control: Flag = False,
    training: Training | None = None,
) -> None:
    """Narrow a model: one region by hand, or all regions to a budget. With --epochs, train it again.

    Args:
        weights: A checkpoint or a zoo name. It is never changed.
        out: The checkpoint to write.
        region: A C2f by name, such as neck_p5_bottom_up.
        hidden: That region's new hidden width.
        flops: The share of the FLOPs to keep, such as 0.8.
        latency: Milliseconds a frame on this computer.
        data: Needed for a budget and for recovery. With it, batch norms and the threshold are measured again.
        distil: Also learn from the unpruned model during recovery.
        control: Train the unpruned model for as many more epochs, to compare.
    """
    from ..jobs.prune import prune as job

    cut: dict[str, Any] = {"region": region, "hidden": hidden, "flops": flops, "latency": latency}
    print(
        job(weights, out, data=data, distil=distil, control=control, **cut, **training_arguments(training)).table.text()
    )
    print(f"Wrote {out}")


def export(
    model: str,
    /,
    *,
    format: Literal["onnx", "openvino", "pt2"] | None = None,
    out: Path | None = None,
    int8: Flag = False,
    data: Path | None = None,
    by: ScoreBy = "class",
    max_loss: float = 0.05,
) -> None:
    """Write a model for ONNX Runtime, OpenVINO or torch.export, checked against its source.

    Args:
        model: A checkpoint or a zoo name.
        format: The default follows the suffix of --out, or else is onnx.
        out: The file to write; for OpenVINO, an .xml file or a folder.
        int8: Quantise to 8 bits. Needs --data.
        data: A dataset to calibrate on and to score the export on.
        by: How to score, as in `pigzoo eval`.
        max_loss: Do not keep an export that loses more mAP50-95 than this.
    """
    from ..jobs.export import export as job

    done = job(model, out, format=format, int8=int8, data=data, by=by, max_loss=max_loss)
    print(f"In float32 it is within {done.score_error:.1e} in score and {done.box_error:.1e} px of its source")
    if done.float32 and done.exported:
        before, after = done.float32.map50_95, done.exported.map50_95
        print(
            f"mAP50-95 on {done.exported.split}: {before:.4f} in float32, {after:.4f} exported; "
            f"it costs {before - after:.4f}"
        )
    print(f"Wrote {done.path}")


def convert(file: Path, /, *, out: Path) -> None:
    """Turn your own Ultralytics YOLOv8 n or s checkpoint into a pigzoo one. No code in the file is run.

    Args:
        file: The .pt file.
        out: The checkpoint to write.
    """
    from ..models.convert import convert as job

    print(f"Wrote {job(file, out)}. These weights keep the licence that they came with.")
