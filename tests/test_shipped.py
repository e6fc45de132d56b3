"""The shipped weights, on pictures: drawn ones always, and real ones where PIGZOO_DATA names them."""

import os
from pathlib import Path

import numpy as np
import pytest

import pigzoo
from pigzoo import boxes
from pigzoo.media.images import write_jpeg
from pigzoo.models.shipped import FOLDER
from pigzoo.synthetic import drawn

needs_data = pytest.mark.skipif("PIGZOO_DATA" not in os.environ, reason="PIGZOO_DATA does not name the public datasets")


def drawn_pigs(seed):
    picture, xyxy, class_id = drawn.draw(*drawn.random_scene(np.random.default_rng(seed)))
    return picture, xyxy[[drawn.ETHOGRAM.meanings[index].pig for index in class_id]]


@pytest.mark.parametrize("name", ["epp_yolov8n", "yolov8n", "dm_gd_yolo", "dinov2_pig"])
def test_they_find_drawn_pigs_which_they_never_trained_on(name, request):
    if name == "dinov2_pig":
        request.getfixturevalue("dinov2")
    predictor = pigzoo.Predictor(name)
    overlaps = []
    for seed in range(3):
        picture, pigs = drawn_pigs(seed)
        found = predictor(picture)
        overlaps += boxes.iou(pigs, found.xyxy).max(1).tolist()
        assert len(found) <= len(pigs) + 3
    assert np.mean(np.array(overlaps) > 0.5) > 0.85


def test_the_teacher_draws_labels_to_correct(dinov2, cli):
    picture, pigs = drawn_pigs(0)
    write_jpeg(Path("frames/pen.jpg"), picture)
    cli("predict", "frames", "--teacher", "--labels", "yolo", "--out", "pre")
    dataset = pigzoo.read_dataset("pre/dataset")
    (sample,) = dataset.samples
    assert dataset.classes == ("lying", "standing") and (boxes.iou(pigs, sample.xyxy).max(1) > 0.5).mean() > 0.85


def test_they_stay_small_enough_to_ship():
    assert sum(file.stat().st_size for file in FOLDER.iterdir() if file.is_file()) < 45e6


@needs_data
def test_the_default_model_keeps_its_score_on_unseen_pens():
    scores = pigzoo.evaluate(Path(os.environ["PIGZOO_DATA"]) / "posture-pens")
    assert scores.map50 >= 0.85 and scores.map50_95 >= 0.68


@needs_data
@pytest.mark.parametrize(("clip", "posture"), [("day", "standing"), ("night", "lying")])
def test_the_default_model_tells_postures_from_the_side(clip, posture, no_figures):
    done = pigzoo.monitor(Path(os.environ["PIGZOO_DATA"]) / "cctv" / f"{clip}.mp4", out="out")
    assert done.summary["cameras"][clip]["budget"]["posture"][posture] >= 0.85
