"""What a release stored must open in every later one. The archives in stored/ are never rewritten.

version1.zip holds drawn data, a run on it, and monitoring results. To keep it small, all but a few values of each
large tensor were set to zero before the expected outputs were recorded. The two unfinished archives hold small
clips, and monitoring results that were killed in the last of them. version3.zip holds some days of results, of which
--keep has closed the first, with a finished audit, a trial's design, a rule and an alert that is still waiting.
release-0.2.zip adds scan samples to those, and holds a classifier, and a run with Muon.
"""

import csv
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import torch
from clips import Oracle, write_clip

import pigzoo
from pigzoo import PigzooError
from pigzoo.jobs.monitor import write_results
from pigzoo.observation.outbox import Outbox
from pigzoo.observation.schema import FORMAT
from pigzoo.observation.store import open_store


def unpacked(name):
    shutil.unpack_archive(Path(__file__).parent / "stored" / f"{name}.zip")
    return json.loads(Path("expected.json").read_text())


@pytest.fixture
def expected():
    return unpacked("version1")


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


def assert_same_cameras(summary, earlier):
    """Version 1 left lying on the side out of the posture `lying`."""
    assert summary["cameras"].keys() == earlier["cameras"].keys()
    for name, camera in summary["cameras"].items():
        stored = earlier["cameras"][name]
        postures = dict(stored["budget"]["posture"])
        postures["lying"] += postures.pop("side_lying", 0)
        assert camera["budget"]["posture"] == pytest.approx(postures, abs=2e-5)
        for by in ("behaviour", "interaction"):
            assert camera["budget"][by] == stored["budget"][by]
        assert all(camera[key] == stored[key] for key in stored.keys() - {"budget"})


def test_stored_monitoring_results_open_whole(expected):
    summary = write_results("monitor")
    assert_same_cameras(summary, expected["summary"])
    assert summary["observed_s"] > 200 and Path("monitor/events.csv").read_text() == expected["events"]


def truth(number):
    return [[0, 0, 50, 50], [500, 0, 600, 50]], [12 if 40 <= number % 100 < 48 else 10, 7]


def rows(name):
    return sorted(map(tuple, csv.reader(Path("monitor", name).read_text().splitlines())))


@pytest.mark.parametrize("archive", ["version1-unfinished", "version2-unfinished"])
def test_stored_monitoring_results_go_on_with_nothing_counted_twice(archive):
    expected = unpacked(archive)
    tables = {name: rows(name) for name in ("detections.csv", "counts.csv", "use_hourly.csv", "events.csv")}
    assert_same_cameras(pigzoo.analyse("monitor").summary, expected["summary"])
    assert tables == {name: rows(name) for name in tables}
    assert all(Path("monitor", event[-1]).exists() for event in tables["events.csv"] if event[0] != "camera")

    Path("plain/done").mkdir()
    Path("plain/b.mp4").rename("plain/done/b.mp4")
    oracle = Oracle(truth)
    sources = {"b": "plain", "a": "timed"}
    assert_same_cameras(pigzoo.monitor(sources, oracle, out="monitor").summary, expected["whole"])
    assert 320 < min(oracle.seen) < max(oracle.seen) < 360

    write_clip("timed/ch1_20270101055000.mp4", range(60), first=600)
    camera = pigzoo.monitor(sources, oracle, out="monitor").summary["cameras"]["a"]
    assert camera["start"] == "2027-02-01T07:50:00+01:00" and camera["observed_s"] == pytest.approx(240, abs=4)


def test_closed_hours_an_audit_a_design_and_alerts_open_whole():
    expected = unpacked("version3")
    done = pigzoo.analyse("monitor")
    assert done.failed == []
    for name, stored in expected["summary"]["cameras"].items():
        assert {key: done.summary["cameras"][name][key] for key in stored} == stored
    for name, text in expected["tables"].items():
        assert Path("monitor", name).read_text() == text
    with open_store(Path("monitor")) as store:
        assert Outbox(store).owed_to("anyone") == expected["waiting"]


def test_stored_scan_samples_are_compared_as_they_were():
    expected = unpacked("release-0.2")
    summary = pigzoo.analyse("monitor").summary
    assert summary["scans"] == expected["scans"]
    assert summary["cameras"]["pen"]["scans"] == expected["compared"]


def test_a_stored_run_with_muon_resumes():
    expected = unpacked("release-0.2")
    history = pigzoo.train("data", out="run", resume=True, epochs=2, device="cpu").history
    assert len(history) == 2 and history[0] == expected["history"][0]


def test_a_stored_classifier_opens(dinov2):
    unpacked("release-0.2")
    classifier = pigzoo.Classifier.load("classifier.safetensors")
    assert classifier.classes == ("lying", "standing", "eating")
    assert classifier.weight[:, :2].tolist() == [[1, 2], [3, 4], [5, 6]] and classifier.bias.tolist() == [0.5, 0, -0.5]


def test_version_1_says_what_it_did_not_keep_and_still_knows_its_model(expected):
    with pytest.raises(PigzooError, match="stored down to a confidence"):
        pigzoo.analyse("monitor", conf=0.001)
    with pytest.raises(PigzooError, match="another model"):
        pigzoo.monitor(write_clip("a.mp4", range(4)), "dm_gd.safetensors", out="monitor")


def test_a_migration_that_is_killed_leaves_version_1_whole(expected):
    code = """
import os
from pigzoo.observation import migration
from pigzoo.jobs.monitor import write_results
copy = migration._samples
migration._samples = lambda db, *others: (db.execute("PRAGMA cache_size = 1"), copy(db, *others), os._exit(9))
write_results("monitor")
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    with closing(sqlite3.connect("monitor/monitor.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
    assert_same_cameras(write_results("monitor"), expected["summary"])
    with closing(sqlite3.connect("monitor/monitor.sqlite")) as db:
        assert db.execute("PRAGMA journal_mode").fetchone() == ("delete",)
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    with pytest.raises(PigzooError, match="newer pigzoo"):
        write_results("monitor")
