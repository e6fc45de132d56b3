import csv
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import pigzoo
from pigzoo import PigzooError
from pigzoo.data.dataset import Sample
from pigzoo.data.mixture import Part, mix, parts_in
from pigzoo.training import batches, effects
from pigzoo.training.augment import UNSURE, Augmentation, Item, compose
from pigzoo.training.learner import Learner
from pigzoo.training.loop import Trainer
from pigzoo.training.recipe import RECIPES, Recipe

TINY = {"epochs": 3, "imgsz": 96, "batch": 2, "init": "none", "device": "cpu"}


def weights(path):
    return pigzoo.load(path).state_dict()


def test_training_learns_and_leaves_a_whole_run(trained, pens):
    rows = list(csv.DictReader((trained.out / "metrics.csv").read_text().splitlines()))
    assert len(rows) == 36 and float(rows[-1]["box_loss"]) < float(rows[0]["box_loss"]) / 2
    assert pigzoo.evaluate(pens, trained, split="test", by="pig").map50 > 0.5
    result, card = pigzoo.evaluate(pens, trained, runtime="torch"), pigzoo.load(trained).card
    assert result.map50_95 == pytest.approx(max(float(row["map50_95"] or 0) for row in rows), abs=1e-4)
    assert (card.threshold, card.imgsz) == (pytest.approx(result.threshold), 192)
    assert (trained.out / "curves.png").exists()


@pytest.mark.parametrize("recipe", ["default", "dm_gd"])
def test_a_resumed_run_equals_one_that_never_stopped(few_pens, monkeypatch, recipe):
    whole = pigzoo.train(few_pens, out="whole", recipe=recipe, **TINY)
    real = Trainer._train_epoch
    with monkeypatch.context() as patch:
        patch.setattr(
            Trainer, "_train_epoch", lambda self, epoch, rest: real(self, epoch, rest) if epoch < 1 else 1 / 0
        )
        with pytest.raises(ZeroDivisionError):
            pigzoo.train(few_pens, out="cut", recipe=recipe, **TINY)
    for options, message in (
        ({}, "--resume"),
        ({"resume": True, "batch": 4}, "batch=2"),
        ({"resume": True, "drop": ["feeder"]}, "feeder"),
    ):
        with pytest.raises(PigzooError, match=message):
            pigzoo.train(few_pens, out="cut", **options)
    resumed = pigzoo.train(few_pens, out="cut", resume=True, device="cpu")
    for name in ("best.safetensors", "last.safetensors"):
        torch.testing.assert_close(weights(resumed.out / name), weights(whole.out / name), rtol=0, atol=0)
    assert [row | {"seconds": 0} for row in resumed.history] == [row | {"seconds": 0} for row in whole.history]


def test_offsets_learn_from_zero_with_a_batch_of_one(few_pens):
    run = pigzoo.train(few_pens, "dm_gd_yolo", **TINY | {"batch": 1, "epochs": 1})
    learnt = [value for name, value in weights(run).items() if name.endswith("offsets.weight")]
    assert len(learnt) == 10 and all(value[:18].abs().max() > 0 for value in learnt)


def test_a_nan_in_mixed_precision_falls_back_and_in_float32_stops(few_pens, monkeypatch, caplog):
    real = Learner.backward

    def poisoned(self, batch):
        fails = self.updates == 1 and (self.dtype != torch.float32 or self.recipe.seed == 1)
        return real(self, batch._replace(pixels=batch.pixels * torch.nan) if fails else batch)

    monkeypatch.setattr(Learner, "backward", poisoned)
    run = pigzoo.train(few_pens, precision="bfloat16", **TINY | {"epochs": 1})
    assert "float32" in caplog.text and all(value.isfinite().all() for value in weights(run).values())
    with pytest.raises(PigzooError, match="not finite"):
        pigzoo.train(few_pens, out="bad", precision="float32", seed=1, **TINY)
    assert not Path("bad/best.safetensors").exists()


