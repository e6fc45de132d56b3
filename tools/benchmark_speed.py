"""Time prediction, evaluation, training and monitoring, taking turns with Ultralytics if it is given."""

import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

import cv2
import psutil
from cyclopts import App, Parameter

import pigzoo
from pigzoo import hardware
from pigzoo.cli.running import run
from pigzoo.data.write import write_dataset
from pigzoo.errors import require
from pigzoo.evaluation.class_mapping import ClassMapping
from pigzoo.evaluation.metrics import score
from pigzoo.inference.postprocess import FLOOR, Candidates, nms_per_class
from pigzoo.media.images import read_image, write_jpeg
from pigzoo.reports.tables import Cell, Table
from pigzoo.workers import cores

Task = Literal["frame", "frame-int8", "folder", "eval", "train", "video"]

app = App(name="benchmark_speed.py", help=__doc__, default_parameter=Parameter(consume_multiple=True))

FRAME_LOOP = """
import json, sys, time, cv2, pigzoo
predictor, times = pigzoo.Predictor(sys.argv[1], conf=0.25, device=sys.argv[2], imgsz=640), []
frames = [cv2.imread(path) for path in sys.argv[3:]]
for frame in frames * 4:
    start = time.perf_counter()
    predictor(frame)
    times.append(time.perf_counter() - start)
print(json.dumps(times[len(frames):]))
"""


class Measure(NamedTuple):
    seconds: float
    megabytes: float
    output: str


@dataclass
class Race:
    """Both sides run as processes of their own, so that start-up and peak memory count."""

    work: Path
    device: str
    peer: str | None
    rounds: int

    def measure(self, *command: object) -> Measure:
        offline = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "false", "OMP_NUM_THREADS": str(min(cores(), 8))}
        start, peak = time.perf_counter(), 0
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            process = psutil.Popen(
                list(map(str, command)), cwd=self.work, env=os.environ | offline, stdout=output, stderr=errors
            )
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.03)
            seconds = time.perf_counter() - start
            output.seek(0)
            errors.seek(0)
            require(process.returncode == 0, f"{command[:3]} failed:\n{errors.read()[-1500:]}")
            return Measure(seconds, peak / 2**20, output.read().strip().rpartition("\n")[2])

    def ours(self, *arguments: object) -> Measure:
        """`{out}` stands for a new folder."""
        filled = [tempfile.mkdtemp(dir=self.work) if one == "{out}" else one for one in arguments]
        return self.measure(sys.executable, "-m", "pigzoo", *filled, "--device", self.device)

    def theirs(self, task: str, **options: Any) -> Measure:
        options |= {"threads": min(cores(), 8), "device": "cpu" if self.device == "cpu" else 0}
        return self.measure(
            self.peer, Path(__file__).with_name("peer_worker.py").resolve(), task, json.dumps(options, default=str)
        )

    def row(
        self, name: str, ours: Callable[[], Measure], theirs: Callable[[], Measure], per_frame: bool = False
    ) -> list[Cell]:
        turns = [[side() for side in (ours, theirs)[: 2 if self.peer else 1]] for _ in range(self.rounds)]
        times, peaks = [], []
        for side in zip(*turns, strict=True):
            values = [1000 * statistics.median(json.loads(one.output)) if per_frame else one.seconds for one in side]
            times.append(round(statistics.median(values), 2))
            peaks.append(round(max(one.megabytes for one in side)))
        both = (
            [times[1], round(times[1] / times[0], 2), peaks[0], peaks[1]] if self.peer else [None, None, peaks[0], None]
        )
        print(name, times, file=sys.stderr)
        return [f"{name} ({'ms' if per_frame else 's'})", times[0], *both]

    def accuracy(self, data: Path, ours: Path, theirs: Path | None) -> list[Cell]:
        """mAP50-95 by the rule that the peer predicts with: each cell's best class, suppressed within classes."""
        predictor = pigzoo.Predictor(ours, device=self.device, imgsz=640)
        mapping = ClassMapping.of(pigzoo.read_dataset(data), predictor.ethogram)
        samples = mapping.dataset.splits["val"]

        def best_class(_sample: object, _pixels: object, found: Candidates) -> pigzoo.Detections:
            scores = found.scores * (found.scores == found.scores.max(1, keepdims=True))
            return nms_per_class(found._replace(scores=scores), predictor.ethogram)

        ranked = list(predictor.pipeline(samples, lambda sample: read_image(sample.path), best_class, FLOOR))
        mine = round(score("val", samples, ranked, ranked, mapping.ethogram).map50_95, 4)
        if not self.peer:
            return [mine, None]
        boxes = self.theirs("boxes", weights=theirs, source=data / "images" / "val", imgsz=[384, 640])
        (file := self.work / "boxes.json").write_text(boxes.output)
        return [mine, round(pigzoo.evaluate(data, detections=file).map50_95, 4)]


