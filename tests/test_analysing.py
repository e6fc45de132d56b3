"""Analysing stored boxes: other settings, one set of sums, dead cameras, zones, and what a refresh costs."""

import json
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import openpyxl
import pytest
import torch
from clips import Oracle, one_pig, table, write_clip
from hypothesis import given
from hypothesis import strategies as st

import pigzoo
from pigzoo import Detections, PigzooError
from pigzoo.behaviour.cameras import cameras_in
from pigzoo.behaviour.rules import Rules
from pigzoo.behaviour.samples import runs
from pigzoo.behaviour.zones import inside
from pigzoo.jobs import hours
from pigzoo.media.drawing import colour
from pigzoo.observation.records import unpack
from pigzoo.observation.store import open_store
from pigzoo.reports import figures
from pigzoo.reports.monitoring import rounding_step
from pigzoo.synthetic import drawn, drawn_clip

pytestmark = pytest.mark.usefixtures("no_figures")

SIDE, LYING, STANDING, FIGHTING = map(drawn.CLASSES.index, ("side_lying", "lying_idle", "standing_idle", "fighting"))
FIGHTS = ("fighting", "1")
LEFT = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]


class Doubtful(Oracle):
    """A sure pig on the left that fights now and then, and a doubtful one on the right."""

    def __init__(self):
        super().__init__(lambda n: ([[0, 0, 50, 50], [500, 0, 600, 50]], [FIGHTING if n % 20 < 7 else LYING, STANDING]))

    def __call__(self, bgr):
        return replace(super().__call__(bgr), confidence=np.float32([0.9, 0.15]))


def all_tables(folder):
    return {path.name: path.read_bytes() for path in (*Path(folder).glob("*.csv"), Path(folder, "summary.json"))}


@pytest.fixture
def recordings():
    Path("in").mkdir()
    for number, name in enumerate(("20270131055930", "20270131080000")):
        write_clip(f"in/{name}.mp4", range(70), first=100 * number + 1)
    return "in"


@pytest.mark.parametrize(
    "changes",
    [
        {"conf": 0.1},
        {"conf": 0.1, "zones": {"pen": LEFT, "zones": {"corner": [[0, 0], [20, 0], [0, 20]]}}},
        {"timezone": "Asia/Kathmandu", "start": "2027-03-01T23:59:50"},
        {"hold": 0, "cooldown": 10, "silence": 9000, "events": ["lying_idle"]},
        {"ethogram": {"fighting": {"posture": "standing"}, "lying_idle": {"abnormal": True}}},
    ],
    ids=lambda changes: "+".join(changes),
)
def test_analysing_gives_exactly_what_a_fresh_run_would(recordings, changes):
    pigzoo.monitor(recordings, Doubtful(), out="fresh", **{"timezone": "UTC"} | changes)
    pigzoo.monitor(recordings, Doubtful(), out="out", timezone="UTC")
    before = all_tables("out")
    pigzoo.analyse("out", **changes)
    assert all_tables("out") == all_tables("fresh") != before
    unused = Doubtful()
    pigzoo.monitor(recordings, unused, out="out")
    assert all_tables("out") == all_tables("fresh") and not unused.seen
    pigzoo.monitor(recordings, unused, out="out", forget=list(changes), timezone="UTC")
    assert all_tables("out") == before


def test_analyse_needs_no_video_and_no_pytorch_and_a_mistake_changes_nothing(recordings, cli):
    pigzoo.monitor(recordings, Doubtful(), out="out", timezone="UTC")
    Path("in").rename("gone")
    code = "import sys; sys.modules.update(torch=None, av=None); from pigzoo.cli import main; main(sys.argv[1:])"
    words = ["analyse", "out", "--conf", "0.1", "--pigs", "4"]
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)
    assert "standing_idle 50%" in done.stdout, done.stderr
    page = Path("out/report.html").read_text("utf-8")
    assert "2.0 (50%)</b>pigs found on average, of the 4 in the pen" in page and "What the model saw" in page

    before = all_tables("out")
    Path("zones.yaml").write_text(json.dumps({"cameras": {"inn": {"pen": LEFT}}}))
    for option, message in {
        ("--zones", "zones.yaml"): "Did you mean 'in'",
        ("--conf", 0.01): "stored down to a confidence of 0.05",
        ("--events", "flying"): "Unknown class",
        ("--pigs", "many"): "a whole number",
        ("--scale", "0"): "more than 0 pixels",
        ("--scale", "nan"): "more than 0 pixels",
        ("--scale", "212,5"): "with a point for decimals",
        ("--scale", "inn=212.5"): "camera in --scale",
        ("--timezone", "Mars/Base"): "Unknown time zone",
    }.items():
        assert message in cli("analyse", "out", *option, status=1).err
    cli("analyse", "out")
    assert all_tables("out") == before
    assert "holds no monitoring results" in cli("analyse", "gone", status=1).err


