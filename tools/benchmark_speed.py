"""Time monitoring, prediction, evaluation and training at their defaults, in turns with Ultralytics if given."""

import json
import shutil
import sys
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from typing import Literal, get_args

import cv2
from cyclopts import App, Parameter
from panning_video import RATE, encode, repeat
from race import HEADER, Race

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

Task = Literal[
    "monitor", "monitor-often", "predict", "frame", "frame-int8", "eval", "train", "fine-tune", "fine-tune-long"
]
Row = list[Cell]

IMGSZ = 640
PEER_SHAPE = [384, 640]
PICTURES = 600
FRAMES = 30
FEW_FRAMES = 20
UNSCORED: Row = [None, None]

FRAME_LOOP = """
import json, sys, time, cv2, pigzoo
predictor = pigzoo.Predictor(sys.argv[1], conf=0.25, device=sys.argv[2], imgsz=640)
frames = [cv2.imread(path) for path in sys.argv[3:]]
times = []
for frame in frames * 4:
    start = time.perf_counter()
    predictor(frame)
    times.append(time.perf_counter() - start)
print(json.dumps(times[len(frames):]))
"""

app = App(name="benchmark_speed.py", help=__doc__, default_parameter=Parameter(consume_multiple=True))


@dataclass
class Rows:
    """A method for each task. The inputs are made when a task first needs them."""

    race: Race
    data: Path
    """A copy, since the peer writes beside its data."""
    ours: Path
    theirs: Path | None
    minutes: int

    @cached_property
    def pictures(self) -> Path:
        folder = self.race.work / "pictures"
        samples = pigzoo.read_dataset(self.data).splits["val"]
        for number, sample in enumerate(islice(cycle(samples), PICTURES)):
            large = cv2.resize(read_image(sample.path), (1920, 1080), interpolation=cv2.INTER_CUBIC)
            write_jpeg(folder / f"{number:04}.jpg", large)
        return folder

    @cached_property
    def video(self) -> Path:
        encode(self.data, self.race.work / "clip.mp4")
        return repeat(self.race.work / "clip.mp4", self.race.work / "pen_20270131000000.mp4", self.minutes)

    def monitor(self, every: int) -> Row:
        video = self.video
        timed = self.race.row(
            f"monitor, {self.minutes} minutes, a sample every {every} s (s)",
            lambda: self.race.ours("monitor", video, "--weights", self.ours, "--imgsz", IMGSZ, "--every", every),
            lambda: self.race.theirs("stream", weights=self.theirs, source=video, vid_stride=RATE * every, imgsz=IMGSZ),
            rounds=1,
        )
        return timed + UNSCORED

    def predict(self) -> Row:
        folder = self.pictures
        timed = self.race.row(
            f"predict, {PICTURES} pictures, with their boxes drawn (s)",
            lambda: self.race.ours("predict", folder, "--weights", self.ours, "--conf", 0.25, "--imgsz", IMGSZ),
            lambda: self.race.theirs("stream", weights=self.theirs, source=folder, imgsz=IMGSZ, save=True),
        )
        return timed + UNSCORED

    def frame(self, name: str, ours: Path, theirs: Path | None) -> Row:
        files = sorted(self.pictures.iterdir())[:FRAMES]
        timed = self.race.row(
            f"{name} (ms)",
            lambda: self.race.measure(sys.executable, "-c", FRAME_LOOP, ours, self.race.device, *files).per_frame(),
            lambda: self.race.theirs("frames", weights=theirs, files=files, imgsz=PEER_SHAPE).per_frame(),
        )
        return [*timed, self.our_score(ours, IMGSZ), self.their_score(theirs, PEER_SHAPE)]

    def frame_int8(self) -> Row:
        ours = pigzoo.export(self.ours, self.race.work / "int8.xml", int8=True, data=self.data).path
        theirs = None
        if self.race.peer:
            exported = self.race.theirs("export", weights=self.theirs, data=self.data / "data.yaml", imgsz=PEER_SHAPE)
            theirs = self.race.work / json.loads(exported.last_line)
        return self.frame("One frame, OpenVINO INT8", ours, theirs)

    def eval(self) -> Row:
        timed = self.race.row(
            "eval, with its report (s)",
            lambda: self.race.ours("eval", self.data, "--weights", self.ours, "--imgsz", IMGSZ),
            lambda: self.race.theirs("eval", weights=self.theirs, data=self.data / "data.yaml", imgsz=IMGSZ),
        )
        return timed + UNSCORED

    def train(self, imgsz: int, epochs: int, peer_epochs: int) -> Row:
        """The ratio counts only if pigzoo's score is no lower."""
        ours = self.race.new_folder()
        theirs = self.race.new_folder()
        our_options = ["--model", "yolov8n", "--init", "none", "--epochs", epochs, "--imgsz", imgsz]
        their_options = {"data": self.data / "data.yaml", "epochs": peer_epochs, "imgsz": imgsz, "batch": 16}
        timed = self.race.row(
            f"train from scratch, {epochs} epochs against {peer_epochs} (s)",
            lambda: self.race.ours("train", self.data, *our_options, out=ours),
            lambda: self.race.theirs("train", weights="yolov8n.yaml", project=theirs, **their_options),
            rounds=1,
        )
        return [*timed, self.our_score(ours, imgsz), self.their_score(next(theirs.rglob("best.pt"), None), imgsz)]

    def fine_tune(self, minutes: float) -> Row:
        """The peer's starting weights are not at hand, so pigzoo runs alone."""
        dataset = pigzoo.read_dataset(self.data)
        train = dataset.splits["train"]
        few = train[:: max(len(train) // FEW_FRAMES, 1)][:FEW_FRAMES]
        data = self.race.new_folder()
        write_dataset(replace(dataset, splits={"train": few, "val": dataset.splits["val"]}), data, "yolo")
        out = self.race.new_folder()
        timed = self.race.row(
            f"fine-tune on {len(few)} frames for {minutes} minutes (s)",
            lambda: self.race.ours("train", data, "--init", self.ours, "--minutes", minutes, out=out),
            None,
            rounds=1,
        )
        return [*timed, self.our_score(out, IMGSZ), None]

    def our_score(self, weights: Path, imgsz: int) -> float:
        """mAP50-95 by the rule that the peer predicts with: each cell's best class, suppressed within classes."""
        predictor = pigzoo.Predictor(weights, device=self.race.device, imgsz=imgsz)
        mapping = ClassMapping.of(pigzoo.read_dataset(self.data), predictor.ethogram)
        samples = mapping.dataset.splits["val"]

        def best_class(_sample: object, _pixels: object, found: Candidates) -> pigzoo.Detections:
            scores = found.scores * (found.scores == found.scores.max(1, keepdims=True))
            return nms_per_class(found._replace(scores=scores), predictor.ethogram)

        ranked = list(predictor.pipeline(samples, lambda sample: read_image(sample.path), best_class, FLOOR))
        return round(score("val", samples, ranked, ranked, mapping.ethogram).map50_95, 4)

    def their_score(self, weights: Path | None, imgsz: int | list[int]) -> float | None:
        if not self.race.peer:
            return None
        boxes = self.race.theirs("boxes", weights=weights, source=self.data / "images" / "val", imgsz=imgsz)
        file = self.race.work / "boxes.json"
        file.write_text(boxes.last_line)
        return round(pigzoo.evaluate(self.data, detections=file).map50_95, 4)


@app.default
def benchmark(
    data: Path,
    /,
    *,
    weights: Path,
    peer: str | None = None,
    peer_weights: Path | None = None,
    tasks: tuple[Task, ...] = get_args(Task),
    minutes: int = 30,
    imgsz: int = 416,
    epochs: int = 14,
    peer_epochs: int = 30,
    rounds: int = 3,
    device: str = "cpu",
) -> None:
    """Print times, ratios, peak memory and scores.

    Args:
        data: A dataset of 16:9 frames. Its val images are scaled to 1080p for the pictures and the video.
        weights: A pigzoo checkpoint for that dataset.
        peer: The Python of an environment that has Ultralytics.
        peer_weights: Its checkpoint for that dataset.
        tasks: What to time.
        minutes: Of video.
        imgsz: For training from scratch. Everything else is at 640.
        epochs: For that, on pigzoo's side.
        peer_epochs: For that, on the peer's side.
        rounds: How many turns each side takes at the short tasks.
        device: cpu or cuda.
    """
    require(not peer or peer_weights, "--peer needs --peer-weights")
    with tempfile.TemporaryDirectory() as scratch:
        race = Race(Path(scratch), device, peer, rounds)
        write_dataset(pigzoo.read_dataset(data), race.work / "data", "yolo")
        theirs = Path(shutil.copy(peer_weights, race.work)) if peer_weights else None
        rows = Rows(race, race.work / "data", weights.resolve(), theirs, minutes)
        by_task = {
            "monitor": lambda: rows.monitor(every=2),
            "monitor-often": lambda: rows.monitor(every=1),
            "predict": rows.predict,
            "frame": lambda: rows.frame("One frame", rows.ours, rows.theirs),
            "frame-int8": rows.frame_int8,
            "eval": rows.eval,
            "train": lambda: rows.train(imgsz, epochs, peer_epochs),
            "fine-tune": lambda: rows.fine_tune(2.5),
            "fine-tune-long": lambda: rows.fine_tune(5),
        }
        timed = [by_task[task]() for task in tasks if task != "frame-int8" or device == "cpu"]
    print(Table(hardware.describe(hardware.choose_device(device)), HEADER, timed).markdown())


if __name__ == "__main__":
    run(app)
