"""Work that is taken up again is known by its content, and a model remembers how its classes were edited."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import pigzoo
from pigzoo import PigzooError, ledger
from pigzoo.data import mixture
from pigzoo.data.classes import relabel
from pigzoo.jobs import export as exporting
from pigzoo.jobs.relabelling import as_trained
from pigzoo.models import checkpoint
from pigzoo.synthetic import drawn
from pigzoo.training.recipe import Recipe, recipe_named

TINY = {"epochs": 1, "imgsz": 64, "batch": 4, "device": "cpu"}
CUT = {"region": "neck_p5_bottom_up", "hidden": 64}


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr("pigzoo.pruning.sensitivity.NORM_BATCHES", 1)
    monkeypatch.setattr("pigzoo.jobs.prune.latencies_ms", lambda models, _: [1.0] * len(models))
    monkeypatch.setattr("pigzoo.reports.training.draw_curves", lambda *_: None)


def test_a_best_without_a_last_is_never_replaced_and_a_kill_leaves_none(few_pens, monkeypatch):
    save = checkpoint.save

    def save_and_die(*arguments, **named):
        save(*arguments, **named)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoint, "save", save_and_die)
        pigzoo.train(few_pens, out="run", **TINY)
    run = pigzoo.train(few_pens, out="run", resume=True)
    assert pigzoo.load(run).card.notes["epoch"] == 1 and "history" not in pigzoo.load(run).card.notes
    best = run.best.read_bytes()
    Path("run/last.safetensors").unlink()
    with pytest.raises(PigzooError, match=r"no last\.safetensors.*--init run.best"):
        pigzoo.train(few_pens, out="run", resume=True)
    assert run.best.read_bytes() == best


def test_epochs_take_the_place_of_minutes(few_pens):
    assert len(pigzoo.train(few_pens, out="run", imgsz=64, minutes=1e-6).history) == 1
    assert len(pigzoo.train(few_pens, out="run", resume=True, epochs=2).history) == 2


def test_starting_weights_and_pictures_are_known_by_their_content(few_pens):
    shutil.copytree(few_pens, "data")
    first = pigzoo.save(pigzoo.build("yolov8n"), "first/best.safetensors")
    pigzoo.train("data", init=pigzoo.jobs.train.Run(first.parent, []), out="run", **TINY)
    assert json.loads(Path("run/run.json").read_text())["init"] == str(first)
    first.rename("moved.safetensors")
    pigzoo.train("data", init="moved.safetensors", out="run", resume=True)
    pigzoo.save(pigzoo.build("yolov8n"), "moved.safetensors")
    with pytest.raises(PigzooError, match="other weights as its init"):
        pigzoo.train("data", init="moved.safetensors", out="run", resume=True)
    shutil.copyfile(*sorted(Path("data/images/train").iterdir())[:2])
    with pytest.raises(PigzooError, match="data or its classes have changed"):
        pigzoo.train("data", out="run", resume=True)


def test_an_early_run_resumes_on_the_val_split_that_it_set_aside(monkeypatch):
    drawn.write_pens(Path("data"), (15,))
    divide = mixture.divide
    with monkeypatch.context() as patch:
        patch.setattr(mixture, "divide", lambda samples, classes, _: divide(samples, classes, {"train": 1, "val": 2}))
        pigzoo.train("data", out="data/run", **TINY)
    shutil.rmtree(Path("data/run", ledger.FOLDER))
    Path("data/run/curves.png").write_bytes(next(Path("data/images/train").iterdir()).read_bytes())
    Path("data").rename("moved")
    assert len(pigzoo.train("moved", out="moved/run", resume=True, epochs=2).history) == 2
    assert Path("moved/run/images.csv").read_text().count("\nval,") == 10


def test_pruning_goes_on_only_from_the_same_parent(few_pens):
    def prune(seed, name):
        torch.manual_seed(seed)
        parent = pigzoo.save(pigzoo.build("yolov8n", drawn.CLASSES), name)
        Path("small").unlink(missing_ok=True)
        return checkpoint.digest(pigzoo.prune(parent, "small", data=few_pens, **CUT, **TINY).model)

    assert prune(1, "best.safetensors") == prune(1, "moved.safetensors")
    with pytest.raises(PigzooError, match=r"small\.runs is from another pruning"):
        prune(2, "best.safetensors")


@pytest.mark.parametrize("recovery", [{}, {"epochs": 1, "lr": 1e-6, "mosaic": 0, "scale": 0}])
def test_pruning_scores_classes_by_name_and_stores_the_threshold(trained, pens, recovery):
    data = pigzoo.read_dataset(pens)
    data = replace(data, splits=data.splits | {"train": data.splits["train"][:8]})
    backwards = relabel(data, data.classes, data.classes[::-1])
    done = pigzoo.prune(trained, "small", data=backwards, region="backbone_p5", hidden=124, **recovery)
    scores = pigzoo.evaluate(data, "small", runtime="torch")
    assert done.table.rows[-1][done.table.header.index("mAP50 (%)")] == pytest.approx(100 * scores.map50, abs=0.01)
    assert scores.map50 > 0.1 and pigzoo.load("small").card.threshold == pytest.approx(scores.threshold)


def test_a_model_works_on_its_own_data_without_repeating_its_edits(few_pens, monkeypatch):
    edits = {"rename": {"standing_*": "up", "*lying*": "down"}, "drop": ["feeder"]}
    run = pigzoo.train(few_pens, out="run", **edits, **TINY)
    classes = pigzoo.load("run").classes
    scores = pigzoo.evaluate(few_pens, "run", runtime="torch")
    assert list(scores.classes) == classes and "up" in classes and "feeder" not in classes
    assert scores.to_dict() == pigzoo.evaluate(few_pens, run, runtime="torch", **edits).to_dict()
    assert len(pigzoo.scan(run, few_pens, region="backbone_p3", hidden=[16])) == 2
    pigzoo.prune(run, "small", data=few_pens, **CUT, **TINY)
    assert pigzoo.load("small").classes == classes

    def write(source, kind, file, calibration):
        pigzoo.save(source, file)
        return 0.0, 0.0

    monkeypatch.setattr(exporting, "_write", write)
    monkeypatch.setattr("pigzoo.runtimes.registry.export_format", lambda _: None)
    monkeypatch.setattr("pigzoo.models.factory.export_format", lambda _: None)
    assert list(pigzoo.export("small", "small.onnx", data=few_pens).exported.classes) == classes

    card = pigzoo.load(run).card
    renamed = as_trained(pigzoo.read_dataset(few_pens), card)
    assert as_trained(renamed, card) is renamed


@pytest.mark.parametrize("name", ["SGD", "Sgd", "sgd"])
def test_an_optimiser_is_named_in_any_case(name):
    Path("recipe.yaml").write_text(f"optimizer:\N{NO-BREAK SPACE}{name}\n", "utf-8")
    assert recipe_named("recipe.yaml") == Recipe(optimizer=name) == Recipe(optimizer="sgd")


def test_a_run_that_began_with_copies_of_its_val_images_goes_on(few_pens, monkeypatch, caplog):
    shutil.copytree(few_pens, "pens")
    for kind, suffix in (("images", ".jpg"), ("labels", ".txt")):
        first = min(path for path in Path("pens", kind, "val").glob(f"*{suffix}") if path.stem != "classes")
        shutil.copy(first, Path("pens", kind, "train", f"copy{suffix}"))
    with monkeypatch.context() as released:
        released.setattr("pigzoo.data.mixture.apart_from", lambda samples, _: list(samples))
        pigzoo.train("pens", out="run", epochs=1, imgsz=64)
    assert len(pigzoo.train("pens", out="run", resume=True, epochs=2).history) == 2
    assert "Its scores are too high" in caplog.text