@app.default
def benchmark(
    data: Path,
    /,
    *,
    weights: Path,
    peer: str | None = None,
    peer_weights: Path | None = None,
    tasks: tuple[Task, ...] = ("frame", "frame-int8", "folder", "eval", "train"),
    video: Path | None = None,
    imgsz: int = 416,
    epochs: int = 30,
    rounds: int = 3,
    device: str = "cpu",
) -> None:
    """Print times, ratios and peak memory.

    Args:
        data: A dataset of 16:9 frames. Its val images are scaled to 1080p for prediction.
        weights: A pigzoo checkpoint for that dataset.
        peer: The Python of an environment that has Ultralytics.
        peer_weights: Its checkpoint for that dataset.
        tasks: What to time.
        video: A 25 frames a second file, for the video task.
        imgsz: The size for eval and train. Prediction is at 640.
        epochs: For train, which runs once on each side.
        rounds: How many turns each side takes.
        device: cpu or cuda.
    """
    require(not peer or peer_weights, "--peer needs --peer-weights")
    require(video or "video" not in tasks, "The video task needs --video")
    with tempfile.TemporaryDirectory() as scratch:
        race = Race(Path(scratch), device, peer, rounds)
        copy, folder = race.work / "data", race.work / "frames"
        dataset = pigzoo.read_dataset(data)
        write_dataset(dataset, copy, "yolo")
        for number, sample in enumerate(islice(cycle(dataset.splits["val"]), 1000 if "folder" in tasks else 30)):
            write_jpeg(
                folder / f"{number:04}.jpg",
                cv2.resize(read_image(sample.path), (1920, 1080), interpolation=cv2.INTER_CUBIC),
            )
        files, settings = sorted(folder.iterdir())[:30], copy / "data.yaml"
        ours = fast = weights.resolve()
        theirs = their_fast = Path(shutil.copy(peer_weights, race.work)) if peer_weights else None
        if device == "cpu" and {"frame-int8", "folder"} & set(tasks):
            fast = pigzoo.export(ours, race.work / "int8.xml", int8=True, data=copy).path
            if peer:
                their_fast = race.work / json.loads(
                    race.theirs("export", weights=theirs, data=settings, imgsz=[384, 640]).output
                )

        def frame_row(name: str, mine: Path, other: Path | None) -> list[Cell]:
            return race.row(
                name,
                lambda: race.measure(sys.executable, "-c", FRAME_LOOP, mine, device, *files),
                lambda: race.theirs("frames", weights=other, files=files, imgsz=[384, 640]),
                per_frame=True,
            ) + race.accuracy(copy, mine, other)

        rows = [frame_row("One frame, PyTorch", ours, theirs)] if "frame" in tasks else []
        if "frame-int8" in tasks and device == "cpu":
            rows.append(frame_row("One frame, OpenVINO INT8", fast, their_fast))
        races: list[tuple[str, str, list[object], str, dict[str, Any]]] = []
        other: dict[str, Any]
        for save, flag in ((False, "--no-images"), (True, "--images")):
            mine = ["predict", folder, "--weights", fast, "--conf", 0.25, "--imgsz", 640, "--out", "{out}", flag]
            other = {"weights": their_fast, "source": folder, "imgsz": [384, 640], "save": save, "save_txt": True}
            races.append(("folder", f"1,000 JPEGs{', with pictures' * save}", mine, "stream", other))
        for plots, flag in ((False, "--no-report"), (True, "--report")):
            mine = ["eval", copy, "--weights", ours, "--imgsz", imgsz, flag]
            other = {"weights": theirs, "data": settings, "imgsz": imgsz, "plots": plots}
            races.append(("eval", f"eval{', with plots' * plots}", mine, "eval", other))
        for every in (2, 1):
            mine = [
                "monitor",
                video and video.resolve(),
                "--weights",
                ours,
                "--imgsz",
                640,
                "--every",
                every,
                "--out",
                "{out}",
            ]
            other = {"weights": theirs, "source": video and video.resolve(), "vid_stride": 25 * every, "imgsz": 640}
            races.append(("video", f"Video, every {every} s", mine, "stream", other))
        mine = ["train", copy, "--model", "yolov8n", "--init", "none", "--out", "{out}"]
        other = {"weights": "yolov8n.yaml", "data": settings, "epochs": epochs, "imgsz": imgsz, "batch": 16}
        races.append(
            (
                "train",
                f"train, {epochs} epochs",
                [*mine, "--epochs", epochs, "--imgsz", imgsz, "--batch", 16],
                "train",
                other,
            )
        )
        for task, name, mine, action, other in races:
            if task in tasks:
                race.rounds = 1 if task == "train" else rounds
                rows.append(
                    [*race.row(name, partial(race.ours, *mine), partial(race.theirs, action, **other)), None, None]
                )
    header = "Task", "pigzoo", "Peer", "Ratio", "pigzoo MB", "Peer MB", "pigzoo mAP50-95", "Peer mAP50-95"
    print(Table(hardware.describe(hardware.choose_device(device)), header, rows).markdown())


if __name__ == "__main__":
    run(app)