def test_a_camera_has_its_own_scale_or_the_common_one(recordings):
    def scales():
        with open_store(Path("out")) as store:
            rules = Rules.of(store)
            return [camera.stated_scale(rules) for camera in cameras_in(store, rules)]

    pigzoo.monitor({"a": "in/20270131055930.mp4", "b": "in/20270131080000.mp4"}, Doubtful(), out="out", scale=212.5)
    assert scales() == [212.5, 212.5]
    pigzoo.analyse("out", scale=["100", "b=80.5"])
    assert scales() == [100, 80.5]
    pigzoo.analyse("out", forget="scale")
    assert scales() == [None, None]


def test_a_refresh_works_only_on_the_hours_that_changed(recordings, monkeypatch):
    def hours_added_up_for(name, first):
        if name:
            write_clip(name, range(30), first=first)
        added = []
        with monkeypatch.context() as patch:
            patch.setattr(hours, "add_up", lambda *given, real=hours.add_up: added.append(1) or real(*given))
            pigzoo.monitor(["in", "other"], Doubtful(), out="out", timezone="UTC")
        return len(added)

    Path("other").mkdir()
    assert hours_added_up_for("other/20270131070000.mp4", 300) == 4
    written = Path("out/detections.csv").stat().st_mtime_ns
    assert hours_added_up_for(None, 0) == 0 and Path("out/detections.csv").stat().st_mtime_ns == written
    assert hours_added_up_for("in/20270131110000.mp4", 400) == 1
    assert hours_added_up_for("in/20270131091000.mp4", 500) == 1
    pigzoo.monitor(["in", "other"], Doubtful(), out="fresh", timezone="UTC")
    assert all_tables("out") == all_tables("fresh")

    Path("out/counts.csv").write_text("saved by Excel")
    Path("out/detections.csv").unlink()
    pigzoo.analyse("out")
    assert all_tables("out") == all_tables("fresh")


def test_a_long_run_refreshes_its_tables_as_it_goes(recordings, monkeypatch):
    monkeypatch.setattr("pigzoo.jobs.monitor.REFRESH_S", 0.01)
    monkeypatch.setattr("pigzoo.observation.observer.COMMIT_EVERY_S", 0)
    midway = []

    def truth(number):
        deadline = time.monotonic() + 60
        while number > 140 and not any(midway) and time.monotonic() < deadline:
            time.sleep(0.02)
            if Path("out/summary.json").exists():
                midway.append(json.loads(Path("out/summary.json").read_text())["observed_s"])
        return one_pig(LYING)

    done = pigzoo.monitor(recordings, Oracle(truth), out="out", timezone="UTC")
    assert 0 < max(midway) < done.summary["observed_s"]
    pigzoo.monitor(recordings, Oracle(truth), out="fresh", timezone="UTC")
    assert all_tables("out") == all_tables("fresh")


def test_a_real_model_is_known_by_its_weights_and_stores_what_it_predicts(trained, monkeypatch):
    write_clip("pen.mp4", range(6), picture=lambda number: drawn_clip.frame_at(number)[0])
    predictor = pigzoo.Predictor(trained, precision="float32")
    predictor.conf = float(np.quantile(predictor(drawn_clip.frame_at(0)[0]).confidence, 0.1))
    pigzoo.monitor("pen.mp4", predictor, out="out", every=1)
    pigzoo.predict("pen.mp4", predictor, out="predicted")
    watched = [(row["class"], float(row["x1"])) for row in table("detections")]
    predicted = [(row["class"], pytest.approx(float(row["x1"]), abs=1)) for row in table("detections", "predicted")]
    assert len(watched) > 10 and watched == predicted[: len(watched)]
    with open_store(Path("out")) as store:
        records = store.samples(store.recordings()[0].footage, 0, 5)
    scores = unpack(b"".join(record.boxes for record in records), len(drawn.CLASSES))[1]
    assert (scores > 0).all() and 0.05 < scores.max(1).min() < predictor.conf

    model = pigzoo.load(trained)
    pigzoo.monitor("pen.mp4", pigzoo.save(model, "renamed.safetensors"), out="out")
    with torch.no_grad():
        next(model.parameters()).mul_(0.9)
    with pytest.raises(PigzooError, match="another model"):
        pigzoo.monitor("pen.mp4", model, out="out")


def test_the_total_for_lying_takes_in_lying_on_the_side():
    oracle = Oracle(lambda _: ([[0, 0, 50, 50]] * 4, [SIDE, SIDE, LYING, STANDING]))
    (camera,) = pigzoo.monitor(write_clip("a.mp4", range(9)), oracle, out="out").summary["cameras"].values()
    assert camera["budget"]["posture"]["lying"] == 0.75 and sum(camera["budget"]["posture"].values()) == 1
    assert camera["budget"]["lying_posture"] == {"side_lying": 0.5, "lying": 0.25}