def test_two_processes_under_torchrun(few_pens):
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", "--master-port=29617"]
    Path("script.py").write_text(f"""
import pigzoo
def stop_at_two(epoch):
    print("called back")
    if epoch.row["epoch"] == 2:
        epoch.stop()
options = dict(epochs=3, imgsz=64, batch=4, device="cpu", out="run", tensorboard=True, callbacks=[stop_at_two])
assert len(pigzoo.train({str(few_pens)!r}, **options).history) == 2
""")
    done = subprocess.run([sys.executable, *launch, "script.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("epoch 2/3") == done.stderr.count("Ethogram:") == 1
    assert done.stdout.count("called back") == 2 and len(list(Path("run/tensorboard").iterdir())) == 1
    assert pigzoo.load("run/last.safetensors").card.notes["epoch"] == 2


def test_spawned_workers_and_a_full_cache_give_the_same_batches(few_pens, monkeypatch):
    mixture, recipe = mix(parts_in(few_pens)), Recipe(imgsz=96, batch=2)
    direct = batches.Batches(mixture, recipe)
    monkeypatch.setattr(batches, "CACHE_BYTES", 40_000)
    bounded, orders = batches.Batches(mixture, recipe), direct.orders(0)
    assert 0 < len(bounded.cache) <= 40_000 < len(direct.cache)
    loader = torch.utils.data.DataLoader(bounded, None, sampler=orders, num_workers=1, multiprocessing_context="spawn")
    torch.testing.assert_close(list(loader), [direct[order] for order in orders])


@given(st.integers(0, 9999))
def test_boxes_follow_their_pixels_through_every_warp(seed):
    outline = np.array([[30, 20], [70, 28], [62, 44], [34, 40]], np.float32)
    pixels = cv2.fillPoly(np.zeros((64, 96, 3), np.uint8), [outline.astype(np.int32)], (255, 0, 0))
    sample = replace(
        Sample.of(Path(), 96, 64, np.array([[30, 20, 70, 44]], np.float32), np.array([0])), outlines=(outline,)
    )
    settings = Augmentation(0, 0.4, 0.1, 0.5, 0.5, 0.5, 180, 0.3, hue=0, saturation=0, brightness=0)
    scene = compose(Item(pixels, sample, 0, True), None, None, (256, 256), settings, np.random.default_rng(seed))
    rows, columns = np.nonzero((scene.pixels[..., 0] > 127) & (scene.pixels[..., 1] < 50))
    if min(rows.min(), columns.min()) > 0 and max(rows.max(), columns.max()) < 255 if len(rows) else False:
        np.testing.assert_allclose(
            scene.xyxy[0], [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], atol=3
        )
        assert scene.sources[int(rows.mean()) // 8, int(columns.mean()) // 8] == 0
    assert (scene.sources == UNSURE).mean() > 0.8


def square_pig(outlined):
    corners = np.array([[40, 24], [88, 24], [88, 72], [40, 72]], np.float32)
    sample = Sample.of(Path(), 128, 96, corners[[0, 2]].reshape(1, 4), np.array([0]))
    return Item(np.full((96, 128, 3), 100, np.uint8), replace(sample, outlines=(corners,) * outlined))


@given(st.integers(0, 9999), st.booleans(), st.sampled_from([(64, 64), (128, 96)]))
def test_effects_change_pixels_and_never_boxes(seed, outlined, canvas):
    item, plain = square_pig(outlined), Augmentation(0, hue=0, saturation=0, brightness=0)
    clean, dirty = (
        compose(item, None, None, canvas, settings, np.random.default_rng(seed))
        for settings in (plain, replace(plain, dirt=1, clutter=1))
    )
    np.testing.assert_array_equal(clean.xyxy, dirty.xyxy)
    assert (clean.pixels != dirty.pixels).any() and (item.pixels == 100).all()
    busy = Augmentation(dirt=1, clutter=1, paste=1, lens=1, rotate=180)
    scene = compose(item, lambda: item, (lambda: item) if outlined else None, canvas, busy, np.random.default_rng(seed))
    assert len(scene.xyxy) == len(scene.labels) and (scene.xyxy >= 0).all() and (scene.xyxy <= canvas * 2).all()


def test_dirt_darkens_pigs_against_their_floor():
    item = square_pig(True)
    pictures = [effects.dirt(item.pixels, item.sample.outlines, np.random.default_rng(seed)) for seed in range(40)]
    assert np.mean(pictures, 0)[28:68, 44:84].mean() < 100 < np.mean(pictures, 0)[:20].mean()


def test_an_outline_inside_its_box_does_not_shrink_the_box():
    item = square_pig(True)
    item = item._replace(sample=replace(item.sample, outlines=(item.sample.outlines[0] * 0.9 + 6,)))
    scene = compose(item, None, None, (128, 96), Augmentation(0, 0, 0, 0), np.random.default_rng(0))
    np.testing.assert_allclose(scene.xyxy, item.sample.xyxy, atol=1e-3)


def test_sets_with_different_labels_mix(few_pens, pens):
    postures = {"standing_*": "standing", "*lying*": "lying"}
    Path("mix.yaml").write_text(
        f"datasets:\n- path: {pens}\n  weight: 3\n  rename: {postures}\n"
        "  drop: [sitting_*, fighting, mounting, drinker]\n"
        f"- path: {few_pens}\n  weight: 1\n  rename: {{'*': pig}}\n  drop: [feeder, drinker]\n  partial: '*_0001.jpg'\n"
    )
    mixture = mix(parts_in("mix.yaml"))
    assert mixture.ethogram.classes == ("feeder", "lying", "standing")
    assert mixture.coarse.tolist() == [[False, True, True]]
    assert mixture.known.tolist() == [[True] * 3, [False, True, True], [False] * 3]
    assert sum(mixture.sources[1].partial) == 1 and set(mixture.sources[1].samples[0].class_id) == {3}
    drawn = [index for order in batches.Batches(mixture, Recipe(imgsz=64)).orders(0) for index in order.images]
    assert np.mean(np.array(drawn) < 48) == 0.75
    run = pigzoo.train("mix.yaml", epochs=1, imgsz=64, batch=32, paste=1, lens=0.5, grey=0.5)
    assert pigzoo.load(run).classes == ["feeder", "lying", "standing"]
    with pytest.raises(PigzooError, match="matches"):
        mix([Part(few_pens, partial=["typo*"])])


def test_the_papers_schedules():
    sgd = RECIPES["dm_gd"]
    assert sgd.rates(0, 200) == pytest.approx((0, 0.1, 0.8))
    assert sgd.rates(3, 200) == pytest.approx((0.0098515, 0.0098515, 0.937))
    assert RECIPES["epp"].rates(120, 120)[0] == pytest.approx(0.00002)
    assert [RECIPES["epp"].is_calm(epoch, 120) for epoch in (109, 110)] == [False, True]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--epoch", 3], 2, "--epochs"),
        (["--set", "mosiac=0"], 1, "Did you mean 'mosaic'"),
        (["--set", "mosaic=half"], 1, "'mosaic' must be a number"),
        (["--set", "square=perhaps"], 1, "'square' must be true or false"),
        (["--imgsz", 100], 1, "a multiple of 32"),
        (["--batch", 0], 1, "batch must be 1 or more"),
        (["--device", "tpu"], 1, "Unknown device 'tpu'"),
        (["--drop", "x"], 1, "Unknown class 'x'"),
        (["--share", 1, 2], 1, "one number for each dataset"),
    ],
)
def test_mistyped_options_are_errors(cli, few_pens, options, status, message):
    assert message in cli("train", few_pens, *options, status=status).err
    assert not Path("runs").exists()
