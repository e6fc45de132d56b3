"""What a release stored must open in every later one. The archives in stored/ are never rewritten.

Each holds drawn data, a run on it, and monitoring results. To keep the archive small, all but a few values of each
large tensor were set to zero before the expected outputs were recorded.
"""

import json
import shutil
from pathlib import Path

import pytest
import torch

import pigzoo
from pigzoo.jobs.monitor import write_results


@pytest.fixture(params=sorted((Path(__file__).parent / "stored").glob("*.zip")), ids=lambda path: path.stem)
def expected(request):
    shutil.unpack_archive(request.param)
    return json.loads(Path("expected.json").read_text())


@pytest.mark.parametrize("name", ["run/best.safetensors", "dm_gd.safetensors"])
def test_a_stored_checkpoint_gives_what_it_gave(expected, name):
    model, stored = pigzoo.load(name), expected[name]
    assert (model.classes, model.card.imgsz, model.card.threshold) == (
        stored["classes"],
        stored["imgsz"],
        stored["threshold"],
    )
    assert model.ethogram["mounting"].abnormal
    boxes, scores = model(torch.linspace(0, 1, 3 * 64 * 64).view(1, 3, 64, 64))
    torch.testing.assert_close(
        torch.cat([boxes, scores.logit()], 2)[0, ::21], torch.tensor(stored["outputs"]), atol=1e-3, rtol=1e-4
    )


def test_a_stored_run_resumes(expected):
    history = pigzoo.train("data", out="run", resume=True, epochs=2, device="cpu").history
    assert len(history) == 2 and history[0] == expected["history"][0]


def test_stored_monitoring_results_open_whole(expected):
    summary = write_results("monitor")
    assert summary["cameras"] == expected["summary"]["cameras"] and summary["observed_s"] > 200
    assert Path("monitor/events.csv").read_text() == expected["events"]
