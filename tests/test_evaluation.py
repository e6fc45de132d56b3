import json
from pathlib import Path

import numpy as np
import pytest
from conftest import ODD_NAME
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import pigzoo
from pigzoo import Detections, Ethogram, PigzooError
from pigzoo.data.classes import relabel
from pigzoo.data.dataset import Sample
from pigzoo.data.write import write_dataset
from pigzoo.evaluation.bootstrap import weighted_map
from pigzoo.evaluation.metrics import score, wilson


def test_wilson_intervals_of_the_paper():
    assert wilson(14, 15) == pytest.approx((0.7018, 0.9881), abs=5e-5)
    assert wilson(20, 20) == pytest.approx((0.8389, 1), abs=5e-5)


def test_a_case_worked_by_hand():
    ethogram = Ethogram.of(["lying_idle", "lying_eating", "standing_idle", "feeder"])
    places = np.array([[20 * n, 0, 20 * n + 10, 10] for n in range(7)], np.float32)
    sample = Sample.of(Path("a.jpg"), 200, 10, places[:5], np.array([0, 0, 0, 0, 1]))
    found = Detections(
        places[[0, 1, 2, 4, 5, 6]],
        np.array([0.9, 0.8, 0.7, 0.6, 0.65, 0.2]),
        np.array([0, 1, 2, 1, 0, 0]),
        ethogram.classes,
    )
    result = score("val", [sample], [found], [found], ethogram)
    assert result.threshold == pytest.approx(0.4)
    assert result.confusion.tolist() == [[1, 1, 1, 0, 1], [0, 1, 0, 0, 0], [0] * 5, [0] * 5, [1, 0, 0, 0, 0]]
    assert (result.precision, result.recall) == (0.5, (1 / 4 + 1) / 2)
    assert result.map50 == pytest.approx((26 / 101 + 0.5) / 2)
    assert {kind for kind, count in result.errors.items() if count == 1} == {
        "missed",
        "false",
        "wrong_posture",
        "wrong_interaction",
    }
    assert result.per_class[3].ap50 is None
    nothing = [Detections.empty(ethogram.classes)]
    assert score("val", [sample], nothing, nothing, ethogram).map50_95 == 0


@pytest.fixture
def noisy(pens):
    """The drawn set as COCO with a crowd region, and a sloppy detector's results for two splits."""
    write_dataset(pigzoo.read_dataset(pens), Path("coco"), "coco")
    rng = np.random.default_rng(0)
    for split in ("val", "test"):
        truth = json.loads((file := Path(f"coco/annotations/instances_{split}.json")).read_text())
        truth["annotations"][3]["iscrowd"] = 1
        file.write_text(json.dumps(truth))
        results = [
            {
                "image_id": one["image_id"],
                "category_id": one["category_id"] if rng.random() < 0.8 else 2,
                "score": rng.random(),
            }
            | {"bbox": (one["bbox"] + rng.normal(0, 4, 4)).round(2).tolist()}
            for one in truth["annotations"] * 2
        ]
        results += [results[0] | {"score": rng.random() / 2} for _ in range(150)]
        Path(f"{split}.json").write_text(json.dumps(results))


def test_map_is_pycocotools_own(noisy, cli, monkeypatch):
    monkeypatch.setattr("pigzoo.evaluation.coco_map.AT_A_TIME", 3)
    ours = cli("eval", "coco", "--detections", "val.json", "--json").json()
    truth = COCO("coco/annotations/instances_val.json")
    reference = COCOeval(truth, truth.loadRes("val.json"), "bbox")
    reference.evaluate(), reference.accumulate(), reference.summarize()
    assert (ours["map50_95"], ours["map50"]) == pytest.approx(reference.stats[:2], abs=1e-9)
    assert ours["split"] == "val" and 0.1 < ours["map50_95"] < 0.9
    rankings = pigzoo.evaluate("coco", detections="val.json").rankings
    assert weighted_map(rankings, np.ones((1, 8)))[0] == pytest.approx(ours["map50_95"])


def test_the_threshold_is_chosen_on_val_and_fixed_for_test(noisy, pens, trained):
    on_test = pigzoo.evaluate("coco", detections="test.json", val_detections="val.json", split="test")
    on_val = pigzoo.evaluate("coco", detections="val.json")
    assert (
        on_test.threshold == on_val.threshold != pigzoo.evaluate("coco", detections="test.json", split="test").threshold
    )
    assert all(pigzoo.evaluate("coco", detections="val.json", conf=conf).f1 <= on_val.f1 for conf in (0.1, 0.4, 0.7))
    assert pigzoo.evaluate(pens, trained, split="test").threshold == pigzoo.evaluate(pens, trained).threshold


def test_classes_are_matched_by_name(pens, trained):
    dataset = pigzoo.read_dataset(pens)
    shouted = [name.upper().replace("_", " ") for name in dataset.classes]
    assert (
        pigzoo.evaluate(relabel(dataset, shouted, shouted[::-1]), trained).map50 == pigzoo.evaluate(pens, trained).map50
    )
    with pytest.raises(PigzooError, match="has trough, which the model does not know"):
        pigzoo.evaluate(relabel(dataset, ["trough", *dataset.classes[1:]]), trained)
    assert pigzoo.evaluate(pens, trained, by="posture").classes == ["side_lying", "sitting", "standing", "lying"]
    merged = pigzoo.evaluate(pens, trained, rename=["*_*=pig", "*ing=pig"], drop=["feeder", "drinker"])
    assert merged.map50 == pigzoo.evaluate(pens, trained, by="pig").map50


def test_predictions_can_be_scored_and_bad_results_are_named(pens, trained, cli):
    cli("predict", pens / "images/val", "--weights", trained.best, "--out", "found", "--no-images", "--conf", 0.001)
    direct = pigzoo.evaluate(pens, trained)
    assert pigzoo.evaluate(pens, detections="found/detections.json").f1 == pytest.approx(direct.f1, abs=0.01)
    box = {"file_name": "drawn_val_0000.jpg", "category_name": "feeder", "bbox": [1, 1, 9, 9], "score": 1}
    for change, message in (
        ({"file_name": "x.jpg"}, "x.jpg"),
        ({"category_name": "cow"}, "cow"),
        ({"score": "NaN"}, "finite"),
    ):
        Path("bad.json").write_text(json.dumps([box | change]))
        assert message in cli("eval", pens, "--detections", "bad.json", status=1).err


def test_the_report_is_self_contained_and_text_stays_text(pens, trained, cli):
    assert "on the val split" in cli("eval", pens, "--weights", trained.best, "--no-report").out
    pigzoo.evaluate(pens, trained, out="out", rename={"feeder": ODD_NAME, "drinker": "=$x^$"})
    page = Path("out/report.html").read_text("utf-8")
    assert "&lt;b&gt;=1+1$" in page and ODD_NAME not in page and page.count("src=") == page.count('src="data:') > 3
    assert "'=$x^$" in Path("out/tables/per_class.csv").read_text()
    assert Path("out/figures/confusion.pdf").exists()
