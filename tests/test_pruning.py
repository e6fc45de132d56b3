import copy
import csv
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import ODD_NAME, lively

import pigzoo
from pigzoo import PigzooError
from pigzoo.layers import PLCMix
from pigzoo.models.complexity import gflops
from pigzoo.pruning import budget
from pigzoo.pruning.importance import importance, units_of
from pigzoo.pruning.sensitivity import Trial
from pigzoo.pruning.surgery import narrow
from pigzoo.studies import protocol
from pigzoo.studies.intervals import difference
from pigzoo.training.loop import Trainer

REGIONS = [
    (name, region) for name in ("epp_yolov8n_unpruned", "dm_gd_yolo") for region in pigzoo.build(name).spec.widths
]


@pytest.mark.parametrize(("name", "region"), REGIONS)
@torch.no_grad()
def test_removing_silent_channels_changes_nothing(name, region):
    model, images = lively(pigzoo.build(name)), torch.rand(1, 3, 96, 128)
    block = model.region(region)
    silent = torch.arange(1, block.hidden, 4)
    norms = [(block.split.norm, silent), (block.split.norm, silent + block.hidden)]
    for unit in units_of(block):
        norms.append((getattr(unit, "mix", unit).norm, silent))
        if isinstance(unit, PLCMix):
            unit.dense.weight[silent[silent < unit.widths[0]]] = 0
    for norm, channels in norms:
        norm.weight[channels] = norm.bias[channels] = 0
    before = copy.deepcopy(model.state_dict())
    pruned = pigzoo.load(pigzoo.save(narrow(model, {region: block.hidden * 3 // 4}), "pruned.safetensors"))
    torch.testing.assert_close(pruned(images), model(images), atol=5e-3, rtol=1e-4)
    torch.testing.assert_close(model.state_dict(), before)
    assert pruned.region(region).hidden == block.hidden * 3 // 4


def test_importance_sums_every_norm_that_writes_a_channel():
    block = pigzoo.build("yolov8n").region("backbone_p3")
    block.split.norm.weight.data[32 + 5], block.blocks[1].second.norm.weight.data[7] = -3, 0
    assert importance(block)[[0, 5, 7]].tolist() == [6, 8, 5]


def test_the_papers_cut_gives_the_papers_model(cli):
    pigzoo.save(pigzoo.build("epp_yolov8n_unpruned"), "parent")
    cut = ["prune", "parent", "--region", "neck_p5_bottom_up", "--hidden"]
    assert "Latency" in cli(*cut, 80, "--out", "child").out
    pigzoo.build("epp_yolov8n").load_state_dict(pigzoo.load("child").state_dict())
    assert pigzoo.load("child").spec == pigzoo.build("epp_yolov8n").spec
    assert "exists" in cli(*cut, 80, "--out", "parent", status=1).err
    assert "cannot be pruned to 200" in cli(*cut, 200, "--out", "x", status=1).err


def test_the_budget_takes_the_cheapest_cuts_first():
    def trial(region, hidden, flops, score):
        return Trial(region, 64, hidden, 0, flops, 0, 0, 0, score)

    trials = [trial(None, 0, 10, 0.5), trial("a", 48, 9, 0.3), trial("b", 48, 9, 0.49), trial("b", 32, 8, 0.45)]
    assert list(budget.cheapest_first(trials)) == [({"b": 48}, 9), ({"b": 32}, 8), ({"a": 48, "b": 32}, 7)]


def test_pruning_to_a_budget_with_recovery(trained, few_pens, monkeypatch):
    monkeypatch.setattr(budget, "_candidates", lambda width: [32] * (width == 64))
    monkeypatch.setattr("pigzoo.pruning.sensitivity.NORM_BATCHES", 1)
    done = pigzoo.prune(trained, "small", flops=0.93, data=few_pens, epochs=1, distil=True, control=True)
    assert gflops(pigzoo.load("small")) <= 0.93 * gflops(pigzoo.load(trained))
    assert [row[0] for row in done.table.rows] == [
        "parent",
        "pruned",
        "pruned and recovered",
        "parent, trained as long",
    ]
    assert "distil_loss" in Path("small.runs/recovery/metrics.csv").read_text()
    with pytest.raises(PigzooError, match="cannot meet"):
        pigzoo.prune(trained, flops=0.1, data=few_pens)


def test_recovery_wins_back_what_a_deep_cut_costs(trained, pens):
    like_its_parent = {"scale": 0.1, "mosaic": 0, "val_every": 100, "warmup_epochs": 1}
    done = pigzoo.prune(trained, "small", region="backbone_p3", hidden=4, data=pens, epochs=8, **like_its_parent)
    column = done.table.header.index("mAP50 (%)")
    parent, pruned, recovered = (row[column] for row in done.table.rows)
    assert pruned < 0.8 * parent < recovered


def test_intervals():
    from types import SimpleNamespace

    def result(scores, resampled):
        return SimpleNamespace(scores=[SimpleNamespace(map50_95=one) for one in scores], resampled=resampled)

    noise = np.random.default_rng(0).random(1000)
    gain = difference(result([0.5, 0.6, 0.7], noise + 0.1), result([0.5, 0.5, 0.5], noise))
    assert gain.over_images == pytest.approx((0.1, 0.1))
    assert gain.over_seeds == pytest.approx((0.1 - 0.2484, 0.1 + 0.2484), abs=1e-4)


def test_a_study_sets_a_test_split_aside_and_goes_on_after_a_kill(monkeypatch, caplog):
    from pigzoo.synthetic import drawn

    monkeypatch.setitem(protocol.ABLATIONS, "epp", {"E0": "yolov8n", "E7": "epp_yolov8n_unpruned"})
    monkeypatch.setattr(protocol, "PAPER_REGIONS", ("backbone_p3", "neck_p5_bottom_up"))
    monkeypatch.setattr(protocol, "RECOVERY_SHARES", (0.625,))
    monkeypatch.setattr("pigzoo.pruning.sensitivity.SWEEP_SHARES", (0.625,))
    Path("none.json").write_text(json.dumps([]))
    options = {
        "out": "out",
        "epochs": 1,
        "imgsz": 64,
        "batch": 4,
        "rename": {"feeder": ODD_NAME},
        "detections": {ODD_NAME: "none.json"},
    }
    data, epochs, real = drawn.write_pens(Path("data"), (12, 2)), [], Trainer._train_epoch

    def counted(self, *arguments):
        epochs.append(self.out.name)
        return real(self, *arguments) if len(epochs) != 3 else 1 / 0

    monkeypatch.setattr(Trainer, "_train_epoch", counted)
    with pytest.raises(ZeroDivisionError):
        pigzoo.study("epp", data, **options)
    tables = pigzoo.study("epp", data, **options)
    assert len(epochs) == 5 and len(set(epochs)) == 4
    on_test = {name for name, table in tables.items() if "test split" in table.title}
    assert (on_test, set(tables) - on_test) == (
        {"ablation", "comparison", "control", "final"},
        {"sensitivity", "sweep", "recovery"},
    )
    assert "from scratch" in tables["final"].note and "set aside" in tables["final"].note
    splits = list(csv.reader(Path("out/split.csv").read_text().splitlines()))[1:]
    assert {split for split, image in splits if "_val_" in image} == {"val"} and "test" in dict(splits)
    assert all(
        ODD_NAME not in Path("out", name).read_text("utf-8")
        for name in ("report.html", "tables/comparison.md", "tables/comparison.tex")
    )
    with pytest.raises(PigzooError, match="epochs=1"):
        pigzoo.study("epp", data, **options | {"epochs": 2})