def test_events_budgets_and_boris_add_time_up_alike():
    """The fight goes on from one file into the next, and lasts to the very end of that."""
    Path("in").mkdir()
    for name, first in (("050000", 1), ("055940", 1001), ("060010", 2001)):
        write_clip(f"in/20270131{name}.mp4", np.arange(750) / 25, first=first, gop=50)
    oracle = Oracle(lambda number: one_pig(FIGHTING if number > 1250 else LYING))
    pigzoo.monitor("in", oracle, out="out", timezone="UTC")
    (event,) = table("events")
    fought = [float(row["pig_s"]) for row in table("budget_hourly") if row["name"] == "fighting"]
    counted = sum(float(row["duration_s"]) for row in table("counts") if (row["behaviour"], row["pigs"]) == FIGHTS)
    assert fought == pytest.approx([10, 40]) and float(event["duration_s"]) == pytest.approx(counted) == 50

    def marks(name):
        return [(row[0], row[1], row[4]) for row in list(openpyxl.load_workbook(f"out/boris/{name}").active.values)[1:]]

    assert marks("camera1.xlsx") == [(40, "", "start"), (90, "", "stop")]
    assert marks("camera1/00002_20270131055940.xlsx") == [(10, "", "start"), (30, "", "stop")]


def test_each_frame_of_a_time_lapse_stands_until_the_next():
    clip = write_clip("20270131060000.mp4", np.arange(60) * 10, first=1)
    done = pigzoo.monitor(clip, Oracle(lambda number: one_pig(STANDING if number == 60 else LYING)), out="out")
    (camera,) = done.summary["cameras"].values()
    assert camera["budget"]["posture"]["standing"] == pytest.approx(1 / 60, abs=1e-4)
    assert (camera["observed_s"], camera["unobserved_s"], done.failed) == (600, 0, [])


def test_scheduled_clips_raise_no_alerts_but_a_missing_day_is_listed():
    Path("in").mkdir()
    for number, start in enumerate(("01060000", "01070000", "01080000", "01090000", "02090000")):
        write_clip(f"in/202701{start}.mp4", range(4), first=10 * number + 1)
    pigzoo.monitor("in", Oracle(lambda _: one_pig(LYING)), out="out", timezone="UTC")
    assert len(table("gaps")) == 4
    assert [(row["kind"], row["time"][:16]) for row in table("alerts")] == [("silent", "2027-01-01 09:01")]


class SeesOnePig(Oracle):
    def __init__(self):
        super().__init__(None)

    def __call__(self, bgr):
        found = Detections(np.float32([[40, 20, 60, 40]]), np.ones(1, np.float32), np.array([LYING]), drawn.CLASSES)
        return found[: int(bgr[..., 2].std() > 3)]


def infrared(number, noise):
    """Sleeping pigs: nothing moves but the sensor's noise, and the clock in the corner."""
    pen = cv2.cvtColor(drawn_clip.frame_at(0)[0], cv2.COLOR_BGR2GRAY) * 0.6
    pixels = (pen + np.random.default_rng(number).normal(0, noise, pen.shape)).clip(0, 255).astype(np.uint8)
    cv2.putText(pixels, f"06:00:{number % 60:02}", (5, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 255)
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)


