"""All data in the tests is drawn."""

import json
import os
from types import SimpleNamespace

import pytest
import torch
from hypothesis import settings

import pigzoo
from pigzoo.cli import main
from pigzoo.models import dinov2_weights
from pigzoo.synthetic import drawn

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

ODD_NAME = "<b>=1+1$"


if "PYTEST_XDIST_WORKER" in os.environ:
    # Each of the test processes gets one core, and so do the programs that it starts.
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a slow fixture go to one process, so that it is made once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("trained" if "trained" in item.fixturenames else item.path.stem))


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(total=1e12, free=1e12))  # or it would alert
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def pens(tmp_path_factory):
    return drawn.write_pens(tmp_path_factory.mktemp("pens"), (48, 8, 8))


@pytest.fixture(scope="session")
def few_pens(tmp_path_factory):
    return drawn.write_pens(tmp_path_factory.mktemp("few"), (5, 2, 2), seed=1)


@pytest.fixture(scope="session")
def trained(pens, tmp_path_factory):
    """A run from scratch that is just long enough to find things."""
    out = tmp_path_factory.mktemp("run")
    settings = {"epochs": 36, "imgsz": 192, "val_every": 12, "scale": 0.1, "mosaic": 0, "lr": 0.004}
    return pigzoo.train(pens, "epp_yolov8n", out=out, init="none", optimizer="adamw", device="cpu", **settings)


@pytest.fixture
def no_figures(request, monkeypatch):
    """Drawing them is most of the time of a short monitoring run."""
    if "report" not in request.node.name:
        monkeypatch.setattr("pigzoo.reports.monitoring._figures", lambda *_: [])


@pytest.fixture
def dinov2():
    """The tests download nothing. Any command that uses the teacher fetches DINOv2 for them."""
    if dinov2_weights.on_this_computer() is None:
        pytest.skip("DINOv2's weights are not on this computer")


@pytest.fixture
def cli(capsys):
    def run(*arguments, status=0):
        try:
            main([str(argument) for argument in arguments])
            code = 0
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        assert code == status, err
        return SimpleNamespace(out=out, err=err, json=lambda: json.loads(out))

    return run


@torch.no_grad()
def lively(model):
    """Random weights under which every layer, norm and offset has an effect on the output.

    Variances are widened a little, or so deep a random network would blow rounding errors up to whole pixels.
    """
    for name, parameter in model.named_parameters():
        if parameter.ndim == 1 or "offsets" in name:
            parameter.add_(torch.randn_like(parameter) * (0.2 if parameter.ndim == 1 else 0.05))
    torch.optim.swa_utils.update_bn([torch.rand(4, 3, 96, 128)], model)
    for name, buffer in model.named_buffers():
        if name.endswith("running_var"):
            buffer.mul_(2).add_(0.05)
    return model.eval()
