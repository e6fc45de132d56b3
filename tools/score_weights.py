"""The figures of the model card, for any weights that know lying and standing. See weights/README.md."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from cyclopts import App
from farms import CLASSES, LYING, STANDING, data_folder, many_farms, published

import pigzoo
from pigzoo import boxes
from pigzoo.cli.running import run
from pigzoo.data.dataset import Sample
from pigzoo.jobs.options.shared import ScoreBy

SCORED: list[tuple[str, ScoreBy]] = [("dense-pen", "pig"), ("posture-pens", "class"), ("posture-pens", "pig")]

app = App(name="score_weights.py", help=__doc__)


def postures(predictor: pigzoo.Predictor, samples: Sequence[Sample]) -> str:
    """Of the pigs that have a model-labelled posture and are found, how many get that posture."""
    labelled = np.zeros(2)
    found = np.zeros(2)
    right = np.zeros(2)
    for sample in samples:
        if not np.isin(sample.class_id, (LYING, STANDING)).any():
            continue
        seen = predictor(sample.path)
        for overlaps, posture in zip(boxes.iou(sample.xyxy, seen.xyxy), sample.class_id, strict=True):
            if posture in (LYING, STANDING):
                labelled[posture] += 1
                if overlaps.max(initial=0) >= 0.5:
                    found[posture] += 1
                    right[posture] += seen.names[overlaps.argmax()] == CLASSES[posture]
    lying, standing = right / np.maximum(found, 1)
    return f"lying {lying:.0%} right, standing {standing:.0%} right; {found.sum():.0f} of {labelled.sum():.0f} found"


def crates(predictor: pigzoo.Predictor) -> str:
    """The shares of the sows and of the piglets that have a box, in every third frame of the test split."""
    dataset = pigzoo.read_dataset(data_folder() / "sow-crates")
    hits: dict[str, list[bool]] = {"sows": [], "piglets": []}
    for sample in dataset.splits["test"][::3]:
        overlaps = boxes.iou(sample.xyxy, predictor(sample.path).xyxy).max(1, initial=0)
        for overlap, class_id in zip(overlaps, sample.class_id, strict=True):
            hits["piglets" if dataset.classes[class_id] == "piglet" else "sows"].append(overlap >= 0.5)
    return ", ".join(f"{np.mean(found):.0%} of {len(found)} {kind} found" for kind, found in hits.items())


def clip(predictor: pigzoo.Predictor, name: str) -> str:
    with tempfile.TemporaryDirectory() as out:
        (camera,) = pigzoo.monitor(data_folder() / "cctv" / name, predictor, out=out).summary["cameras"].values()
    shares = ", ".join(f"{behaviour} {share or 0:.0%}" for behaviour, share in camera["budget"]["behaviour"].items())
    return f"{shares}; {camera['mean_pigs']} pigs in view"


@app.default
def main(weights: str, /, *, teacher: bool = False, classifier: Path | None = None, conf: float | None = None) -> None:
    """Score weights on the public datasets in PIGZOO_DATA.

    Args:
        weights: A checkpoint or a zoo name.
        teacher: Score them as a teacher, with its three looks and the classifier.
        classifier: The teacher's classifier. The default is the shipped one.
        conf: The threshold. The default is the one stored with the weights.
    """
    predictor = pigzoo.Teacher(weights, classifier, conf) if teacher else pigzoo.Predictor(weights, conf)
    for name, by in SCORED:
        scores = pigzoo.evaluate(data_folder() / name, predictor, by=by)
        print(f"{name} val, by {by}: {scores.map50:.3f} / {scores.map50_95:.3f}, best at {scores.threshold:.2f}")
    print(f"dense-pen: {postures(predictor, published('dense-pen', 'train', 'val'))}")
    print(f"ilvo-sows: {postures(predictor, many_farms('ilvo-sows'))}")
    print(f"sow-crates: {crates(predictor)}")
    for name in ("day.mp4", "night.mp4"):
        print(f"{name}: {clip(predictor, name)}")


if __name__ == "__main__":
    run(app)