@pytest.mark.parametrize(
    ("dead", "reason"),
    [
        (lambda number: infrared(number, 4) // 20, "blank"),
        (lambda number: np.broadcast_to(np.uint8([200, 0, 0]), (drawn.HEIGHT, drawn.WIDTH, 3)).copy(), "blank"),
        (lambda number: infrared(number, 0), "frozen"),
    ],
    ids=["black", "no signal", "frozen"],
)
def test_a_dead_camera_is_unobserved_and_sleeping_pigs_are_not(dead, reason):
    def picture(number):
        return infrared(number, 4) if number < 25 else dead(number)

    clip = write_clip("a.mp4", np.arange(50) * 4, picture=picture, preset="ultrafast")
    done = pigzoo.monitor(clip, SeesOnePig(), out="out", every=4)
    (gap,) = table("gaps")
    assert (gap["reason"], float(gap["start_s"])) == (reason, pytest.approx(102, abs=8))
    assert done.summary["observed_s"] == float(gap["start_s"])
    assert [row["kind"] for row in table("alerts")] == [reason]


def test_zones_scale_with_the_frame_and_one_cameras_fault_stops_no_other():
    class InTheMiddle(SeesOnePig):
        def __call__(self, bgr):
            return replace(super().__call__(bgr), xyxy=np.float32([[0.4, 0.4, 0.5, 0.5]]) * (bgr.shape[1::-1] * 2))

    def clip(path, width):
        Path(path).parent.mkdir(exist_ok=True)
        write_clip(path, range(10), picture=lambda n: cv2.resize(infrared(n, 4), (width, width // 2)))

    for number, width in enumerate((128, 384, 64)):
        clip(f"changing/2027013106{number}000.mp4", width)
    clip("small/a.mp4", 64)
    zones = {"pen": [[0, 0], [100, 0], [100, 64], [0, 64]]}
    done = pigzoo.monitor(["changing", "small"], InTheMiddle(), out="out", zones=zones)
    changing, small = done.summary["cameras"].values()
    assert (changing["mean_pigs"], small["observed_s"]) == (1, 0) and changing["observed_s"] > 27
    (fault,) = done.failed
    assert fault.startswith("small has no figures yet: the polygon 'pen' reaches outside frames of 64×32")
    done = pigzoo.analyse("out", zones=zones | {"size": [128, 64]})
    assert [camera["mean_pigs"] for camera in done.summary["cameras"].values()] == [1, 1] and not done.failed


def test_a_cameras_own_polygons_take_the_place_of_the_common_ones(recordings):
    zones = {"pen": LEFT, "cameras": {"in": {"zones": {"left": LEFT}}}}
    done = pigzoo.monitor(recordings, Doubtful(), out="out", conf=0.1, zones=zones)
    assert done.summary["cameras"]["in"]["mean_pigs"] == 2


@pytest.mark.parametrize(
    ("zones", "message"),
    [
        ({"pne": LEFT}, "Did you mean 'pen'"),
        ({"pen": LEFT[:2]}, "needs 3 to 1000 corners"),
        ({"zones": {"a": [["0,5", 1]] * 3}}, "'zones: a' must be a number"),
        ({"zones": [LEFT]}, "lines of the form"),
        ({"pen": [["nan", 0]] * 3}, "a finite number"),
        ({"cameras": {"in": {"zone": {"a": LEFT}}}}, "Did you mean 'zones'"),
    ],
)
def test_a_mistake_in_the_zones_is_named(recordings, zones, message):
    with pytest.raises(PigzooError, match=message):
        pigzoo.monitor(recordings, Doubtful(), out="out", zones=zones)


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), min_size=3, max_size=3, unique=True))
def test_inside_agrees_with_opencv(corners):
    corners = np.array(corners, np.float32)
    places = np.mgrid[0:21, 0:21].reshape(2, -1).T.astype(float)
    if cv2.contourArea(corners):
        expected = [cv2.pointPolygonTest(corners, place, False) >= 0 for place in places.tolist()]
        assert inside(corners, places).tolist() == expected


@given(st.lists(st.booleans()))
def test_runs_cover_exactly_what_is_on(flags):
    found = runs(np.array(flags, bool))
    assert [index for first, last in found for index in range(first, last + 1)] == np.flatnonzero(flags).tolist()
    assert len(found) == len("".join("x" if flag else " " for flag in flags).split())


def test_a_class_has_one_colour_and_few_sightings_give_round_shares():
    assert all(figures.colour(index) == "#{2:02X}{1:02X}{0:02X}".format(*colour(index)) for index in range(14))
    assert [rounding_step(sightings) for sightings in (40, 400, 40_000)] == [10, 5, 1]


def test_sows_and_piglets_have_a_time_budget_each():
    """The sow nurses for a quarter of the time, among five piglets. A second name for her is the same animal."""

    def crate(number):
        piglets = [[100 * place, 0, 100 * place + 50, 50] for place in range(5)]
        sow = [0, 0, 600, 300]
        return [*piglets, sow, sow], [0] * 5 + [1 if number < 10 else 2, 3]

    class Crate(Oracle):
        def __call__(self, bgr):
            return replace(super().__call__(bgr), classes=self.ethogram.classes)

    oracle = Crate(crate)
    oracle.ethogram = pigzoo.Ethogram.of(["piglet", "sow-sleep-lactate", "sow-stand", "rooting"])
    oracle.card = replace(oracle.card, ethogram=oracle.ethogram)
    summary = pigzoo.monitor(write_clip("crate.mp4", range(40)), oracle, out="out", every=1).summary
    camera = summary["cameras"]["crate"]
    shares = {"piglet": 1, "sow-sleep-lactate": 0.25, "sow-stand": 0.75, "rooting": 0}
    assert camera["budget"]["behaviour"] == pytest.approx(shares, abs=0.01)
    assert camera["budget"]["sow_interaction"]["nursing"] == pytest.approx(0.25, abs=0.01)
    assert camera["mean_pigs"] == 6
